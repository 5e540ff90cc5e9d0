import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { builtIn } from '@millrace/processors';
import { expect, onTestFinished, test } from 'vitest';
import { Templates } from './templates.ts';

function folderWith(files) {
  const folder = fs.mkdtempSync(join(tmpdir(), 'millrace-templates-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return folder;
}

const flowOf = (sink) => ({
  millrace: 1,
  parameters: { input: { default: 'data/in' } },
  processors: { read: { type: 'ReadFile', config: { path: '#{input}' } }, sink },
});

const examples = () =>
  folderWith({
    'copy.json': flowOf({ type: 'WriteFile', config: { path: 'out.jsonl' } }),
    'store.json': flowOf({ type: 'MongoStore', config: { collection: 'c' } }),
    'my-own.json': flowOf({ type: 'Log', config: {} }),
    'data/in/a.csv': 'sample a',
    'data/in/b.csv': 'sample b',
    'data/unrelated.csv': '',
    'out.jsonl': 'left by a run',
    'mongo-seed/db.c.jsonl': '{}',
  });

test('lists only the examples, and tells which need no database', async () => {
  expect(await new Templates(examples(), builtIn, ['copy', 'store']).list()).toMatchObject([
    { id: 'copy', offline: true },
    { id: 'store', offline: false },
  ]);
});

test("copies just what a template reads, and keeps the user's files", async () => {
  const templates = new Templates(examples(), builtIn, ['copy', 'store']);
  const target = folderWith({ 'data/in/a.csv': 'mine' });
  await templates.unpack('copy', target);
  expect(fs.readdirSync(target, { recursive: true }).sort()).toEqual([
    'data',
    'data/in',
    'data/in/a.csv',
    'data/in/b.csv',
  ]);
  expect(fs.readFileSync(join(target, 'data/in/a.csv'), 'utf8')).toBe('mine');

  await templates.unpack('store', target);
  expect(fs.existsSync(join(target, 'mongo-seed/db.c.jsonl'))).toBe(true);
});

test('the examples are served as a copy, so that editing or deleting one changes no template', async () => {
  const root = folderWith({});
  const shipped = join(root, 'flows');
  fs.cpSync(examples(), shipped, { recursive: true });
  const templates = new Templates(shipped, builtIn, ['copy', 'store']);
  const [before, printed] = [await templates.list(), []];
  const served = await templates.workingFolder(shipped, (line) => printed.push(line));
  expect(fs.readdirSync(served).sort()).toEqual(['copy.json', 'data', 'mongo-seed', 'store.json']);
  expect(printed).toEqual([expect.stringContaining('besides the examples: my-own.')]);

  fs.rmSync(join(served, 'copy.json'));
  fs.writeFileSync(join(served, 'store.json'), '{"millrace": 1}');
  expect(await templates.workingFolder(shipped, () => {})).toBe(served);
  expect(fs.existsSync(join(served, 'copy.json'))).toBe(false);
  expect(await templates.list()).toEqual(before);
  expect(await templates.workingFolder(root, () => {})).toBe(root);
});
