import { parseJson } from '../../json-text.ts';
import { RecordError } from '../../record-error.ts';
import { isScalar, type Json, type JsonObject, toValue, type Value } from '../../value.ts';

const PRIMITIVES = ['null', 'boolean', 'int', 'long', 'float', 'double', 'bytes', 'string'] as const;
const MAX_PRECISION = 2000;

export interface Field {
  name: string;
  schema: Schema;
  default: Value | undefined;
}

export interface Leaf {
  type: (typeof PRIMITIVES)[number] | 'fixed';
  /** Given only if it is known and fits the type. Avro has readers ignore any other. */
  logical?: string | undefined;
  size: number;
  precision: number;
  scale: number;
}

export type Schema =
  | Leaf
  | { type: 'enum'; symbols: string[] }
  | { type: 'array' | 'map'; items: Schema }
  | { type: 'union'; branches: Schema[] }
  | { type: 'record'; fields: Field[] };

/** The digits after the second that a logical type of time counts. */
export const timeDigits = (logical: string): number =>
  logical.endsWith('millis') ? 3 : logical.endsWith('micros') ? 6 : 9;

function isApplicable({ type, logical = '', size, precision, scale }: Leaf): boolean {
  if (logical === 'decimal') {
    const isSound = Number.isInteger(scale) && scale >= 0 && scale <= precision && precision <= MAX_PRECISION;
    return isSound && precision > 0 && (type === 'bytes' || type === 'fixed');
  }
  if (type === 'int') return logical === 'date' || logical === 'time-millis';
  if (type === 'long') return /^(time-micros|(local-)?timestamp-(millis|micros|nanos))$/.test(logical);
  if (type === 'fixed') return (logical === 'uuid' && size === 16) || (logical === 'duration' && size === 12);
  return type === 'string' && (logical === 'uuid' || logical === 'json');
}

function leafOf(type: Leaf['type'], { logicalType, size = 0, precision = 0, scale = 0 }: JsonObject): Leaf {
  const leaf = {
    type,
    logical: `${logicalType}`,
    size: Number(size),
    precision: Number(precision),
    scale: Number(scale),
  };
  if (!Number.isInteger(leaf.size) || leaf.size < 0) throw new Error(`${size} is not a size`);
  return { ...leaf, logical: isApplicable(leaf) ? leaf.logical : undefined };
}

class Parser {
  private readonly named = new Map<string, Schema>();

  parse(json: Json | undefined, space: string): Schema {
    if (typeof json === 'string') return this.parse({ type: json }, space);
    if (Array.isArray(json)) return { type: 'union', branches: json.map((branch) => this.parse(branch, space)) };
    if (json === undefined || isScalar(json)) throw new Error('a type is missing');
    const { type } = json;
    if (typeof type !== 'string') return this.parse(type, space);
    const primitive = PRIMITIVES.find((name) => name === type);
    if (primitive) return leafOf(primitive, json);
    if (type === 'array') return { type, items: this.parse(json.items, space) };
    if (type === 'map') return { type, items: this.parse(json.values, space) };
    if (['record', 'error', 'enum', 'fixed'].includes(type)) return this.define(json, space);
    const known = this.named.get(`${space}.${type}`) ?? this.named.get(type) ?? this.named.get(`.${type}`);
    if (!known) throw new Error(`the type "${type}" is not defined`);
    return known;
  }

  private define(json: JsonObject, outer: string): Schema {
    const given = `${json.name}`;
    const name = given.includes('.') ? given : `${json.namespace ?? outer}.${given}`;
    const listOf = (key: string): Json[] => {
      if (Array.isArray(json[key])) return json[key];
      throw new Error(`"${given}" has no ${key}`);
    };
    const schema: Schema =
      json.type === 'fixed'
        ? leafOf('fixed', json)
        : json.type === 'enum'
          ? { type: 'enum', symbols: listOf('symbols').map(String) }
          : { type: 'record', fields: [] };
    // Before its fields, which may refer to it.
    this.named.set(name, schema);
    if (schema.type !== 'record') return schema;
    for (const field of listOf('fields') as JsonObject[]) {
      schema.fields.push({
        name: `${field.originalName ?? field.name}`,
        schema: this.parse(field.type, name.slice(0, name.lastIndexOf('.'))),
        default: field.default === undefined ? undefined : toValue(field.default),
      });
    }
    return schema;
  }
}

/** `referenced` are schemas whose named types it may use, each after those that it uses itself. */
export function parseSchema(text: string, referenced: readonly string[] = []): Schema {
  const parser = new Parser();
  try {
    for (const other of referenced) parser.parse(parseJson(other), '');
    return parser.parse(parseJson(text), '');
  } catch (error) {
    throw new RecordError('invalid_avro_schema', `its Avro schema is not valid: ${(error as Error).message}`);
  }
}
