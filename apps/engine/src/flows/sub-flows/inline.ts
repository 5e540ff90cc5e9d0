import {
  type Connection,
  carriedBy,
  entryOf,
  exitOf,
  type Flow,
  type FlowProcessor,
  flowPorts,
  INPUT,
  innerId,
  isFed,
  isPartOf,
  mapAfter,
  OUTPUT,
  SUB_FLOW,
} from '@millrace/flow';

const alsoDiscarding = (processor: FlowProcessor, relationship: string): FlowProcessor => ({
  ...processor,
  discard: [...(processor.discard ?? []), relationship],
});

const carries = (connections: Connection[], relationship: string): Set<string> =>
  new Set(connections.filter((it) => carriedBy(it).includes(relationship)).map(({ from }) => from));

/** A sub-flow's parts under the ids that they have in the flow that includes it. Its ports become passages. */
function partsInside(id: string, step: FlowProcessor, inner: Flow, isFailureConnected: boolean) {
  const { name: stepName = id, disabled, discard = [], after = [] } = step;
  const passage = (name: string): FlowProcessor => ({ type: SUB_FLOW, name, config: { flow: step.config.flow ?? '' } });
  const connections = inner.connections.map((it) => ({ ...it, from: innerId(id, it.from), to: innerId(id, it.to) }));
  const handled = carries(inner.connections, 'failure');
  const failurePort = exitOf(id, 'failure');

  const processors = Object.entries(inner.processors).map(([own, given]): [string, FlowProcessor] => {
    const name = `${stepName} › ${given.name || own}`;
    const isPort = given.type === INPUT || given.type === OUTPUT;
    let processor: FlowProcessor = isPort ? { ...passage(name), discard: given.discard } : { ...given, name };
    if (given.type === OUTPUT && discard.includes(own)) processor = alsoDiscarding(processor, 'success');
    if (processor.type !== SUB_FLOW && !handled.has(own) && !given.discard?.includes('failure')) {
      if (isFailureConnected) connections.push({ from: innerId(id, own), to: failurePort, relationships: ['failure'] });
      else if (discard.includes('failure')) processor = alsoDiscarding(processor, 'failure');
    }
    const awaited = [
      ...(given.after ?? []).map((it) => innerId(id, it)),
      ...(isPort || isFed(inner, own) ? [] : after),
    ];
    if (awaited.length > 0) processor = { ...processor, after: awaited };
    return [innerId(id, own), { ...processor, disabled: disabled || given.disabled }];
  });
  if (isFailureConnected) processors.push([failurePort, { ...passage(`${stepName} › failure`), disabled }]);
  return { processors, connections };
}

/**
 * Replaces steps with their flows, which are bound and have no steps left. Services have their final ids already.
 * Each of the flow's own connections keeps its index, by which problems name it.
 */
export function inlineSteps(flow: Flow, inners: ReadonlyMap<string, Flow>): Flow {
  if (inners.size === 0) return flow;
  const pieces = flow.connections.map((written): Connection[] => {
    const target = inners.get(written.to);
    const { input } = written;
    const connection = target ? { ...written, input: undefined } : written;
    const to = target ? entryOf(connection.to, flowPorts(target), input) : connection.to;
    if (!inners.has(connection.from)) return [{ ...connection, to }];
    return carriedBy(connection).map((name) => ({
      ...connection,
      from: exitOf(connection.from, name),
      to,
      relationships: undefined,
    }));
  });
  const connections = [...pieces.flatMap((it) => it.slice(0, 1)), ...pieces.flatMap((it) => it.slice(1))];
  const failing = carries(flow.connections, 'failure');
  const services = { ...flow.services };
  const processors = Object.entries(flow.processors).flatMap(([id, processor]): [string, FlowProcessor][] => {
    const inner = inners.get(id);
    if (!inner) return [[id, processor]];
    const parts = partsInside(id, processor, inner, failing.has(id));
    connections.push(...parts.connections);
    Object.assign(services, inner.services);
    return parts.processors;
  });
  const inlined = { ...flow, services, processors: Object.fromEntries(processors), connections };
  // To wait for a step is to wait for all that is inside it.
  return mapAfter(inlined, (awaited) =>
    inners.has(awaited) ? processors.flatMap(([id]) => (isPartOf(id, awaited) ? id : [])) : awaited,
  );
}
