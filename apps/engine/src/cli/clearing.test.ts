import { appendFileSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import yazl from 'yazl';
import { jsonLines, Terminal } from '../../../../test-support/cli.ts';
import { eventually } from '../../../../test-support/eventually.ts';

function setUp(read, write = { path: 'out.jsonl' }) {
  const terminal = new Terminal();
  terminal.chain({
    read: { type: 'ReadFile', config: { path: 'in', settleTime: '100ms', ...read } },
    write: { type: 'WriteFile', config: write },
  });
  return Object.assign(terminal, { names: (folder) => readdirSync(terminal.path(folder)).sort() });
}

test('each delivery is read once and moved, and what cannot be read or is not complete stays', async () => {
  const terminal = setUp({ afterReading: 'move', moveTo: 'in/done' });
  for (const [name, text] of Object.entries({ 'a.csv': 'n\na\n', 'b.xlsx': 'torn', 'c.csv.part': 'n\n' }))
    terminal.write(`in/${name}`, text);
  expect((await terminal.run('run flow.json')).stderr).toContain('invalid_xlsx');
  terminal.write('in/a.csv', 'n\na\n');
  expect((await terminal.run('run flow.json')).stderr).toContain('invalid_xlsx');
  expect([terminal.read('out.jsonl'), terminal.names('in'), terminal.names('in/done')]).toEqual([
    '{"n":"a"}\n{"n":"a"}\n',
    ['b.xlsx', 'c.csv.part', 'done'],
    ['a-2.csv', 'a.csv'],
  ]);
});

async function deliverZip(terminal) {
  const zip = new yazl.ZipFile();
  for (const name of ['teas.csv', 'pots.dat']) zip.addBuffer(Buffer.from(`n\n${name}\n`), name);
  zip.end();
  mkdirSync(terminal.path('in'));
  writeFileSync(terminal.path('in/a.zip'), await buffer(zip.outputStream));
}

test('an archive is not deleted with files that were skipped, unless zipFiles leaves them out', async () => {
  const terminal = setUp({ afterReading: 'delete' });
  await deliverZip(terminal);
  expect((await terminal.run('run flow.json')).stderr).toMatch(/pots\.dat.*\[zip_partly_read\]/);
  expect(terminal.names('in')).toEqual(['a.zip']);
  terminal.chain({
    read: { type: 'ReadFile', config: { path: 'in', settleTime: '100ms', afterReading: 'delete', zipFiles: '*.csv' } },
    write: { type: 'WriteFile', config: { path: 'out.jsonl' } },
  });
  await terminal.run('run flow.json');
  expect([terminal.read('out.jsonl'), terminal.names('in')]).toEqual(['{"n":"teas.csv"}\n', []]);
});

test('what is skipped in an archive is named, also when a file beside it is skipped', async () => {
  const terminal = setUp({ afterReading: 'move', moveTo: 'done' });
  await deliverZip(terminal);
  terminal.write('in/about.pdf', 'no');
  expect((await terminal.run('run flow.json')).stderr).toMatch(/about\.pdf.*pots\.dat/s);
});

test.each([
  ['inn/2025/*.csv', 'inn'],
  ['in/teas', 'teas'],
  ['in', undefined],
  ['in/*/*.csv', undefined],
  ['in/today.csv', undefined],
])('a folder that is not there is told from one with no deliveries (%s)', async (path, missing) => {
  const terminal = setUp({ path, afterReading: 'delete' });
  terminal.write('in/.keep', '');
  const { status, stderr } = await terminal.run('run flow.json');
  expect([status, /(\w+)\. Check the path\. \[folder_missing\]/.exec(stderr)?.[1]]).toEqual([0, missing]);
});

test('a file stays while its records are not committed, or while it is being written', async () => {
  const terminal = setUp({ afterReading: 'delete', badRecords: 'stop', settleTime: '1s' });
  terminal.write('in/a.jsonl', '{"n":1}\n{"n":}\n');
  expect([(await terminal.run('run flow.json')).status, terminal.names('in')]).toEqual([1, ['a.jsonl']]);
  let n = 1;
  terminal.write('in/a.jsonl', '{"n":1}\n');
  const writing = setInterval(() => appendFileSync(terminal.path('in/a.jsonl'), `{"n":${++n}}\n`), 20);
  const { stderr } = await terminal.run('run flow.json').finally(() => clearInterval(writing));
  expect([stderr.includes('files_left'), terminal.names('in')]).toEqual([true, ['a.jsonl']]);
  expect((await terminal.run('run flow.json')).status).toBe(0);
  const all = jsonLines(Array.from({ length: n }, (_, at) => ({ n: at + 1 })));
  expect([terminal.read('out.jsonl'), terminal.names('in')]).toEqual([all, []]);
});

test.each([
  ['run flow.json', 'append'],
  ['run flow.json --fresh', 'append'],
  ['run flow.json --fresh', 'roll'],
])('after a kill, "%s" loses and doubles nothing (%s)', async (command, mode) => {
  const terminal = setUp({ afterReading: 'delete' }, { path: 'out/a.jsonl', mode });
  const texts = Array.from({ length: 300 }, (_, n) => jsonLines([{ n }]));
  for (const [n, text] of texts.entries()) terminal.write(`in/${1000 + n}.jsonl`, text);
  const { child, ended } = terminal.start('run flow.json');
  await eventually(() => !existsSync(terminal.path('in/1000.jsonl')));
  child.kill('SIGKILL');
  await ended;
  expect((await terminal.run(command)).status).toBe(0);
  const written = terminal.names('out').map((name) => terminal.read(`out/${name}`));
  expect([written.join(''), terminal.names('in')]).toEqual([texts.join(''), []]);
});

test.each([
  ['keep', 'delete'],
  ['delete', 'keep'],
])('a run that began with %s does not go on with %s', async (first, second) => {
  const terminal = setUp({ afterReading: first, badRecords: 'stop' }, { path: 'out.jsonl', mode: 'append' });
  terminal.write('in/a.jsonl', `${'{"n":1}\n'.repeat(50_000)}{"n":}\n`);
  await terminal.run('run flow.json');
  terminal.write('flow.json', terminal.read('flow.json').replace(first, second));
  expect((await terminal.run('run flow.json')).stderr).toContain('[clearing_changed]');
});

test('a watched folder is emptied as files come', async () => {
  const terminal = setUp({ watch: true, afterReading: 'delete' }, { path: 'out.jsonl', mode: 'append' });
  terminal.start('run flow.json');
  for (const _ of [1, 2]) {
    terminal.write('in/a.csv', 'n\na\n');
    await eventually(() => terminal.names('in').length === 0);
  }
  expect(terminal.read('out.jsonl')).toBe('{"n":"a"}\n{"n":"a"}\n');
});

test('files are not moved to where they are read from', async () => {
  const terminal = setUp({ afterReading: 'move', moveTo: 'in/' });
  terminal.write('in/a.csv', 'n\na\n');
  expect((await terminal.run('run flow.json')).stderr).toContain('[moves_onto_input]');
});

test('a flow test leaves files where they are, and its "files" stand in for a server', async () => {
  const terminal = new Terminal();
  const s3 = { endpoint: 'http://store.invalid', region: 'here', accessKeyId: 'id', secretAccessKey: '#{key}' };
  terminal.chain(
    {
      read: { type: 'ReadFile', config: { path: '#{input}', s3, types: { n: 'integer' }, afterReading: 'delete' } },
      write: { type: 'WriteFile', config: { path: 's3://teas/out.csv', s3 } },
    },
    { parameters: { key: { secret: true }, input: { default: 's3://teas/in/*' } } },
  );
  terminal.write('a.csv', 'n\n3\n');
  const files = { 's3://teas/in/a.csv': 'n\n1\n', 's3://teas/in/b.jsonl': [{ n: 2 }] };
  const tests = [
    { name: 'on a server', files, expect: { write: [{ n: 1 }, { n: 2 }] } },
    { name: 'here', parameters: { input: 'a.csv' }, expect: { write: [{ n: 3 }] } },
  ];
  terminal.write('flow.test.json', { millraceTest: 1, tests });
  const { status, stdout, stderr } = await terminal.run('test', { env: { AWS_EC2_METADATA_DISABLED: 'true' } });
  expect([status, terminal.read('a.csv')], stdout + stderr).toEqual([0, 'n\n3\n']);
});
