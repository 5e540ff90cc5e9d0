import { createCipheriv, createDecipheriv, createHmac } from 'node:crypto';
import { DefaultDeserializer, serialize } from 'node:v8';
import { release } from '../runtime/stage/buffers.ts';
import type { Address } from './members.ts';

const CIPHER = 'aes-256-gcm';
const TAG_BYTES = 16;

/** Node's own hands out views of the message, and the runtime frees a view's whole buffer once it is done with it. */
class CopyingDeserializer extends DefaultDeserializer {
  _readHostObject(): unknown {
    const view = Reflect.get(DefaultDeserializer.prototype, '_readHostObject').call(this);
    return Buffer.isBuffer(view) ? Buffer.from(view) : view.slice();
  }
}

export const encode: (value: unknown) => Buffer = serialize;

export function decode(message: Buffer): unknown {
  const deserializer = new CopyingDeserializer(message);
  deserializer.readHeader();
  return deserializer.readValue();
}

export interface Label {
  from: Address;
  to: Address;
  /** Random for each link, so that no key is used with a frame's number twice. */
  link: string;
  number: number;
}

function keyAndNonce(secret: Buffer, { from, to, link, number }: Label): [Buffer, Buffer] {
  const nonce = Buffer.alloc(12);
  nonce.writeUIntLE(number, 0, 6);
  return [createHmac('sha256', secret).update(`${from} ${to} ${link}`).digest(), nonce];
}

/** A frame that only those who know the cluster's secret can read, or can have written. */
export function seal(secret: Buffer, label: Label, frame: Buffer[]): Buffer {
  const cipher = createCipheriv(CIPHER, ...keyAndNonce(secret, label));
  const body = frame.map((part) => cipher.update(part));
  const sealed = Buffer.concat([
    Buffer.from(`${JSON.stringify(label)}\n`),
    ...body,
    cipher.final(),
    cipher.getAuthTag(),
  ]);
  for (const part of body) release(part);
  return sealed;
}

/** Undefined for anything that was not sealed with this secret. */
export function unseal(secret: Buffer, data: Uint8Array): (Label & { frame: Buffer }) | undefined {
  const sealed = Buffer.from(data.buffer, data.byteOffset, data.length);
  const start = sealed.indexOf('\n') + 1;
  try {
    const label: Label = JSON.parse(sealed.toString('utf8', 0, start));
    const decipher = createDecipheriv(CIPHER, ...keyAndNonce(secret, label), { authTagLength: TAG_BYTES });
    const frame = decipher.setAuthTag(sealed.subarray(-TAG_BYTES)).update(sealed.subarray(start, -TAG_BYTES));
    decipher.final();
    return { ...label, frame };
  } catch {
    return undefined;
  }
}
