import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { bytesUnder } from '../../../../test-support/stored-bytes.ts';
import { LmdbStore } from './lmdb-store.ts';

function open(file) {
  const store = new LmdbStore(file);
  onTestFinished(() => store.close());
  return store;
}

/** Entries that were deleted lie between those that stay, in keys and in values of all sizes. */
async function usedStore() {
  const folder = await scratchFolder({});
  const file = path.join(folder, 'state.mdb');
  const store = open(file);
  const numbers = [...Array(12_000).keys()];
  const kept = numbers.map((n) => [['entry', n, 'kept'], { n }]);
  const gone = numbers.map((n) => [['entry', n, 'private'], 'private'.repeat(n % 100 ? 1 : 2000)]);
  await store.commit([...kept, ...gone]);
  await store.commit(gone.map(([key]) => [key]));
  expect(readFileSync(file).includes('private')).toBe(true);
  return { folder, file, store, entries: kept.map(([key, value]) => ({ key, value })) };
}

test('scrubbing leaves nothing that was deleted, nor a draft of a scrub that crashed', async () => {
  const { folder, file, store, entries } = await usedStore();
  writeFileSync(`${file}-draft-1`, 'private');
  await store.scrub();
  expect(bytesUnder(folder).includes('private')).toBe(false);
  expect(readdirSync(folder).join()).not.toContain('draft');
  expect(await store.range(['entry'])).toEqual(entries);
});

test('a store may be closed twice', async () => {
  const store = open(path.join(await scratchFolder({}), 'state.mdb'));
  await store.close();
  await expect(store.close()).resolves.toBeUndefined();
});

test('a copy has nothing that was deleted', async () => {
  const { store, entries } = await usedStore();
  const file = path.join(await scratchFolder({}), 'copy.mdb');
  await store.copyTo(file);
  expect(readFileSync(file).includes('private')).toBe(false);
  expect(await open(file).range(['entry'])).toEqual(entries);
});

test('commits go on during a scrub, and are kept', async () => {
  const { store } = await usedStore();
  let [count, isScrubbed] = [0, false];
  const scrubbing = store.scrub().then(() => {
    isScrubbed = true;
  });
  for (; !isScrubbed; count++) await store.commit([[['added', count], count], [['entry', count, 'kept']]]);
  await scrubbing;
  expect(count).toBeGreaterThan(1);
  expect([(await store.range(['added'])).length, (await store.range(['entry'])).length]).toEqual([
    count,
    12_000 - count,
  ]);
});

test('processes that count, scrub and open the store at once lose no commit', async () => {
  const { file, store } = await usedStore();
  const program = `
    const { LmdbStore } = await import(${JSON.stringify(new URL('./lmdb-store.ts', import.meta.url))});
    for (let round = 0; round < 6; round++) {
      const store = new LmdbStore(${JSON.stringify(file)});
      const scrubbing = round % 2 && store.scrub();
      for (let added = 0; added < 10; ) {
        const count = await store.get(['count']);
        if (await store.commit([[['count'], (count ?? 0) + 1]], [[['count'], count]])) added++;
      }
      await scrubbing;
      await store.close();
    }`;
  const run = () =>
    spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', program], { stdio: 'inherit' });
  const codes = await Promise.all([run(), run(), run()].map(async (child) => (await once(child, 'exit'))[0]));
  expect([codes, await store.get(['count'])]).toEqual([[0, 0, 0], 180]);
  expect(await store.range(['entry'])).toHaveLength(12_000);
}, 60_000);
