import { isUtf8 } from 'node:buffer';
import { parseValue, plainText, quoted, RecordError, stringify } from '@millrace/records';
import type { Schema } from '@millrace/records/avro';
import { Batch, checkDepth, NewRecords } from '@millrace/records/batch';
import { MAX_RECORD_BYTES } from '@millrace/records/formats';
import type { Chunk, Decoded } from '../../contract/definition.ts';
import type { Registered } from './registry.ts';
import type { ReceiveSettings } from './settings.ts';

export const NEWLINE = 0x0a;
export const FRAME_BYTES = 5;
const KEPT_BYTES = 1000;

/** One text for all messages, or one for each. */
export type Attributes = Record<string, string | (string | undefined)[]>;

/** A chunk's bytes are the values, each followed by a newline. */
export interface Detail {
  /** That of a tombstone is -1. */
  lengths: Int32Array;
  attributes: Attributes;
  /** The name of the attribute with the key. */
  keyName: string;
  schemas: Map<number, Registered>;
}

/** An Avro message starts with a zero byte and the registry's id of its schema. */
export const schemaIdOf = (bytes: Buffer): number | undefined =>
  bytes.length >= FRAME_BYTES && bytes[0] === 0 && bytes.readInt32BE(1) >= 0 ? bytes.readInt32BE(1) : undefined;

function textOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  throw new RecordError('invalid_encoding', 'it is not valid UTF-8');
}

function objectOf(text: string): string | undefined {
  const value = parseValue(text);
  return value instanceof Map ? stringify(value) : undefined;
}

function jsonOf(bytes: Buffer): string {
  const text = textOf(bytes).replace(/^\ufeff/, '');
  try {
    checkDepth(text);
    const json = objectOf(text);
    if (json) return json;
  } catch (error) {
    const reason = error instanceof RecordError ? 'it is damaged or nests too deeply' : (error as Error).message;
    throw new RecordError('invalid_json', `it is not JSON: ${reason}`);
  }
  throw new RecordError('not_an_object', 'it is JSON, but not an object. Set format to text to take it as it is');
}

type Reader = (bytes: Buffer) => string;

export async function avroReader(registered: Detail['schemas']): Promise<Reader> {
  const { AvroDecoder, parseSchema } = await import('@millrace/records/avro');
  const schemas = new Map<number, Schema>();
  return (bytes) => {
    const id = schemaIdOf(bytes);
    if (id === undefined) throw new RecordError('invalid_avro', 'it does not start with the id of a schema');
    const entry = registered.get(id) as Registered;
    if ('problem' in entry) throw new RecordError('unknown_schema', entry.problem);
    if (!schemas.has(id)) schemas.set(id, parseSchema(entry.text, entry.referenced));
    const decoder = new AvroDecoder(bytes.subarray(FRAME_BYTES));
    const json = decoder.record(schemas.get(id) as Schema);
    if (!decoder.isAtEnd) throw new RecordError('invalid_avro', `it is longer than a value of the schema ${id}`);
    if (decoder.hasBadText) throw new RecordError('invalid_encoding', 'a string in it is not valid UTF-8');
    checkDepth(json);
    return json;
  };
}

/** A key that is a record is its JSON, and any other its value as text. */
export function avroKeyText(read: Reader, bytes: Buffer): string {
  const json = read(bytes);
  const key = parseValue(json) as Map<string, never>;
  return key.size === 1 && key.has('value') ? plainText(key.get('value') as never) : json;
}

/** A key that is a JSON object names its own fields. */
function tombstoneOf(key: string | undefined, base64: string | undefined, field = 'key'): string {
  if (key?.startsWith('{')) {
    try {
      return jsonOf(Buffer.from(key));
    } catch {}
  }
  return stringify(new Map([[field, base64 ? { $binary: { base64, subType: '00' } } : (key ?? null)]]));
}

/** Whether each message is exactly one line. Their bytes are then the batch's as they are. */
function areLines(bytes: Buffer, lengths: Int32Array): boolean {
  let start = 0;
  for (const length of lengths) {
    if (length <= 0 || length > MAX_RECORD_BYTES || bytes.indexOf(NEWLINE, start) !== start + length) return false;
    start += length + 1;
  }
  return true;
}

function pick(attributes: Attributes, indexes: number[]): Attributes {
  const picked = Object.entries(attributes).map(([name, column]) => [
    name,
    typeof column === 'string' ? column : indexes.map((index) => column[index]),
  ]);
  return Object.fromEntries(picked);
}

/** What cannot be read keeps its text, and its very bytes if they are not text. */
function unreadableOf(bytes: Buffer, isBinary: boolean): string {
  const kept = bytes.length > MAX_RECORD_BYTES / 8 ? bytes.subarray(0, KEPT_BYTES) : bytes;
  return JSON.stringify({
    text: kept.toString(),
    ...((isBinary || !isUtf8(kept)) && { base64: kept.toString('base64') }),
  });
}

export async function decodeMessages(chunk: Omit<Chunk, 'position'>, settings: ReceiveSettings): Promise<Decoded> {
  const { lengths, attributes, keyName, schemas } = chunk.detail as Detail;
  const bytes = Buffer.from(chunk.bytes.buffer, chunk.bytes.byteOffset, chunk.bytes.length);
  const { format, keyField } = settings;
  if (format === 'json' && areLines(bytes, lengths)) {
    const records = Batch.ofLines(bytes);
    if (records.size === lengths.length) return { records: records.withAttributes(attributes) };
  }
  const read: Reader =
    format === 'avro'
      ? await avroReader(schemas)
      : format === 'json'
        ? jsonOf
        : (it) => `{"text":${quoted(textOf(it))}}`;
  const [good, bad] = [new NewRecords(), new NewRecords()];
  const [goodIndexes, badIndexes]: [number[], number[]] = [[], []];
  let start = 0;
  for (const [index, length] of lengths.entries()) {
    const value = bytes.subarray(start, start + Math.max(length, 0));
    start += value.length + 1;
    try {
      if (length > MAX_RECORD_BYTES) throw new RecordError('record_too_large', 'it is over the limit of 64 MB');
      if (length >= 0) good.addText(read(value));
      else {
        const json = tombstoneOf(attributes[keyName]?.[index], attributes[`${keyName}.base64`]?.[index], keyField);
        good.addText(json, { attributes: { change: 'removed' } });
      }
      goodIndexes.push(index);
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      const reason = { 'error.code': error.code, 'error.message': `A message cannot be read: ${error.message}.` };
      bad.addText(unreadableOf(value, format === 'avro'), { attributes: reason });
      badIndexes.push(index);
    }
  }
  return {
    records: good.toBatch().withAttributes(pick(attributes, goodIndexes)),
    ...(bad.size > 0 && { unreadable: bad.toBatch().withAttributes(pick(attributes, badIndexes)) }),
  };
}
