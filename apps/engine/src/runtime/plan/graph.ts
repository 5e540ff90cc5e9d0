import { type Connection, carriedBy, connectionQueue, type Flow } from '@millrace/flow';

/** All connections between two processors, as one. */
export interface Link {
  queue: string;
  from: string;
  to: string;
  relationships: string[];
  connections: Connection[];
}

export class Graph {
  readonly ids: string[];
  readonly links = new Map<string, Link>();
  private readonly outgoing = new Map<string, Link[]>();
  private readonly incoming = new Map<string, Link[]>();
  private readonly reach = new Map<string, Set<string>>();

  constructor(flow: Flow) {
    this.ids = Object.keys(flow.processors);
    for (const id of this.ids) {
      this.outgoing.set(id, []);
      this.incoming.set(id, []);
    }
    for (const connection of flow.connections) {
      const { from, to } = connection;
      if (!this.has(from) || !this.has(to)) continue;
      const queue = connectionQueue(connection);
      const link = this.links.get(queue) ?? { queue, from, to, relationships: [], connections: [] };
      if (link.connections.push(connection) === 1) {
        this.links.set(queue, link);
        this.outputs(from).push(link);
        this.inputs(to).push(link);
      }
      link.relationships = [...new Set([...link.relationships, ...carriedBy(connection)])];
    }
  }

  has(id: string): boolean {
    return this.outgoing.has(id);
  }

  outputs(id: string): Link[] {
    return this.outgoing.get(id) ?? [];
  }

  inputs(id: string): Link[] {
    return this.incoming.get(id) ?? [];
  }

  /** A processor and all that its records can come to. */
  downstream(id: string): Set<string> {
    let found = this.reach.get(id);
    if (!found) {
      found = new Set([id]);
      for (const from of found) for (const { to } of this.outputs(from)) found.add(to);
      this.reach.set(id, found);
    }
    return found;
  }

  inLoop({ from, to }: Link): boolean {
    return this.downstream(to).has(from);
  }

  /** Each processor after those that feed it, as far as loops allow. */
  order(): string[] {
    const seen = new Set<string>();
    const finished: string[] = [];
    // With a stack of its own, since a chain may be longer than the call stack allows.
    const visit = (start: string): void => {
      const stack = [{ id: start, isLeaving: false }];
      for (let step = stack.pop(); step; step = stack.pop()) {
        const { id, isLeaving } = step;
        if (isLeaving) finished.push(id);
        if (seen.has(id)) continue;
        seen.add(id);
        stack.push({ id, isLeaving: true }, ...this.outputs(id).map(({ to }) => ({ id: to, isLeaving: false })));
      }
    };
    for (const id of this.ids.filter((it) => this.inputs(it).length === 0).reverse()) visit(id);
    for (const id of this.ids) visit(id);
    return finished.reverse();
  }
}
