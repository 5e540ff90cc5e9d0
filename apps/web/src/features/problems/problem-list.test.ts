import { errorAt, warningAt } from '@millrace/flow';
import type { FlowStatus } from '@millrace/flow/api';
import { expect, test } from 'vitest';
import { problemLines } from './problem-list.ts';

test('errors come first, and repeats in one processor are counted on one line', () => {
  const problems = [
    warningAt(['services', 'spare'], 'unused', 'Unused.'),
    errorAt(['processors', 'a', 'config', 'fields', 0], 'blank', 'Blank.'),
    errorAt(['processors', 'a', 'config', 'fields', 1], 'blank', 'Blank.'),
    errorAt(['processors', 'b', 'config', 'fields', 0], 'blank', 'Blank.'),
  ];
  const status = { processors: { a: { held: 7, notices: [{ severity: 'error', code: 'down', count: 3 }] } } };
  expect(problemLines(problems, status as unknown as FlowStatus).map(({ kind, count }) => [kind, count])).toEqual([
    ['validation', 2],
    ['validation', 1],
    ['held', 7],
    ['notice', 3],
    ['validation', 1],
  ]);
});
