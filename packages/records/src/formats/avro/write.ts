import { hash } from 'node:crypto';
import { deflateRawSync } from 'node:zlib';
import type { Json } from '../../value.ts';
import type { ByteSource } from '../format.ts';
import { MAX_PRECISION, type NumberShape, type Shape, storageOf } from '../parquet/shape.ts';
import { spooledRecords } from '../spool.ts';
import { AvroEncoder } from './encoder.ts';
import { MAGIC, SYNC_BYTES } from './read.ts';
import { parseSchema } from './schema.ts';

const JSON_TEXT = { type: 'string', logicalType: 'json' };

const LEAVES: Record<Exclude<Shape['kind'], 'number' | 'array' | 'object'>, Json> = {
  null: 'string',
  text: 'string',
  json: JSON_TEXT,
  boolean: 'boolean',
  date: { type: 'long', logicalType: 'timestamp-millis' },
  binary: 'bytes',
  uuid: { type: 'string', logicalType: 'uuid' },
};

function numberType(shape: NumberShape): Json {
  const kind = storageOf(shape);
  if (kind !== 'decimal') return { int64: 'long', double: 'double', json: JSON_TEXT }[kind];
  return { type: 'bytes', logicalType: 'decimal', precision: MAX_PRECISION, scale: shape.scale };
}

const isName = (name: string): boolean => /^[A-Za-z_]\w*$/.test(name);

/** Avro allows only ASCII letters, digits and `_` in a name. A field with another notes it as `originalName`. */
function namesOf(names: string[]): { name: string; originalName?: string }[] {
  const taken = new Set(names.filter(isName));
  return names.map((originalName) => {
    if (isName(originalName)) return { name: originalName };
    const plain = originalName.replace(/\W/g, '_').replace(/^(?=\d|$)/, '_');
    let name = plain;
    for (let number = taken.size; taken.has(name); number++) name = `${plain}_${number}`;
    taken.add(name);
    return { name, originalName };
  });
}

function schemaOf(whole: Shape): Json {
  let records = 0;
  const typeOf = (shape: Shape): Json => {
    if (shape.kind === 'number') return numberType(shape);
    if (shape.kind === 'array') return { type: 'array', items: ['null', typeOf(shape.item)] };
    if (shape.kind !== 'object') return LEAVES[shape.kind];
    const name = `Record${records++ || ''}`;
    const names = namesOf(shape.fields.map(([field]) => field));
    const fields = shape.fields.map(([, inner], at) => ({
      ...names[at],
      type: ['null', typeOf(inner)],
      default: null,
    }));
    return { type: 'record', name, fields };
  };
  return typeOf(whole);
}

export async function* writeAvro(source: ByteSource, shape: Shape): AsyncIterable<Uint8Array> {
  const text = JSON.stringify(schemaOf(shape));
  const schema = parseSchema(text);
  // Not random, so that the same records make the same file.
  const sync = hash('sha256', text, 'buffer').subarray(0, SYNC_BYTES);
  const header = new AvroEncoder();
  header.raw(MAGIC, false);
  header.count(2);
  for (const part of ['avro.schema', text, 'avro.codec', 'deflate']) header.raw(Buffer.from(part));
  header.count(0);
  header.raw(sync, false);
  yield header.written;
  for await (const records of spooledRecords(source)) {
    const [plain, block] = [new AvroEncoder(), new AvroEncoder()];
    for (const record of records.records()) plain.record(schema, record);
    block.count(records.size);
    block.raw(deflateRawSync(plain.written, { level: 1 }));
    block.raw(sync, false);
    yield block.written;
  }
}
