import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { damaged, fuzzing } from '../../../../../test-support/fuzz.ts';
import { decodeMessages } from './decode.ts';
import { Inbox } from './inbox.ts';
import { pack } from './pack.ts';

const JSON_FORMAT = { format: 'json' } as const;
const parsed = (bytes) => {
  try {
    const value = JSON.parse(bytes.toString().replace(/^\ufeff/, ''));
    return isUtf8(bytes) && value?.constructor === Object ? value : undefined;
  } catch {
    return undefined;
  }
};

test('each message is one record or one failure, with its own attributes, whatever its neighbours are', () => {
  const text = damaged(['{"a":1}', '{"a":"é","b":[{}]}'], ['\n', '\r', ' ', '{', '}', '"', '\ufeff', '{"c":2}']);
  const value = fc.oneof(text, fc.constantFrom('{"a":1}', '{}', '', ' ')).map((it) => Buffer.from(it));
  return fc.assert(
    fc.asyncProperty(fc.array(value, { maxLength: 4 }), async (values) => {
      const messages = values.map((it, at) => ({ value: it, key: Buffer.from(`${at}`) }));
      const chunk = await pack(messages, { prefix: 'm', attributes: {} }, JSON_FORMAT);
      const { records, unreadable } = await decodeMessages(structuredClone(chunk), JSON_FORMAT);
      const found = [];
      for (const batch of [records, unreadable])
        batch?.map((at) => found.push([Number(batch.attribute(at, 'm.key')), JSON.parse(batch.text(at))]));
      expect(found.sort(([a], [b]) => a - b)).toEqual(values.map((it, at) => [at, parsed(it) ?? { text: `${it}` }]));
    }),
    fuzzing(1000),
  );
});

test('a key that is not text is kept, also in a tombstone', async () => {
  const chunk = await pack([{ key: Buffer.of(0xff), value: null }], { prefix: 'm', attributes: {} }, JSON_FORMAT);
  const { records } = await decodeMessages(chunk, JSON_FORMAT);
  expect(records.texts()).toEqual(['{"key":{"$binary":{"base64":"/w==","subType":"00"}}}']);
  expect(records.attributesOf(0)).toEqual({ change: 'removed', 'm.key.base64': '/w==' });
});

test('the inbox holds a connector back, and gives what it has before a failure', async () => {
  const inbox = new Inbox();
  inbox.add(Array.from({ length: 4 }, () => ({ value: Buffer.alloc(600_000) })));
  expect(inbox.isFull).toBe(true);
  const room = inbox.room();
  expect(inbox.take()).toHaveLength(2);
  await room;
  inbox.fail('gone');
  expect([await inbox.hasMore(), inbox.take().length, await inbox.hasMore()]).toEqual([true, 2, false]);
  expect(inbox.failure).toEqual({ error: 'gone' });
});

test('messages with unlike headers make smaller batches', () => {
  const inbox = new Inbox();
  inbox.add(Array.from({ length: 5000 }, (_, at) => ({ value: null, headers: [[`h${at}`, null]] })));
  expect(inbox.take().length).toBeLessThan(1000);
});
