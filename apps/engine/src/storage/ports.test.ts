import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DataFolder } from './data-folder.ts';
import { LmdbStore } from './lmdb-store.ts';
import { lockHolder, takeLock } from './lock.ts';
import { deleteRange, scan } from './ports.ts';
import { SegmentLog } from './segment-log.ts';

function folder() {
  const made = mkdtempSync(path.join(tmpdir(), 'millrace-storage-'));
  onTestFinished(() => rmSync(made, { recursive: true }));
  return made;
}

function closedLater(port) {
  onTestFinished(() => port.close());
  return port;
}

describe.each([['LMDB', () => closedLater(new LmdbStore(path.join(folder(), 'state.mdb')))]])(
  'a store on %s',
  (_, open) => {
    test('orders keys part by part, within a prefix, in both directions', async () => {
      const store = open();
      const inside = [
        ['q', 'a', 2],
        ['q', 'a', 10],
        ['q', 'a', 'é'],
        ['q', 'a', '漢'],
      ];
      await store.commit([...inside, ['q', 'ab', 1], ['q', 'a!', 1], ['p', 1]].toReversed().map((key) => [key, 0]));
      const keys = async (options) => (await store.range(['q', 'a'], options)).map(({ key }) => key);
      expect(await keys()).toEqual(inside);
      expect(await keys({ reverse: true })).toEqual(inside.toReversed());
      expect(await keys({ after: inside[0], limit: 2 })).toEqual(inside.slice(1, 3));
      expect(await keys({ after: inside[2], reverse: true })).toEqual([inside[1], inside[0]]);
    });

    test('commits all or nothing', async () => {
      const store = open();
      await store.commit([[['a'], { n: 1 }]]);
      await expect(store.commit([[['a']], [['b'], 2], [['x'.repeat(5000)], 3]])).rejects.toThrow();
      expect(await store.commit([[['b'], 2]], [[['a'], { n: 2 }]])).toBe(false);
      expect([await store.get(['a']), await store.get(['b'])]).toEqual([{ n: 1 }, undefined]);
      expect(await store.commit([[['a']]], [[['a'], { n: 1 }], [['b']]])).toBe(true);
      expect(await store.get(['a'])).toBeUndefined();
    });

    test('walks and deletes long ranges', async () => {
      const store = open();
      await store.commit(Array.from({ length: 700 }, (_, n) => [['r', n], n]));
      const values = [];
      for await (const { value } of scan(store, ['r'], { reverse: true })) values.push(value);
      expect(values).toEqual(Array.from({ length: 700 }, (_, n) => 699 - n));
      await deleteRange(store, ['r']);
      expect(await store.range(['r'])).toEqual([]);
    });

    test('gives a lock to one holder, and takes it from a dead one', async () => {
      const store = open();
      await store.commit([[['lock'], { pid: 2 ** 22 + 1 }]]);
      expect(await lockHolder(store, ['lock'])).toBeUndefined();
      const refusals = await Promise.all([takeLock(store, ['lock']), takeLock(store, ['lock'])]);
      expect(refusals.map((holder) => holder?.pid)).toEqual([undefined, process.pid]);
    });
  },
);

describe('a log of segment files', () => {
  test('reads back whatever was appended, across segments and writers', async () => {
    const groups = fc.array(fc.array(fc.uint8Array({ maxLength: 200 }), { maxLength: 4 }), { maxLength: 8 });
    const property = fc.asyncProperty(groups, async (appends) => {
      const place = folder();
      const refs = [];
      for (const half of [appends.slice(0, 4), appends.slice(4)]) {
        const log = new SegmentLog(place, 20);
        for (const entries of half) refs.push(...(await log.append(entries)));
        await log.close();
      }
      const read = await Promise.all(refs.map((ref) => new SegmentLog(place, 20).read(ref)));
      expect(read).toEqual(appends.flat().map((entry) => Buffer.from(entry)));
    });
    await fc.assert(property, { seed: 11, numRuns: 20 });
  });

  test('names a damaged entry, reads its neighbours, and finds nothing in a deleted segment', async () => {
    const place = folder();
    const log = closedLater(new SegmentLog(place, 1000));
    const [first, second] = await log.append([Buffer.from('first'), Buffer.from('second')]);
    const file = path.join(place, readdirSync(place)[0]);
    writeFileSync(file, readFileSync(file, 'latin1').replace('first', 'fxrst'), 'latin1');
    await expect(log.read(first)).rejects.toThrow(`${file} is damaged at byte 0`);
    expect(String(await log.read(second))).toBe('second');
    await log.delete(second[0]);
    expect(await log.read(second)).toBeUndefined();
  });
});

describe('a data folder', () => {
  test('is closed to other users', () => {
    const data = new DataFolder(path.join(folder(), 'data'));
    closedLater(data.store);
    expect(statSync(data.path).mode & 0o777).toBe(0o700);
  });

  test('of a newer format is refused untouched', () => {
    const place = folder();
    writeFileSync(path.join(place, 'format'), '2\n');
    expect(() => new DataFolder(place)).toThrow('has format 2');
    expect(readdirSync(place)).toEqual(['format']);
  });
});
