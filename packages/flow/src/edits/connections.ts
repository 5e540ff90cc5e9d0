import { own } from '../objects.ts';
import { connectionQueue } from '../queue-id.ts';
import { type Connection, carriedBy, type Flow } from '../schema.ts';
import { patched, unlessEmpty } from './entries.ts';
import { updateProcessor } from './processors.ts';

/** One relationship's way from a processor to another. */
export interface Link {
  from: string;
  relationship: string;
  to: string;
  /** The named input of `to` that it feeds. */
  input?: string | undefined;
}

const isOn = (connection: Connection, { from, to, input }: Link): boolean =>
  connection.from === from && connection.to === to && connection.input === input;

function carrying(connection: Connection, relationships: string[]): Connection[] {
  if (relationships.length === 0) return [];
  const isDefault = relationships.length === 1 && relationships[0] === 'success';
  return [patched(connection, { relationships: isDefault ? undefined : relationships })];
}

export function setDiscarded(flow: Flow, id: string, relationship: string, discarded: boolean): Flow {
  const discard = own(flow.processors, id)?.discard ?? [];
  if (discard.includes(relationship) === discarded) return flow;
  const changed = discarded ? [...discard, relationship] : discard.filter((name) => name !== relationship);
  return updateProcessor(flow, id, { discard: unlessEmpty(changed) });
}

/** The relationship joins the connection to that input, if there is one, and is no longer discarded. */
export function connect(flow: Flow, link: Link): Flow {
  const { from, relationship, to, input } = link;
  const between = flow.connections.filter((connection) => isOn(connection, link));
  if (between.some((connection) => carriedBy(connection).includes(relationship))) return flow;
  const [first] = between;
  const connections = first
    ? flow.connections.flatMap((connection) =>
        connection === first ? carrying(first, [...carriedBy(first), relationship]) : connection,
      )
    : [...flow.connections, ...carrying(patched<Connection>({ from, to }, { input }), [relationship])];
  return setDiscarded({ ...flow, connections }, from, relationship, false);
}

export function disconnect(flow: Flow, link: Link): Flow {
  const connections = flow.connections.flatMap((connection) =>
    isOn(connection, link)
      ? carrying(
          connection,
          carriedBy(connection).filter((name) => name !== link.relationship),
        )
      : connection,
  );
  return { ...flow, connections };
}

export function removeQueues(flow: Flow, queues: readonly string[]): Flow {
  return {
    ...flow,
    connections: flow.connections.filter((connection) => !queues.includes(connectionQueue(connection))),
  };
}

export function setQueueLimits(flow: Flow, queue: string, limits: Pick<Connection, 'limit' | 'limitBytes'>): Flow {
  const connections = flow.connections.map((connection) =>
    connectionQueue(connection) === queue ? patched(connection, limits) : connection,
  );
  return { ...flow, connections };
}

/** Puts a processor in the middle of a link. Records enter by `input` and leave by `onward`. Both halves get its limits. */
export function splice(flow: Flow, link: Link, id: string, onward: string, input?: string): Flow {
  const whole = flow.connections.filter(({ from, to }) => from === link.from && to === link.to);
  const limit = whole.find((it) => it.limit !== undefined)?.limit;
  const limitBytes = whole.find((it) => it.limitBytes !== undefined)?.limitBytes;
  const halves = [
    { ...link, to: id, input },
    { ...link, from: id, relationship: onward },
  ];
  return halves.reduce(
    (before, half) => setQueueLimits(connect(before, half), connectionQueue(half), { limit, limitBytes }),
    disconnect(flow, link),
  );
}

/** The processor and all that its records can reach, without passing through `barrier`. */
export function downstreamOf(flow: Flow, id: string, barrier?: string): string[] {
  const reached = new Set([id]);
  for (const at of reached)
    for (const { from, to } of flow.connections) if (from === at && to !== barrier) reached.add(to);
  return [...reached];
}
