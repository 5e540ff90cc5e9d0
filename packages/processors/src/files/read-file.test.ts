import { execFileSync } from 'node:child_process';
import { appendFile, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { SourceDefinition } from '@millrace/sdk';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isPosix } from '../../../../test-support/platform.ts';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { runProcessor, TestContext } from '../testing/index.ts';
import { readFile } from './read-file.ts';

const source = readFile as SourceDefinition<unknown>;
const read = async (files, config) => runProcessor(readFile, { folder: await scratchFolder(files), config });
const fault = (code: string, words: string) => ({ code, passing: false, message: expect.stringContaining(words) });
const numbered = (from, count) => Array.from({ length: count }, (_, at) => `{"n":${from + at}}\n`).join('');

test('reads a folder or a pattern in order, each file in its own format', async () => {
  const folder = await scratchFolder({
    'in [1]/b.CSV': 'n,m\n2,x',
    'in [1]/a.json': '[{"n":1}]',
    'in [1]/c.jsonl.partial': '{"n":9}',
    'in [1]/.hidden.json': '{"n":9}',
    'in [1]/notes.txt': 'hello',
    'in [1]/deeper/d.json': '{"n":3}',
  });
  const run = await runProcessor(readFile, { folder, config: { path: 'in [1]' } });
  expect(run.output).toEqual({ success: [{ n: 1 }, { n: '2', m: 'x' }] });
  expect(run.attributes.success[1]).toMatchObject({
    'file.name': 'b.CSV',
    'file.path': path.join(folder, 'in [1]/b.CSV'),
    'file.line': '2',
  });
  expect(run.context.warnings).toMatchObject([
    { code: 'files_skipped', message: expect.stringContaining('notes.txt') },
  ]);
  const matched = await runProcessor(readFile, { folder, config: { path: 'in [1]/**/*.json' } });
  expect(matched.output).toEqual({ success: [{ n: 1 }, { n: 3 }] });
});

test('says what is wrong with a path', async () => {
  await expect(read({}, { path: 'gone/*.csv' })).rejects.toMatchObject(fault('file_not_found', 'gone/*.csv'));
  await expect(read({}, { path: '.' })).rejects.toMatchObject(fault('file_not_found', 'no files'));
  await expect(read({ 'a.txt': 'n\n1' }, { path: 'a.txt' })).rejects.toMatchObject(
    fault('unknown_format', 'Set format'),
  );
  expect((await read({ 'a.txt': 'n\n1' }, { path: 'a.txt', format: 'csv' })).output.success).toEqual([{ n: '1' }]);
});

test('a bad row fails alone, or stops the file', async () => {
  const files = { 'a.csv': 'x,y\n1,2\n3,4,5\n6,7' };
  const run = await read(files, { path: 'a.csv' });
  expect(run.output).toEqual({
    success: [
      { x: '1', y: '2' },
      { x: '6', y: '7' },
    ],
    failure: [{ text: '3,4,5' }],
  });
  expect(run.attributes.failure).toMatchObject([
    { 'file.name': 'a.csv', 'file.line': '3', 'error.message': expect.stringMatching(/Line 3 of .*a\.csv/) },
  ]);
  await expect(read(files, { path: 'a.csv', badRecords: 'stop' })).rejects.toMatchObject(fault('invalid_csv', '3,4,5'));
});

test('a value that does not fit its type fails its record unchanged, naming line, field and value', async () => {
  const run = await read(
    { 'a.csv': 'No.,cost.net,day\n1,"2,5",\n2,1,03/04/2025' },
    { path: 'a.csv', types: { 'No.': 'integer', 'cost.net': 'number', day: 'date', DAY: 'text' } },
  );
  expect(run.output).toEqual({
    success: [{ 'No.': 1, 'cost.net': 2.5, day: null }],
    failure: [{ 'No.': '2', 'cost.net': '1', day: '03/04/2025' }],
  });
  expect(run.errors[0].message).toMatch(/^Line 3 of .*a\.csv, field day: "03\/04\/2025" .*dateOrder/);
  expect(run.context.warnings).toMatchObject([{ message: expect.stringContaining('Did you mean "day"') }]);
});

test('a typed column is found in another letter case', async () => {
  const run = await read(
    { 'a.csv': 'Unit Price,ID\n2,3' },
    { path: 'a.csv', types: { unit_price: 'number', id: 'integer' } },
  );
  expect([run.output, run.context.warnings]).toEqual([{ success: [{ 'Unit Price': 2, ID: 3 }] }, []]);
});

test('a point before three digits is doubted where decimal commas are likely', async () => {
  const config = { path: 'a.csv', types: { n: 'number' } };
  expect((await read({ 'a.csv': 'n,m\n4.125,x' }, config)).output.success[0].n).toBe(4.125);
  for (const text of ['n;m\n4.125;x', 'n\tm\n4.125\tx\n2,5\tx']) {
    expect((await read({ 'a.csv': text }, config)).errors).toMatchObject([{ code: 'ambiguous_number' }]);
    expect((await read({ 'a.csv': text }, { ...config, decimalMark: ',' })).output.success[0].n).toBe(4125);
  }
});

test('types convert nested JSON fields, and infer loses nothing', async () => {
  const nested = await read({ 'a.jsonl': '{"a":{"b":7.10}}\n{}' }, { path: 'a.jsonl', types: { 'a.b': 'decimal' } });
  expect(nested.text.success).toEqual(['{"a":{"b":{"$numberDecimal":"7.10"}}}', '{}']);
  const inferred = await read(
    { 'a.csv': `zip,n\n${'0420,1\n'.repeat(5000)}0420,B2` },
    { path: 'a.csv', types: 'infer' },
  );
  expect(inferred.output.success.slice(-2)).toEqual([
    { zip: '0420', n: 1 },
    { zip: '0420', n: 'B2' },
  ]);
});

test.each(['a.csv', 'a.jsonl', 'a.json'])('UTF-16 in %s is refused until encoding is set', async (name) => {
  const files = { [name]: Buffer.from(name === 'a.csv' ? '\ufeffn\r\né\r\n' : '\ufeff{"n":"é"}\r\n', 'utf16le') };
  await expect(read(files, { path: name })).rejects.toMatchObject(fault('invalid_encoding', 'utf-16le'));
  expect((await read(files, { path: name, encoding: 'utf-16le' })).output).toEqual({ success: [{ n: 'é' }] });
});

test.each(['utf-8', 'utf-16le'])('resumes from every position in %s', async (encoding) => {
  const files = { 'a.jsonl': numbered(0, 5000), 'b.csv': `n,m\n${'é,2\n'.repeat(5000)}`, 'c.jsonl': numbered(0, 1) };
  const folder = await scratchFolder(
    Object.fromEntries(Object.entries(files).map(([name, text]) => [name, Buffer.from(text, encoding)])),
  );
  const config = { path: '.', encoding };
  const whole = await runProcessor(readFile, { folder, config });
  expect(whole.positions.length).toBeGreaterThan(2);
  for (const position of whole.positions) {
    const { attributes } = await runProcessor(readFile, { folder, config, position });
    const rest = whole.attributes.success.filter(
      (it) =>
        it['file.path'] > position.path ||
        (it['file.path'] === position.path && it['file.line'] >= position.cursor.line),
    );
    expect(JSON.stringify(attributes.success ?? [])).toBe(JSON.stringify(rest));
  }
});

test.each([
  ['a.jsonl', (file) => appendFile(file, '{}\n')],
  ['b.jsonl', (file) => writeFile(file, numbered(1, 3))],
  ['b.jsonl', (file) => rm(file)],
])('does not resume once %s has changed', async (name, change) => {
  const folder = await scratchFolder({ 'a.jsonl': numbered(0, 2), 'b.jsonl': numbered(0, 2) });
  const config = { path: '*.jsonl' };
  const { positions } = await runProcessor(readFile, { folder, config });
  await change(path.join(folder, name));
  await expect(runProcessor(readFile, { folder, config, position: positions.at(-1) })).rejects.toMatchObject(
    fault('input_changed', name),
  );
});

test.runIf(isPosix)('a named pipe is read once, is never sampled, and lets go when stopped', async () => {
  const folder = await scratchFolder();
  execFileSync('mkfifo', [path.join(folder, 'pipe')]);
  const config = { path: 'pipe' };
  const context = new TestContext({ folder });
  expect(source.rereadable(source.config.parse(config), context)).toBe(false);

  const [run] = await Promise.all([
    runProcessor(readFile, { folder, config }),
    writeFile(path.join(folder, 'pipe'), '{"n":1}'),
  ]);
  expect(run.output).toEqual({ success: [{ n: 1 }] });
  await expect(runProcessor(readFile, { folder, config, position: run.positions[0] })).rejects.toMatchObject(
    fault('cannot_resume', 'pipe'),
  );
  await expect(runProcessor(readFile, { folder, config, signal: AbortSignal.timeout(30) })).rejects.toThrow('aborted');
  const sample = source.read(source.config.parse(config), Object.assign(context, { sampling: true }));
  await expect(sample[Symbol.asyncIterator]().next()).rejects.toMatchObject({ code: 'no_sample' });
});

const NEIGHBOURS = [
  ['csv', 'k,n\n5,4.125', 'k,n\n5,"2,5"'],
  ['csv', 'k,n\n5,4.125', 'k;n\n5;4.125'],
  ['csv', 'k,n\n5,6', 'k,N\n5,6'],
  ['json', '{"n":"2,5"}', '{"n":"4.125"}'],
].map(([extension, ...texts]) => [texts.map((text) => [extension, text]), { n: 'number' }]);

test('small files that travel together give the records and attributes that each gives alone', async () => {
  const soundJson = [
    ['json', '{ "n": 1.50,\n "é": [2] }'],
    ['json', '\ufeff\n\n[{"n":"1"},{"n":2},\n{}]\n'],
    ['json', '[]'],
    ['json', '{"n":6}\n{"m":"7"}'],
  ];
  const file = fc.constantFrom(
    ...soundJson,
    ['json', '[{"n":1}'],
    ['json', '[{"n":1},\n7,{"m":2}]'],
    ['jsonl', '\ufeff{"n":3}\n\n{"n":\n{"n":4}'],
    ['jsonl', ''],
    ['csv', 'n;m\n1;"a\nb"\n2\n3;4'],
    ['csv', 'k,n\n5,4.125\n'],
    ['json', '{"n":"2,5"}'],
    ['xml', '<rows><row n="8"/><row n="9"/></rows>'],
    ['log', 'one\r\ntwo'],
  );
  const property = fc.asyncProperty(
    fc.oneof(...[file, file, fc.constantFrom(...soundJson)].map((it) => fc.array(it, { minLength: 2, maxLength: 8 }))),
    fc.constantFrom(undefined, { n: 'number' }),
    async (list, types) => {
      const files = Object.fromEntries(list.map(([extension, text], at) => [`${at}.${extension}`, text]));
      const folder = await scratchFolder(files);
      const together = await runProcessor(readFile, { folder, config: { path: '.', types } });
      const alone = [];
      for (const name in files) alone.push(await runProcessor(readFile, { folder, config: { path: name, types } }));
      const left = (run, way) =>
        (run.text[way] ?? []).map((text, at) => JSON.stringify([text, Object.entries(run.attributes[way][at]).sort()]));
      expect(left(together, 'success')).toEqual(alone.flatMap((run) => left(run, 'success')));
      expect(left(together, 'failure').sort()).toEqual(alone.flatMap((run) => left(run, 'failure')).sort());
    },
  );
  await fc.assert(property, { seed: 12, numRuns: 40, examples: NEIGHBOURS });
});

test('small files share a commit, and those before an unreadable one are handed on first', async () => {
  const folder = await scratchFolder({ 'a.json': '{"n":1}', 'b.json': '{"n":2}', 'c.xml': '<open>' });
  const chunks = source.read(source.config.parse({ path: '.' }), new TestContext({ folder }))[Symbol.asyncIterator]();
  expect((await chunks.next()).value.position).toMatchObject({ path: path.join(folder, 'b.json') });
  await expect(chunks.next()).rejects.toMatchObject(fault('invalid_xml', 'c.xml'));
});
