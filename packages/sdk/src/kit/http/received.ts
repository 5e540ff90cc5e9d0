import { Batch, NewRecords } from '@millrace/records/batch';
import type { Chunk, Decoded } from '../../index.ts';

export type Attributes = Record<string, string>;

/** The detail of a chunk whose bytes are valid JSON Lines that came over HTTP. */
export interface Received {
  /** Runs of records, in order, with the attributes that they share. */
  messages: [count: number, attributes: Attributes][];
  unreadable?: [text: string, attributes: Attributes][];
}

export function decodeReceived({ bytes, detail }: Omit<Chunk, 'position'>): Decoded {
  const { messages, unreadable = [] } = detail as Received;
  const columns: Record<string, (string | undefined)[]> = Object.create(null);
  let row = 0;
  for (const [count, attributes] of messages.length > 1 ? messages : []) {
    for (const [name, value] of Object.entries(attributes)) {
      const texts = columns[name] ?? [];
      texts.length = row + count;
      columns[name] = texts.fill(value, row);
    }
    row += count;
  }
  const records = Batch.ofLines(bytes).withAttributes(messages.length === 1 ? (messages[0]?.[1] ?? {}) : columns);
  const failed = new NewRecords();
  for (const [text, attributes] of unreadable) failed.addText(text, { attributes });
  return { records, unreadable: failed.toBatch() };
}
