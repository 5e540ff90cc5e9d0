// What the kit's Messages piece promises. A connector runs this against its real broker.
//
// `topic` stands for a topic that is new in each test. `reading()` and `writing()` give the settings that name it.
// `publish(values)` sends as another program would, in one order. `listen(count)` begins to listen as another program
// would, and its `values` resolve once that many have come.

import { builtIn } from '@millrace/processors';
import { runProcessor, TestContext } from '@millrace/processors/testing';
import { decodeChunk, MemoryState } from '@millrace/sdk';
import avsc from 'avsc';
import { describe, expect, onTestFinished, test } from 'vitest';
import { eventually } from './eventually.ts';
import { mockRegistry } from './mock-registry.ts';

export const numbered = (from, to, more = {}) =>
  Array.from({ length: to - from + 1 }, (_, at) => JSON.stringify({ n: from + at, ...more }));

/** Drives a source as the engine does. State is kept, and the source told, only at `commit`. */
export class Reading {
  texts = [];
  attributes = [];
  unreadable = [];
  /** The most records in one chunk. */
  largest = 0;
  /** Whether it commits each chunk as it comes. */
  isCommitting = true;
  private uncommitted = [];
  private aborter = new AbortController();
  private asked;

  constructor(type, settings, { saved = new Map(), sampling = false } = {}) {
    this.saved = saved;
    this.source = builtIn.processors.get(type);
    this.config = this.source.config.parse(settings);
    const state = new MemoryState();
    for (const [key, value] of saved) state.set(key, value);
    this.context = Object.assign(new TestContext({ state, signal: this.aborter.signal }), { sampling });
    this.chunks = this.source.read(this.config, this.context)[Symbol.asyncIterator]();
    onTestFinished(() => this.stop());
  }

  /** Takes one chunk. False at the end. */
  next() {
    this.asked ??= this.take().finally(() => {
      this.asked = undefined;
    });
    return this.asked;
  }

  async until(count) {
    while (this.texts.length + this.unreadable.length < count) if (!(await this.next())) break;
    return this;
  }

  /** Until it says that it is reading. */
  async ready() {
    let failure: unknown;
    await eventually(() => {
      this.next().catch((error) => {
        failure = error;
      });
      return failure ?? this.context.lines[0];
    });
    if (failure) throw failure;
    return this;
  }

  commit() {
    for (const { entries, onCommitted } of this.uncommitted.splice(0)) {
      for (const [key, value] of entries) this.saved.set(key, value);
      onCommitted?.();
    }
  }

  /** `lastly` runs where the engine finishes the commits under way. */
  async stop(lastly = () => {}) {
    this.aborter.abort();
    await this.asked?.catch(() => {});
    lastly();
    await this.chunks.return();
  }

  private async take() {
    const { done, value } = await this.chunks.next();
    if (done) return false;
    const { onCommitted, ...chunk } = value;
    const entries = [];
    for await (const entry of this.context.state.entries()) entries.push(entry);
    const { records, unreadable } = await decodeChunk(this.source, structuredClone(chunk), this.config);
    this.largest = Math.max(this.largest, records.size);
    this.texts.push(...records.texts());
    this.attributes.push(...records.map((index) => records.attributesOf(index)));
    this.unreadable.push(
      ...(unreadable?.map((at) => ({ ...JSON.parse(unreadable.text(at)), ...unreadable.attributesOf(at) })) ?? []),
    );
    this.uncommitted.push({ entries, onCommitted });
    if (this.isCommitting) this.commit();
    return true;
  }
}

export const TEA = { type: 'record', name: 'Tea', fields: [{ name: 'stock', type: ['null', 'long'] }] };

export function framed(id, schema, value) {
  return Buffer.concat([Buffer.of(0, 0, 0, 0, id), avsc.Type.forSchema(schema).toBuffer(value)]);
}

export function messagesContract([reader, writer], topic) {
  const read = (settings = {}, more = {}) => new Reading(reader, { ...topic.reading(), ...settings }, more);
  const write = (input, settings = {}) =>
    runProcessor(builtIn.processors.get(writer), { config: { ...topic.writing(), ...settings }, input });

  describe(`${reader} and ${writer} as a message connector`, () => {
    test('reads in order and to the digit, and a message that cannot be read fails alone, with its bytes', async () => {
      const reading = await read().ready();
      const exact = '{"id":9007199254740993,"price":1.50}';
      await topic.publish([exact, '{"a":', Buffer.of(0x7b, 0xff), '{\n  "b": "é"\n}\n', '[1]', '{"c":1}\n{"c":2}']);
      await topic.publish(numbered(1, 3000));
      await reading.until(3006);
      expect(reading.texts).toEqual([exact, '{"b":"é"}', ...numbered(1, 3000)]);
      expect(reading.unreadable).toMatchObject([
        { text: '{"a":', 'error.code': 'invalid_json' },
        { base64: 'e/8=', 'error.code': 'invalid_encoding' },
        { text: '[1]', 'error.code': 'not_an_object' },
        { text: '{"c":1}\n{"c":2}', 'error.code': 'invalid_json' },
      ]);
    });

    test('acknowledges what is committed, also during a stop, and nothing else', async () => {
      const first = await read().ready();
      await topic.publish(numbered(1, 5));
      first.isCommitting = false;
      await first.until(5);
      first.next();
      await first.stop(() => first.commit());

      await topic.publish(numbered(6, 9));
      // Only its name is kept, so the broker alone says where to go on.
      const saved = new Map([['reader', first.saved.get('reader')]]);
      const second = read({}, { saved });
      second.isCommitting = false;
      await (await second.until(4)).stop();
      expect(second.texts).toEqual(numbered(6, 9));
      expect((await read({}, { saved }).until(4)).texts).toEqual(numbered(6, 9));
    });

    test('a flow that takes nothing for a while loses nothing, and then gets batches of a bounded size', async () => {
      const reading = await read().ready();
      const values = numbered(1, 400, { pad: 'x'.repeat(10_000) });
      await topic.publish(values);
      await reading.until(values.length);
      expect(reading.largest).toBeLessThan(110);
      expect(reading.texts).toEqual(values);
    });

    test('a preview ends by itself, and takes nothing from the flow', async () => {
      const flow = await read().ready();
      await flow.stop();
      await topic.publish(numbered(1, 3));
      await read({}, { sampling: true, saved: new Map(flow.saved) }).until(Number.POSITIVE_INFINITY);
      expect((await read({}, { saved: flow.saved }).until(3)).texts).toEqual(numbered(1, 3));
    });

    test('writes records as they are and in order', async () => {
      const input = ['{"id":9007199254740993,"price":1.50}', ...numbered(1, 2500)];
      const listener = await topic.listen(input.length);
      expect((await write(input)).counters).toEqual({ sent: input.length });
      expect(await listener.values).toEqual(input);
    });

    test('text goes both ways', async () => {
      const reading = await read({ format: 'text' }).ready();
      const { errors } = await write([{ text: 'a "b"\nç' }, { other: 1 }, { text: '' }], { format: 'text' });
      expect(errors).toMatchObject([{ code: 'no_text' }]);
      expect((await reading.until(2)).texts).toEqual(['{"text":"a \\"b\\"\\nç"}', '{"text":""}']);
    });

    test('Avro goes both ways, and a registry that is down fails no message', async () => {
      const registry = await mockRegistry();
      const avro = { format: 'avro', registry: { url: registry.url } };
      const reading = await read(avro).ready();
      const input = ['{"stock":9007199254740993}', '{"stock":"many"}', '{}'];
      const { errors } = await write(input, { ...avro, subject: 'teas', schema: TEA });
      expect(errors).toMatchObject([{ code: 'avro_mismatch' }]);
      await topic.publish([framed(1, TEA, { stock: 7 }), framed(9, TEA, { stock: 8 }), '{}']);
      await reading.until(5);
      expect(reading.texts).toEqual([input[0], '{"stock":null}', '{"stock":7}']);
      expect(reading.unreadable).toMatchObject([
        { base64: 'AAAAAAkCEA==', 'error.code': 'unknown_schema' },
        { text: '{}', 'error.code': 'invalid_avro' },
      ]);

      const other = { type: 'record', name: 'Pot', fields: [{ name: 'size', type: 'int' }] };
      registry.add('pots', other);
      registry.isDown = true;
      await topic.publish([framed(2, other, { size: 2 })]);
      await expect(reading.until(6)).rejects.toMatchObject({ code: 'registry_refused', passing: true });
      registry.isDown = false;
      expect((await read(avro, { saved: reading.saved }).until(1)).texts).toEqual(['{"size":2}']);
    });
  });
}
