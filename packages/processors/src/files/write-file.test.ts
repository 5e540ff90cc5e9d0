import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Batch, StepBatch } from '@millrace/records/layout';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { engine, sink } from '../../../../test-support/file-writer-rig.ts';
import { isPosix } from '../../../../test-support/platform.ts';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { runProcessor } from '../testing/index.ts';
import { readFile } from './read-file.ts';
import { writeFile } from './write-file.ts';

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
    ['+31 6 1234 5678', '+31 6 1234 5678'],
    ['+1 (555) 010-9999', '+1 (555) 010-9999'],
    ['-12.5%', '-12.5%'],
    ['--', '--'],
    ['+SUM(1)', "'+SUM(1)"],
    ['+1:2', "'+1:2"],
    ["-2+3+cmd|' /C calc'!A0", "'-2+3+cmd|' /C calc'!A0"],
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
    const batch = new StepBatch(Batch.of(input), { base: 'sample', delivery: 'sample' });
    expect(await sink.preview(batch, sink.config.parse(config))).toEqual({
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

/** Writes four records, each with a field of its own, and crashes wherever the fates say. */
function despiteCrashes(config, files, check, numRuns = 20) {
  const someFates = fc.array(fc.constantFrom('commit', 'crash before', 'crash after', 'go on'), {
    maxLength: 12,
    size: 'max',
  });
  const property = fc.asyncProperty(someFates, async (fates) => {
    const it = await engine(config, files);
    // The last two records come after the run has ended, as replayed ones do.
    const steps = [0, 1, 'end', 'end', 2, 3, 'end'];
    let [at, safe, turn] = [0, 0, 0];
    // Commits land in order, so the earlier batches are safe too.
    it.onCommitState = () => {
      safe = at - 1;
    };
    while (at < steps.length) {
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
    await check(it);
  });
  return fc.assert(property, { seed: 2, numRuns });
}

const readBack = async (it, file = it.config.path) =>
  (await runProcessor(readFile, { folder: it.folder, config: { path: file } })).output.success ?? [];

test.each([
  [{ path: 'a.jsonl' }, 'old', (ids) => ids.map((id) => `{"k${id}":${id}}\n`).join('')],
  [{ path: 'a.json' }, 'old', (ids) => `[\n${ids.map((id) => `{"k${id}":${id}}`).join(',\n')}\n]\n`],
  [{ path: 'a.csv' }, 'old', () => 'k0,k1,k2,k3\n0,,,\n,1,,\n,,2,\n,,,3\n'],
  [{ path: 'a.jsonl', mode: 'append' }, '{}', (ids) => `{}\n${ids.map((id) => `{"k${id}":${id}}\n`).join('')}`],
  [{ path: 'a.csv', mode: 'append' }, 'k1,z\r\n"x",y', () => 'k1,z,k0,k2,k3\r\n"x",y,,,\n,,0,,\n1,,,,\n,,,2,\n,,,,3\n'],
])('%j gets each record once, wherever it crashes', (config, old, expected) =>
  despiteCrashes(
    config,
    { [config.path]: old },
    (it) => expect([it.text(), it.names()]).toEqual([expected([0, 1, 2, 3]), [config.path]]),
    30,
  ),
);

test.each([
  [{ path: 'a.xml' }],
  [{ path: 'a.xlsx' }],
  [{ path: 'a.parquet' }],
  [{ path: 'a.avro' }],
  [{ path: 'a.json.gz' }],
  [{ path: 'a.csv.gz' }],
  [{ path: 'a.csv.gz', mode: 'append' }],
  [{ path: 'a.csv', mode: 'roll', rollRecords: 1 }],
  [{ path: 'a.xlsx', mode: 'roll', rollRecords: 3 }],
  [{ path: '${k0:isNull():and(${k3:isNull()})}.csv' }],
  [{ path: '${k0:isNull():and(${k3:isNull()})}.jsonl', mode: 'append' }],
])('%j holds each record once, wherever it crashes', (config) =>
  despiteCrashes(
    config,
    {},
    async (it) => {
      const filled = (await readBack(it, '.')).flatMap((record) =>
        Object.entries(record).filter(([, value]) => value !== '' && value !== null),
      );
      expect(filled.map((entry) => entry.join('=')).sort()).toEqual(['k0=0', 'k1=1', 'k2=2', 'k3=3']);
      expect(it.names().filter((name) => name.endsWith('.partial'))).toEqual([]);
    },
    10,
  ),
);

describe('records that come after their run has ended', () => {
  async function nextRun(it, changes) {
    await it.commit();
    await it.crash();
    Object.assign(it, changes);
  }

  test.each(['a.jsonl', 'a.json', 'a.parquet', 'a.xlsx', 'a.jsonl.gz'])(
    'are added to %s, though nothing is remembered of it',
    async (file) => {
      const it = await engine({ path: file });
      await it.write({ n: 1 });
      await it.end();
      await nextRun(it, { run: 2, config: { path: 'other.jsonl' } });
      await it.end();
      expect(it.keys()).toHaveLength(1);
      await nextRun(it, { run: 1, isReopened: true, config: { path: file } });
      await it.end();
      expect(await readBack(it)).toEqual([{ n: 1 }]);
      await it.write({ n: 2 });
      await it.end();
      expect(await readBack(it)).toEqual([{ n: 1 }, { n: 2 }]);
    },
  );

  test('are not added to a file of a split that a later run has replaced', async () => {
    const it = await engine({ path: '${k}.jsonl' });
    await it.write({ k: 'a' }, { k: 'b' });
    await it.end();
    await nextRun(it, { run: 2 });
    await it.write({ k: 'b', n: 2 });
    await it.end();
    await nextRun(it, { run: 1, isReopened: true });
    await it.write({ k: 'a', n: 1 });
    await it.end();
    await expect(it.write({ k: 'b', n: 1 })).rejects.toMatchObject({ code: 'output_replaced' });
    expect([it.text('a.jsonl'), it.text('b.jsonl')]).toEqual(['{"k":"a"}\n{"k":"a","n":1}\n', '{"k":"b","n":2}\n']);
  });

  test("join another run's partial file without publishing it", async () => {
    const it = await engine({ path: 'a.jsonl' }, { 'a.jsonl': '{}\n' });
    it.run = 2;
    await it.write({ n: 2 });
    await it.end(false);
    await nextRun(it, { run: 1, isReopened: true });
    await it.write({ n: 1 });
    await it.end();
    expect(it.text()).toBe('{}\n');
    await nextRun(it, { run: 2 });
    await it.end();
    expect(it.text()).toBe('{"n":2}\n{"n":1}\n');
  });
});

describe('splitting', () => {
  test('keeps every value within the folder, and fails a record that gives no name', async () => {
    const folder = await scratchFolder();
    const names = ['..', '../x', 'a\\b', '/', 'a%2Fb', 'a/b', 'nul', 'Köln 2', '', 'x'.repeat(300)];
    const run = await runProcessor(writeFile, {
      folder,
      config: { path: '${n}/a.csv' },
      input: names.map((n) => ({ n })),
      clean: true,
    });
    expect(fs.readdirSync(folder).sort()).toEqual([
      '%2E%2E',
      '%2E.%2Fx',
      '%2F',
      '%6Eul',
      'Köln 2',
      'a%252Fb',
      'a%2Fb',
      'a%5Cb',
    ]);
    expect(run.errors.map(({ code }) => code)).toEqual(['empty_path_value', 'path_too_long']);
  });

  test.runIf(isPosix).each(['replace', 'append'])(
    'in the mode %s writes more files than it keeps open, each with its own columns',
    async (mode) => {
      const it = await engine({ path: '${n}.csv', mode });
      const numbers = Array.from({ length: 150 }, (_, n) => n);
      const openFiles = () => fs.readdirSync('/dev/fd').length;
      const before = openFiles();
      await it.write(...numbers.map((n) => ({ n })));
      await it.write(...numbers.map((n) => ({ n, [`k${n}`]: 1 })));
      expect(openFiles() - before).toBeLessThan(70);
      await it.end();
      expect(numbers.map((n) => it.text(`${n}.csv`))).toEqual(numbers.map((n) => `n,k${n}\n${n},\n${n},1\n`));
    },
  );
});

describe('rolling', () => {
  const some = (count) => Array.from({ length: count }, (_, n) => ({ n }));

  test('by count names a file only after its commit, and goes on counting in later runs', async () => {
    const it = await engine({ path: 'a.json', mode: 'roll', rollRecords: 2 });
    await it.write(...some(3));
    expect(it.names()).toEqual(['a-000001.json.partial', 'a-000002.json.partial']);
    await it.tick();
    expect(JSON.parse(it.text('a-000001.json'))).toEqual(some(2));
    await it.end(false);
    await it.commit();
    await it.crash();
    for (const name of it.names()) fs.rmSync(it.at(name));
    it.run++;
    await it.write({ n: 9 });
    await it.end();
    expect([it.names(), it.keys()]).toEqual([['a-000003.json'], ['rolled', expect.stringMatching(/^written:2:/)]]);
  });

  test('by size ends a file with the record that fills it', async () => {
    const it = await engine({ path: 'a.jsonl', mode: 'roll', rollSize: '30B' });
    await it.write(...some(10));
    await it.end();
    expect(it.names().map((name) => it.text(name).length)).toEqual([32, 32, 16]);
  });

  test('by time needs no further record', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const it = await engine({ path: 'a.csv', mode: 'roll', rollEvery: '1h' });
    await it.write({ n: 1 });
    await it.tick();
    expect(it.names()).toEqual(['a-000001.csv.partial']);
    vi.advanceTimersByTime(3_600_000);
    await it.tick();
    expect([it.names(), it.text('a-000001.csv')]).toEqual([['a-000001.csv'], 'n\n1\n']);
  });
});

test('an appended CSV file is valid while the run goes on, also in gzip', async () => {
  const it = await engine({ path: 'a.csv.gz', mode: 'append' });
  fs.writeFileSync(it.at('a.csv.gz'), gzipSync('a\n1'));
  await it.write({ a: 2, b: 3 });
  expect(gunzipSync(fs.readFileSync(it.at('a.csv.gz'))).toString()).toBe('a,b\n1,\n2,3\n');
  await it.crash();
});

test.each([
  ['a.log', { a: 1, b: 2 }, 'no_text'],
  ['a.log', { text: 'a\nb' }, 'line_break'],
  ['a.xml', { text: 'a\u0001' }, 'invalid_character'],
  ['a.xlsx', { text: 'a'.repeat(40_000) }, 'cell_too_long'],
])('a record that %s cannot hold fails alone (%#)', async (file, record, code) => {
  const folder = await scratchFolder();
  const run = await runProcessor(writeFile, {
    folder,
    config: { path: file },
    input: [record, { text: '\\u0001' }],
    clean: true,
  });
  expect([run.errors, await readBack({ folder }, file)]).toMatchObject([[{ code }], [{ text: '\\u0001' }]]);
});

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

  test('late records are added to a file that someone has changed', async () => {
    const it = await halfWritten();
    await it.end();
    fs.appendFileSync(it.at('a.jsonl'), '{}\n');
    await it.write({ n: 2 });
    await it.end();
    expect(it.text()).toBe('{"n":1}\n{}\n{"n":2}\n');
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

describe.runIf(isPosix)('a named pipe', () => {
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
