import { RecordError, toJson, toValue } from '@millrace/records';
import { Batch, parentIds, StepBatch } from '@millrace/records/layout';
import { MemoryState } from '@millrace/sdk';
import { KEYED_LIMITS } from '@millrace/sdk/kit/state/keyed-state';
import { SUGARCUBE } from '@millrace/sdk/kit/units/sugarcube';
import { deepMerge } from '@millrace/sdk/kit/values/deep-merge';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runProcessor, TestContext } from '../testing/index.ts';
import { unite } from './unite.ts';
import { AT_ONCE } from './uniting.ts';
import { WAITING_LIMIT } from './waiting-records.ts';

test('records, parents and attributes are those of a plain map, whatever the limits and restarts', async () => {
  for (const limits of [WAITING_LIMIT, AT_ONCE, KEYED_LIMITS]) {
    const usual = { ...limits };
    onTestFinished(() => void Object.assign(limits, usual));
  }
  const value = fc.oneof(fc.constantFrom('é"', 1, null), fc.dictionary(fc.constantFrom('x', 'y'), fc.nat(9)));
  const record = fc.record({ k: fc.nat(8), a: value, b: value }, { requiredKeys: [] });
  const steps = fc.array(fc.tuple(fc.array(record, { maxLength: 12 }), fc.boolean(), fc.boolean()));
  const size = fc.constantFrom(1, 60, 200, 1e5);
  const property = fc.asyncProperty(steps, size, size, size, async (all, page, keys, characters) => {
    Object.assign(WAITING_LIMIT, { page });
    KEYED_LIMITS.memory = keys;
    Object.assign(AT_ONCE, { characters });
    const state = new MemoryState();
    const start = () => unite.start(unite.config.parse({ key: ['k'] }), new TestContext({ state }));
    const model = new Map();
    let step = await start();
    const release = async () => {
      const hook = new StepBatch(Batch.of([]), { base: 'hook', delivery: '' });
      await step.onRunEnd(hook);
      const { batch, parents: packed } = hook.emitted.toArrival();
      const parents = parentIds(packed);
      const wanted = [...model].slice(0, Math.max(1, batch.size));
      const got = batch.texts().map((text, row) => [text, parents[row], batch.attributesOf(row)]);
      expect(got).toEqual(wanted.map(([, it]) => [JSON.stringify(toJson(it.record)), it.ids, it.attributes]));
      for (const [key] of wanted) model.delete(key);
    };
    for (const [at, [records, releases, restarts]] of all.entries()) {
      const columns = new Map([
        ['line', 5],
        ['file', `"f${at}"`],
      ]);
      await step.onBatch(new StepBatch(Batch.of(records, columns), { base: `b${at}`, delivery: '' }), () => {});
      for (const [row, record] of records.entries()) {
        const id = `b${at}.${row}`;
        const known = model.get(record.k ?? id) ?? { ids: [], attributes: { line: `${row + 5}`, file: `f${at}` } };
        model.set(record.k ?? id, {
          ...known,
          record: deepMerge(known.record, toValue(record)),
          ids: [...known.ids, id],
        });
      }
      if (releases) await release();
      if (restarts) step = await start();
    }
    while (model.size > 0) await release();
    expect([...state.values.keys()].filter((key) => !/(progress|last)$/.test(key))).toEqual([]);
  });
  await fc.assert(property, { seed: 7, numRuns: 150 });
});

test('a record that cannot be merged fails alone', async () => {
  vi.spyOn(SUGARCUBE, 'merge').mockImplementationOnce(() => {
    throw new RecordError('record_too_complex', 'Too many lists.');
  });
  const input = ['a', 'b', 'c'].map((name) => ({ _sc_id_hash: 'h', [name]: 1 }));
  const run = await runProcessor(unite, { config: { preset: 'sugarcube' }, input });
  expect(run.output).toEqual({ success: [{ _sc_id_hash: 'h', a: 1, c: 1 }], failure: [input[1]] });
  expect(run.errors).toMatchObject([{ code: 'record_too_complex' }]);
});
