import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import { compressSync } from 'snappy';
import type { Batch } from '../../batch/index.ts';
import { numberParts, numberTextOf } from '../../convert/number-text.ts';
import { stringify } from '../../json-text.ts';
import { dateMilliseconds, plainText } from '../../typed.ts';
import type { Value, ValueObject } from '../../value.ts';
import type { ByteSource } from '../format.ts';
import { literalMembers } from '../literal-texts.ts';
import { spooledRecords } from '../spool.ts';
import { MAX_PRECISION, type NumberShape, type Shape, storageOf } from './shape.ts';

/** A row group is held in memory. Its size is that of its records as JSON. */
const GROUP = { rows: 100_000, bytes: 16 * 2 ** 20 };
/** With more different texts than this in a batch, a column repeats too few to look for them. */
const KNOWN_TEXTS = 256;

interface Column {
  /** Its own element, and those below it. */
  schema: SchemaElement[];
  convert(value: Value): unknown;
}

type Leaf = [element: Omit<SchemaElement, 'name'>, convert: Column['convert']];

const TEXT: Leaf = [{ type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } }, plainText];
const JSON_TEXT: Leaf = [
  { type: 'BYTE_ARRAY', logical_type: { type: 'JSON' } },
  (value) => Buffer.from(stringify(value)),
];

const LEAVES: Record<Exclude<Shape['kind'], 'number' | 'array' | 'object'>, Leaf> = {
  null: TEXT,
  text: TEXT,
  json: JSON_TEXT,
  boolean: [{ type: 'BOOLEAN' }, (value) => value],
  date: [
    {
      type: 'INT64',
      converted_type: 'TIMESTAMP_MILLIS',
      logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MILLIS' },
    },
    (value) => BigInt(dateMilliseconds((value as ValueObject).get('$date')) as number),
  ],
  binary: [
    { type: 'BYTE_ARRAY' },
    (value) => Buffer.from(((value as ValueObject).get('$binary') as ValueObject).get('base64') as string, 'base64'),
  ],
  uuid: [{ type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, logical_type: { type: 'UUID' } }, plainText],
};

function unscaled(value: Value, scale: number): bigint {
  const { sign, digits, power } = numberParts(numberTextOf(value) as string);
  return digits === '' ? 0n : BigInt(sign + digits + '0'.repeat(power + scale));
}

function numberLeaf(shape: NumberShape): Leaf {
  const { whole, scale } = shape;
  const kind = storageOf(shape);
  if (kind === 'int64')
    return [{ type: 'INT64' }, (value) => BigInt(typeof value === 'number' ? value : plainText(value))];
  if (kind === 'decimal') {
    const precision = whole + scale <= 18 ? 18 : MAX_PRECISION;
    const storage =
      precision === 18 ? { type: 'INT64' as const } : { type: 'FIXED_LEN_BYTE_ARRAY' as const, type_length: 16 };
    const logical_type = { type: 'DECIMAL' as const, precision, scale };
    return [
      { ...storage, converted_type: 'DECIMAL', precision, scale, logical_type },
      (value) => unscaled(value, scale),
    ];
  }
  return kind === 'double'
    ? [{ type: 'DOUBLE' }, (value) => (typeof value === 'number' ? value : Number(plainText(value)))]
    : JSON_TEXT;
}

const cellOf = ({ convert }: Column, value: Value | undefined): unknown =>
  value === undefined || value === null ? null : convert(value);

function columnOf(name: string, shape: Shape): Column {
  const repetition_type = 'OPTIONAL';
  if (shape.kind === 'array') {
    const item = columnOf('element', shape.item);
    return {
      schema: [
        { name, repetition_type, converted_type: 'LIST', logical_type: { type: 'LIST' }, num_children: 1 },
        { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
        ...item.schema,
      ],
      convert: (items) => (items as Value[]).map((value) => cellOf(item, value)),
    };
  }
  if (shape.kind === 'object' && shape.fields.length > 0) {
    const fields = shape.fields.map(([field, inner]) => ({ field, column: columnOf(field, inner) }));
    // In a copy of this, `__proto__` is assigned as any other name.
    const blank = Object.fromEntries(fields.map(({ field }) => [field, null]));
    return {
      schema: [
        { name, repetition_type, num_children: fields.length },
        ...fields.flatMap(({ column }) => column.schema),
      ],
      convert(object) {
        const cells: Record<string, unknown> = { ...blank };
        for (const { field, column } of fields) cells[field] = cellOf(column, (object as ValueObject).get(field));
        return cells;
      },
    };
  }
  const [element, convert] =
    shape.kind === 'number' ? numberLeaf(shape) : shape.kind === 'object' ? JSON_TEXT : LEAVES[shape.kind];
  return { schema: [{ name, repetition_type, ...element }], convert };
}

/**
 * The library takes text as UTF-8 too, which spares decoding it and encoding it again. It finds a repeated text far
 * sooner if that is the same object.
 */
function addTexts(data: unknown[], records: Batch, name: string, byteText: string): void {
  const { buffer, byteOffset } = records.base.bytes;
  const { members } = records.base.index;
  const known = new Map<string, Uint8Array>();
  literalMembers(records, name).forEach((member, index) => {
    if (member < 0) {
      const value = records.get(index, [name]) ?? null;
      data.push(value === null ? null : Buffer.from(plainText(value)));
      return;
    }
    const start = (members[member + 2] as number) + 1;
    const end = (members[member + 3] as number) - 1;
    const key = known.size < KNOWN_TEXTS ? byteText.slice(start, end) : undefined;
    let text = key === undefined ? undefined : known.get(key);
    if (!text) {
      text = new Uint8Array(buffer, byteOffset + start, end - start);
      if (key !== undefined) known.set(key, text);
    }
    data.push(text);
  });
}

export async function* writeParquet(source: ByteSource, shape: Shape): AsyncIterable<Uint8Array> {
  const known = shape.kind === 'object' ? shape.fields : [];
  // Other programs refuse a file with no column at all.
  const fields: [string, Shape][] = known.length > 0 ? known : [['empty', { kind: 'null' }]];
  const columns = fields.map(([name, inner]) => ({
    name,
    isText: inner.kind === 'text',
    column: columnOf(name, inner),
    data: [] as unknown[],
  }));
  const schema: SchemaElement[] = [
    { name: 'root', num_children: columns.length },
    ...columns.flatMap(({ column }) => column.schema),
  ];
  const bytes = new ByteWriter();
  const writer = new ParquetWriter({
    writer: bytes,
    schema,
    compressors: { SNAPPY: (page) => compressSync(page, { copyOutputData: true }) },
  });
  let held = { rows: 0, bytes: 0 };
  const writeGroup = async (): Promise<void> => {
    await writer.write({
      columnData: columns.map(({ name, data }) => ({ name, data: data.splice(0) })),
      rowGroupSize: held.rows,
    });
    held = { rows: 0, bytes: 0 };
  };
  for await (const records of spooledRecords(source)) {
    const byteText = records.base.bytes.toString('latin1');
    for (const { name, isText, column, data } of columns) {
      if (isText) addTexts(data, records, name, byteText);
      else for (const value of records.column([name])) data.push(cellOf(column, value));
    }
    held = { rows: held.rows + records.size, bytes: held.bytes + records.byteSize() };
    if (held.rows < GROUP.rows && held.bytes < GROUP.bytes) continue;
    await writeGroup();
    yield new Uint8Array(bytes.getBuffer());
    bytes.index = 0;
  }
  if (held.rows > 0) await writeGroup();
  // Some readers need this. Had it been set earlier, the library would have encoded the values again.
  for (const element of schema) if (element.logical_type?.type === 'JSON') element.converted_type = 'JSON';
  await writer.finish();
  yield bytes.getBytes();
}
