import { MemoryState } from '@millrace/sdk';
import { KEYED_LIMITS } from '@millrace/sdk/kit/state/keyed-state';
import fc from 'fast-check';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { deduplicate } from './deduplicate.ts';

afterEach(() => vi.restoreAllMocks());
const keyed = (...texts) => texts.map((text) => `{"k":${text}}`);
const uniques = async (config, input, more) =>
  (await runProcessor(deduplicate, { config: { key: ['k'], ...config }, input, ...more })).text.unique ?? [];

test('keys are equal by value and kind', async () => {
  const different = keyed(
    '1',
    '"01"',
    '9007199254740993',
    '9007199254740992',
    '1e21',
    '{"$date":"2024-01-01T01:00+01:00"}',
  );
  const same = keyed(
    '1.0',
    '"1"',
    '{"$numberLong":"9007199254740993"}',
    '1000000000000000000000',
    '{"$date":"2024-01-01"}',
  );
  expect(await uniques({}, [...different, ...same], { batchSize: 3 })).toEqual(different);
});

test('a key may be computed', async () => {
  expect(await uniques({ key: ['toLowerCase(/k)'] }, keyed('"A"', '"a"'))).toEqual(keyed('"A"'));
});

test('records without a key are never duplicates', async () => {
  const input = ['{}', '{}', ...keyed('null', 'null', '""', '""')];
  expect(await uniques({}, input)).toEqual(input);
});

test('whole records are equal in any order of fields', async () => {
  const input = ['{"a":1,"b":[1,2]}', '{"a":1,"b":[2,1]}', '{"b":[1,2],"a":1}'];
  expect(await uniques({ key: [] }, input)).toEqual(input.slice(0, 2));
});

test('a new run starts anew and frees the old keys, unless told to remember', async () => {
  const state = new MemoryState();
  const many = Array.from({ length: 51_000 }, (_, k) => `{"k":${k}}`);
  expect(await uniques({}, many, { state })).toHaveLength(many.length);
  expect(await uniques({}, keyed(0, 50_999, -1), { state })).toEqual(keyed(-1));
  expect(await uniques({}, keyed(1), { state, run: 2 })).toEqual(keyed(1));
  expect(JSON.stringify([...state.values]).length).toBeLessThan(500);
  expect(await uniques({ scope: 'flow' }, keyed(1, 2), { state, run: 3 })).toEqual(keyed(2));
});

test('keys of other fields do not count', async () => {
  const state = new MemoryState();
  await uniques({}, keyed(1), { state });
  expect(await uniques({ key: ['other'] }, ['{"other":1}'], { state })).toHaveLength(1);
});

test('expiry makes a key new again, and frees it', async () => {
  const now = vi.spyOn(Date, 'now').mockReturnValue(0);
  const [config, setting] = [{ expiry: '1m' }, { state: new MemoryState() }];
  await uniques(config, keyed(1, 2), setting);
  now.mockReturnValue(59_000);
  expect(await uniques(config, keyed(1), setting)).toEqual([]);
  now.mockReturnValue(60_000);
  expect(await uniques(config, keyed(1, 1), setting)).toEqual(keyed(1));
  expect(await uniques(config, keyed(1), setting)).toEqual([]);
  now.mockReturnValue(120_000);
  await uniques(config, [], setting);
  expect([...setting.state.values.keys()]).toEqual(['runs']);
});

test('keys that have moved from memory to disk still count and expire, also after a restart', async () => {
  const limits = { ...KEYED_LIMITS };
  onTestFinished(() => void Object.assign(KEYED_LIMITS, limits));
  const now = vi.spyOn(Date, 'now');
  const batches = fc.array(fc.array(fc.nat(30), { maxLength: 8 }), { maxLength: 12, size: 'max' });
  const property = fc.asyncProperty(batches, fc.constantFrom(0, 400, 1e6), async (given, memory) => {
    KEYED_LIMITS.memory = memory;
    const [state, known] = [new MemoryState(), new Map()];
    for (const [time, numbers] of given.entries()) {
      now.mockReturnValue(time);
      const fresh = numbers.filter((it) => !(known.get(it) > time - 4) && known.set(it, time));
      expect(await uniques({ expiry: '4ms' }, keyed(...numbers), { state })).toEqual(keyed(...fresh));
    }
  });
  await fc.assert(property, { seed: 12, numRuns: 200 });
});
