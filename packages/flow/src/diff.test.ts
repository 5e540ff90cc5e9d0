import { ExactNumber } from '@millrace/records';
import { expect, test } from 'vitest';
import { diffFlows } from './diff.ts';
import { type Flow, flowSchema } from './schema.ts';

function sample(change: (flow: Flow) => void = () => {}): Flow {
  const flow = flowSchema.parse({
    millrace: 1,
    name: 'Harvest',
    parameters: { farm: { default: 'north' } },
    services: { crops: { type: 'Table', config: { entries: { a: 'apples' } } } },
    processors: {
      read: { type: 'Read', config: { path: 'in.csv' } },
      sort: { type: 'Sort', discard: ['small', 'bruised'], config: { least: 1.5 } },
      save: { type: 'Save' },
    },
    connections: [
      { from: 'read', to: 'sort' },
      { from: 'sort', to: 'save', relationships: ['large', 'ripe'] },
    ],
    layout: {
      positions: { read: { x: 0, y: 0 } },
      groups: { intake: { name: 'Intake', processors: ['read', 'sort'] } },
      notes: { tip: { text: 'Weigh first', x: 0, y: 0, width: 100, height: 50 } },
    },
  });
  change(flow);
  return flow;
}

test('moves, folding, order and other spellings of the same thing are no change', () => {
  const rearranged = sample((flow) => {
    flow.layout = {
      positions: { save: { x: 9, y: 9 } },
      groups: { intake: { name: 'Intake', processors: ['sort', 'read'], folded: true } },
      notes: { tip: { text: 'Weigh first', x: 5, y: 5, width: 300, height: 90 } },
    };
    flow.connections = [
      { from: 'sort', to: 'save', relationships: ['ripe'] },
      { from: 'sort', to: 'save', relationships: ['large'] },
      { from: 'read', to: 'sort', relationships: ['success'] },
    ];
    flow.processors.sort!.discard = ['bruised', 'small'];
    Object.assign(flow.processors.save!, { disabled: false, discard: [] });
    flow.description = '';
  });
  expect(diffFlows(sample(), rearranged)).toEqual([]);
});

test('each changed setting comes with its old and new value', () => {
  const changed = sample((flow) => {
    flow.name = 'Harvest 2';
    flow.processors.sort!.config = { least: new ExactNumber('1.50'), most: null };
    flow.connections[0]!.limit = 10;
    flow.services.crops!.config = { entries: {} };
    flow.parameters.farm = { secret: true };
    flow.layout!.notes!.tip!.text = 'Wash first';
  });
  const changes = diffFlows(sample(), changed);
  expect(changes.every(({ kind }) => kind === 'changed')).toBe(true);
  expect(changes.map(({ section, id, settings }) => [section, id, ...settings])).toEqual([
    ['flow', '', { path: 'name', before: 'Harvest', after: 'Harvest 2' }],
    [
      'processors',
      'sort',
      { path: 'config.least', before: 1.5, after: new ExactNumber('1.50') },
      { path: 'config.most', after: null },
    ],
    ['connections', 'read>sort', { path: 'limit', after: 10 }],
    ['services', 'crops', { path: 'config.entries.a', before: 'apples' }],
    ['parameters', 'farm', { path: 'default', before: 'north' }, { path: 'secret', after: true }],
    ['notes', 'tip', { path: 'text', before: 'Weigh first', after: 'Wash first' }],
  ]);
});

test('what is added one way is removed the other, whatever its id', () => {
  const grown = sample((flow) => {
    Object.assign(flow.processors, { constructor: { type: 'Count', config: { every: 5 } } });
    Object.assign(flow.parameters, { toString: {} });
  });
  expect(diffFlows(sample(), grown)).toEqual([
    {
      section: 'processors',
      id: 'constructor',
      kind: 'added',
      settings: [
        { path: 'config.every', after: 5 },
        { path: 'type', after: 'Count' },
      ],
    },
    { section: 'parameters', id: 'toString', kind: 'added', settings: [] },
  ]);
  expect(diffFlows(grown, sample()).map(({ kind }) => kind)).toEqual(['removed', 'removed']);
});
