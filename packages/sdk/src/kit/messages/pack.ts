import { isUtf8 } from 'node:buffer';
import { RecordError } from '@millrace/records';
import type { Chunk } from '../../contract/definition.ts';
import { type Attributes, avroKeyText, avroReader, type Detail, NEWLINE, schemaIdOf } from './decode.ts';
import type { Message } from './inbox.ts';
import type { SchemaRegistry } from './registry.ts';
import type { ReceiveSettings } from './settings.ts';

async function schemasOf(
  messages: Message[],
  { format, keyFormat }: ReceiveSettings,
  registry: SchemaRegistry | undefined,
): Promise<Detail['schemas']> {
  const schemas: Detail['schemas'] = new Map();
  if (!registry) return schemas;
  for (const { key, value } of messages) {
    for (const bytes of [keyFormat === 'avro' && key, format === 'avro' && value]) {
      const id = bytes ? schemaIdOf(bytes) : undefined;
      if (id !== undefined && !schemas.has(id)) schemas.set(id, await registry.byId(id));
    }
  }
  return schemas;
}

/** Bytes that are not text go in an attribute of their own. The values of a repeated header are joined as in HTTP. */
function keysAndHeaders(messages: Message[], prefix: string, readKey?: (key: Buffer) => string): Attributes {
  const columns: Record<string, (string | undefined)[]> = {};
  const put = (name: string, index: number, text: string): void => {
    columns[name] ??= new Array(messages.length);
    const earlier = columns[name][index];
    columns[name][index] = earlier === undefined ? text : `${earlier}, ${text}`;
  };
  const putBytes = (name: string, index: number, bytes: Buffer): void => {
    const text = bytes.toString();
    if (!text.includes('\ufffd') || isUtf8(bytes)) put(name, index, text);
    else put(`${name}.base64`, index, bytes.toString('base64'));
  };
  const keyName = `${prefix}.key`;
  for (const [index, { key, headers }] of messages.entries()) {
    try {
      if (key && readKey) put(keyName, index, readKey(key));
      else if (key) putBytes(keyName, index, key);
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      put(`${keyName}.base64`, index, (key as Buffer).toString('base64'));
    }
    if (headers) for (const [name, value] of headers) putBytes(`${prefix}.header.${name}`, index, value ?? Buffer.of());
  }
  return columns;
}

/** Makes a chunk that any thread can decode, without asking the registry. */
export async function pack(
  messages: Message[],
  { prefix, attributes }: { prefix: string; attributes: Attributes },
  settings: ReceiveSettings,
  registry?: SchemaRegistry,
): Promise<Chunk> {
  const lengths = new Int32Array(messages.length);
  const bytes = Buffer.allocUnsafeSlow(messages.reduce((sum, { value }) => sum + (value?.length ?? 0) + 1, 0));
  let end = 0;
  for (const [index, { value }] of messages.entries()) {
    lengths[index] = value ? value.length : -1;
    if (value) bytes.set(value, end);
    end += value?.length ?? 0;
    bytes[end++] = NEWLINE;
  }
  const schemas = await schemasOf(messages, settings, registry);
  const readKey = settings.keyFormat === 'avro' ? avroKeyText.bind(undefined, await avroReader(schemas)) : undefined;
  const all = { ...attributes, ...keysAndHeaders(messages, prefix, readKey) };
  const detail: Detail = { lengths, attributes: all, keyName: `${prefix}.key`, schemas };
  return { bytes, detail, position: null };
}
