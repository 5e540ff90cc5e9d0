import { own } from '../objects.ts';
import type { Flow, FlowParameter, FlowProcessor, FlowService } from '../schema.ts';
import { filtered, patched, sameData, unlessEmpty } from './entries.ts';
import { keepInGroups, type Position, placeProcessors, withLayout } from './layout.ts';

export function addProcessor(flow: Flow, id: string, processor: FlowProcessor, position: Position): Flow {
  return placeProcessors({ ...flow, processors: { ...flow.processors, [id]: processor } }, [[id, position]]);
}

/** A change to undefined removes that key. */
export function updateProcessor(flow: Flow, id: string, changes: Partial<FlowProcessor>): Flow {
  const processor = own(flow.processors, id);
  return processor ? { ...flow, processors: { ...flow.processors, [id]: patched(processor, changes) } } : flow;
}

/** Replaces each id in every `after` with those that `change` gives. */
export function mapAfter(flow: Flow, change: (awaited: string) => string | string[]): Flow {
  return Object.entries(flow.processors).reduce((rest, [id, { after }]) => {
    const changed = unlessEmpty([...new Set(after?.flatMap(change))]);
    return sameData(after, changed) ? rest : updateProcessor(rest, id, { after: changed });
  }, flow);
}

/** Removes the other processors, and every connection, `after`, position and group place that has no processor. */
export function keepProcessors(flow: Flow, keep: (id: string) => boolean): Flow {
  const stays = (id: string): boolean => Object.hasOwn(flow.processors, id) && keep(id);
  const kept = {
    ...flow,
    processors: filtered(flow.processors, stays),
    connections: flow.connections.filter(({ from, to }) => stays(from) && stays(to)),
  };
  const rest = mapAfter(kept, (id) => (stays(id) ? id : []));
  return keepInGroups(withLayout(rest, { positions: filtered(flow.layout?.positions, stays) }), stays);
}

export function removeProcessors(flow: Flow, ids: readonly string[]): Flow {
  const gone = new Set(ids);
  return keepProcessors(flow, (id) => !gone.has(id));
}

/** Adds, replaces or, given undefined, removes a service. */
export function setService(flow: Flow, id: string, service: FlowService | undefined): Flow {
  return { ...flow, services: patched(flow.services, { [id]: service }) };
}

/** Adds, replaces or, given undefined, removes a parameter. */
export function setParameter(flow: Flow, name: string, parameter: FlowParameter | undefined): Flow {
  return { ...flow, parameters: patched(flow.parameters, { [name]: parameter }) };
}
