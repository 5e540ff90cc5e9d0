import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Catalogue } from '../catalogue.ts';
import { diffFlows } from '../diff.ts';
import { movedProcessors } from '../moved.ts';
import { carriedBy, emptyFlow, type Flow } from '../schema.ts';
import {
  addProcessor,
  type Clash,
  connect,
  copyFragment,
  disconnect,
  extractSubFlow,
  freeName,
  mergeFlows,
  pasteFragment,
  removeProcessors,
  setQueueLimits,
  splice,
  updateProcessor,
  type Wiring,
} from './index.ts';

const catalogue: Catalogue = { processors: [], services: [] };
const ids = (flow: Flow) => Object.keys(flow.processors);
const links = (flow: Flow) =>
  flow.connections.flatMap((it) =>
    carriedBy(it).map((relationship) => ({ from: it.from, relationship, to: it.to, input: it.input })),
  );
const wires = (flow: Flow) => flow.connections.map(({ from, to }) => `${from}>${to}`).sort();

function chain(...names: string[]): Flow {
  return names.reduce((flow, id, index) => {
    const added = addProcessor(flow, id, { type: 'Step', name: id, config: {} }, { x: index * 700, y: 0 });
    return index > 0 ? connect(added, { from: names[index - 1]!, relationship: 'success', to: id }) : added;
  }, emptyFlow('Test'));
}

function insert(flow: Flow, from: string, to: string, name: string, relationship = 'success'): Flow {
  const id = freeName('step', ids(flow));
  const added = addProcessor(flow, id, { type: 'Step', name, config: {} }, { x: 350, y: 0 });
  const input = flow.connections.find((it) => it.from === from && it.to === to)?.input;
  return splice(added, { from, relationship, to, input }, id, 'success');
}

function merge(base: Flow, mine: Flow, theirs: Flow, side: (count: number) => 'mine' | 'theirs' = () => 'mine') {
  const clashes: Clash[] = [];
  const merged = mergeFlows({ base, mine, theirs }, catalogue, (clash) => side(clashes.push(clash)));
  return { merged, clashes };
}

test('an inserted step gives both halves the limits, and the second the input', () => {
  const flow = {
    ...chain('a', 'b'),
    connections: [{ from: 'a', to: 'b', input: 'left', limit: 5, limitBytes: '1MB' }],
  };
  expect(insert(flow, 'a', 'b', 'x').connections).toEqual([
    { from: 'a', to: 'step', limit: 5, limitBytes: '1MB' },
    { from: 'step', to: 'b', input: 'left', limit: 5, limitBytes: '1MB' },
  ]);
});

test('steps that both put on one connection become a chain, and neither hides the other', () => {
  const base = chain('a', 'b');
  const { merged, clashes } = merge(base, insert(base, 'a', 'b', 'mine'), insert(base, 'a', 'b', 'theirs'));
  expect(clashes).toEqual([]);
  expect(wires(merged)).toEqual(['a>step', 'step-2>b', 'step>step-2']);
  expect(merged.layout!.positions!['step-2']).not.toEqual(merged.layout!.positions!.step);
});

test('equal steps on different connections stay two', () => {
  const base = chain('a', 'b', 'c');
  const { merged } = merge(base, insert(base, 'a', 'b', 'x'), insert(base, 'b', 'c', 'x'));
  expect(wires(merged)).toEqual(['a>step-2', 'b>step', 'step-2>b', 'step>c']);
});

test('a connection whose end became a sub-flow is a clash, and either choice is whole', () => {
  const base = chain('a', 'b', 'c');
  const theirs = extractSubFlow(base, ['b'], 'Part', catalogue).replaced('part', 'part.json');
  const mine = connect(base, { from: 'b', relationship: 'failure', to: 'a' });
  for (const [side, flow] of [
    ['mine', mine],
    ['theirs', theirs],
  ] as const) {
    const { merged, clashes } = merge(base, mine, theirs, () => side);
    expect(clashes.map(({ path }) => path[0])).toEqual(['wiring']);
    expect(merged).toMatchObject({ processors: flow.processors, layout: flow.layout });
    expect([ids(merged).sort(), wires(merged)]).toEqual([ids(flow).sort(), wires(flow)]);
  }
});

const edit = fc.record({
  kind: fc.constantFrom(
    'insert',
    'insert',
    'branch',
    'connect',
    'disconnect',
    'remove',
    'set',
    'limit',
    'subFlow',
    'wait',
  ),
  a: fc.nat(30),
  b: fc.nat(30),
});
const edits = (maxLength: number) => fc.array(edit, { maxLength, size: 'max' });

/** Each processor gets a name of its own, by which it is known whatever its id becomes. */
function play(start: Flow, who: string, played: { kind: string; a: number; b: number }[]): Flow {
  return played.reduce((flow, { kind, a, b }, turn) => {
    const name = `${who}${turn}`;
    const [from, to] = [a, b].map((n) => ids(flow)[n % ids(flow).length]);
    const link = links(flow)[a % links(flow).length];
    if (!from || !to || !link) return flow;
    const relationship = b % 4 ? 'success' : 'failure';
    const id = freeName('branch', [...ids(flow), ...ids(start)]);
    const actions: Record<string, () => Flow> = {
      insert: () =>
        splice(addProcessor(flow, id, { type: 'Step', name, config: {} }, { x: a, y: b }), link, id, 'success'),
      branch: () =>
        connect(addProcessor(flow, id, { type: 'Step', name, config: {} }, { x: a, y: b }), {
          from,
          relationship,
          to: id,
        }),
      connect: () => connect(flow, { from, relationship, to, input: [undefined, 'left', 'right'][a % 3] }),
      wait: () => updateProcessor(flow, from, { after: [...new Set([...(flow.processors[from]!.after ?? []), to])] }),
      disconnect: () => disconnect(flow, link),
      remove: () => removeProcessors(flow, [from]),
      set: () => updateProcessor(flow, from, { config: { ...flow.processors[from]!.config, [b % 2]: name } }),
      limit: () => setQueueLimits(flow, `${link.from}>${link.to}`, { limit: b + 1 }),
      subFlow: () =>
        flow.processors[from]!.after
          ? flow
          : extractSubFlow(flow, [from], name, catalogue).replaced(id, `${name}.json`),
    };
    return actions[kind]!();
  }, start);
}

/** All that a flow says, as texts that hold no id. */
function facts(flow: Flow): string[] {
  const name = (id: string) => flow.processors[id]!.name;
  return [
    ...Object.values(flow.processors).flatMap((it) => [
      `has ${it.name}`,
      ...(it.after ?? []).map((id) => `${it.name} waits for ${name(id)}`),
      ...Object.entries(it.config).map(([key, value]) => `${it.name} sets ${key} ${value}`),
    ]),
    ...links(flow).map(
      ({ from, relationship, to, input }) => `link ${name(from)} ${relationship} ${name(to)} ${input}`,
    ),
    ...flow.connections.flatMap(({ from, to, limit }) => (limit ? `link ${name(from)} ${limit} ${name(to)}` : [])),
  ];
}

/** How often one record that leaves a processor by one relationship can arrive at one other, at most. */
function copies(flow: Flow, name: string | undefined, relationship: string): number {
  const arrivals = links(flow)
    .filter((it) => flow.processors[it.from]!.name === name && it.relationship === relationship)
    .flatMap(({ to }) => {
      const reached = new Set([to]);
      for (const id of reached) for (const link of links(flow)) if (link.from === id) reached.add(link.to);
      return [...reached];
    });
  return Math.max(1, ...arrivals.map((id) => arrivals.filter((it) => it === id).length));
}

test('in any merge no edit vanishes unreported, and no path is doubled', () => {
  const seen = { clean: 0, clashing: 0 };
  const property = fc.property(edits(5), edits(3), edits(3), fc.nat(), (first, myEdits, theirEdits, choices) => {
    const base = play(chain('a', 'b', 'c', 'd', 'e', 'f'), 'base', first);
    const sides = [play(base, 'mine', myEdits), play(base, 'theirs', theirEdits)] as const;
    const { merged, clashes } = merge(base, ...sides, (count) => ((choices >> count) & 1 ? 'mine' : 'theirs'));
    seen[clashes.length > 0 ? 'clashing' : 'clean']++;

    for (const { from, relationship } of links(merged)) {
      const { name } = merged.processors[from]!;
      const most = Math.max(...sides.map((side) => copies(side, name, relationship)));
      expect(copies(merged, name, relationship)).toBeLessThanOrEqual(most);
    }
    const [was, is] = [facts(base), facts(merged)];
    // A chain puts the other's steps between the two ends of a link.
    const isChained = (fact: string): boolean => {
      const [kind, from, , to] = fact.split(' ');
      const reached = new Set(ids(merged).filter((id) => merged.processors[id]!.name === from));
      const isNew = (id: string) => !was.includes(`has ${merged.processors[id]!.name}`);
      const ends = new Set<string | undefined>();
      for (const id of reached)
        for (const link of links(merged).filter((it) => it.from === id)) {
          if (id !== [...reached][0]) ends.add(merged.processors[link.to]!.name);
          if (isNew(link.to)) reached.add(link.to);
        }
      return kind === 'link' && ends.has(to);
    };
    for (const side of sides) {
      const own = facts(side);
      const lost = own.filter((fact) => !was.includes(fact) && !is.includes(fact) && !isChained(fact));
      const undone = was.filter((fact) => !own.includes(fact) && is.includes(fact));
      if (clashes.length === 0) expect([...lost, ...undone]).toEqual([]);
      // A step is dropped only by a clash that names it.
      const offered = clashes.flatMap(({ path, mine, theirs }) =>
        path[0] === 'wiring' ? [mine, theirs].flatMap((it) => (it as Wiring).processors) : [],
      );
      expect(lost.filter((fact) => fact.startsWith('has ')).length).toBeLessThanOrEqual(offered.length);
    }
  });
  fc.assert(property, { seed: 11, numRuns: 1000 });
  expect(Math.min(seen.clean, seen.clashing)).toBeGreaterThan(100);
});

/** With a store whose URI has a password, and whose database is a parameter. */
function withStore(flow: Flow, database: string, secret = database, id = 'store'): Flow {
  const config = { uri: `db://app:#{${id}_uri_password}@host`, database: '#{database}' };
  const parameters = {
    database: { default: database },
    [`${id}_uri_password`]: { secret: true, stored: { id: secret } },
  };
  return addProcessor(
    { ...flow, parameters: { ...flow.parameters, ...parameters } },
    id,
    { type: 'Store', config },
    { x: 0, y: 0 },
  );
}

/** Each store's secret and database. */
const stores = (flow: Flow) =>
  Object.values(flow.processors).map(({ config }) =>
    [...JSON.stringify(config).matchAll(/#\{(\w+)\}/g)].map(([, name]) => {
      const { stored, default: initial } = flow.parameters[name!]!;
      return stored?.id ?? initial;
    }),
  );

test('a pasted step keeps its own secret and parameters, and a duplicate gets a secret of its own', () => {
  const [live, archive] = [withStore(emptyFlow('Live'), 'live'), withStore(emptyFlow('Archive'), 'archive')];
  const copyOf = (flow: Flow) => copyFragment(flow, { processors: ['store'], notes: [] }, catalogue);
  expect(stores(pasteFragment(live, copyOf(archive), catalogue))).toEqual([
    ['live', 'live'],
    ['archive', 'archive'],
  ]);
  const doubled = pasteFragment(live, copyOf(live), catalogue);
  expect(stores(doubled)).toEqual([
    ['live', 'live'],
    ['live', 'live'],
  ]);
  expect(Object.keys(doubled.parameters)).toEqual(['database', 'store_uri_password', 'store_2_uri_password']);
});

test('a pasted secret with no value does not inherit one that the flow has left over', () => {
  const exported = withStore(emptyFlow('Archive'), 'archive');
  exported.parameters.store_uri_password = { secret: true };
  const pasted = pasteFragment(emptyFlow('Live'), exported, catalogue, ['store_uri_password']);
  expect(Object.keys(pasted.parameters)).toEqual(['database', 'store_uri_password_2']);
});

test('stores that both add keep their secrets, and a password that both replace is a clash of its setting', () => {
  const base = emptyFlow('Test');
  const added = merge(base, withStore(base, 'db', 'mine'), withStore(base, 'db', 'theirs'));
  expect([stores(added.merged), added.clashes]).toEqual([
    [
      ['theirs', 'db'],
      ['mine', 'db'],
    ],
    [],
  ]);

  const [old, mine, theirs] = ['old', 'mine', 'theirs'].map((secret) => withStore(base, 'db', secret));
  const { merged, clashes } = merge(old!, mine!, theirs!);
  expect(clashes.map(({ path }) => path.join('.'))).toEqual(['processors.store.config.uri']);
  expect(merged.parameters).toEqual(mine!.parameters);
  expect(diffFlows(old!, merged)).toMatchObject([
    { id: 'store', settings: [{ before: 'db://app:***@host', after: 'db://app:***(replaced)@host' }] },
  ]);
});

test('processors are followed into a sub-flow and out of it, and a port to its new name', () => {
  const withPorts = (flow: Flow) =>
    ids(flow).reduce(
      (rest, id) => (/\/(in|out|done)$/.test(id) ? updateProcessor(rest, id, { type: 'SubFlow' }) : rest),
      flow,
    );
  const flat = chain('a', 'b', 'c');
  const [nested, renamed] = ['out', 'done'].map((port) => withPorts(chain('a', 's/in', 's/b', `s/${port}`, 'c')));
  const moves = (before: Flow, after: Flow) => Object.fromEntries(movedProcessors(before, after));
  expect(moves(flat, nested!)).toEqual({ b: 's/b' });
  expect(moves(nested!, flat)).toEqual({ 's/b': 'b', 's/in': 'b', 's/out': 'c' });
  expect(moves(nested!, renamed!)).toEqual({ 's/out': 's/done' });
  expect(moves(nested!, chain('a', 'c'))).toEqual({});
});
