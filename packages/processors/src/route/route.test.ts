import { expect, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { route } from './route.ts';

test('a path alone asks for a value, and a wildcard for any that fits', async () => {
  const input = [{ vip: 0 }, { vip: false, l: [1, 9] }, { vip: null, l: [1] }];
  const run = await runProcessor(route, { config: { routes: { vip: '/vip', big: '/l[*] > 5' } }, input });
  expect(run.output).toEqual({ vip: [input[0]], big: [input[1]], unmatched: [input[2]] });
});

test('a record that fails one condition takes no route', async () => {
  const routes = { a: '/n < 5', b: '/n < 6', c: '${n:mod(${n}):equals(0)}' };
  const run = await runProcessor(route, { config: { routes }, input: [{ n: 0 }, { n: 1 }] });
  expect(run.output).toEqual({ failure: [{ n: 0 }], a: [{ n: 1 }], b: [{ n: 1 }], c: [{ n: 1 }] });
  expect(run.errors[0].message).toBe('Route "c": mod() at column 5: Cannot divide by zero.');
});

test.each([{}, { failure: '/a' }, { unmatched: '/a' }, { a: 'total > 5' }, { a: true }])('refuses %j', (routes) => {
  expect(route.config.safeParse({ routes }).success).toBe(false);
});
