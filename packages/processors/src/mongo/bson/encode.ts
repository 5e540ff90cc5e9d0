import { decodeValue, type Json, RecordError, toValue, type ValueObject } from '@millrace/records';
import { BSON, type Document } from 'mongodb';
import { MAX_DEPTH, toBson, toDocument } from './to-bson.ts';

export const MAX_DOCUMENT = 16 * 2 ** 20;
/** A list of one-digit numbers grows the most on its way to BSON. */
const MOST_BYTES_PER_CHARACTER = 8;
/** What `JSON.parse` and the driver may not keep as it is: such numbers, whole-number names and half characters. */
const NEEDS_CARE = /[:,[]\s*(?:-0[\s,\]}]|-?(?:\d{10}|[\d.]{16}|[\d.]+[eE]|\d+\.0+[\s,\]}]))|"\d+"\s*:|\\u|_bsontype/;
const MAY_BE_TOO_DEEP = new RegExp(`^\\s*(?:[[{][^[{]*){${MAX_DEPTH + 1}}`);

/** An upper bound for the BSON that is made from this much JSON. */
export const mostBytesFor = (text: string): number => MOST_BYTES_PER_CHARACTER * text.length + 64;

/** Its size, or `atMost` if that is small enough. Throws a RecordError if MongoDB cannot hold it. */
export function sizeOf(document: Document, atMost = Number.POSITIVE_INFINITY): number {
  const size = atMost <= MAX_DOCUMENT ? atMost : BSON.calculateObjectSize(document);
  if (size <= MAX_DOCUMENT) return size;
  throw new RecordError(
    'document_too_large',
    `The record takes ${size.toLocaleString('en')} bytes, and MongoDB holds at most 16 MiB in a document. Omit or split its large fields.`,
  );
}

export function encodeDocument(document: Document, atMost?: number): Buffer {
  sizeOf(document, atMost);
  return BSON.serialize(document) as Buffer;
}

/** For the values that a transcoder leaves to us. */
export function encodeValue(text: string, depth: number): Buffer {
  return encodeDocument({ '': toBson(decodeValue(text), depth) }, mostBytesFor(text));
}

/** Puts the driver's classes in the place of typed values. */
function withTypes(parsed: Document, depth: number): unknown {
  if (depth > MAX_DEPTH) return toBson(toValue(parsed as Json), depth);
  if (Array.isArray(parsed)) {
    for (let at = 0; at < parsed.length; at++)
      if (typeof parsed[at] === 'object' && parsed[at] !== null) parsed[at] = withTypes(parsed[at], depth + 1);
    return parsed;
  }
  let isFirst = true;
  for (const name in parsed) {
    if (depth > 1 && isFirst && name.charCodeAt(0) === 0x24) return toBson(toValue(parsed as Json), depth);
    isFirst = false;
    const item = parsed[name];
    if (typeof item === 'object' && item !== null) parsed[name] = withTypes(item, depth + 1);
  }
  return parsed;
}

/** A record's text as `toDocument` would give it, but mostly as plain objects, which the driver writes much sooner. */
export function parseDocument(text: string, _id?: unknown): Document {
  if (NEEDS_CARE.test(text)) {
    const document = toDocument(decodeValue(text) as ValueObject);
    return _id ? new Map([['_id', _id], ...document]) : document;
  }
  const withId = (parsed: Document): Document => (_id ? { _id, ...parsed } : parsed);
  if (text.includes('"$') || MAY_BE_TOO_DEEP.test(text)) return withId(withTypes(JSON.parse(text), 1) as Document);
  // Parsed only as the driver writes it, it is not held while the server works, and so is cheap to collect.
  return { toBSON: () => withId(JSON.parse(text)) };
}
