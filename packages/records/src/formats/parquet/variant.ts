import type { SchemaTree } from 'hyparquet';
import { quoted } from '../../json-text.ts';
import {
  binary,
  bufferOf,
  date,
  decimal,
  float,
  type Group,
  keyOf,
  leafSerializer,
  real,
  type Serializer,
  time,
  timestamp,
  uuid,
} from './values.ts';

// The library's reader of variants rounds decimals and times. This follows VariantEncoding.md and VariantShredding.md
// of the Parquet format.

/** A variant's keys, by their number. */
type Keys = (id: number) => string;
type Member = [key: string, json: string];

const [PRIMITIVE, SHORT_TEXT, OBJECT] = [0, 1, 2];

const sized = (bytes: Buffer): Buffer => bytes.subarray(4, 4 + bytes.readUInt32LE());
const decimalOf = (width: number) => (bytes: Buffer) =>
  decimal(bytes.readUInt8())(Buffer.from(bytes.subarray(1, 1 + width)).reverse() as never);
const timestampOf = (digits: number) => (bytes: Buffer) => timestamp(bytes.readBigInt64LE(), digits);

/** By type id, the JSON of the bytes after a value's header. */
const PRIMITIVES: ((bytes: Buffer) => string)[] = [
  () => 'null',
  () => 'true',
  () => 'false',
  ...[1, 2, 4].map((width) => (bytes: Buffer) => `${bytes.readIntLE(0, width)}`),
  (bytes) => `${bytes.readBigInt64LE()}`,
  (bytes) => real(bytes.readDoubleLE()),
  ...[4, 8, 16].map(decimalOf),
  (bytes) => date(bytes.readInt32LE()),
  ...[6, 6].map(timestampOf),
  (bytes) => float(bytes.readFloatLE()),
  (bytes) => binary(sized(bytes)),
  (bytes) => quoted(sized(bytes).toString()),
  (bytes) => time(6)(bytes.readBigInt64LE() as never),
  ...[9, 9].map(timestampOf),
  (bytes) => uuid(bytes.subarray(0, 16)),
];

function keysOf(metadata: Buffer): Keys {
  const header = metadata.readUInt8();
  if ((header & 0xf) !== 1) throw new Error(`a variant has version ${header & 0xf}`);
  const width = (header >> 6) + 1;
  const number = (index: number): number => metadata.readUIntLE(1 + index * width, width);
  const start = 1 + (number(0) + 2) * width;
  return (id) => {
    if (id >= number(0)) throw new Error('a variant names a key that it does not have');
    return metadata.toString('utf8', start + number(id + 1), start + number(id + 2));
  };
}

/** The members of an object, or the items of an array with no keys. */
function membersOf(bytes: Buffer, keys: Keys): Member[] {
  const header = bytes.readUInt8() >> 2;
  const isObject = (bytes.readUInt8() & 3) === OBJECT;
  const countWidth = header & (isObject ? 0x10 : 0x4) ? 4 : 1;
  const [idWidth, offsetWidth] = [isObject ? ((header >> 2) & 3) + 1 : 0, (header & 3) + 1];
  const count = bytes.readUIntLE(1, countWidth);
  const offsets = 1 + countWidth + count * idWidth;
  const values = offsets + (count + 1) * offsetWidth;
  const members: Member[] = [];
  for (let at = 0; at < count; at++) {
    const key = isObject ? keys(bytes.readUIntLE(1 + countWidth + at * idWidth, idWidth)) : '';
    const offset = bytes.readUIntLE(offsets + at * offsetWidth, offsetWidth);
    members.push([key, jsonOf(bytes.subarray(values + offset), keys)]);
  }
  return members;
}

const objectOf = (members: Member[]): string => `{${members.map(([key, json]) => `${quoted(key)}:${json}`)}}`;

function jsonOf(bytes: Buffer, keys: Keys): string {
  const [kind, header] = [bytes.readUInt8() & 3, bytes.readUInt8() >> 2];
  if (kind === SHORT_TEXT) return quoted(bytes.toString('utf8', 1, 1 + header));
  if (kind === OBJECT) return objectOf(membersOf(bytes, keys));
  if (kind !== PRIMITIVE) return `[${membersOf(bytes, keys).map(([, json]) => json)}]`;
  const primitive = PRIMITIVES[header];
  if (!primitive) throw new Error(`a variant has the unknown type ${header}`);
  return primitive(bytes.subarray(1));
}

const keyNamed = ({ children }: SchemaTree, name: string): string =>
  keyOf(children.findIndex(({ element }) => element.name === name));

/** For a group with `value`, `typed_value` or both. It gives undefined for a member that is absent. */
function shreddedReader(node: SchemaTree): (group: Group | undefined, keys: Keys) => string | undefined {
  const [valueKey, typedKey] = [keyNamed(node, 'value'), keyNamed(node, 'typed_value')];
  const { element, children = [] } = node.children.find((it) => it.element.name === 'typed_value') ?? {};
  const [first] = children;
  const leaf = element && !first && leafSerializer(element);
  const item = first?.element.repetition_type === 'REPEATED' && shreddedReader(first.children[0] as SchemaTree);
  const fields = item ? [] : children.map((child) => ({ name: child.element.name, read: shreddedReader(child) }));
  return (group, keys) => {
    const value = group?.[valueKey] ? bufferOf(group[valueKey] as Uint8Array) : undefined;
    const typed = group?.[typedKey] as Group | null | undefined;
    if (typed === null || typed === undefined) return value && jsonOf(value, keys);
    if (value && (leaf || item || (value.readUInt8() & 3) !== OBJECT)) throw new Error('a variant has two values');
    if (leaf) return leaf(typed as never);
    if (item) return `[${(typed.c0 as Group[]).map(({ c0 }) => item(c0 as Group, keys) ?? 'null')}]`;
    const members = value ? membersOf(value, keys).filter(([key]) => fields.every(({ name }) => name !== key)) : [];
    for (const [at, { name, read }] of fields.entries()) {
      const json = read(typed[keyOf(at)] as Group, keys);
      if (json !== undefined) members.push([name, json]);
    }
    return objectOf(members);
  };
}

export function variantSerializer(node: SchemaTree): Serializer {
  const [read, metadataKey] = [shreddedReader(node), keyNamed(node, 'metadata')];
  return (group: Group) => read(group, keysOf(bufferOf(group[metadataKey] as Uint8Array))) ?? 'null';
}
