import { own } from '../objects.ts';
import { connectionQueue } from '../queue-id.ts';
import { type Connection, carriedBy, type Flow } from '../schema.ts';
import { downstreamOf } from './connections.ts';
import { sameData } from './entries.ts';

export type Side = 'mine' | 'theirs';
export type Versions = Record<'base' | Side, Flow>;

/** A part of the graph as one side has it. */
export interface Wiring {
  /** Those that only one side has. */
  processors: string[];
  connections: Connection[];
}

/** Changes to the graph that touch each other. They only make sense together, so a clash is about all of them. */
interface Region {
  queues: string[];
  processors: string[];
}

const SIDES = ['mine', 'theirs'] as const;

export function byQueue({ connections }: Pick<Flow, 'connections'>): Map<string, Connection[]> {
  const queues = new Map<string, Connection[]>();
  for (const connection of connections) {
    const queue = connectionQueue(connection);
    queues.set(queue, [...(queues.get(queue) ?? []), connection]);
  }
  return queues;
}

/** One text for each way that records take, whatever the limits and the grouping into connections. */
export function linksOf(connections: readonly Connection[] = []): string[] {
  return connections
    .flatMap((it) => carriedBy(it).map((name) => JSON.stringify([it.from, name, it.to, it.input])))
    .sort();
}

/** For each relationship that forks, the most copies of one record that it sends to any one processor. */
function copiesByFork(flow: Flow): Map<string, number> {
  const forks = new Map<string, string[]>();
  for (const connection of flow.connections)
    for (const name of carriedBy(connection)) {
      const fork = `${connection.from}>${name}`;
      forks.set(fork, [...(forks.get(fork) ?? []), connection.to]);
    }
  const copies = new Map<string, number>();
  for (const [fork, targets] of forks) {
    if (targets.length < 2) continue;
    const arrivals = new Map<string, number>();
    for (const id of targets.flatMap((to) => downstreamOf(flow, to))) arrivals.set(id, (arrivals.get(id) ?? 0) + 1);
    copies.set(fork, Math.max(...arrivals.values()));
  }
  return copies;
}

/** Joins two people's changes to which processors there are and how they are connected. */
export class WiringMerge {
  private readonly queues: Record<keyof Versions, Map<string, Connection[]>>;
  /** The side that a clash was settled for. */
  private readonly settled = new Map<Region, Side>();
  private readonly regionAt = new Map<string, Region>();

  constructor(
    private readonly versions: Versions,
    private readonly choose: (queue: string, sides: Record<Side, Wiring>) => Side,
  ) {
    this.queues = { base: byQueue(versions.base), mine: byQueue(versions.mine), theirs: byQueue(versions.theirs) };
    this.findRegions();
  }

  /** `mergeLimits` joins two versions of a queue that carry the same. */
  merge(mergeLimits: (queue: string, mine: Connection[], theirs: Connection[]) => Connection[]): Wiring {
    for (const region of new Set(this.regionAt.values())) if (this.isContested(region)) this.settle([region]);
    // Changes that are each harmless may together give records a second way to the same processor.
    const allowed = SIDES.map((side) => copiesByFork(this.versions[side]));
    const doubling = new Set<Region>();
    for (;;) {
      const { connections } = this.joined((_, mine) => mine);
      const flow = { ...this.versions.base, connections };
      const [fork] =
        [...copiesByFork(flow)].find(([at, copies]) => allowed.every((most) => copies > (most.get(at) ?? 1))) ?? [];
      if (fork === undefined) return this.joined(mergeLimits);
      const from = fork.slice(0, fork.indexOf('>'));
      for (const id of [flow, this.versions.mine, this.versions.theirs].flatMap((it) => downstreamOf(it, from))) {
        const region = this.regionAt.get(id);
        if (region) doubling.add(region);
      }
      this.settle([...doubling]);
    }
  }

  private has(version: keyof Versions, id: string): boolean {
    return Object.hasOwn(this.versions[version].processors, id);
  }

  private hasChanged(side: Side, queue: string): boolean {
    return !sameData(this.queues.base.get(queue) ?? [], this.queues[side].get(queue) ?? []);
  }

  private allQueues(): string[] {
    return [...new Set([...this.queues.theirs.keys(), ...this.queues.mine.keys(), ...this.queues.base.keys()])];
  }

  private allProcessors(): string[] {
    const { base, mine, theirs } = this.versions;
    return Object.keys({ ...theirs.processors, ...mine.processors, ...base.processors });
  }

  private findRegions(): void {
    const at = (id: string): Region => {
      const region = this.regionAt.get(id) ?? { queues: [], processors: [id] };
      this.regionAt.set(id, region);
      return region;
    };
    for (const id of this.allProcessors())
      if (SIDES.some((side) => this.has(side, id) !== this.has('base', id))) at(id);
    for (const queue of this.allQueues().filter((it) => SIDES.some((side) => this.hasChanged(side, it)))) {
      const [larger, smaller] = queue
        .split('>')
        .map(at)
        .sort((a, b) => b.processors.length - a.processors.length) as [Region, Region];
      larger.queues.push(queue);
      if (smaller === larger) continue;
      larger.queues.push(...smaller.queues);
      larger.processors.push(...smaller.processors);
      for (const id of smaller.processors) this.regionAt.set(id, larger);
    }
  }

  private isContested({ queues, processors }: Region): boolean {
    const { base, mine, theirs } = this.versions;
    const linksIn = (version: keyof Versions, among = queues): string[] =>
      linksOf(among.flatMap((queue) => this.queues[version].get(queue) ?? []));
    const differs = (among: string[]): boolean => !sameData(linksIn('mine', among), linksIn('theirs', among));
    const kept = new Set([...linksIn('mine'), ...linksIn('theirs')]);
    const isGone = (id: string): boolean => this.has('base', id) && SIDES.some((side) => !this.has(side, id));
    const isEdited = (id: string): boolean =>
      [mine, theirs].some((it) => own(it.processors, id) && !sameData(it.processors[id], base.processors[id]));
    const waitingIn = ({ processors: all }: Flow, id: string): string[] =>
      Object.keys(all).filter((it) => all[it]?.after?.includes(id));
    const isNewlyAwaited = (id: string): boolean =>
      [mine, theirs].some((side) => waitingIn(side, id).some((it) => !waitingIn(base, id).includes(it)));
    const isInUse = (queue: string): boolean =>
      SIDES.some((side) => this.queues[side].has(queue) && this.hasChanged(side, queue));
    return (
      // Both took records off the same way, and send them on differently.
      (linksIn('base').some((link) => !kept.has(link)) && differs(queues)) ||
      queues.some((queue) => SIDES.every((side) => this.hasChanged(side, queue)) && differs([queue])) ||
      // One removed what the other has worked on.
      queues.some((queue) => isInUse(queue) && queue.split('>').some(isGone)) ||
      processors.some((id) => isGone(id) && (isEdited(id) || isNewlyAwaited(id)))
    );
  }

  private settle(regions: Region[]): void {
    const [queues, processors] = [regions.flatMap((it) => it.queues), regions.flatMap((it) => it.processors)];
    const asIn = (side: Side): Wiring => ({
      processors: processors.filter((id) => this.has(side, id) && !SIDES.every((it) => this.has(it, id))),
      connections: queues.flatMap((queue) => this.queues[side].get(queue) ?? []),
    });
    const where = queues.find((queue) => this.queues.base.has(queue)) ?? queues[0] ?? processors[0] ?? '';
    const side = this.choose(where, { mine: asIn('mine'), theirs: asIn('theirs') });
    for (const region of regions) this.settled.set(region, side);
  }

  private joined(mergeLimits: Parameters<WiringMerge['merge']>[0]): Wiring {
    const winnerAt = (id: string): Side | undefined => this.settled.get(this.regionAt.get(id) as Region);
    const processors = this.allProcessors().filter((id) =>
      this.has(winnerAt(id) ?? (this.has('mine', id) === this.has('base', id) ? 'theirs' : 'mine'), id),
    );
    const connections = this.allQueues().flatMap((queue) => {
      const [mine = [], theirs = []] = SIDES.map((side) => this.queues[side].get(queue));
      const winner = winnerAt(queue.slice(0, queue.indexOf('>')));
      if (winner) return { mine, theirs }[winner];
      if (!this.hasChanged('mine', queue) || sameData(mine, theirs)) return theirs;
      return this.hasChanged('theirs', queue) ? mergeLimits(queue, mine, theirs) : mine;
    });
    return { processors, connections };
  }
}
