import { downstreamOf, errorAt, type Flow, type FlowProcessor, isTimeZone, type Problem } from '@millrace/flow';
import { type JsonObject, stringify } from '@millrace/records';
import { Fault, type Registry } from '@millrace/sdk';
import { onlyNewBefore, validProcessors } from './valid-processors.ts';

/** The last argument of a call that reads a date, in settings written as JSON. */
const ZONE_ARGUMENT =
  /to(?:Date|Instant)\((?:(?!to(?:Date|Instant)\(|format\().)*?, *(?:'|\\")([\w/+:-]+)(?:'|\\") *\)/g;

/** The zones in which a processor reads dates that name none. */
function zonesReadBy({ config }: FlowProcessor): string[] {
  const inCalls = Array.from(stringify(config).matchAll(ZONE_ARGUMENT), ([, zone]) => zone);
  return [config.timeZone, ...inCalls].filter((zone): zone is string => typeof zone === 'string' && isTimeZone(zone));
}

/** Fills in the unset settings whose right value follows from the steps before a processor. */
export function withImpliedSettings(
  flow: Flow,
  resolvePath: (path: string) => string,
  registry: Registry,
  known: Problem[],
): { flow: Flow; problems: Problem[] } {
  const valid = validProcessors(flow, registry, known);
  const processors = { ...flow.processors };
  const problems: Problem[] = [];
  const imply = (id: string, settings: JsonObject): void => {
    const processor = processors[id] as FlowProcessor;
    processors[id] = { ...processor, config: { ...settings, ...processor.config } };
  };

  const onlyNew = onlyNewBefore(flow, valid);
  for (const { id, definition, config } of valid.filter((it) => onlyNew.has(it.id))) {
    try {
      const replacing = definition.replacesOutput?.(config, { resolvePath });
      if (replacing?.keeping) imply(id, { [replacing.setting]: replacing.keeping });
    } catch (error) {
      // A path that the flow may not touch is among the declared problems.
      if (!(error instanceof Fault)) throw error;
    }
  }

  const zones = new Map<string, Set<string>>();
  for (const reader of valid.filter((it) => !it.definition.zoneSetting)) {
    for (const zone of zonesReadBy(flow.processors[reader.id] as FlowProcessor))
      for (const id of downstreamOf(flow, reader.id)) zones.set(id, new Set(zones.get(id)).add(zone));
  }
  for (const { id, place, label, definition, config } of valid) {
    const setting = definition.zoneSetting?.(config);
    const [zone, other] = zones.get(id) ?? [];
    if (!setting || !zone || flow.processors[id]?.config[setting] !== undefined) continue;
    if (!other) imply(id, { [setting]: zone });
    else {
      const message = `${label} gets dates that were read in ${zone} and in ${other}. It writes them in UTC. Set ${setting} to choose.`;
      problems.push({ ...errorAt([...place, setting], 'several_time_zones', message), severity: 'warning' });
    }
  }
  return { flow: { ...flow, processors }, problems };
}
