import { createHash } from 'node:crypto';
import { extendedType, quote } from '../typed.ts';
import type { Value, ValueObject } from '../value.ts';
import { memo } from './memo.ts';
import { onDemand } from './on-demand.ts';
import { Refusal } from './refusal.ts';
import { type Item, textOf } from './text.ts';

/** OpenSSL no longer has it. */
const md2 = onDemand<(text: string) => string>('js-md2');

export const hasherOf = memo((algorithm: string): ((text: string) => string) => {
  const name = algorithm.toLowerCase().replace(/^sha-/, 'sha').replace(/^sha$/, 'sha1').replace('/', '-');
  if (name === 'md2') return md2();
  if (/^(md5|sha(1|224|256|384|512|512-224|512-256|3-(224|256|384|512)))$/.test(name)) {
    return (text) => createHash(name).update(text).digest('hex');
  }
  throw new Refusal(`${quote(algorithm)} is not one of MD2, MD5, SHA, SHA-224, SHA-256, SHA-384 and SHA-512.`);
});

export function namespaceOf(uuid: string): Buffer {
  if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(uuid)) return Buffer.from(uuid.replaceAll('-', ''), 'hex');
  throw new Refusal(`The namespace ${quote(uuid)} is not a UUID.`);
}

export function namedUuid(version: 3 | 5, name: string, namespace: Item | undefined): string {
  const hash = createHash(version === 3 ? 'md5' : 'sha1');
  hash.update(namespace == null ? Buffer.alloc(16) : namespaceOf(textOf(namespace)));
  const bytes = hash.update(name).digest();
  bytes[6] = (bytes.readUint8(6) & 0x0f) | (version << 4);
  bytes[8] = (bytes.readUint8(8) & 0x3f) | 0x80;
  return bytes.toString('hex', 0, 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export function fromBase64(text: string): Buffer {
  if (!/^[\w+/\s-]*={0,2}$/.test(text.trimEnd())) throw new Refusal(`${quote(text)} is not Base64.`);
  return Buffer.from(text, 'base64');
}

export function binary(bytes: Buffer): Value {
  return new Map([['$binary', new Map(Object.entries({ base64: bytes.toString('base64'), subType: '00' }))]]);
}

export function bytesOf(value: Value): Buffer | undefined {
  if (!(value instanceof Map) || extendedType(value) !== 'binary') return undefined;
  return Buffer.from((value.get('$binary') as ValueObject).get('base64') as string, 'base64');
}

interface Charset {
  encode(text: string): Buffer;
  decode(bytes: Buffer): string;
}

function decoder(label: string): Charset['decode'] {
  return (bytes) => {
    try {
      return new TextDecoder(label, { fatal: true }).decode(bytes);
    } catch {
      throw new Refusal(`The bytes are not ${label} text.`);
    }
  };
}

function singleByte(beyond: RegExp): Charset {
  return {
    encode(text) {
      if (beyond.test(text)) throw new Refusal(`${quote(text)} has a character that this charset lacks.`);
      return Buffer.from(text, 'latin1');
    },
    decode: (bytes) => bytes.toString('latin1'),
  };
}

const bigEndian = (text: string): Buffer => Buffer.from(text, 'utf16le').swap16();

const CHARSETS = new Map<string, Charset>([
  ['UTF8', { encode: (text) => Buffer.from(text), decode: decoder('UTF-8') }],
  ['UTF16LE', { encode: (text) => Buffer.from(text, 'utf16le'), decode: decoder('UTF-16LE') }],
  ['UTF16BE', { encode: bigEndian, decode: decoder('UTF-16BE') }],
  [
    'UTF16',
    {
      encode: (text) => bigEndian(`\ufeff${text}`),
      decode: (bytes) => decoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'UTF-16LE' : 'UTF-16BE')(bytes),
    },
  ],
  ['ISO88591', singleByte(/[\u0100-\uffff]/)],
  ['USASCII', singleByte(/[\u0080-\uffff]/)],
]);

export function charsetOf(name: string): Charset {
  const charset = CHARSETS.get(name.toUpperCase().replace(/[-_]/g, ''));
  if (charset) return charset;
  throw new Refusal(`${quote(name)} is not one of UTF-8, UTF-16, UTF-16LE, UTF-16BE, ISO-8859-1 and US-ASCII.`);
}
