import { MemoryState } from '@millrace/sdk';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Rig } from '../../../../../test-support/rig.ts';
import { DurableState } from './durable-state.ts';

const key = fc.string({ unit: fc.constantFrom('a', 'b', '/', 'é'), minLength: 1, maxLength: 3 });
const step = fc.oneof(
  fc.record({ type: fc.constant('set'), key, value: fc.integer() }),
  fc.record({ type: fc.constantFrom('delete', 'commit'), key }),
  fc.record({ type: fc.constant('read'), key, after: fc.option(key, { nil: undefined }) }),
);

async function listed(entries) {
  const list = [];
  for await (const entry of entries) list.push(entry);
  return list;
}

test('state reads like a sorted map, however much of it is committed', async () => {
  const { storage } = new Rig().flow;
  let processors = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 60 }), async (steps) => {
    const [state, model] = [new DurableState(storage, `p${processors++}`), new MemoryState()];
    for (const { type, key: name, value, after } of steps) {
      if (type === 'set' || type === 'delete') for (const it of [state, model]) it[type](name, value);
      else if (type === 'commit') {
        const { writes, committed } = state.take();
        await storage.store.commit(writes);
        committed();
      } else {
        expect(await state.get(name)).toBe(await model.get(name));
        const prefix = name.slice(1);
        expect(await listed(state.entries(prefix, after))).toEqual(await listed(model.entries(prefix, after)));
      }
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 40 });
});

test('keys of any length and spelling stay apart', async () => {
  const { storage } = new Rig().flow;
  const keys = [`${'漢'.repeat(3000)}a`, `${'漢'.repeat(3000)}b`, 'a\0b', 'a\0c', ''];
  const state = new DurableState(storage, 'p');
  for (const [index, name] of keys.entries()) state.set(name, index);
  await storage.store.commit(state.take().writes);
  expect(await Promise.all(keys.map((name) => new DurableState(storage, 'p').get(name)))).toEqual([0, 1, 2, 3, 4]);
});
