import { own } from '../objects.ts';
import { carriedBy, type Flow } from '../schema.ts';
import { INPUT, OUTPUT } from '../sub-flow.ts';
import { patched } from './entries.ts';
import { updateProcessor } from './processors.ts';
import { renameProcessor } from './rename.ts';

/** Gives a port another id, which must be free, and notes the one that the saved flow has for it. */
export function renamePort(flow: Flow, from: string, to: string, saved: Flow): Flow {
  const isTaken = Object.values(flow.processors).some(({ renamedFrom }) => renamedFrom === from);
  const was = own(flow.processors, from)?.renamedFrom ?? (own(saved.processors, from) && !isTaken ? from : undefined);
  return updateProcessor(renameProcessor(flow, from, to), to, { renamedFrom: was === to ? undefined : was });
}

/** Has these steps, which run the flow `saved`, use the names that its `draft` gives the ports. */
export function followRenamedPorts(flow: Flow, steps: readonly string[], saved: Flow, draft: Flow): Flow {
  const renamer = (type: string): ((name: string) => string) => {
    const ports = Object.entries(draft.processors).filter(([, port]) => port.type === type);
    const names = new Map(ports.map(([id, { renamedFrom }]) => [renamedFrom, id]));
    return (name) => (own(saved.processors, name)?.type === type && names.get(name)) || name;
  };
  const [input, output] = [renamer(INPUT), renamer(OUTPUT)];
  const connections = flow.connections.map((connection) =>
    patched(connection, {
      ...(steps.includes(connection.from) && { relationships: carriedBy(connection).map(output) }),
      ...(steps.includes(connection.to) && connection.input !== undefined && { input: input(connection.input) }),
    }),
  );
  return steps.reduce(
    (rest, id) => updateProcessor(rest, id, { discard: own(flow.processors, id)?.discard?.map(output) }),
    { ...flow, connections },
  );
}
