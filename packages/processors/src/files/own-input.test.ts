import fs from 'node:fs';
import path from 'node:path';
import type { SourceDefinition } from '@millrace/sdk';
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { TestContext } from '../testing/index.ts';
import { readFile } from './read-file.ts';
import { writeFile } from './write-file.ts';

const source = readFile as SourceDefinition<unknown>;

async function countOf(config, context, onFirst = () => {}) {
  const parsed = source.config.parse(config);
  let count = 0;
  for await (const chunk of source.read(parsed, context)) {
    if (count === 0) onFirst();
    count += (await source.decode(chunk, parsed)).records.size;
  }
  return count;
}

describe.each([
  ['a.jsonl', (n) => `{"n":"${n}","pad":"${'x'.repeat(200)}"}\n`.repeat(20_000)],
  ['a.csv', (n) => `n,pad\n${`${n},${'x'.repeat(200)}\n`.repeat(20_000)}`],
  ['a.xml', (n) => `<rows>${`<row><n>${n}</n><pad>${'x'.repeat(200)}</pad></row>`.repeat(20_000)}</rows>`],
])('while %s is read', (name, content) => {
  async function reading(change) {
    const folder = await scratchFolder({ [name]: content(1) });
    const file = path.join(folder, name);
    fs.utimesSync(file, 1000, 1000);
    return countOf({ path: name }, new TestContext({ folder }), () => change(file));
  }

  test.each([
    ['at the same size', (file) => fs.writeFileSync(file, content(2), { flag: 'r+' })],
    ['with its time put back', (file) => [fs.writeFileSync(file, content(2)), fs.utimesSync(file, 1000, 1000)]],
    ['by a longer one', (file) => fs.writeFileSync(file, content(22))],
    ['by a shorter one', (file) => fs.writeFileSync(file, content(''))],
  ])('it is not to be overwritten %s', (_, change) =>
    expect(reading(change)).rejects.toMatchObject({ code: 'input_changed' }),
  );

  test.each([
    ['added to', (file) => fs.appendFileSync(file, content(2))],
    [
      'replaced by renaming',
      (file) => [fs.writeFileSync(`${file}.new`, content(2)), fs.renameSync(`${file}.new`, file)],
    ],
  ])('it may be %s', async (_, change) => expect(await reading(change)).toBe(20_000));
});

describe("a flow's own output", () => {
  async function contextWith(output, written) {
    const folder = await scratchFolder({ 'in/a.csv': 'n\n1\n', [written]: '{"n":1}\n' });
    const context = new TestContext({ folder });
    const config = writeFile.config.parse(output);
    return Object.assign(context, { isOwnOutput: (file) => writeFile.writesFile(config, context, file) });
  }

  test.each([
    [{ path: 'in/out.jsonl' }, 'in/out.jsonl'],
    [{ path: 'in/out.jsonl', mode: 'roll' }, 'in/out-000007.jsonl'],
    [{ path: 'in/by (n)/${n}.jsonl' }, 'in/by (n)/1.jsonl'],
  ])('%j is not read', async (output, written) => {
    const context = await contextWith(output, written);
    expect(await countOf({ path: 'in/**/*' }, context)).toBe(1);
    expect(context.warnings).toMatchObject([{ code: 'own_output_skipped' }]);
  });

  test('is read if it is named by itself, and refused if nothing else is there', async () => {
    const context = await contextWith({ path: 'in/${file.name}', format: 'jsonl' }, 'in/b.jsonl');
    expect(await countOf({ path: 'in/b.jsonl' }, context)).toBe(1);
    await expect(countOf({ path: 'in' }, context)).rejects.toMatchObject({ code: 'reads_own_output' });
  });
});

test.each(['ftp://b/a.csv', 'https://example.org/a.csv', 'file:///tmp/a.csv', 'gs://b/${n}.csv'])(
  '%s is no path',
  (url) => {
    for (const { config } of [readFile, writeFile]) expect(() => config.parse({ path: url })).toThrow('This is a URL');
  },
);
