import { type Connection, carriedBy, type Flow } from '../schema.ts';
import { filtered, patched, sameData } from './entries.ts';
import { linksOf, type Versions } from './merge-wiring.ts';

/** New processors that stand in the middle of what was one link, with one way in and one way on. */
interface Insertion {
  members: Set<string>;
  entry: Connection;
  exit: Connection;
}

/** By the link that each has replaced. */
function insertionsOf(base: Flow, flow: Flow): Map<string, Insertion> {
  const isNew = (id: string): boolean => !Object.hasOwn(base.processors, id);
  const [before, now] = [new Set(linksOf(base.connections)), new Set(linksOf(flow.connections))];
  const insertions = new Map<string, Insertion>();
  for (const entry of flow.connections.filter(({ from, to }) => !isNew(from) && isNew(to))) {
    const members = new Set([entry.to]);
    for (const id of members)
      for (const { from, to } of flow.connections) if (from === id && isNew(to)) members.add(to);
    const crossing = flow.connections.filter((it) => it !== entry && members.has(it.from) !== members.has(it.to));
    const [exit] = crossing;
    if (crossing.length > 1 || !exit || !members.has(exit.from) || carriedBy(entry).length > 1) continue;
    const [link = ''] = linksOf([{ ...entry, to: exit.to, input: exit.input }]);
    if (before.has(link) && !now.has(link)) insertions.set(link, { members, entry, exit });
  }
  return insertions;
}

/** Where both put steps on the same link, gives both sides the chain of the two: first theirs, then mine. */
export function chainInsertions({ base, mine, theirs }: Versions): Versions {
  const ofTheirs = insertionsOf(base, theirs);
  const chained = { base, mine, theirs };
  for (const [link, second] of insertionsOf(base, mine)) {
    const first = ofTheirs.get(link);
    const isShared = [...second.members].some((id) => Object.hasOwn(theirs.processors, id));
    if (!first || isShared || [...first.members].some((id) => Object.hasOwn(mine.processors, id))) continue;
    const inside = (flow: Flow, { members }: Insertion): Connection[] =>
      flow.connections.filter(({ from, to }) => members.has(from) && members.has(to));
    const between = patched(second.entry, { from: first.exit.from, relationships: first.exit.relationships });
    const chain = [first.entry, ...inside(theirs, first), between, ...inside(mine, second), second.exit];
    const processors = {
      ...filtered(theirs.processors, (id) => first.members.has(id)),
      ...filtered(mine.processors, (id) => second.members.has(id)),
    };
    const withChain = (flow: Flow, { members }: Insertion): Flow => ({
      ...flow,
      processors: { ...flow.processors, ...processors },
      connections: [...flow.connections.filter(({ from, to }) => !members.has(from) && !members.has(to)), ...chain],
    });
    chained.mine = withChain(chained.mine, second);
    chained.theirs = withChain(chained.theirs, first);
  }
  return chained;
}

/** Whether two new processors of one id are the same step: with the same settings, and given the same records. */
export function isSameStep(id: string, mine: Flow, theirs: Flow): boolean {
  const feeding = ({ connections }: Flow): string[] => linksOf(connections.filter(({ to }) => to === id));
  return sameData(mine.processors[id], theirs.processors[id]) && sameData(feeding(mine), feeding(theirs));
}
