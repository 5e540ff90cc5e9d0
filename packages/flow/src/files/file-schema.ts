import type { Json, JsonObject } from '@millrace/records';
import { z } from 'zod';
import type { Catalogue, ProcessorType, ServiceType, SettingHints } from '../catalogue.ts';
import { isJsonObject } from '../objects.ts';
import { flowSchema } from '../schema.ts';

/** Strict validators refuse keywords that they do not know. */
const EDITOR_HINTS: Record<Exclude<keyof SettingHints, 'title'>, true> = {
  widget: true,
  needs: true,
  creates: true,
  defaultFrom: true,
  input: true,
  keyTitle: true,
  placeholder: true,
  labels: true,
  advanced: true,
  showWhen: true,
  showWith: true,
  showFor: true,
  impliedBy: true,
  yields: true,
  suggests: true,
};

const PARAMETER = { type: 'string', pattern: '#\\{[^{}]+\\}' };

/** The shape of a flow file, whatever its types. */
export function flowShape(): JsonObject {
  return z.toJSONSchema(flowSchema, { io: 'input', unrepresentable: 'any' }) as JsonObject;
}

function orParameter(schema: Json): Json {
  if (!isJsonObject(schema)) return schema;
  const { title, description, ...rules } = published(schema);
  const takesAnyText = rules.type === 'string' && !rules.enum && !rules.const && !rules.pattern && !rules.format;
  return {
    ...(title && { title }),
    ...(description && { description }),
    ...(takesAnyText ? rules : { anyOf: [rules, PARAMETER] }),
  };
}

function published(schema: JsonObject): JsonObject {
  const rewrite = (keyword: string, value: Json): Json => {
    if (keyword === 'items' || keyword === 'additionalProperties') return orParameter(value);
    if (keyword === 'propertyNames') return published(value as JsonObject);
    if (/^(any|one|all)Of$/.test(keyword)) return (value as JsonObject[]).map(published);
    if (keyword !== 'properties') return value;
    return Object.fromEntries(Object.entries(value as JsonObject).map(([name, item]) => [name, orParameter(item)]));
  };
  const keywords = Object.entries(schema).filter(([keyword]) => keyword !== '$schema' && !(keyword in EDITOR_HINTS));
  return Object.fromEntries(keywords.map(([keyword, value]) => [keyword, rewrite(keyword, value)]));
}

function addTypes(section: JsonObject, types: (ProcessorType | ServiceType)[]): void {
  const item = section.additionalProperties as JsonObject;
  (item.properties as JsonObject).type = {
    anyOf: types.map(({ type, summary }) => ({ const: type, description: summary })),
  };
  item.allOf = types.map(({ type, config }) => ({
    if: { properties: { type: { const: type } }, required: ['type'] },
    // biome-ignore lint/suspicious/noThenProperty: it is a keyword of JSON Schema.
    then: { properties: { config: published(config) } },
  }));
}

/** The JSON Schema of a flow file with each type's settings, for code editors. */
export function flowFileSchema(catalogue: Catalogue): JsonObject {
  const schema = flowShape();
  const sections = schema.properties as Record<keyof Catalogue | 'parameters', JsonObject>;
  const keysOf = (section: JsonObject): JsonObject =>
    (section.additionalProperties as JsonObject).properties as JsonObject;
  // Only drafts have these.
  delete keysOf(sections.parameters).stored;
  delete keysOf(sections.processors).renamedFrom;
  addTypes(sections.processors, catalogue.processors);
  addTypes(sections.services, catalogue.services);
  return { title: 'Millrace flow', ...schema };
}
