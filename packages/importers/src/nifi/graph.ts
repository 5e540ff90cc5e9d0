import { bareComponent, bareProcessor, type Junction, type Link, type NifiFlow, type Processor } from './model.ts';

export interface Arrival {
  to: Processor;
  /** The connection that ends there, whose queue the processor takes from. */
  link: Link;
}

function append<Key, Item>(map: Map<Key, Item[]>, key: Key, item: Item): void {
  const items = map.get(key);
  if (items) items.push(item);
  else map.set(key, [item]);
}

/** Which processor feeds which, with funnels and ports dissolved. */
export class Graph {
  /** With one for each port that leads into or out of the export. */
  readonly processors: Processor[];
  readonly dissolved: Junction[];
  private readonly byId: Map<string, Processor>;
  private readonly leaving = new Map<string, Link[]>();
  private readonly before = new Map<Processor, Processor[]>();
  private readonly after = new Map<Processor, Processor[]>();

  constructor(
    { processors, junctions, links }: NifiFlow,
    /** Is told of the work done, which an odd graph can make large. */
    private readonly spend: (steps: number) => void,
  ) {
    for (const link of links) append(this.leaving, link.from, link);
    const fed = new Set(links.map(({ to }) => to));
    const isEdge = ({ id, type }: Junction): boolean => type !== 'Funnel' && fed.has(id) !== this.leaving.has(id);
    const edges = junctions.filter(isEdge).map(({ id, name, group, position }) => {
      const type = fed.has(id) ? 'OutputPort' : 'InputPort';
      // A sub-flow has a failure of its own.
      return bareProcessor(bareComponent(id, type, name.replace(/^\W*failure\W*$/i, '$& port'), group), position);
    });
    this.processors = [...processors, ...edges];
    this.dissolved = junctions.filter((junction) => !isEdge(junction));
    this.byId = new Map(this.processors.map((processor) => [processor.id, processor]));
    for (const from of this.processors) {
      for (const { to } of this.arrivals(from)) {
        if (to === from) continue;
        append(this.after, from, to);
        append(this.before, to, from);
      }
    }
  }

  /** A port's connections name no relationship. */
  private static carried({ relationships }: Link): string[] {
    return relationships.length > 0 ? relationships : ['success'];
  }

  /** The relationships that have a connection, even one to a funnel that leads nowhere. */
  connected({ id }: Processor): string[] {
    return [...new Set(this.leaving.get(id)?.flatMap(Graph.carried))];
  }

  /** Where a relationship leads, or with none, where any does. */
  arrivals({ id }: Processor, relationship?: string): Arrival[] {
    const own = this.leaving.get(id) ?? [];
    this.spend(own.length);
    const links = new Set(own.filter((link) => !relationship || Graph.carried(link).includes(relationship)));
    const arrivals: Arrival[] = [];
    for (const link of links) {
      const to = this.byId.get(link.to);
      const onward = to ? [] : (this.leaving.get(link.to) ?? []);
      this.spend(1 + onward.length);
      if (to) arrivals.push({ to, link });
      for (const next of onward) links.add(next);
    }
    return arrivals;
  }

  feeders(processor: Processor): Processor[] {
    return this.before.get(processor) ?? [];
  }

  /** Each way by which records come to a processor. */
  entries(processor: Processor): { from: Processor; relationship: string }[] {
    return [...new Set(this.feeders(processor))].flatMap((from) =>
      this.connected(from)
        .filter((relationship) => this.arrivals(from, relationship).some(({ to }) => to === processor))
        .map((relationship) => ({ from, relationship })),
    );
  }

  /** The processors that records pass on their way here, the nearest first. */
  upstream(processor: Processor): Processor[] {
    return this.reach(processor, this.before);
  }

  /** The nearest first. */
  downstream(processor: Processor): Processor[] {
    return this.reach(processor, this.after);
  }

  private reach(start: Processor, neighbours: Map<Processor, Processor[]>): Processor[] {
    const found = new Set([start]);
    for (const processor of found) {
      const next = neighbours.get(processor) ?? [];
      this.spend(next.length);
      for (const other of next) found.add(other);
    }
    return [...found].slice(1);
  }
}
