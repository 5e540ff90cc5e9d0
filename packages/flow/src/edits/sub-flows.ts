import type { Catalogue } from '../catalogue.ts';
import { own } from '../objects.ts';
import { referenceTo } from '../parameters.ts';
import { serviceUses } from '../parts.ts';
import { type Connection, carriedBy, type Flow, type FlowProcessor, idSchema } from '../schema.ts';
import { INPUT, OUTPUT, SUB_FLOW } from '../sub-flow.ts';
import { filtered, freeName, patched, unlessEmpty } from './entries.ts';
import { copyFragment } from './fragment.ts';
import { type Position, placeProcessors } from './layout.ts';
import { dropOrphanedSecrets, ownSecrets } from './own-secrets.ts';
import { addProcessor, mapAfter, removeProcessors } from './processors.ts';

const PORT_GAP = { x: 336, y: 176 };

export interface Extraction {
  subFlow: Flow;
  /** The flow with one step, of this id and for this file, in the place of the processors. */
  replaced(id: string, file: string): Flow;
}

/** Makes a flow of some processors, with a port wherever a connection crosses into or out of them. */
export function extractSubFlow(flow: Flow, ids: readonly string[], name: string, catalogue: Catalogue): Extraction {
  const chosen = new Set(ids);
  const fragment = copyFragment(flow, { processors: ids, notes: [] }, catalogue);
  const ports = new Map<string, { id: string; type: string; beside: string }>();
  const inside: Connection[] = [];
  const portFor = (
    key: string,
    type: string,
    wanted: string,
    beside: string,
    link: (id: string) => Connection,
  ): string => {
    const taken = [...ids, 'failure', ...Array.from(ports.values(), ({ id }) => id)];
    const id = ports.get(key)?.id ?? freeName(idSchema.safeParse(wanted).success ? wanted : type.toLowerCase(), taken);
    if (!ports.has(key)) inside.push(link(id));
    ports.set(key, { id, type, beside });
    return id;
  };

  const entering = flow.connections
    .filter(({ from, to }) => !chosen.has(from) && chosen.has(to))
    .sort((a, b) => (a.input ?? '').localeCompare(b.input ?? ''));
  // The step waits for what its sources waited for outside it. Only a step that is a source can.
  const awaitedBy = (id: string): string[] => own(flow.processors, id)?.after?.filter((it) => !chosen.has(it)) ?? [];
  const waiting = ids.find((id) => awaitedBy(id).length > 0);
  if (waiting !== undefined && entering.length > 0) {
    const name = (id: string): string => `"${own(flow.processors, id)?.name ?? id}"`;
    throw new Error(
      `${name(waiting)} waits for ${awaitedBy(waiting).map(name).join(' and ')}, which it could not do from a sub-flow that takes records. Select both, or neither.`,
    );
  }
  const after = unlessEmpty([...new Set(ids.flatMap(awaitedBy))]);
  const hasOneInput = new Set(entering.map(({ to, input }) => `${to}>${input}`)).size === 1;
  const incoming = entering.map((connection) => {
    const { to, input, limit, limitBytes } = connection;
    const link = (from: string): Connection => patched<Connection>({ from, to }, { input, limit, limitBytes });
    const port = portFor(`>${to}>${input}`, INPUT, hasOneInput ? 'in' : (input ?? `to ${to}`), to, link);
    return patched(connection, { input: hasOneInput ? undefined : port });
  });
  const leaving = flow.connections.filter(({ from, to }) => chosen.has(from) && !chosen.has(to));
  const outgoing = leaving.map((connection) => {
    const { from, relationships } = connection;
    const carried = carriedBy(connection).toSorted();
    const link = (to: string): Connection => patched<Connection>({ from, to }, { relationships });
    const port = portFor(
      JSON.stringify([from, carried]),
      OUTPUT,
      carried.join(' ').replace(/^failure$/, 'failed'),
      from,
      link,
    );
    return patched(connection, { relationships: port === 'success' ? undefined : [port] });
  });

  const positions = fragment.layout?.positions ?? {};
  const xs = Object.values(positions).map(({ x }) => x);
  const corner = Object.values(positions).sort((a, b) => a.x - b.x || a.y - b.y)[0] ?? { x: 0, y: 0 };
  const places: [string, Position][] = [];
  for (const { id, type, beside } of xs.length > 0 ? ports.values() : []) {
    const x = type === INPUT ? Math.min(...xs) - PORT_GAP.x : Math.max(...xs) + PORT_GAP.x;
    const above = places.filter(([, place]) => place.x === x).map(([, { y }]) => y + PORT_GAP.y);
    places.push([id, { x, y: Math.max(positions[beside]?.y ?? 0, ...above) }]);
  }
  const portProcessors = Array.from(ports.values(), ({ id, type }): [string, FlowProcessor] => [
    id,
    { type, config: {} },
  ]);
  const subFlow = {
    ...fragment,
    name,
    processors: { ...fragment.processors, ...Object.fromEntries(portProcessors) },
    connections: [...fragment.connections, ...inside],
  };

  // A setting's own secret moves with it. The flow's parameters, and a secret that it is given by name, are passed.
  const owned = ownSecrets(flow);
  const hasMoved = (it: string): boolean => owned.has(it) && own(fragment.parameters, it)?.stored !== undefined;
  const passed = Object.keys(fragment.parameters).filter((it) => !hasMoved(it));
  const parameters = unlessEmpty(Object.fromEntries(passed.map((it) => [it, referenceTo(it)])));
  function replaced(id: string, file: string): Flow {
    const step = {
      type: SUB_FLOW,
      name,
      config: { flow: file, ...(parameters && { parameters }) },
      ...(after && { after }),
    };
    const withStep = addProcessor(flow, id, step, corner);
    const rest = removeProcessors(
      mapAfter(withStep, (it) => (chosen.has(it) ? id : it)),
      ids,
    );
    const stillUsed = new Set(serviceUses(rest, catalogue).map(({ service }) => service));
    const services = filtered(rest.services, (it) => stillUsed.has(it) || !Object.hasOwn(fragment.services, it));
    const connections = [
      ...rest.connections,
      ...incoming.map((it) => ({ ...it, to: id })),
      ...outgoing.map((it) => ({ ...it, from: id })),
    ];
    return dropOrphanedSecrets(flow, { ...rest, services, connections });
  }
  return { subFlow: placeProcessors(subFlow, places), replaced };
}
