import { appendFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { MemoryState } from '@millrace/sdk';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { runProcessor, TestContext } from '../testing/index.ts';
import { readFile } from './read-file.ts';

const told = ({ text, attributes }) =>
  ['success', 'failure']
    .flatMap((name) => (text[name] ?? []).map((it, at) => [Number(attributes[name][at]['file.line']), it]))
    .sort(([a], [b]) => a - b);

/** What a run gives that is interrupted at the file's old end, and what an undisturbed one does. */
async function afterGrowth(folder, name, before, added, more = {}) {
  const config = { path: name, ...more };
  writeFileSync(path.join(folder, name), before);
  const first = await runProcessor(readFile, { folder, config });
  appendFileSync(path.join(folder, name), added);
  const position = first.positions.at(-1);
  const resumed = await runProcessor(readFile, { folder, config, position }).then(
    (rest) => [...told(first), ...told(rest)],
    (error) => error.code,
  );
  return { resumed, undisturbed: told(await runProcessor(readFile, { folder, config })) };
}

const utf16 = (text) => Buffer.from(text, 'utf16le');

test.each([
  ['a.jsonl', '{"n":1}\n', '{"n":2}\n'],
  ['a.jsonl', '{"n":1}', '\n{"n":2}'],
  ['a.json', '{"n":1}\n', '{"n":2}\n'],
  ['a.csv', 'n;m\r\n1;"a\r\nb"\r\n', '2;c\r\n'],
  ['a.csv', 'n,m\r\n1,2', '\r\n3,4'],
  ['a.log', 'one\n', '\nthree\n'],
  ['a.log', 'one', '\ntwo\n'],
  ['a.jsonl.gz', gzipSync('{"n":1}\n'), gzipSync('{"n":2}\n')],
  ['a.tsv', utf16('n\tm\né\t1\n'), utf16('ü\t2\n'), { encoding: 'utf-16le' }],
])('%s is read on after %j', async (...given) => {
  const { resumed, undisturbed } = await afterGrowth(await scratchFolder(), ...given);
  expect(resumed).toEqual(undisturbed);
  expect(resumed.length).toBeGreaterThan(1);
});

test.each([
  ['a.csv', 'n,m\n1,2', '3\n4,5\n'],
  ['a.csv', 'n,m\n1,"open\n', 'closed"\n'],
  ['a.csv', 'item,sum\ntea,1\nmalt,2\nTotal,3\n', 'rye,4\n'],
  ['a.json', '[{"n":1},\n', '{"n":2}]\n'],
  ['a.nt', '<urn:a> <urn:p> "1" .\n', '<urn:a> <urn:p> "2" .\n'],
])('%s is refused after %j, which has come to mean something else', async (...given) => {
  expect((await afterGrowth(await scratchFolder(), ...given)).resumed).toBe('input_changed');
});

test('wherever a file was cut, resuming gives what an undisturbed run does, or refuses', async () => {
  const folder = await scratchFolder();
  const samples = {
    'a.csv': 'n,m\r\n1,"a\r\n""b"\r\n22,é\r\n\r\n3,x\r\n',
    'a.jsonl': '{"n":1}\r\n{"n":\n\n{"n":"é"}\n{}\n',
    'a.json': '[\n{"n":1},\n{"n":[\n2]}\n]\n{"n":3}\n',
    'a.log': 'one\r\n\ntwo\rthree\n',
  };
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...Object.entries(samples)), fc.nat(), async ([name, text], cut) => {
      const bytes = Buffer.from(text);
      const at = 1 + (cut % (bytes.length - 1));
      const { resumed, undisturbed } = await afterGrowth(folder, name, bytes.subarray(0, at), bytes.subarray(at));
      if (resumed !== 'input_changed') expect(resumed).toEqual(undisturbed);
    }),
    { seed: 71, numRuns: 300 },
  );
});

const many = (from, to) => Array.from({ length: to - from }, (_, at) => `${from + at},${'x'.repeat(200)}\n`).join('');

test('a large file is read on night after night, unless one byte of what was read has changed', async () => {
  const folder = await scratchFolder({ 'a.csv': `n,m\n${many(0, 15_000)}` });
  const [file, config] = [path.join(folder, 'a.csv'), { path: 'a.csv' }];
  let [position] = (await runProcessor(readFile, { folder, config })).positions;
  for (const end of [15_001, 15_002]) {
    appendFileSync(file, many(end - 1, end));
    const { output, positions } = await runProcessor(readFile, { folder, config, position });
    expect([output.success[0].n, output.success.at(-1).n]).toEqual([`${position.cursor.line - 2}`, `${end - 1}`]);
    position = positions[1];
  }
  const { read: _, ...ofEarlierRelease } = position;
  appendFileSync(file, many(15_002, 15_003));
  const resume = (from) => runProcessor(readFile, { folder, config, position: from });
  await expect(resume(ofEarlierRelease)).rejects.toMatchObject({ code: 'input_changed' });
  writeFileSync(file, `n,m\n${many(0, 15_003).replace('\n700,x', '\n700,y')}`);
  await expect(resume(position)).rejects.toMatchObject({ code: 'input_changed' });
});

test('a run over changes reads on in the file that it was interrupted in', async () => {
  const folder = await scratchFolder({ 'in/a.csv': `n,m\n${many(0, 6000)}` });
  const [config, state] = [{ path: 'in', emit: 'changes' }, new MemoryState()];
  let position: { cursor: { line: number } };
  for await ({ position } of readFile.read(readFile.config.parse(config), new TestContext({ folder, state })))
    if (position.cursor) break;
  appendFileSync(path.join(folder, 'in/a.csv'), many(6000, 6001));
  const { output } = await runProcessor(readFile, { folder, config, state, position });
  expect([output.new[0].n, output.new.at(-1).n]).toEqual([`${position.cursor.line - 2}`, '6000']);
});
