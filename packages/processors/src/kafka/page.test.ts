import { compressSync } from 'snappy';
import { expect, test } from 'vitest';
import { snappy } from './codecs.ts';
import { messagesOf } from './page.ts';

/** `p` is the producer of a transaction, and a value of null its end. */
const at = (offset, value, p?, lastOffsetDelta = 0) => ({
  offset: `${offset}`,
  timestamp: '0',
  key: null,
  value: Buffer.from(value ?? ''),
  isControlRecord: value === null,
  batchContext: { producerId: p ?? '-1', inTransaction: p !== undefined, firstOffset: `${offset}`, lastOffsetDelta },
});
const read = (messages, from, abortedTransactions = []) =>
  messagesOf({ partition: 0, messages, abortedTransactions }, from).map(
    ({ offset, value }) => `${offset}${value ?? '-'}`,
  );

test('leaves out aborted transactions, also those that began before the page, and no others', () => {
  const messages = [at(10, 'x', '1'), at(11, 'x', '2'), at(12, 'a', '3'), at(13, null, '1'), at(14, 'b', '1')];
  messages.push(at(15, 'c'), at(16, null, '1'), at(17, 'x', '1'), at(18, null, '1'));
  const aborted = [
    { producerId: '1', firstOffset: '17' },
    { producerId: '2', firstOffset: '4' },
    { producerId: '1', firstOffset: '2' },
  ];
  expect(read(messages, 10, aborted)).toEqual(['12a', '14b', '15c', '18-']);
});

test('begins inside a batch, and moves past the end of one that was compacted', () => {
  expect(read([at(3, 'x'), at(4, 'a')], 4)).toEqual(['4a']);
  expect(read([at(3, 'x', undefined, 5)], 4)).toEqual(['8-']);
  expect(read([at(3, 'x')], 4)).toEqual([]);
  expect(read([], 0)).toEqual([]);
});

test("reads Snappy in the blocks that Java's client makes", async () => {
  const block = (text) => Buffer.concat([Buffer.of(0, 0, 0, compressSync(text).length), compressSync(text)]);
  const header = Buffer.from('82534e41505059000000000100000001', 'hex');
  expect(`${await snappy.decompress(Buffer.concat([header, block('green '), block('tea')]))}`).toBe('green tea');
});
