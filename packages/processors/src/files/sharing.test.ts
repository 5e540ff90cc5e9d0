import fs from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Batch, StepBatch } from '@millrace/records/layout';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { engine, sink } from '../../../../test-support/file-writer-rig.ts';

const lines = (...ns) => ns.map((n) => `{"n":${JSON.stringify(n)}}\n`).join('');
const append = (file = 'a.jsonl', files = {}) => engine({ path: file, mode: 'append' }, files);
const contents = (it) =>
  Object.fromEntries(
    it
      .names()
      .map((name) => [name, name.endsWith('.gz') ? `${gunzipSync(fs.readFileSync(it.at(name)))}` : it.text(name)]),
  );

async function committed(it, ...records) {
  await it.write(...records);
  await it.commit();
}

describe('a resumed run that appends', () => {
  async function interrupted() {
    const it = await append();
    await committed(it, { n: 1 });
    await it.write({ n: 2 }, { n: 3 });
    await it.crash();
    return it;
  }

  test("keeps others' lines, and the file that they may have open", async () => {
    const it = await interrupted();
    const other = fs.openSync(it.at('a.jsonl'), 'a');
    onTestFinished(() => fs.closeSync(other));
    fs.writeSync(other, lines('x'));
    await committed(it, { n: 2 }, { n: 3 });
    fs.writeSync(other, lines('y'));
    await committed(it, { n: 4 });
    expect(it.text()).toBe(lines(1, 2, 3, 'x', 'y', 4));
  });

  test("takes its uncommitted lines out from among others' if they come differently", async () => {
    const it = await interrupted();
    fs.appendFileSync(it.at('a.jsonl'), lines('x'));
    await committed(it, { n: 20 });
    expect(it.text()).toBe(lines(1, 'x', 20));
  });

  test('knows a write that broke off at any byte, or was never made', async () => {
    for (let kept = 0; kept <= 16; kept++) {
      const it = await interrupted();
      fs.truncateSync(it.at('a.jsonl'), 8 + kept);
      const others = kept % 8 === 0 ? lines('x') : '';
      fs.appendFileSync(it.at('a.jsonl'), others);
      await committed(it, { n: 20 });
      expect(it.text()).toBe(lines(1) + others + lines(20));
    }
  });

  test('knows a write that a kill cut at a block, with a line of another right after it', async () => {
    const it = await append();
    await it.write({ n: 'a'.repeat(5000) });
    await it.crash();
    fs.truncateSync(it.at('a.jsonl'), 4096);
    fs.appendFileSync(it.at('a.jsonl'), lines('x'));
    await committed(it, { n: 1 });
    expect(it.text()).toBe(lines('x', 1));
  });

  test("keeps the header that others' rows need", async () => {
    const it = await append('a.csv');
    await it.write({ a: 1 });
    await it.crash();
    fs.appendFileSync(it.at('a.csv'), 'x');
    await committed(it, { a: 2 });
    expect(it.text()).toBe('a\nx\n2\n');
  });

  test('commits no half of a batch that comes as two payloads', async () => {
    const it = await append();
    const payload = (n) =>
      sink.encode(new StepBatch(Batch.of([{ n }]), { base: 'b', delivery: 'd' }), sink.config.parse(it.config));
    const writer = await it.open();
    await writer.write(await payload(1), true);
    await writer.write(await payload(2), false);
    await it.crash();
    await committed(it, { n: 1 }, { n: 2 });
    expect(it.text()).toBe(lines(1, 2));
  });

  test('goes on from the state of the release that announced nothing', async () => {
    const it = await append('a.jsonl', { 'a.jsonl': `${lines(1, 2)}{"n` });
    const file = fs.realpathSync(it.at('a.jsonl'));
    const extent = { length: 8, tail: btoa(lines(1)) };
    const spelling = '["jsonl",false,"append",null,".",null]';
    const progress = { run: 1, path: file, spelling, mode: 'append', extent, layout: true, isFinished: false };
    await it.backup(new Map([[`file:${file}`, progress]]))();
    await committed(it, { n: 2 });
    await committed(it, { n: 3 });
    expect([it.text(), it.context.warnings]).toEqual([lines(1, 2, 3), []]);
    await it.startOver();
    await expect(it.open()).rejects.toMatchObject({ code: 'cannot_take_back' });
  });
});

describe('a restored backup', () => {
  test.each(['append', 'roll'])('cuts nothing that an endless run wrote later (%s)', async (mode) => {
    const it = await engine({ path: 'a.jsonl', mode });
    it.isEndless = true;
    await committed(it, { n: 1 });
    const restore = it.backup();
    await committed(it, { n: 2 });
    await restore();
    await committed(it, { n: 2 });
    await it.end();
    expect(Object.values(contents(it)).join('')).toBe(lines(1, 2, 2));
  });

  test('leaves a rolled file that was begun later, and says so', async () => {
    const it = await engine({ path: 'a.jsonl', mode: 'roll' });
    it.isEndless = true;
    const restore = it.backup();
    await committed(it, { n: 1 });
    await restore();
    await committed(it, { n: 2 });
    await it.end();
    expect(contents(it)).toEqual({ 'a-000001.jsonl.partial': lines(1), 'a-000002.jsonl': lines(2) });
    expect(it.context.warnings).toMatchObject([{ code: 'output_left' }]);
  });

  async function finishedThenRestored(mode) {
    const it = await engine({ path: 'a.jsonl', mode });
    await committed(it, { n: 1 });
    const restore = it.backup();
    await committed(it, { n: 2 });
    await it.end();
    await restore();
    return it;
  }

  test.each(['append', 'replace'])('does not double the records of a run that has since ended (%s)', async (mode) => {
    const it = await finishedThenRestored(mode);
    await committed(it, { n: 2 });
    await it.end();
    expect(contents(it)).toEqual({ 'a.jsonl': lines(1, 2) });
  });

  test('refuses to roll the same records again', async () => {
    await expect((await finishedThenRestored('roll')).open()).rejects.toMatchObject({ code: 'output_ahead' });
  });
});

test("a file has one appender at a time, and another flow's rolled file is not overwritten", async () => {
  const first = await append();
  await committed(first, { n: 1 });
  const second = await append(first.at('a.jsonl'));
  await expect(second.open()).rejects.toMatchObject({ code: 'file_in_use' });
  await first.end();
  await committed(second, { n: 2 });
  expect(first.text()).toBe(lines(1, 2));

  const rolling = await engine({ path: 'r.jsonl', mode: 'roll' });
  await committed(rolling, { n: 1 });
  await rolling.crash();
  const other = await engine({ path: rolling.at('r.jsonl'), mode: 'roll' });
  await committed(other, { n: 2 });
  await Promise.all([other.end(), rolling.end()]);
  expect(contents(rolling)).toEqual({ 'r-000001.jsonl': lines(1), 'r-000002.jsonl': lines(2) });
});

describe('starting over', () => {
  const before = {
    'a.jsonl': '{"n":0}',
    'a.csv': '\ufeff"z";k\r\n1;2\r\n',
    'a.csv.gz': gzipSync('z\n1\n'),
    'x.csv': 'k\nx\n',
    'b.csv': '\n',
  };

  test.each([
    [{ path: 'a.jsonl', mode: 'append' }],
    [{ path: 'a.csv', mode: 'append', delimiter: ';' }],
    [{ path: 'a.csv.gz', mode: 'append' }],
    [{ path: 'b.csv', mode: 'append' }],
    [{ path: '${k}.csv', mode: 'append' }],
    [{ path: 'r.csv', mode: 'roll', rollRecords: 2 }],
    [{ path: '${k}.json', mode: 'roll', rollRecords: 2 }],
  ])('%j gives what an undisturbed run gives, wherever the runs before it died', async (config) => {
    const record = fc.record({ k: fc.constantFrom('x', 'y'), a: fc.nat(9), b: fc.nat(9) }, { requiredKeys: ['k'] });
    const batches = fc.array(fc.array(record, { minLength: 1, maxLength: 3 }), { maxLength: 3 });
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    async function work(it, all) {
      await it.open();
      for (const batch of all) {
        await committed(it, ...batch.map((fields) => ({ ...fields })));
        if (batch.length > 1) vi.advanceTimersByTime(6000);
        await it.tick();
        await it.commit();
      }
    }
    const property = fc.asyncProperty(
      fc.array(fc.tuple(batches, fc.nat(8)), { minLength: 1, maxLength: 2 }),
      batches,
      async (deaths, last) => {
        const [it, undisturbed] = [await engine(config, before), await engine(config, before)];
        for (const [all, commits] of deaths) {
          let left = commits;
          it.onCommitState = () => {
            if (left-- <= 0) throw new Error('Dead');
          };
          await work(it, all)
            .then(() => it.write({ k: 'y', c: 1 }))
            .catch((error) => expect(error.message).toBe('Dead'));
          await it.startOver();
        }
        it.onCommitState = () => {};
        for (const each of [it, undisturbed]) await work(each, last).then(each.end).then(each.crash);
        expect(contents(it)).toEqual(contents(undisturbed));
      },
    );
    await fc.assert(property, { seed: 3, numRuns: Number(process.env.FUZZ ?? 1) * 10 });
  });

  test("leaves others' rows and their header, also at a path that is no longer written", async () => {
    const it = await append('a.csv');
    await committed(it, { a: 1 });
    fs.appendFileSync(it.at('a.csv'), 'x\n');
    await committed(it, { a: 2, b: 3 });
    await it.write({ a: 4 });
    await it.startOver();
    fs.appendFileSync(it.at('a.csv'), 'y,z\n');
    it.config = { path: 'b.jsonl' };
    await it.end();
    expect(contents(it)).toEqual({ 'a.csv': 'a,b\nx,\ny,z\n', 'b.jsonl': '' });
  });

  test.each([
    ['append', 'a.jsonl'],
    ['roll', 'a-000001.jsonl'],
  ])('refuses a file that was edited, until it is moved away (%s)', async (mode, name) => {
    const it = await engine({ path: 'a.jsonl', mode, ...(mode === 'roll' && { rollRecords: 1 }) });
    await committed(it, { n: 1 });
    await it.tick();
    await it.commit();
    await it.startOver();
    fs.writeFileSync(it.at(name), lines('x', 1));
    await expect(it.open()).rejects.toMatchObject({ code: 'cannot_take_back', message: expect.stringContaining(name) });
    fs.renameSync(it.at(name), it.at('kept'));
    await committed(it, { n: 2 });
    await it.end();
    expect(Object.values(contents(it))).toEqual([lines(2), lines('x', 1)]);
    expect(it.context.warnings).toMatchObject([{ code: 'output_gone' }]);
  });

  test('leaves no partial file of a value that does not come again', async () => {
    const it = await engine({ path: '${n}.csv' });
    await committed(it, { n: 1 });
    await it.startOver();
    await committed(it, { n: 2 });
    await it.end();
    expect(it.names()).toEqual(['2.csv']);
  });

  test('takes nothing of a run that it does not start over', async () => {
    const it = await append();
    await committed(it, { n: 1 });
    await it.end();
    await it.crash();
    it.run++;
    await committed(it, { n: 1 });
    await it.startOver();
    await it.end();
    expect(it.text()).toBe(lines(1));
  });
});
