import { escapeText, isJsonObject, own, setService, updateProcessor } from '@millrace/flow';
import type { Remedy } from '@millrace/flow/api';
import type { Json, JsonObject } from '@millrace/records';
import { edit } from '../../../stores/draft/draft.ts';
import type { Part } from './connection.ts';

function withValue(within: Json | undefined, [name, ...rest]: string[], value: Json): Json {
  if (name === undefined) return value;
  const object = isJsonObject(within) ? within : {};
  return { ...object, [name]: withValue(own(object, name), rest, value) };
}

/** Puts its value in the draft. */
export function acceptRemedy({ section, id }: Part, { label, setting, value }: Remedy): void {
  const changed = (config: JsonObject): JsonObject =>
    withValue(config, setting, typeof value === 'string' ? escapeText(value) : value) as JsonObject;
  edit(label, (flow) => {
    const [service, processor] = [own(flow.services, id), own(flow.processors, id)];
    if (section === 'services')
      return service ? setService(flow, id, { ...service, config: changed(service.config) }) : flow;
    return processor ? updateProcessor(flow, id, { config: changed(processor.config) }) : flow;
  });
}
