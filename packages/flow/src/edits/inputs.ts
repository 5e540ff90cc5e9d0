import { DEFAULT_INPUT, type ProcessorType } from '../catalogue.ts';
import { type Connection, carriedBy, type Flow } from '../schema.ts';
import { connect } from './connections.ts';
import { freeName, patched, sameData } from './entries.ts';

type Inputs = ProcessorType['inputs'];

/** The input for a new connection: the first free one or, where any name is allowed, a table named after its source. */
export function freeInput(flow: Flow, from: string, to: string, inputs: Inputs): string | undefined {
  const taken = flow.connections.filter((it) => it.to === to).map(({ input = DEFAULT_INPUT }) => input);
  if (inputs !== 'any') return inputs?.find((name) => !taken.includes(name)) ?? inputs?.[0];
  if (taken.length === 0) return undefined;
  // One that SQL takes without quotes.
  return freeName(
    from
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, '_')
      .replace(/^\d/, '_$&'),
    taken,
    '_',
  );
}

/** Has a connection feed another input. It joins a connection that already leads there from the same processor. */
export function setInput(flow: Flow, connection: Connection, input: string | undefined): Flow {
  const { from, to } = connection;
  if (input === connection.input) return flow;
  if (!flow.connections.some((it) => it.from === from && it.to === to && it.input === input))
    return {
      ...flow,
      connections: flow.connections.map((it) => (sameData(it, connection) ? patched(it, { input }) : it)),
    };
  const rest = { ...flow, connections: flow.connections.filter((it) => !sameData(it, connection)) };
  return carriedBy(connection).reduce(
    (joined, relationship) => connect(joined, { from, relationship, to, input }),
    rest,
  );
}

/** Gives each connection into a processor one of these inputs, keeping those that have one. */
export function fitInputs(flow: Flow, id: string, inputs: Inputs): Flow {
  if (inputs === 'any') return flow;
  const misfits = flow.connections.filter(({ to, input }) => to === id && !inputs?.includes(input ?? ''));
  return misfits.reduce((rest, it) => setInput(rest, it, freeInput(rest, it.from, id, inputs)), flow);
}
