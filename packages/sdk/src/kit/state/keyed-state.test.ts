import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MemoryState } from '../../contract/memory-state.ts';
import { COUNTERS, KEYED_LIMITS, KeyedState } from './keyed-state.ts';

/** Text that grows, of which only the new end is journalled. */
const GROWING = {
  addedAt: ({ number }) => number,
  sizeOf: ({ text }) => text.length,
  encode(value, isWhole) {
    const news = value.text.slice(isWhole ? 0 : value.saved);
    value.saved = value.text.length;
    return [value.number, news];
  },
  decode: ([number, news], earlier) => {
    const text = (earlier?.text ?? '') + news;
    return { number, text, saved: text.length };
  },
};

test('it is an ordered map, whatever the limits and restarts, and leaves nothing behind', async () => {
  const limits = { ...KEYED_LIMITS };
  onTestFinished(() => void Object.assign(KEYED_LIMITS, limits));
  const change = fc.tuple(fc.constantFrom(...'abcdefghijkl'), fc.constantFrom('x', 'é"', 'yyy', null));
  const batch = fc.tuple(fc.array(change, { maxLength: 10 }), fc.constantFrom(0, 0, 1, 5), fc.boolean());
  const limit = fc.record({
    memory: fc.constantFrom(0, 200, 500, 1e6),
    page: fc.constantFrom(1, 150, 1e6),
    journalSlack: fc.constantFrom(0, 2e4, 1e6),
  });
  const property = fc.asyncProperty(fc.array(batch, { maxLength: 25, size: 'max' }), limit, async (batches, small) => {
    Object.assign(KEYED_LIMITS, small);
    const [state, model] = [new MemoryState(), new Map()];
    let keyed = await KeyedState.open(state, 'x:', GROWING);
    let number = 0;
    const takeOldest = async (most) => {
      const taken = await keyed.oldest(most);
      expect(taken.map(([key, { text }]) => [key, text])).toEqual([...model].slice(0, Math.max(1, taken.length)));
      for (const [key] of taken) model.delete(key) && keyed.delete(key);
    };
    for (const [changes, taken, restarts] of batches) {
      await keyed.fetch(changes.map(([key]) => key));
      for (const [key, text] of changes) {
        const value = keyed.get(key);
        expect(value?.text).toBe(model.get(key));
        if (text === null) {
          if (model.delete(key)) keyed.delete(key);
          continue;
        }
        model.set(key, (model.get(key) ?? '') + text);
        if (value) keyed.touch(key, Object.assign(value, { text: value.text + text }), text.length);
        else keyed.add(key, { number: number++, text, saved: 0 });
      }
      if (taken > 0) await takeOldest(taken);
      await keyed.save();
      expect(keyed.isEmpty).toBe(model.size === 0);
      expect(keyed.memoryBytes).toBeLessThanOrEqual(small.memory);
      if (restarts) keyed = await KeyedState.open(state, 'x:', GROWING);
    }
    while (model.size > 0) await takeOldest(3);
    await keyed.save();
    expect([...state.values.keys()]).toEqual([]);
  });
  await fc.assert(property, { seed: 4, numRuns: 600 });
});

test('a batch is a few writes, however many keys it adds', async () => {
  const state = new MemoryState();
  const keyed = await KeyedState.open(state, '', COUNTERS);
  const set = vi.spyOn(state, 'set');
  for (let number = 0; number < 5000; number++) keyed.add(`${number}`, number);
  await keyed.save();
  expect(set).toHaveBeenCalledTimes(2);
});

test('a sweep stops at the first key that is not due, on disk as in memory', async () => {
  const keyed = await KeyedState.open(new MemoryState(), '', COUNTERS, 0);
  for (const [key, number] of Object.entries({ a: 1, b: 5, c: 2 })) keyed.add(key, number);
  await keyed.save();
  await keyed.sweep(10, (number) => number < 3);
  expect(await keyed.oldest(10)).toEqual([
    ['b', 5],
    ['c', 2],
  ]);
});
