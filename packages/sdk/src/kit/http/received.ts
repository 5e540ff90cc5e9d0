import { Base, Batch, type Cell, NewRecords } from '@millrace/records/batch';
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
  const base = new Base(bytes);
  const columns = new Map<string, string | Cell[]>();
  let row = 0;
  for (const [count, attributes] of messages) {
    for (const [name, value] of Object.entries(attributes)) {
      const cell = JSON.stringify(value);
      const cells = (columns.get(name) ?? []) as Cell[];
      cells.length = row + count;
      columns.set(name, messages.length === 1 ? cell : cells.fill(cell, row));
    }
    row += count;
  }
  const failed = new NewRecords();
  for (const [text, attributes] of unreadable) failed.addText(text, { attributes });
  return { records: new Batch(base, base.index.records, undefined, columns), unreadable: failed.toArrival().batch };
}
