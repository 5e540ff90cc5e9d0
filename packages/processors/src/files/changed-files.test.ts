import { mkdirSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { MemoryState } from '@millrace/sdk';
import { CrawlDatabase } from '@millrace/sdk/kit/crawl/index';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { runProcessor, TestContext } from '../testing/index.ts';
import { readFile } from './read-file.ts';

async function folderOf(files, pattern = 'in') {
  const folder = await scratchFolder(files);
  const state = new MemoryState();
  const config = { path: pattern, emit: 'changes', types: { n: 'integer' } };
  let previousPosition: unknown;
  const run = async (position?) => {
    const result = await runProcessor(readFile, { config, folder, state, previousPosition, position });
    previousPosition = result.positions.at(-1);
    return result;
  };
  const held = async () => (await CrawlDatabase.open(state)).totals.heldRemovals;
  return { folder, state, config, run, held, at: (name) => path.join(folder, name) };
}

const three = { 'in/a.csv': 'n\n1\n', 'in/b.csv': 'n\n2\n', 'in/c.csv': 'n\n3\n' };

test('reports new, updated and removed files, by their content', async () => {
  const { run, at } = await folderOf(three);
  expect((await run()).output).toEqual({ new: [{ n: 1 }, { n: 2 }, { n: 3 }] });
  utimesSync(at('in/a.csv'), 1, 1);
  writeFileSync(at('in/b.csv'), 'n\n20\n');
  rmSync(at('in/c.csv'));
  writeFileSync(at('in/d.csv'), 'n\n4\n');
  const { output, attributes, counters } = await run();
  expect(output).toEqual({
    new: [{ n: 4 }],
    updated: [{ n: 20 }],
    removed: [{ path: at('in/c.csv'), reason: 'It has been deleted.' }],
  });
  expect(attributes.removed).toEqual([{ change: 'removed', 'file.name': 'c.csv', 'file.path': at('in/c.csv') }]);
  expect(counters).toMatchObject({ unchanged: 1 });
  expect((await run()).output).toEqual({});
});

test.each(['in', 'in/*.csv'])('a folder %s that is gone, empty or unreadable is an outage', async (pattern) => {
  const { run, at, held } = await folderOf(three, pattern);
  await run();
  renameSync(at('in'), at('away'));
  expect([(await run()).output, await held()]).toEqual([{}, 3]);
  mkdirSync(at('in'));
  expect((await run()).output).toEqual({});
  rmSync(at('in'), { recursive: true });
  writeFileSync(at('in'), '');
  const unreadable = await run();
  expect([unreadable.output, unreadable.counters.failed]).toEqual([{}, 3]);
  rmSync(at('in'));
  renameSync(at('away'), at('in'));
  expect([(await run()).output, await held()]).toEqual([{}, 0]);
});

test('a file that cannot be read is one failure, and the others are read', async () => {
  const { run } = await folderOf({ 'in/a.xlsx': 'no workbook', 'in/b.csv': 'n\n2\n' });
  const { output } = await run();
  expect([output.failure.length, output.new]).toEqual([1, [{ n: 2 }]]);
  expect((await run()).output).toEqual({});
});

test('goes on in the middle of a file', async () => {
  const line = `{"n":1,"text":"${'x'.repeat(2000)}"}\n`;
  const { folder, state, config, run } = await folderOf({ 'in/a.jsonl': line.repeat(1500) });
  for await (const { bytes, position } of readFile.read(
    readFile.config.parse(config),
    new TestContext({ folder, state }),
  )) {
    if (bytes.length === 0) continue;
    expect(bytes.length / line.length).toBeLessThan(1500);
    expect((await run(position)).output.new).toHaveLength(1500 - Math.round(bytes.length / line.length));
    return;
  }
  expect.unreachable();
});
