import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Batch, StepBatch } from '@millrace/records/batch';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import type { StreamSinkDefinition, StreamWriter } from '../define.ts';
import { MemoryState } from '../memory-state.ts';
import { runProcessor, TestContext } from '../testing/index.ts';
import { writeFile } from './write-file.ts';

const sink = writeFile as StreamSinkDefinition<unknown>;

/** Drives a writer as the engine does. `crash` forgets whatever was not committed. */
async function engine(config, files = {}) {
  const folder = await scratchFolder(files);
  let committed = new Map();
  let writer: StreamWriter | undefined;
  const it = {
    config,
    run: 1,
    context: undefined,
    at: (name) => path.join(folder, name),
    text: (name = config.path) => fs.readFileSync(it.at(name), 'utf8'),
    names: () => fs.readdirSync(folder).sort(),
    async open() {
      if (writer) return writer;
      it.context = new TestContext({ folder, run: it.run, state: new MemoryState(new Map(committed)) });
      it.context.commitState = it.commit;
      writer = await sink.open(sink.config.parse(it.config), it.context);
      return writer;
    },
    async write(...records) {
      const batch = new StepBatch(Batch.of(records), { base: 'b', delivery: 'd' });
      await (await it.open()).write(await sink.encode(batch, sink.config.parse(it.config)));
    },
    end: async (clean = true) => (await it.open()).onRunEnd({ clean }),
    async commit() {
      await writer?.sync();
      committed = new Map(JSON.parse(JSON.stringify([...it.context.state.values])));
    },
    async crash() {
      await writer?.close();
      writer = undefined;
    },
  };
  return it;
}

async function written(config, input) {
  const folder = await scratchFolder();
  await runProcessor(writeFile, { folder, config, input, batchSize: 2 });
  return fs.readFileSync(path.join(folder, config.path), 'utf8');
}

describe('formats', () => {
  test.each([
    ['new/folder/a.jsonl', '{"n":18014398509481985}\n{"n":2.50}\n{}\n', ''],
    ['a.json', '[\n{"n":18014398509481985},\n{"n":2.50},\n{}\n]\n', '[]\n'],
    ['a.csv', 'n\n18014398509481985\n2.50\n""\n', ''],
  ])('writes %s, also with no records', async (file, text, empty) => {
    expect(await written({ path: file }, ['{"n":18014398509481985}', '{"n":2.50}', '{}'])).toBe(text);
    expect(await written({ path: file }, [])).toBe(empty);
  });

  test.each([
    [0, '0'],
    [false, 'false'],
    [null, ''],
    ['a "b",\nà', '"a ""b"",\nà"'],
    [[[1], []], '"[[1],[]]"'],
    [{ k: 'é' }, '"{""k"":""é""}"'],
    [{ $date: '2025-04-23T10:00:00Z' }, '2025-04-23T10:00:00.000Z'],
    [{ $numberDecimal: '-7.10' }, '-7.10'],
    [-3, '-3'],
    ['-3.5', '-3.5'],
    ['=1+1', "'=1+1"],
    ['-1+A1', "'-1+A1"],
    [' @x', "' @x"],
    ['\t=x', "'\t=x"],
  ])('the CSV cell of %j is %s', async (value, cell) => {
    expect(await written({ path: 'a.csv' }, [{ id: 1, value }])).toBe(`id,value\n1,${cell}\n`);
  });

  test('CSV columns cover records that come late or in another order', async () => {
    const input = [{ a: 'x\ny' }, { a: 2 }, { '=b': ',', a: 3 }, { a: 4 }, { c: 5 }];
    expect(await written({ path: 'a.csv', bom: true }, input)).toBe(
      '\ufeffa,\'=b,c\n"x\ny",,\n2,,\n3,",",\n4,,\n,,5\n',
    );
  });

  test('takes settings for spreadsheets, and previews', async () => {
    const config = { path: 'a.csv', delimiter: ';', decimalMark: ',' };
    const input = [{ n: 1.5, t: '1.5' }];
    expect(await written(config, input)).toBe('n;t\n1,5;1.5\n');
    expect(await sink.preview(Batch.of(input), sink.config.parse(config))).toEqual({
      target: 'a.csv',
      text: 'n;t\n1,5;1.5\n',
    });
    expect(await written({ path: 'a.tsv' }, input)).toBe('n\tt\n1.5\t1.5\n');
  });

  test('refuses settings that cannot work', () => {
    expect(() => sink.config.parse({ path: 'a.txt' })).toThrow('Set format');
    expect(() => sink.config.parse({ path: 'a.json', mode: 'append' })).toThrow('JSON Lines');
  });
});

test.each([
  [{ path: 'a.jsonl' }, 'old', (ids) => ids.map((id) => `{"k${id}":${id}}\n`).join('')],
  [{ path: 'a.json' }, 'old', (ids) => `[\n${ids.map((id) => `{"k${id}":${id}}`).join(',\n')}\n]\n`],
  [{ path: 'a.csv' }, 'old', () => 'k0,k1,k2,k3\n0,,,\n,1,,\n,,2,\n,,,3\n'],
  [{ path: 'a.jsonl', mode: 'append' }, '{}', (ids) => `{}\n${ids.map((id) => `{"k${id}":${id}}\n`).join('')}`],
  [{ path: 'a.csv', mode: 'append' }, 'k1,z\r\n"x",y', () => 'k1,z,k0,k2,k3\r\n"x",y,,,\n,,0,,\n1,,,,\n,,,2,\n,,,,3\n'],
])('%j gets each record once, wherever it crashes', (config, old, expected) =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.constantFrom('commit', 'crash before', 'crash after', 'go on'), { maxLength: 12, size: 'max' }),
      async (fates) => {
        const it = await engine(config, { [config.path]: old });
        // The last two records come after the run has ended, as replayed ones do.
        const steps = [0, 1, 'end', 'end', 2, 3, 'end'];
        for (let at = 0, safe = 0, turn = 0; at < steps.length; ) {
          const step = steps[at++];
          await (step === 'end' ? it.end() : it.write({ [`k${step}`]: step }));
          const fate = fates[turn++] ?? 'commit';
          // A run ends only when all its batches are committed, and nothing follows until its end is.
          const mayWait = fate === 'go on' && step !== 'end' && steps[at] !== 'end';
          if (fate !== 'crash before' && !mayWait) {
            await it.commit();
            safe = at;
          }
          if (!fate.startsWith('crash')) continue;
          await it.crash();
          at = safe;
        }
        await it.crash();
        expect([it.text(), it.names()]).toEqual([expected([0, 1, 2, 3]), [config.path]]);
      },
    ),
    { seed: 2, numRuns: 30 },
  ),
);

describe('replacing', () => {
  async function halfWritten() {
    const it = await engine({ path: 'a.jsonl' }, { 'a.jsonl': '{"n":0}\n' });
    await it.write({ n: 1 });
    await it.commit();
    return it;
  }

  test('the old file stays while failures are held', async () => {
    const it = await halfWritten();
    await it.end(false);
    expect(it.context.warnings).toMatchObject([{ message: expect.stringContaining('a.jsonl.partial') }]);
    expect(it.text()).toBe('{"n":0}\n');
    await it.write({ n: 2 });
    await it.end();
    expect(it.text()).toBe('{"n":1}\n{"n":2}\n');
  });

  test('a new run starts anew', async () => {
    const it = await halfWritten();
    await it.crash();
    it.run++;
    await it.write({ n: 2 });
    await it.end();
    expect(it.text()).toBe('{"n":2}\n');
  });

  describe.each([
    ['removed', (file) => fs.rmSync(file)],
    ['shortened', (file) => fs.truncateSync(file, 3)],
    ['overwritten', (file) => fs.writeFileSync(file, '{"n":7}\n')],
  ])('a partial file that was %s', (_, damage) => {
    test.each([true, false])('is never published (after a crash: %s)', async (crashes) => {
      const it = await halfWritten();
      if (crashes) await it.crash();
      damage(it.at('a.jsonl.partial'));
      await expect(it.end()).rejects.toMatchObject({ code: 'output_damaged' });
      await it.crash();
      expect(it.text()).toBe('{"n":0}\n');
    });
  });

  test('what is written follows an edited path, but not an edited format', async () => {
    const it = await halfWritten();
    await it.crash();
    it.config = { path: 'b.csv' };
    await expect(it.open()).rejects.toMatchObject({ code: 'output_settings_changed' });
    it.config = { path: 'b.jsonl' };
    await it.write({ n: 2 });
    await it.end();
    expect([it.text('b.jsonl'), it.names()]).toEqual(['{"n":1}\n{"n":2}\n', ['a.jsonl', 'b.jsonl']]);
  });

  test('late records never replace a file that someone has changed', async () => {
    const it = await halfWritten();
    await it.end();
    fs.appendFileSync(it.at('a.jsonl'), '{}\n');
    await expect(it.write({ n: 2 })).rejects.toMatchObject({ code: 'output_changed' });
  });

  test('keeps a link a link, and a private file private', async () => {
    const it = await engine({ path: 'link.jsonl' }, { 'real.jsonl': '' });
    fs.chmodSync(it.at('real.jsonl'), 0o600);
    fs.symlinkSync('real.jsonl', it.at('link.jsonl'));
    await it.write({ n: 1 });
    expect(fs.statSync(it.at('real.jsonl.partial')).mode & 0o777).toBe(0o600);
    await it.end();
    expect([it.text('real.jsonl'), fs.statSync(it.at('real.jsonl')).mode & 0o777]).toEqual(['{"n":1}\n', 0o600]);
  });
});

test('appending refuses a file with another delimiter, and finds an escaped column again', async () => {
  const other = await engine({ path: 'a.csv', mode: 'append' }, { 'a.csv': 'a;b\n1;2\n' });
  await expect(other.open()).rejects.toMatchObject({ code: 'unlike_header' });
  const it = await engine({ path: 'a.csv', mode: 'append' }, { 'a.csv': "\ufeffa,'@b\n" });
  await it.write({ '@b': 2, a: 1 });
  await it.end();
  expect(it.text()).toBe("\ufeffa,'@b\n1,2\n");
});

describe('a named pipe', () => {
  async function pipe(format) {
    const it = await engine({ path: 'pipe', format });
    execFileSync('mkfifo', [it.at('pipe')]);
    return it;
  }

  test.each([
    ['json', '[\n{"a":1},\n{"b":2}\n]\n'],
    ['csv', 'a,b\n1,\n,2\n'],
  ])('gets whole %s, and is not replaced', async (format, text) => {
    const it = await pipe(format);
    const received = fs.promises.readFile(it.at('pipe'), 'utf8');
    await it.write({ a: 1 });
    await it.write({ b: 2 });
    await it.end();
    await it.end();
    await it.crash();
    expect([await received, fs.statSync(it.at('pipe')).isFIFO()]).toEqual([text, true]);
  });

  test('may stop reading', async () => {
    const it = await pipe('jsonl');
    const [reader] = await Promise.all([fs.promises.open(it.at('pipe')), it.write({ a: 1 })]);
    await reader.close();
    await it.write({ a: 2 });
    await expect(it.end()).resolves.toBeUndefined();
    await it.crash();
  });
});
