import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { MemoryState, type SourceDefinition } from '@millrace/sdk';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { TestContext } from '../testing/index.ts';
import { readFile } from './read-file.ts';

const source = readFile as SourceDefinition<unknown>;

function watching(folder, state = new MemoryState(), settleTime = '50ms', given = 'in') {
  const aborter = new AbortController();
  const config = source.config.parse({ path: given, watch: true, settleTime });
  const context = new TestContext({ folder, state, signal: aborter.signal });
  const seen = [];
  const ended = (async () => {
    for await (const chunk of source.read(config, context)) {
      const { records, unreadable } = await source.decode(chunk, config);
      seen.push(...records.records().map((record) => record.get('n') ?? record.get('text')));
      if (unreadable) seen.push(unreadable.attribute(0, 'error.code'));
    }
  })().catch((error) => {
    if (!aborter.signal.aborted) throw error;
  });
  const stop = () => {
    aborter.abort();
    return ended;
  };
  onTestFinished(stop);
  const at = (name) => path.join(folder, 'in', name);
  const sees = (expected) => expect.poll(() => seen, { timeout: 10_000 }).toEqual(expected);
  return { context, state, seen, stop, at, sees };
}

test('waits for its folder, skips temporary names, and is not blocked by a bad file', async () => {
  const it = watching(await scratchFolder());
  await sleep(20);
  fs.mkdirSync(it.at(''));
  for (const name of ['.a.csv', '~$a.csv', 'a.csv.part', 'a.csv.partial', 'a.txt'])
    fs.writeFileSync(it.at(name), 'n\n9\n');
  fs.writeFileSync(it.at('b.xlsx'), 'no workbook');
  fs.writeFileSync(it.at('c.csv'), 'n\n1\n');
  await it.sees(['invalid_xlsx', '1']);
});

test('takes a file only once it has stopped growing', async () => {
  const it = watching(await scratchFolder({ 'in/a.json': '[{"n":1}' }), undefined, '1s');
  await sleep(300);
  fs.appendFileSync(it.at('a.json'), ',{"n":2}]');
  await it.sees([1, 2]);
});

test('takes nothing twice after a restart, but what was added or replaced, and forgets what is gone', async () => {
  const folder = await scratchFolder({
    'in/a.csv': 'n\n1\n',
    'in/b.csv': 'n\n2\n',
    'in/c.csv': 'n\n3\n',
    'in/d.csv': 'n\n4\n',
  });
  const first = watching(folder);
  await first.sees(['1', '2', '3', '4']);
  await first.stop();
  fs.writeFileSync(first.at('a.csv'), 'n\n1\n');
  fs.appendFileSync(first.at('b.csv'), '5\n');
  fs.writeFileSync(first.at('c.csv'), 'n\n6\n');
  fs.rmSync(first.at('d.csv'));
  const second = watching(folder, first.state);
  await second.sees(['5', '6']);
  expect(second.context.warnings).toMatchObject([
    { code: 'file_taken_again', message: expect.stringContaining('c.csv') },
  ]);
  expect(second.state.values.size).toBe(3);
});

/** Waits until the watcher has seen the file at rest, and has read what it dares to. */
const rested = (it, name) =>
  expect
    .poll(() => it.state.values.get(`taken:${it.at(name)}`), { timeout: 10_000 })
    .toMatchObject({ hasRested: true, size: fs.statSync(it.at(name)).size });

test.each([
  ['a.csv', 'm,n\na,1\nb,25', '00\n', ['1', '2500']],
  ['a.csv', 'm,n\na,1\nb,"25\n', '00"\n', ['1', '25\n00']],
  ['a.log', '1\n25', '00\n', ['1', '2500']],
  ['a.jsonl', '{"n":1}\n{"n":25', '00}', [1, 2500]],
  ['a.json', '[{"n":1},\n{"n":25', '00}]', [1, 2500]],
])('waits for a writer that pauses in mid-record (%s %j)', async (name, start, rest, expected) => {
  const it = watching(await scratchFolder({ [`in/${name}`]: start }));
  await rested(it, name);
  fs.appendFileSync(it.at(name), rest);
  await it.sees(expected);
});

test('takes a last line with no end in the end, and says so if it then goes on', async () => {
  const it = watching(await scratchFolder({ 'in/a.csv': 'n\n1\n25', 'in/b.log': 'x' }));
  await Promise.all([rested(it, 'a.csv'), rested(it, 'b.log')]);
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  vi.advanceTimersByTime(20_000);
  await expect.poll(() => it.seen.toSorted()).toEqual(['1', '25', 'x']);
  it.seen.length = 0;
  fs.appendFileSync(it.at('a.csv'), '00\n');
  fs.appendFileSync(it.at('b.log'), '\ny\n');
  await it.sees(['2500', 'line_cut_short', 'y']);
});

test('follows a log that never rests', async () => {
  const it = watching(await scratchFolder({ 'in/a.log': '' }), undefined, '400ms');
  const written = [];
  const timer = setInterval(
    () => fs.appendFileSync(it.at('a.log'), `${written[written.push(`${written.length}`) - 1]}\n`),
    20,
  );
  onTestFinished(() => clearInterval(timer));
  await expect.poll(() => it.seen.length, { timeout: 10_000 }).toBeGreaterThan(5);
  clearInterval(timer);
  await it.sees(written);
});

const shift = (at, name = 'a.log') => fs.existsSync(at(`${name}.1`)) && fs.renameSync(at(`${name}.1`), at(`${name}.2`));
const ROTATIONS = {
  'renaming it': (at) => [shift(at), fs.renameSync(at('a.log'), at('a.log.1'))],
  'renaming it to a name that is watched too': (at, turn) => fs.renameSync(at('a.log'), at(`a-${turn}.log`)),
  'copying and emptying it': (at) => [
    shift(at),
    fs.copyFileSync(at('a.log'), at('a.log.1')),
    fs.truncateSync(at('a.log')),
  ],
  'compressing it': (at, turn) => [
    fs.writeFileSync(at(`a.log.${turn}.gz`), gzipSync(fs.readFileSync(at('a.log')))),
    fs.rmSync(at('a.log')),
  ],
};

describe.each(Object.entries(ROTATIONS))('a log that is rotated by %s', (_, rotate) => {
  test.each([false, true])('gives each line once (while the flow is stopped: %s)', async (isStopped) => {
    const folder = await scratchFolder({ 'in/a.log': '1\n' });
    let it = watching(folder, undefined, '50ms', 'in/*.log');
    await it.sees(['1']);
    for (const turn of [1, 2]) {
      if (isStopped) await it.stop();
      it.seen.length = 0;
      fs.appendFileSync(it.at('a.log'), `before ${turn}\n`);
      rotate(it.at, turn);
      fs.appendFileSync(it.at('a.log'), `after the rotation ${turn}\n`);
      if (isStopped) it = watching(folder, it.state, '50ms', 'in/*.log');
      await expect
        .poll(() => it.seen.toSorted(), { timeout: 10_000 })
        .toEqual([`after the rotation ${turn}`, `before ${turn}`]);
    }
    expect(it.context.warnings).toEqual([]);
  });
});

test('reads a generation that came and went while it was stopped, and what is still written to a renamed log', async () => {
  const folder = await scratchFolder({ 'in/a.log': '1\n', 'in/a.log.9': 'older\n' });
  fs.utimesSync(path.join(folder, 'in/a.log.9'), 1, 1);
  const first = watching(folder, undefined, '50ms', 'in/a.log');
  await first.sees(['1']);
  await first.stop();
  fs.renameSync(first.at('a.log'), first.at('a.log.2'));
  fs.writeFileSync(first.at('a.log.1'), '2\n');
  fs.writeFileSync(first.at('a.log'), '3\n');
  const second = watching(folder, first.state, '50ms', 'in/a.log');
  await second.sees(['2', '3']);
  fs.appendFileSync(first.at('a.log.1'), '4\n');
  await second.sees(['2', '3', '4']);
});

test('keeps the columns of a CSV log that is copied and emptied', async () => {
  const it = watching(await scratchFolder({ 'in/a.csv': 'm,n\na,1\n' }), undefined, '50ms', 'in/a.csv');
  await it.sees(['1']);
  fs.copyFileSync(it.at('a.csv'), it.at('a.csv.1'));
  fs.writeFileSync(it.at('a.csv'), 'b,2\n');
  await it.sees(['1', '2']);
});
