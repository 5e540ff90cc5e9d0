import { expect, test } from 'vitest';
import { tabbedToJsonLines } from './tabbed-lines.ts';

test('cells that have a form are copied, and the others are spelled by the caller', () => {
  const columns = [
    { name: 'n', forms: [{ copied: '\\d+' }] },
    { name: 't', forms: [{ copied: '[^"\\t]*', before: '"', after: '"' }] },
    { name: 'at', forms: [{ copied: '[\\d -]+:00', dropped: '\\+00', before: '"', after: 'Z"', isMoment: true }] },
  ];
  const lines = Buffer.from('7\té !\t2025-01-31 08:00+00\n7x\tü"\t\n');
  const json = tabbedToJsonLines(lines, columns, (cell, column) => JSON.stringify([cell, column]));
  expect(
    json
      .toString()
      .trimEnd()
      .split('\n')
      .map((text) => JSON.parse(text)),
  ).toEqual([
    { n: 7, t: 'é !', at: '2025-01-31T08:00Z' },
    { n: ['7x', 0], t: ['ü"', 1], at: ['', 2] },
  ]);
});
