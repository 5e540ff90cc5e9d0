import { type Base, MEMBER } from '../../batch/index.ts';
import { isDouble, numberParts, numberTextOf } from '../../convert/number-text.ts';
import { NUMBER_TYPES } from '../../decimal.ts';
import { typeOf } from '../../typed.ts';
import type { Value, ValueObject } from '../../value.ts';
import { checkWidth } from '../header.ts';

/** An object with more different keys than this is a dictionary, and no set of columns. */
const MAX_FIELDS = 1000;

export type NumberShape = {
  kind: 'number';
  /** The most digits before and after the point. */
  whole: number;
  scale: number;
  /** What every value is. */
  isInt64: boolean;
  isDouble: boolean;
  isFinite: boolean;
  /** Some value has the type decimal. */
  hasDecimal: boolean;
};

/** The most digits of a decimal that other programs take. */
export const MAX_PRECISION = 38;

/** The first type that holds every value exactly. */
export function storageOf(shape: NumberShape): 'int64' | 'decimal' | 'double' | 'json' {
  const { whole, scale, hasDecimal } = shape;
  if (shape.isInt64 && !hasDecimal) return 'int64';
  if (shape.isFinite && whole + scale <= MAX_PRECISION && (hasDecimal || !shape.isDouble)) return 'decimal';
  return shape.isDouble ? 'double' : 'json';
}

/** What all values of a column have in common. `json` is for those that have nothing. */
export type Shape =
  | { kind: 'null' | 'boolean' | 'text' | 'date' | 'binary' | 'uuid' | 'json' }
  | NumberShape
  | { kind: 'array'; item: Shape }
  | { kind: 'object'; fields: [name: string, shape: Shape][] };

const NULL: Shape = { kind: 'null' };
const JSON_TEXT: Shape = { kind: 'json' };

function numberShape(values: Value[]): NumberShape {
  const shape: NumberShape = {
    kind: 'number',
    whole: 1,
    scale: 0,
    isInt64: true,
    isDouble: true,
    isFinite: true,
    hasDecimal: false,
  };
  let largest = 0;
  for (const value of values) {
    if (Number.isSafeInteger(value)) {
      largest = Math.max(largest, Math.abs(value as number));
      continue;
    }
    const type = typeOf(value);
    const text = numberTextOf(value);
    shape.isInt64 &&=
      type !== 'double' &&
      /^-?\d{1,19}$/.test(text ?? '') &&
      BigInt.asIntN(64, BigInt(text ?? 0)) === BigInt(text ?? 0);
    shape.isFinite &&= text !== undefined;
    if (text === undefined) continue;
    const { digits, power } = numberParts(text);
    shape.whole = Math.max(shape.whole, Math.min(digits.length + power, 1000));
    shape.scale = Math.max(shape.scale, Math.min(-power, 1000));
    shape.isDouble &&= typeof value === 'number' || isDouble(text);
    shape.hasDecimal ||= type === 'decimal';
  }
  return { ...shape, whole: Math.max(shape.whole, String(largest).length) };
}

function objectShape(objects: ValueObject[]): Shape {
  const columns = new Map<string, Value[]>();
  for (const object of objects) {
    for (const [name, value] of object) {
      const column = columns.get(name);
      if (column) column.push(value);
      else columns.set(name, [value]);
    }
  }
  if (columns.size > MAX_FIELDS) return JSON_TEXT;
  return { kind: 'object', fields: Array.from(columns, ([name, values]) => [name, shapeOf(values)]) };
}

function kindOf(value: Value): Shape['kind'] {
  if (typeof value === 'string') return 'text';
  const type = typeOf(value);
  if (NUMBER_TYPES.has(type)) return 'number';
  if (type === 'objectId') return 'text';
  if (type === 'binary')
    return /^0+$/.test(`${((value as ValueObject).get('$binary') as ValueObject).get('subType')}`) ? type : 'json';
  return type === 'timestamp' || type === 'regex' || type === 'minKey' || type === 'maxKey'
    ? 'json'
    : (type as Shape['kind']);
}

export function shapeOf(all: Value[]): Shape {
  const values = all.filter((value) => value !== null);
  const kind = kindOf(values[0] ?? null);
  if (values.some((value) => kindOf(value) !== kind)) return JSON_TEXT;
  if (kind === 'number') return numberShape(values);
  if (kind === 'array') {
    const items: Value[] = [];
    for (const list of values as Value[][]) for (const item of list) items.push(item);
    return { kind, item: shapeOf(items) };
  }
  return kind === 'object' ? objectShape(values as ValueObject[]) : { kind };
}

export const NO_RECORDS: Shape = { kind: 'object', fields: [] };

/** The shape of all the records of a base. Any text is as good as another, so none is decoded. */
export function shapeOfRecords(base: Base): Shape {
  const { names, members, firstMember, records } = base.index;
  const columns = names.map((): Value[] => []);
  const lastRows = names.map(() => -1);
  for (const row of records) {
    for (let at = firstMember[row] as number; at < (firstMember[row + 1] as number); at += MEMBER) {
      const id = members[at] as number;
      const column = columns[id] as Value[];
      // Of a repeated name the last counts.
      if (lastRows[id] === row) column.pop();
      lastRows[id] = row;
      column.push(base.bytes[members[at + 2] as number] === 0x22 ? '' : base.value(at));
    }
  }
  return { kind: 'object', fields: names.map((name, id) => [name, shapeOf(columns[id] as Value[])]) };
}

export function merged(a: Shape, b: Shape, isRecord = false): Shape {
  if (a.kind === 'null' || b.kind === 'null') return a.kind === 'null' ? b : a;
  if (a.kind === 'array' && b.kind === 'array') return { kind: 'array', item: merged(a.item, b.item) };
  if (a.kind === 'number' && b.kind === 'number') {
    return {
      kind: 'number',
      whole: Math.max(a.whole, b.whole),
      scale: Math.max(a.scale, b.scale),
      isInt64: a.isInt64 && b.isInt64,
      isDouble: a.isDouble && b.isDouble,
      isFinite: a.isFinite && b.isFinite,
      hasDecimal: a.hasDecimal || b.hasDecimal,
    };
  }
  if (a.kind !== 'object' || b.kind !== 'object') return a.kind === b.kind ? a : JSON_TEXT;
  const fields = new Map(a.fields);
  for (const [name, shape] of b.fields) fields.set(name, merged(fields.get(name) ?? NULL, shape));
  if (isRecord) checkWidth(fields.size);
  return isRecord || fields.size <= MAX_FIELDS ? { kind: 'object', fields: [...fields] } : JSON_TEXT;
}
