import type { Catalogue } from '../catalogue.ts';
import { own } from '../objects.ts';
import { parameterUses } from '../parameters.ts';
import { serviceUses } from '../parts.ts';
import type { Flow, FlowParameter } from '../schema.ts';
import { filtered, patched, sameData } from './entries.ts';
import { withLayout } from './layout.ts';
import { withSecretsInline } from './own-secrets.ts';
import { keepProcessors } from './processors.ts';
import { avoidIds, avoidNames, type Section } from './rename.ts';

/** A flow of its own: these processors and notes, with their inner connections, whole groups, services and parameters. */
export function copyFragment(
  flow: Flow,
  { processors, notes }: { processors: readonly string[]; notes: readonly string[] },
  catalogue: Catalogue,
): Flow {
  const chosen = new Set(processors);
  const kept = withLayout(
    keepProcessors(patched(flow, { description: undefined }), (id) => chosen.has(id)),
    {
      groups: filtered(
        flow.layout?.groups,
        (id) => flow.layout?.groups?.[id]?.processors.every((member) => chosen.has(member)) ?? false,
      ),
      notes: filtered(flow.layout?.notes, (id) => notes.includes(id)),
    },
  );
  const services = new Set(serviceUses(kept, catalogue).map(({ service }) => service));
  const served = { ...kept, services: filtered(flow.services, (id) => services.has(id)) };
  const parameters = new Set(parameterUses(served).map(({ name }) => name));
  return { ...served, parameters: filtered(flow.parameters, (name) => parameters.has(name)) };
}

/** Whether one parameter can stand for both. Their descriptions do not change what a setting gets. */
function isSameParameter(a: FlowParameter | undefined, b: FlowParameter | undefined): boolean {
  const meaning = (it: FlowParameter): unknown[] => [
    it.secret === true,
    it.stored?.id ?? '',
    'default' in it && [it.default],
  ];
  return a !== undefined && b !== undefined && sameData(meaning(a), meaning(b));
}

/**
 * Adds a fragment under ids and names that are free. A service or a parameter that is the same in both is shared.
 * `leftOver` are the secrets that the flow has a value for and no longer declares, which no pasted one may inherit.
 */
export function pasteFragment(
  flow: Flow,
  fragment: Flow,
  catalogue: Catalogue,
  leftOver: readonly string[] = [],
): Flow {
  return withSecretsInline(
    [flow, fragment],
    catalogue,
    (target, pasted) => join(target, pasted, catalogue, leftOver),
    (name) => leftOver.includes(name),
  );
}

function join(flow: Flow, fragment: Flow, catalogue: Catalogue, leftOver: readonly string[]): Flow {
  const clashes = (section: Section, id: string, { parameters, services }: Flow): boolean => {
    if (section === 'parameters') return !isSameParameter(own(flow.parameters, id), own(parameters, id));
    return section !== 'services' || !sameData(flow.services[id], services[id]);
  };
  const added = avoidIds(fragment, flow, catalogue, clashes, leftOver);
  const joined = {
    ...flow,
    parameters: { ...flow.parameters, ...added.parameters, ...flow.parameters },
    services: { ...flow.services, ...added.services },
    processors: { ...flow.processors, ...avoidNames(added.processors, flow.processors) },
    connections: [...flow.connections, ...added.connections],
  };
  return withLayout(joined, {
    positions: { ...flow.layout?.positions, ...added.layout?.positions },
    groups: { ...flow.layout?.groups, ...added.layout?.groups },
    notes: { ...flow.layout?.notes, ...added.layout?.notes },
  });
}
