import { isUtf8 } from 'node:buffer';
import { TextDecoder } from '@exodus/bytes/encoding.js';
import type { Value, ValueObject } from '@millrace/records';
import { binaryValue } from '../message.ts';
import { Refusal } from './reply.ts';

function unreadable(reason: string): Refusal {
  return new Refusal(400, 'invalid_form', `Nothing was accepted: the form ${reason}.`);
}

/** A name that is repeated gets a list. */
function recordOf(fields: [name: string, value: Value][]): ValueObject {
  const record: ValueObject = new Map();
  for (const [name, value] of fields) {
    const earlier = record.get(name);
    if (Array.isArray(earlier)) earlier.push(value);
    else record.set(name, earlier === undefined ? value : [earlier, value]);
  }
  return record;
}

/** URLSearchParams knows only UTF-8, and replaces what is not. */
export function formRecord(body: Buffer, encoding = 'utf-8'): ValueObject {
  const decoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  const byte = (_: string, hex?: string): string => (hex ? String.fromCharCode(Number.parseInt(hex, 16)) : ' ');
  const textOf = (escaped: string): string =>
    decoder.decode(Buffer.from(escaped.replace(/\+|%([\da-f]{2})/gi, byte), 'latin1'));
  const fields = body.toString('latin1').split('&').filter(Boolean);
  try {
    return recordOf(
      fields.map((field) => {
        const [name = '', ...value] = field.split('=');
        return [textOf(name), textOf(value.join('='))];
      }),
    );
  } catch {
    throw unreadable(`is not valid ${encoding}. Name its charset in the Content-Type`);
  }
}

/** A file's content is text if that keeps every byte of it. */
async function fileValue(file: File): Promise<Value> {
  const bytes = Buffer.from(await file.arrayBuffer());
  const body = isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : binaryValue(bytes);
  return new Map(Object.entries({ filename: file.name, contentType: file.type, body }));
}

export async function multipartRecord(body: Buffer, contentType: string): Promise<ValueObject> {
  // The copy in Node 20 is older, and refuses forms that browsers take.
  const { Response } = await import('undici');
  const form = await new Response(body, { headers: { 'content-type': contentType } }).formData().catch(() => {
    throw unreadable('is cut off, or its parts are not divided by the boundary that the Content-Type names');
  });
  const fields: [string, Value][] = [];
  for (const [name, value] of form) fields.push([name, typeof value === 'string' ? value : await fileValue(value)]);
  return recordOf(fields);
}
