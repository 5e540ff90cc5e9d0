import { ExactNumber } from '@millrace/records';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Catalogue } from '../catalogue.ts';
import { carriedBy, emptyFlow, type Flow, flowSchema } from '../schema.ts';
import {
  addGroup,
  addProcessor,
  type Clash,
  changedParts,
  connect,
  copyFragment,
  disconnect,
  freeName,
  mergeFlows,
  moveBy,
  pasteFragment,
  removeProcessors,
  setDiscarded,
  setNote,
  splice,
  updateProcessor,
} from './index.ts';

const catalogue = {
  processors: [{ type: 'Lookup', config: { properties: { service: { widget: 'service' } } } }],
  services: [],
} as unknown as Catalogue;

const ids = (flow: Flow) => Object.keys(flow.processors);
const links = (flow: Flow) =>
  flow.connections.flatMap((c) => carriedBy(c).map((name) => `${c.from} ${name} ${c.to}`)).sort();

function frozen<T>(value: T): T {
  if (typeof value === 'object' && value) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

const step = fc.record({
  kind: fc.constantFrom(
    'add',
    'add',
    'add',
    'connect',
    'connect',
    'disconnect',
    'remove',
    'set',
    'move',
    'group',
    'note',
    'paste',
    'splice',
  ),
  a: fc.nat(20),
  b: fc.nat(20),
  relationship: fc.constantFrom('success', 'failure'),
});

function play(start: Flow, steps: (typeof step extends fc.Arbitrary<infer S> ? S : never)[]): Flow {
  return steps.reduce((before, { kind, a, b, relationship }) => {
    const flow = frozen(before);
    const [from, to] = [a, b].map((n) => ids(flow)[n % ids(flow).length]);
    if (kind === 'add' || !from || !to) {
      const id = freeName(a % 2 ? 'step' : 'constructor', ids(flow));
      return addProcessor(flow, id, { type: 'Omit', config: { b } }, { x: a, y: b });
    }
    const link = { from, relationship, to };
    return {
      connect: () => connect(flow, link),
      disconnect: () => disconnect(flow, link),
      splice: () => splice(flow, link, ids(flow)[0]!, 'success'),
      remove: () => removeProcessors(flow, [from]),
      set: () => updateProcessor(flow, from, { config: { ...flow.processors[from]!.config, [relationship]: b } }),
      move: () => moveBy(flow, { processors: [from], notes: ['note'] }, { x: a, y: -b }),
      group: () => addGroup(flow, `group${a % 2}`, { name: 'Group', processors: [...new Set([from, to])] }),
      note: () => setNote(flow, 'note', a % 2 ? undefined : { text: `${b}`, x: 0, y: 0, width: 9, height: 9 }),
      paste: () => pasteFragment(flow, copyFragment(flow, { processors: [from, to], notes: [] }, catalogue), catalogue),
    }[kind]();
  }, start);
}

const steps = fc.array(step, { maxLength: 25, size: 'max' });
const flows = steps.map((played) => play(emptyFlow('Test'), played));
const seeded = { seed: 7, numRuns: 150 };

function expectSound(flow: Flow) {
  expect(flowSchema.parse(flow)).toEqual(flow);
  const members = Object.values(flow.layout?.groups ?? {}).flatMap(({ processors }) => processors);
  const named = [
    ...flow.connections.flatMap(({ from, to }) => [from, to]),
    ...Object.keys(flow.layout?.positions ?? {}),
    ...members,
  ];
  expect(ids(flow)).toEqual(expect.arrayContaining(named));
  expect(new Set(links(flow)).size).toBe(links(flow).length);
}

describe('any edits', () => {
  test('leave a well-formed flow with nothing dangling, and change no earlier flow', () => {
    fc.assert(fc.property(flows, expectSound), seeded);
  });

  test('pasted, double the flow; removing what was pasted gives it back', () => {
    fc.assert(
      fc.property(flows, (flow) => {
        const pasted = pasteFragment(
          flow,
          copyFragment(flow, { processors: ids(flow), notes: [] }, catalogue),
          catalogue,
        );
        expect(ids(pasted)).toHaveLength(ids(flow).length * 2);
        expect(links(pasted)).toHaveLength(links(flow).length * 2);
        expect(
          removeProcessors(
            pasted,
            ids(pasted).filter((id) => !ids(flow).includes(id)),
          ),
        ).toEqual(flow);
      }),
      seeded,
    );
  });

  test('merge with no edits to themselves, and with any others to a sound flow that has the new processors which lost no clash', () => {
    fc.assert(
      fc.property(flows, steps, steps, (base, mySteps, theirSteps) => {
        const [mine, theirs] = [play(base, mySteps), play(base, theirSteps)];
        const noClash = () => expect.unreachable();
        expect(changedParts(mergeFlows({ base, mine, theirs: base }, catalogue, noClash), mine)).toEqual([]);
        expect(changedParts(mergeFlows({ base, mine: base, theirs }, catalogue, noClash), theirs)).toEqual([]);
        const places: string[] = [];
        const merged = mergeFlows({ base, mine, theirs }, catalogue, ({ path }) => {
          places.push(path[0]!);
          return 'theirs';
        });
        expectSound(merged);
        for (const side of places.includes('wiring') ? [theirs] : [mine, theirs]) {
          const added = ids(side).filter((id) => !ids(base).includes(id));
          for (const id of added) expect(Object.values(merged.processors)).toContainEqual(side.processors[id]);
        }
      }),
      seeded,
    );
  });
});

const shop: Flow = frozen({
  ...emptyFlow('Shop'),
  parameters: { uri: { secret: true }, unused: { default: 1 } },
  services: { stores: { type: 'Table', config: { uri: '#{uri}' } }, other: { type: 'Table', config: {} } },
  processors: {
    read: { type: 'Read', config: { path: 'a.csv', size: new ExactNumber('1.50') } },
    city: { type: 'Lookup', name: 'City', config: { service: 'stores' } },
  },
  connections: [{ from: 'read', to: 'city' }],
});

test('connecting a discarded relationship stops discarding it, and shares the connection', () => {
  const link = { from: 'read', relationship: 'failure', to: 'city' };
  const connected = connect(setDiscarded(shop, 'read', 'failure', true), link);
  expect(connected.connections).toEqual([{ from: 'read', to: 'city', relationships: ['success', 'failure'] }]);
  expect(disconnect(connected, link)).toEqual(shop);
});

test('a copy takes only the services and parameters that it needs', () => {
  const fragment = copyFragment(shop, { processors: ['city'], notes: [] }, catalogue);
  expect([fragment.services, fragment.parameters].map(Object.keys)).toEqual([['stores'], ['uri']]);
  expect(pasteFragment(shop, fragment, catalogue).processors['city-2']).toEqual({
    type: 'Lookup',
    name: 'City 2',
    config: { service: 'stores' },
  });
});

test('a pasted processor keeps its own service where another has the same id', () => {
  const target = { ...emptyFlow('Other'), services: { stores: { type: 'Table', config: { uri: 'elsewhere' } } } };
  const pasted = pasteFragment(target, shop, catalogue);
  expect(pasted.processors.city!.config).toEqual({ service: 'stores-2' });
  expect(pasted.services).toMatchObject({ stores: target.services.stores, 'stores-2': shop.services.stores });
});

test('only a setting that both changed is a clash', () => {
  const mine = updateProcessor(shop, 'read', { config: { path: 'mine.csv', size: new ExactNumber('1.500') } });
  const theirs = updateProcessor(shop, 'read', {
    name: 'Orders',
    config: { path: 'theirs.csv', size: new ExactNumber('1.50') },
  });
  const clashes: Clash[] = [];
  const merged = mergeFlows({ base: shop, mine, theirs }, catalogue, (clash) => {
    clashes.push(clash);
    return 'theirs';
  });
  expect(clashes).toEqual([{ path: ['processors', 'read', 'config', 'path'], mine: 'mine.csv', theirs: 'theirs.csv' }]);
  expect(merged.processors.read).toEqual({
    type: 'Read',
    name: 'Orders',
    config: { path: 'theirs.csv', size: new ExactNumber('1.500') },
  });
  expect(changedParts(shop, merged)).toEqual([['processors', 'read']]);
});
