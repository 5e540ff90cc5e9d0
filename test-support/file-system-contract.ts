import fs from 'node:fs';
import path from 'node:path';
import { Fault, MemoryState } from '@millrace/sdk';
import { type FileSystem, sliceOf } from '@millrace/sdk/kit/files/file-system';
import { fileReader } from '@millrace/sdk/kit/files/read/file-reader';
import { openWriter } from '@millrace/sdk/kit/files/write/open-writer';
import { expect, onTestFinished, test } from 'vitest';
import { readFile } from '../packages/processors/src/files/read-file.ts';
import { runProcessor, TestContext } from '../packages/processors/src/testing/index.ts';
import { engine } from './file-writer-rig.ts';
import { scratchFolder } from './scratch-folder.ts';

const rows = (from, to) => Array.from({ length: to - from }, (_, at) => ({ n: from + at }));
const lines = (records) => records.map((it) => `${JSON.stringify(it)}\n`).join('');

export async function setUp(make, contents = {}) {
  const folder = await scratchFolder();
  const files: FileSystem = await make(folder);
  onTestFinished(() => files.close());
  // It outlasts the readers and writers of a test.
  const lasting = () => ({ ...files, finish: (...args) => files.finish(...args), close: async () => {} });
  const source = { ...readFile, ...fileReader(lasting) };
  const it = {
    files,
    source,
    async put(name, content) {
      const draft = `${files.draftOf(files.resolve(name))}.tmp`;
      fs.mkdirSync(path.dirname(draft), { recursive: true });
      fs.writeFileSync(draft, content);
      await files.finish(draft, files.resolve(name));
    },
    text: async (name) => `${await sliceOf(files, files.resolve(name), 0, Number.POSITIVE_INFINITY)}`,
    names: async (name) =>
      ((await files.list(files.resolve(name))) ?? []).map((entry) => path.basename(entry.path)).sort(),
    drafts: () => fs.readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.partial')),
    read: (config, more = {}) => runProcessor(source, { config, ...more }),
    writer: (config) => engine(config, {}, (parsed, context) => openWriter(lasting(), parsed, context)),
  };
  for (const [name, content] of Object.entries(contents)) await it.put(name, content);
  return it;
}

/** `make` gives an empty place, in which relative paths start. It gets a folder for drafts. */
export function fileSystemContract(make) {
  test('lists, reads ranges and removes, and tells what is absent', async () => {
    const { files, names } = await setUp(make, { 'in/a + é.txt': 'millrace', 'in/old/b.txt': '' });
    const [folder, file, absent] = ['in', 'in/a + é.txt', 'none'].map(files.resolve);
    expect(await files.list(folder)).toContainEqual(expect.objectContaining({ path: file, kind: 'file' }));
    expect(await files.list(folder)).toContainEqual(
      expect.objectContaining({ path: files.resolve('in/old'), kind: 'folder' }),
    );
    expect(await files.stat(file)).toMatchObject({ kind: 'file', size: 8 });
    expect([await files.stat(absent), await files.list(absent)]).toEqual([undefined, undefined]);
    expect(
      `${await sliceOf(files, file, 4, 7)} ${await sliceOf(files, file, 6, 99)} ${await sliceOf(files, file, 50, 99)}`,
    ).toBe('rac ce ');
    await expect(files.open(absent)).rejects.toThrow('none');
    await files.remove(file);
    expect(await names('in')).toEqual(['old']);
  });

  test('moves a file into a new folder', async () => {
    const { files, names, text } = await setUp(make, { 'in/a + é.txt': 'tea', 'in/b.txt': '' });
    const file = files.resolve('in/a + é.txt');
    await files.move(file, files.resolve('done/x/a + é.txt'), (await files.stat(file)).version);
    expect([await names('in'), await text('done/x/a + é.txt'), await text('in/b.txt')]).toEqual([['b.txt'], 'tea', '']);
  });

  test('an open file keeps its content when another takes its name', async () => {
    const { files, put } = await setUp(make, { 'a.log': 'a'.repeat(100_000) });
    const open = await files.open(files.resolve('a.log'));
    await put('a.log', 'b'.repeat(100_001));
    const bytes = Buffer.alloc(3);
    expect([await open.read(bytes, 99_998), `${bytes.subarray(0, 2)}`, (await open.stat()).size]).toEqual([
      2,
      'aa',
      100_000,
    ]);
    await open.close();
  });

  test('folders and patterns are read in the order of their paths', async () => {
    const names = ['in/b.csv', 'in/a.csv', 'in/[x]/c.csv', 'in/y/z/d.csv', 'in/.hidden.csv', 'in/e.csv.partial'];
    const { files, read } = await setUp(make, Object.fromEntries(names.map((name) => [name, `n\n${name}`])));
    const found = async (given) => (await read({ path: given })).output.success.map(({ n }) => n);
    expect(await found('in')).toEqual(['in/a.csv', 'in/b.csv']);
    expect(await found('in/**/*.csv')).toEqual(['in/[x]/c.csv', 'in/a.csv', 'in/b.csv', 'in/y/z/d.csv']);
    expect(await found('in/{y/z,w}/*')).toEqual(['in/y/z/d.csv']);
    expect((await read({ path: 'in/[x]/*' })).attributes.success[0]['file.path']).toBe(files.resolve('in/[x]/c.csv'));
    await expect(found('in/none/*.csv')).rejects.toMatchObject({ code: 'file_not_found' });
  });

  test('an outage is not taken for a folder with no files', async () => {
    const { files, read } = await setUp(make, { 'in/a/a.csv': 'n\n1', 'in/b/b.csv': 'n\n2' });
    const { list } = files;
    files.list = (folder) =>
      folder.endsWith('b') ? Promise.reject(new Fault('away', 'Away.', { passing: true })) : list(folder);
    await expect(read({ path: 'in/*/*.csv' })).rejects.toMatchObject({ code: 'away' });
  });

  test('reading resumes, also in a file that has grown', async () => {
    const { read, put } = await setUp(make, { 'a.jsonl': lines(rows(0, 5000)) });
    const [position] = (await read({ path: 'a.jsonl' })).positions;
    await put('a.jsonl', lines(rows(0, 5002)));
    expect((await read({ path: 'a.jsonl' }, { position })).output.success).toEqual(
      rows(position.cursor.line - 1, 5002),
    );
  });

  test('changes are found from run to run', async () => {
    const { files, read, put } = await setUp(make, { 'in/a.csv': 'n\na', 'in/b.csv': 'n\nb', 'in/c.csv': 'n\nc' });
    const state = new MemoryState();
    const previousPosition = (await read({ path: 'in', emit: 'changes' }, { state })).positions.at(-1);
    await Promise.all([put('in/a.csv', 'n\nAA'), put('in/d.csv', 'n\nd'), files.remove(files.resolve('in/b.csv'))]);
    expect((await read({ path: 'in', emit: 'changes' }, { state, previousPosition, run: 2 })).output).toEqual({
      new: [{ n: 'd' }],
      updated: [{ n: 'AA' }],
      removed: [{ path: files.resolve('in/b.csv'), reason: 'It has been deleted.' }],
    });
  });

  test('a watched folder gives each record once', async () => {
    const { source, put } = await setUp(make, { 'in/a.jsonl': lines(rows(0, 1)) });
    const config = source.config.parse({ path: 'in', watch: true, settleTime: '20ms' });
    const [aborter, seen] = [new AbortController(), []];
    const watching = (async () => {
      for await (const chunk of source.read(config, new TestContext({ signal: aborter.signal })))
        seen.push(...(await source.decode(chunk, config)).records.column(['n']));
    })().catch((error) => expect(error.name).toBe('AbortError'));
    onTestFinished(() => {
      aborter.abort();
      return watching;
    });
    await expect.poll(() => seen, { timeout: 10_000 }).toEqual([0]);
    await put('in/a.jsonl', lines(rows(0, 2)));
    await put('in/b.jsonl', lines(rows(2, 3)));
    await expect.poll(() => seen, { timeout: 10_000 }).toEqual([0, 1, 2]);
  });

  test.each(['jsonl', 'json', 'jsonl.gz', 'xlsx', 'parquet'])(
    '%s appears whole and once, whenever a crash comes',
    async (ending) => {
      const { files, writer, read, drafts } = await setUp(make);
      const config = { path: `out/a.${ending}` };
      const it = await writer(config);
      await it.write(...rows(0, 2));
      await it.commit();
      await it.write({ n: 99 });
      await it.crash();
      await it.write(...rows(2, 3));
      await it.commit();
      expect(await files.stat(files.resolve(config.path))).toBeUndefined();

      const { finish } = files;
      files.finish = (draft, file) => finish(draft, file).then(() => Promise.reject(new Error('killed')));
      await expect(it.end()).rejects.toThrow('killed');
      files.finish = finish;
      for (const _ of ['after the upload', 'before the commit']) {
        await it.crash();
        await it.end();
        expect([(await read(config)).output.success, drafts()]).toEqual([rows(0, 3), []]);
      }

      await it.commit();
      await it.crash();
      it.isReopened = true;
      await it.write(...rows(3, 4));
      await it.commit();
      await it.end();
      expect((await read(config)).output.success).toEqual(rows(0, 4));
    },
  );

  test('rolled files go on from the highest number, and starting over takes them back', async () => {
    const { writer, names, text, drafts } = await setUp(make, { 'out/x-000007.csv': 'n\n' });
    const it = await writer({ path: 'out/${kind}.csv', mode: 'roll', rollRecords: 2 });
    const write = async (records) => {
      await it.write(...records.map((record) => ({ kind: 'x', ...record })));
      await it.commit();
    };
    await write(rows(0, 3));
    await it.tick();
    await it.commit();
    expect(await text('out/x-000008.csv')).toBe('kind,n\nx,0\nx,1\n');
    await it.startOver();
    await write(rows(5, 8));
    await it.end();
    expect([await names('out'), drafts()]).toEqual([['x-000007.csv', 'x-000008.csv', 'x-000009.csv'], []]);
    expect((await text('out/x-000008.csv')) + (await text('out/x-000009.csv'))).toBe('kind,n\nx,5\nx,6\nkind,n\nx,7\n');
  });
}
