import type { Message } from '@millrace/sdk/kit/messages/inbox';

export interface KafkaMessage extends Message {
  partition: number;
  offset: number;
  timestamp?: number;
}

interface Fetched {
  offset: string;
  timestamp: string;
  key: Buffer | null;
  value: Buffer | null;
  headers?: Record<string, unknown>;
  isControlRecord?: boolean;
  batchContext?: { producerId: string; inTransaction: boolean; firstOffset: string; lastOffsetDelta: number };
}

/** What a fetch gives of one partition. */
export interface Page {
  partition: number;
  messages: Fetched[];
  abortedTransactions?: { producerId: string; firstOffset: string }[];
}

function headersOf(headers: Fetched['headers']): Message['headers'] {
  let list: Message['headers'];
  for (const name in headers) {
    list ??= [];
    // For a name such as "constructor", the library puts what a plain object inherits before the values.
    for (const value of [headers[name]].flat()) if (value === null || Buffer.isBuffer(value)) list.push([name, value]);
  }
  return list;
}

/**
 * The committed messages from an offset on. If the page ends with offsets that hold none, as after a transaction or
 * compaction, a last one without a value moves the position past them.
 */
export function messagesOf({ partition, messages, abortedTransactions }: Page, from: number): KafkaMessage[] {
  const aborted = (abortedTransactions ?? []).toSorted((a, b) => Number(b.firstOffset) - Number(a.firstOffset));
  const aborting = new Set<string | undefined>();
  const found: KafkaMessage[] = [];
  for (const { key, value, headers, timestamp, isControlRecord, batchContext: batch, offset: text } of messages) {
    const offset = Number(text);
    while (aborted.length > 0 && Number(aborted.at(-1)?.firstOffset) <= offset) aborting.add(aborted.pop()?.producerId);
    if (isControlRecord) aborting.delete(batch?.producerId);
    else if (offset >= from && !(batch?.inTransaction && aborting.has(batch.producerId)))
      found.push({ partition, offset, timestamp: Number(timestamp), key, value, headers: headersOf(headers) });
  }
  const last = messages.at(-1);
  const batch = last?.batchContext;
  const end = batch ? Number(batch.firstOffset) + batch.lastOffsetDelta : Number(last?.offset ?? -1);
  if (end >= from && end !== found.at(-1)?.offset) found.push({ partition, offset: end });
  return found;
}
