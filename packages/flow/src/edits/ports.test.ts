import { expect, test } from 'vitest';
import { emptyFlow, type Flow } from '../schema.ts';
import { afterApplying, followRenamedPorts, renamePort } from './ports.ts';

const port = { type: 'Output', config: {} };
const saved: Flow = { ...emptyFlow('Inner'), processors: { a: port, b: port } };
const user: Flow = {
  ...emptyFlow('Outer'),
  processors: { step: { type: 'SubFlow', config: {}, discard: ['b'] } },
  connections: [{ from: 'step', to: 'next', relationships: ['a'] }],
};

test('users follow two ports that swap names, and follow again when that is undone after Apply', () => {
  const swaps = [
    ['a', 'c'],
    ['b', 'a'],
    ['c', 'b'],
  ] as const;
  const swapped = swaps.reduce((flow, [from, to]) => renamePort(flow, from, to, saved), saved);
  const followed = followRenamedPorts(user, ['step'], saved, swapped);
  expect(followed).toMatchObject({ processors: { step: { discard: ['a'] } }, connections: [{ relationships: ['b'] }] });
  const applied = afterApplying(swapped, swapped);
  expect(applied.processors).toEqual(saved.processors);
  expect(followRenamedPorts(followed, ['step'], applied, afterApplying(saved, swapped))).toEqual(user);
});
