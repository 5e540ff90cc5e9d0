import { isJsonObject } from '@millrace/flow';
import type { Json, JsonObject } from '@millrace/records';

export interface AvroField {
  name: string;
  type: Json | undefined;
}

const JSON_TYPES = new Map(
  Object.entries({
    int: 'integer',
    long: 'integer',
    float: 'number',
    double: 'number',
    boolean: 'boolean',
    string: 'string',
    null: 'null',
  }),
);

/** Undefined if this is not the schema of a record. */
export function fieldsOf(schema: Json | undefined): AvroField[] | undefined {
  if (!isJsonObject(schema) || !Array.isArray(schema.fields)) return undefined;
  return schema.fields.filter(isJsonObject).map(({ name, type }) => ({ name: String(name), type }));
}

const optionsOf = (type: Json | undefined): (Json | undefined)[] => (Array.isArray(type) ? type : [type]);

/** The type to convert text to, if the field is a plain number or boolean. */
export function cellType({ type }: AvroField): string | undefined {
  const [only, ...others] = optionsOf(type).filter((option) => option !== 'null');
  const known = typeof only === 'string' && others.length === 0 ? JSON_TYPES.get(only) : undefined;
  return known === 'string' ? undefined : known;
}

/** Logical and named types take any value. */
export function jsonSchemaOf(type: Json | undefined, allowsExtra: boolean): JsonObject {
  const convert = (inner: Json | undefined): JsonObject => jsonSchemaOf(inner, allowsExtra);
  if (Array.isArray(type)) return { anyOf: type.map(convert) };
  if (!isJsonObject(type)) {
    const known = JSON_TYPES.get(String(type));
    return known ? { type: known } : {};
  }
  const fields = fieldsOf(type);
  if (fields) {
    return {
      type: 'object',
      properties: Object.fromEntries(fields.map((field) => [field.name, convert(field.type)])),
      required: fields.filter((field) => !optionsOf(field.type).includes('null')).map(({ name }) => name),
      ...(!allowsExtra && { additionalProperties: false }),
    };
  }
  if (type.type === 'array') return { type: 'array', items: convert(type.items) };
  if (type.type === 'map') return { type: 'object', additionalProperties: convert(type.values) };
  if (type.type === 'enum') return { enum: type.symbols ?? [] };
  return type.logicalType ? {} : convert(type.type);
}
