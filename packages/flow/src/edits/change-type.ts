import type { JsonObject } from '@millrace/records';
import { actsAsSource, type ProcessorType, relationshipsOf, type ServiceType } from '../catalogue.ts';
import { own } from '../objects.ts';
import { carriedBy, type Flow } from '../schema.ts';
import { filtered, patched, unlessEmpty } from './entries.ts';
import { fitInputs } from './inputs.ts';
import { setService, updateProcessor } from './processors.ts';

function settingsFor({ config: schema }: ProcessorType | ServiceType, config: JsonObject): JsonObject {
  return filtered(config, (name) => Object.hasOwn((schema.properties ?? {}) as JsonObject, name));
}

/**
 * Makes a processor another type in place. It keeps its connections, and the settings that the new type has too.
 * If its one way out is not among the new relationships, it becomes the first of them. Validation tells of any others.
 */
export function changeProcessorType(
  flow: Flow,
  id: string,
  type: ProcessorType,
  former: ProcessorType | undefined,
): Flow {
  const processor = own(flow.processors, id);
  if (!processor) return flow;
  // The file that a reader read is not one for a writer to replace.
  const beginsToWrite = type.effects === 'writes' && former?.effects !== 'writes';
  const config = former && beginsToWrite ? {} : settingsFor(type, processor.config);
  const names = relationshipsOf(type, config).map(({ name }) => name);
  const used = new Set(flow.connections.filter(({ from }) => from === id).flatMap(carriedBy));
  const [main, another] = [...used].filter((name) => name !== 'failure');
  const [first] = names;
  const isRenamed = main !== undefined && another === undefined && !names.includes(main) && first !== 'failure';
  const renamed = (name: string): string => (isRenamed && name === main ? (first ?? name) : name);
  const connections = flow.connections.map((connection) => {
    if (!isRenamed || connection.from !== id) return connection;
    const relationships = carriedBy(connection).map(renamed);
    return patched(connection, { relationships: String(relationships) === 'success' ? undefined : relationships });
  });
  const carried = [...used].map(renamed);
  return updateProcessor(fitInputs({ ...flow, connections }, id, type.inputs), id, {
    type: type.type,
    config,
    discard: unlessEmpty((processor.discard ?? []).filter((name) => names.includes(name) && !carried.includes(name))),
    ...(!actsAsSource(flow, id, type) && { schedule: undefined, after: undefined }),
  });
}

/** Makes a service another type in place, so that what uses it goes on doing so. */
export function changeServiceType(flow: Flow, id: string, type: ServiceType): Flow {
  const service = own(flow.services, id);
  return service
    ? setService(flow, id, { ...service, type: type.type, config: settingsFor(type, service.config) })
    : flow;
}
