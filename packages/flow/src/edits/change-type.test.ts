import { expect, test } from 'vitest';
import { emptyFlow } from '../schema.ts';
import { changeProcessorType } from './change-type.ts';

const typeWith = (effects, settings, ...relationships) => ({
  type: 'New',
  form: 'step',
  effects,
  config: { properties: Object.fromEntries(settings.map((name) => [name, {}])) },
  relationships: relationships.map((name) => ({ name })),
});

const flowWith = (...ways) => ({
  ...emptyFlow('Flow'),
  processors: {
    it: { type: 'nifi:Old', name: 'Mine', config: { path: 'a', other: 1 }, discard: ['original', 'failure'] },
  },
  connections: [
    { from: 'in', to: 'it' },
    ...ways.map((name) => ({ from: 'it', to: name, relationships: [name], limit: 5 })),
  ],
});

test('keeps connections, limits, the name, and the settings that the new type has', () => {
  const changed = changeProcessorType(flowWith('splits'), 'it', typeWith('none', ['path'], 'success', 'failure'));
  expect(changed.processors.it).toEqual({ type: 'New', name: 'Mine', config: { path: 'a' }, discard: ['failure'] });
  expect(changed.connections).toEqual([
    { from: 'in', to: 'it' },
    { from: 'it', to: 'splits', limit: 5 },
  ]);
});

test('does not guess which of several ways out is which', () => {
  const flow = flowWith('big', 'small');
  expect(changeProcessorType(flow, 'it', typeWith('none', [], 'success')).connections).toEqual(flow.connections);
});

test('a writer does not take over the path that was read', () => {
  const [reader, writer] = [typeWith('reads', ['path'], 'success'), typeWith('writes', ['path'], 'success')];
  expect(changeProcessorType(flowWith(), 'it', writer, reader).processors.it.config).toEqual({});
});
