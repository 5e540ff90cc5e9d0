import { downstreamOf, type Flow, isError, isFed, isWithin, labelOf, type Problem } from '@millrace/flow';
import { inForm, type ProcessorDefinition, type Registry } from '@millrace/sdk';

export interface ValidProcessor {
  id: string;
  /** Where its settings are in the flow. */
  place: string[];
  label: string;
  definition: ProcessorDefinition;
  /** Parsed. */
  config: unknown;
}

/** The enabled processors with settings that `known` finds no fault with. */
export function validProcessors(flow: Flow, registry: Registry, known: Problem[]): ValidProcessor[] {
  const faults = known.filter(isError);
  return Object.entries(flow.processors).flatMap(([id, { type, name, config, disabled }]) => {
    const place = ['processors', id, 'config'];
    const definition = registry.processors.get(type);
    if (!definition || disabled || faults.some(({ path }) => isWithin(path, place))) return [];
    const parsed = definition.config.safeParse(config);
    if (!parsed.success) return [];
    return {
      id,
      place,
      label: labelOf(id, { name }),
      definition: inForm(definition, isFed(flow, id)),
      config: parsed.data,
    };
  });
}

function emitsOnlyNew({ definition, config }: ValidProcessor): boolean {
  if (definition.form === 'source') return definition.incremental?.(config) ?? false;
  return 'remembersRuns' in definition && (definition.remembersRuns?.(config) ?? false);
}

/** For each processor behind one that leaves out what earlier runs have emitted, that one. */
export function onlyNewBefore(flow: Flow, processors: ValidProcessor[]): Map<string, ValidProcessor> {
  return new Map(
    processors.filter(emitsOnlyNew).flatMap((first) => downstreamOf(flow, first.id).map((id) => [id, first])),
  );
}
