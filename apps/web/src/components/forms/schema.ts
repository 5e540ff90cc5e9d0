import { isJsonObject, type SettingHints } from '@millrace/flow';
import { isNumber, type Json, type JsonObject, stringify } from '@millrace/records';

/** The part of JSON Schema that settings use. */
export interface Schema extends SettingHints {
  type?: string;
  description?: string;
  default?: Json;
  const?: Json;
  enum?: Json[];
  items?: Schema;
  properties?: Record<string, Schema>;
  propertyNames?: Schema;
  required?: string[];
  additionalProperties?: Schema | boolean;
  anyOf?: Schema[];
  oneOf?: Schema[];
}

export type Kind =
  | 'text'
  | 'number'
  | 'boolean'
  | 'choice'
  | 'list'
  | 'map'
  | 'group'
  | 'union'
  | 'json'
  | 'service'
  | 'types'
  | 'expression';

export const optionsOf = (schema: Schema): Schema[] => schema.anyOf ?? schema.oneOf ?? [];

function declaredKind(schema: Schema): Kind {
  const { widget, type } = schema;
  if (widget === 'json' || widget === 'service' || widget === 'types' || widget === 'expression') return widget;
  if (optionsOf(schema).length > 0) return 'union';
  if (schema.enum) return 'choice';
  if (type === 'string') return 'text';
  if (type === 'number' || type === 'integer') return 'number';
  if (type === 'boolean') return 'boolean';
  if (type === 'array') return 'list';
  if (schema.properties) return 'group';
  return typeof schema.additionalProperties === 'object' ? 'map' : 'json';
}

/** Whether a value has the shape that a schema's control can show. */
export function fits(schema: Schema, value: Json): boolean {
  if (schema.const !== undefined) return value === schema.const;
  if (optionsOf(schema).length > 0) return optionsOf(schema).some((option) => fits(option, value));
  const { type, properties = {} } = schema;
  if (type === 'array') return Array.isArray(value);
  if (type === 'number' || type === 'integer') return isNumber(value);
  if (type !== 'object') return type === undefined || typeof value === type;
  return (
    isJsonObject(value) &&
    Object.entries(properties).every(([name, tag]) => tag.const === undefined || value[name] === tag.const)
  );
}

/** Which control shows a value. One of the wrong shape, or a `#{parameter}`, is shown as it is, so that it is not lost. */
export function kindOf(schema: Schema, value: Json | undefined): Kind {
  const kind = declaredKind(schema);
  if (value === undefined || kind === 'json' || fits(schema, value)) return kind;
  if (typeof value !== 'string') return 'json';
  return kind === 'number' ? kind : 'text';
}

function impliedValue({ impliedBy }: Schema = {}, values: JsonObject): string | undefined {
  const text = `${impliedBy && values[impliedBy.setting]}`.toLowerCase();
  return Object.entries(impliedBy?.endings ?? {}).find(([ending]) => text.endsWith(ending))?.[1];
}

/** A setting that does not apply is still shown while it has a value, so that it can be cleared. */
export function isRelevant(name: string, siblings: Record<string, Schema>, values: JsonObject): boolean {
  const { showWhen = {}, showWith, showFor, const: fixed } = siblings[name] ?? {};
  if (fixed !== undefined) return false;
  if (values[name] !== undefined) return true;
  if (showWith !== undefined && values[showWith] === undefined) return false;
  if (showFor && ![showFor.startsWith, '#{'].some((start) => `${values[showFor.setting]}`.startsWith(start)))
    return false;
  return Object.entries(showWhen).every(([other, allowed]) => {
    const { default: initial, impliedBy } = siblings[other] ?? {};
    const value = values[other] ?? initial ?? impliedValue(siblings[other], values);
    // Until there is a path to tell the format from, the settings of every format would crowd a new form.
    return value === undefined ? !impliedBy || values[impliedBy.setting] !== undefined : allowed.includes(value);
  });
}

/** What an unset setting means. */
export function placeholderOf({ placeholder, default: initial }: Schema): string | undefined {
  if (placeholder !== undefined || initial === undefined) return placeholder;
  if (Array.isArray(initial) && initial.length === 0) return undefined;
  return typeof initial === 'string' ? initial : stringify(initial);
}
