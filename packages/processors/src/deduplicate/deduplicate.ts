import { decodeValue, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { RecordPath } from '@millrace/records/languages';
import { defineProcessor, duration, setting, valuePath } from '@millrace/sdk';
import { columnOf } from '@millrace/sdk/kit/values/path-access';
import { digest, matchKey, shortKey, valueKey } from '@millrace/sdk/kit/values/value-key';
import { z } from 'zod';
import { SeenKeys } from './seen-keys.ts';

const SWEEP = { everyMs: 1000, keys: 20_000, keysAtRunEnd: 200_000 };

/** Undefined where a record has no key: a hundred people with no email are not one person. */
function keysOf(batch: StepBatch, paths: RecordPath[], keyOf: (value: Value) => string): (string | undefined)[] {
  // Keys of other fields must not meet these, should the setting change.
  const prefix = `k:${digest(paths.map(({ source }) => source).join()).slice(0, 6)}`;
  // One at a time, so that each is garbage while it is still cheap to collect.
  if (paths.length === 0) return batch.texts().map((text) => prefix + shortKey(keyOf(decodeValue(text))));
  const columns = paths.map((path) => columnOf(batch, path));
  return batch.map((index) => {
    let key = '';
    let isBlank = true;
    for (const column of columns) {
      const value = column[index];
      if (value === undefined) return undefined;
      isBlank &&= value === null || value === '';
      key += key ? `,${keyOf(value)}` : keyOf(value);
    }
    // Joined, it is one string in memory and not three.
    return isBlank || batch.hasFailed(index) ? undefined : [prefix, shortKey(key)].join('');
  });
}

/** The engine asks for a batch's keys just before the step does. */
const knownKeys = new WeakMap<StepBatch, (string | undefined)[]>();

function matchKeysOf(batch: StepBatch, paths: RecordPath[]): (string | undefined)[] {
  const keys = knownKeys.get(batch) ?? keysOf(batch, paths, matchKey);
  knownKeys.set(batch, keys);
  return keys;
}

export const deduplicate = defineProcessor({
  type: 'Deduplicate',
  category: 'route',
  form: 'stateful',
  effects: 'none',
  icon: 'copy-minus',
  summary: 'Tells the first record with a key from its repeats.',
  description:
    'Keys are kept on disk, and survive a crash. `1`, `1.0` and `"1"` are equal, `"01"` is another, and the order of fields ' +
    'does not matter. A record that lacks a key field, or whose key is all null or empty, is unique, and counted as ' +
    '`withoutKey`. By default each run starts with no keys, so running a flow twice gives the same output. Across ' +
    'runs only new records pass, which suits outputs that are added to, not a file that is replaced; the keys of a ' +
    'run that was given up, as by `--fresh`, are forgotten, unless its source is endless. A replayed record that was unique stays so. A retried one is held as `superseded` if a later, different record has gone on in its place.',
  keywords: ['distinct', 'unique', 'duplicates', 'repeat', 'dedupe', 'only new', 'DetectDuplicate'],
  keySettings: ['key', 'scope'],
  config: z.strictObject({
    key: setting(
      z.array(valuePath()).default([]),
      'Key',
      'The fields that make two records the same, or paths such as toLowerCase(/email).',
      {
        placeholder: 'The whole record',
      },
    ),
    scope: setting(z.enum(['run', 'flow']).default('run'), 'Remember', 'Whether the keys of earlier runs count.', {
      labels: { run: 'Within a run', flow: 'Across runs' },
    }),
    expiry: setting(duration().optional(), 'Forget after', 'A key is new again this long after it came first.', {
      placeholder: 'Never',
    }),
  }),
  relationships: { unique: 'The first record with each key.', duplicate: 'Later records with that key.' },
  counters: ['withoutKey'],
  examples: [
    {
      title: 'One record for each email address',
      config: { key: ['email'] },
      input: [{ email: 'ada@example.com', visit: 1 }, { email: 'ada@example.com', visit: 2 }, { visit: 3 }],
      output: {
        unique: [{ email: 'ada@example.com', visit: 1 }, { visit: 3 }],
        duplicate: [{ email: 'ada@example.com', visit: 2 }],
      },
    },
  ],
  remembersRuns: ({ scope }) => scope === 'flow',
  reads: ({ key }) => key.flatMap((path) => path.reads),
  hasRunState: ({ scope }) => scope === 'run',
  stateSettings: ['key', 'scope'],
  // Of records that are the same in all, it does not matter which goes on.
  keysOf: (batch, { key }) => (key.length > 0 ? matchKeysOf(batch, key) : undefined),
  firstGoesTo: 'unique',
  async start({ key, scope, expiry }, { state, run, isEndless = false, startedOver = [] }) {
    const redone = startedOver.map(({ number }) => number);
    const seen = await SeenKeys.load(state, {
      run,
      isEndless,
      acrossRuns: scope === 'flow',
      expiry,
      startedOver: redone,
    });
    return {
      async onBatch(batch, count) {
        const keys = matchKeysOf(batch, key);
        const areNew = await seen.add(keys, seen.hasOlderKeys ? keysOf(batch, key, valueKey) : []);
        batch.each((index) => batch.route(index, areNew[index] ? 'unique' : 'duplicate'));
        count('withoutKey', keys.filter((it, index) => it === undefined && !batch.hasFailed(index)).length);
        // Faster than keys come, so that the state cannot outgrow its expiry.
        await seen.sweep(2 * batch.size);
      },
      timerMs: SWEEP.everyMs,
      onTimer: () => seen.sweep(SWEEP.keys),
      async onRunEnd() {
        await seen.sweep(SWEEP.keysAtRunEnd);
        seen.endRun();
      },
    };
  },
});
