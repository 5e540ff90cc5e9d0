import { own } from '../objects.ts';
import { carriedBy, type Flow } from '../schema.ts';
import { INPUT, OUTPUT } from '../sub-flow.ts';
import { patched, sameData } from './entries.ts';
import { linksOf } from './merge-wiring.ts';
import { updateProcessor } from './processors.ts';
import { renameProcessor } from './rename.ts';

/** Gives a port another id, which must be free, and notes the one that the saved flow has for it. */
export function renamePort(flow: Flow, from: string, to: string, saved: Flow): Flow {
  const isTaken = Object.values(flow.processors).some(({ renamedFrom }) => renamedFrom === from);
  const was = own(flow.processors, from)?.renamedFrom ?? (own(saved.processors, from) && !isTaken ? from : undefined);
  return updateProcessor(renameProcessor(flow, from, to), to, { renamedFrom: was === to ? undefined : was });
}

/** The new id of each port of `saved` that `draft` has renamed, or has under another id with the same connections. */
function renamedPorts(saved: Flow, draft: Flow, type: string): Map<string, string> {
  const portsOf = ({ processors }: Flow): string[] =>
    Object.keys(processors).filter((id) => processors[id]?.type === type);
  const wiring = ({ connections }: Flow, id: string): string[] =>
    linksOf(
      connections.flatMap((it) => (it.from === id ? { ...it, from: '' } : it.to === id ? { ...it, to: '' } : [])),
    );
  const [before, now] = [portsOf(saved), portsOf(draft)];
  const names = new Map<string, string>();
  for (const was of before) {
    const alike = now.filter((id) => !before.includes(id) && sameData(wiring(saved, was), wiring(draft, id)));
    const id =
      now.find((it) => draft.processors[it]?.renamedFrom === was) ??
      (!now.includes(was) && alike.length === 1 ? alike[0] : undefined);
    if (id !== undefined) names.set(was, id);
  }
  return names;
}

/** An earlier or later state of a draft, with its ports' former ids being those that they have in what was `applied`. */
export function afterApplying(flow: Flow, applied: Flow): Flow {
  const renamed = Object.entries(applied.processors).filter(([, { renamedFrom }]) => renamedFrom !== undefined);
  const names = new Map(renamed.map(([id, { renamedFrom }]) => [renamedFrom, id]));
  return Object.entries(flow.processors).reduce((rest, [id, { renamedFrom = id }]) => {
    const saved = names.get(renamedFrom);
    return saved === undefined ? rest : updateProcessor(rest, id, { renamedFrom: saved === id ? undefined : saved });
  }, flow);
}

/** Has these steps, which run the flow `saved`, use the names that its `draft` gives the ports. */
export function followRenamedPorts(flow: Flow, steps: readonly string[], saved: Flow, draft: Flow): Flow {
  const renamer = (type: string): ((name: string) => string) => {
    const names = renamedPorts(saved, draft, type);
    return (name) => names.get(name) ?? name;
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
