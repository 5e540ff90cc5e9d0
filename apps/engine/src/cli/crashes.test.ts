import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { MILLRACE } from '../../../../bench/measure.ts';
import { jsonLines, parseLines, Terminal } from '../../../../test-support/cli.ts';
import { eventually } from '../../../../test-support/eventually.ts';
import { isPosix } from '../../../../test-support/platform.ts';
import { upTo } from '../../../../test-support/rig.ts';
import { isAlive } from '../storage/process-identity.ts';

const PLUGIN = `
import { defineProcessor } from 'millrace';
const greedy = (record) => { for (const hoard = []; record.get(['n']) === 77; ) hoard.push(new Array(100_000).fill(0.5)); };
const fatal = (record) => void (record.get(['n']) === 77 && process.kill(process.pid, 'SIGKILL'));
export default [
  defineProcessor({ type: 'Greedy', summary: 'Hoards.', effects: 'none', onRecord: greedy }),
  defineProcessor({ type: 'Fatal', summary: 'Dies.', effects: 'writes', form: 'sink', onRecord: fatal }),
];`;

const SLOW_PLUGIN = `
import { defineProcessor } from 'millrace';
const start = () => {
  console.error('started');
  return { onBatch: () => new Promise((resolve) => setTimeout(resolve, process.env.IS_SLOW ? 60_000 : 0)) };
};
export default defineProcessor({ type: 'Slow', summary: 'Waits.', effects: 'writes', form: 'sink', start });`;

const read = (path) => ({ type: 'ReadFile', config: { path } });
const append = { type: 'WriteFile', config: { path: 'out.jsonl', mode: 'append' } };
const records = (count) => upTo(count).map((n) => ({ n }));

test.each([
  ['runs a step out of memory', 'Greedy', 3],
  ['kills the process in a sink', 'Fatal', 13],
])('a record that %s is held alone, and the rest arrive once', async (_, type, starts) => {
  const terminal = new Terminal();
  terminal.write('plugin.mjs', PLUGIN);
  terminal.write('in.jsonl', jsonLines(records(100)));
  terminal.chain({ read: read('in.jsonl'), step: { type }, append });
  const run = () =>
    terminal.run('run flow.json --plugin ./plugin.mjs', { env: { NODE_OPTIONS: '--max-old-space-size=64' } });
  let last = await run();
  for (let count = 1; last.signal && count < starts; count++) last = await run();
  expect(last).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/1 record failed.*line 78: .*"step".*\[record_crashed\]/s),
  });
  expect(parseLines(terminal.read('out.jsonl'))).toEqual(records(100).filter(({ n }) => n !== 77));
});

test('a slow record is not blamed for kills from outside, however many come while it is under way', async () => {
  const terminal = new Terminal();
  terminal.write('plugin.mjs', SLOW_PLUGIN);
  terminal.write('in.jsonl', jsonLines(records(1)));
  terminal.chain({ read: read('in.jsonl'), step: { type: 'Slow' }, append });
  const command = 'run flow.json --plugin ./plugin.mjs';
  for (const _ of upTo(10)) {
    const { child, output, ended } = terminal.start(command, { IS_SLOW: 'yes' });
    await eventually(() => output.stderr.includes('started'));
    await sleep(600);
    child.kill('SIGKILL');
    await ended;
  }
  expect([(await terminal.run(command)).status, parseLines(terminal.read('out.jsonl'))]).toEqual([0, records(1)]);
});

test.runIf(isPosix)('a store that cannot grow counts as a full disk, and the run resumes with room', async () => {
  const terminal = new Terminal();
  terminal.write('in.jsonl', jsonLines(records(20_000)));
  terminal.chain({ read: read('in.jsonl'), once: { type: 'Deduplicate', discard: ['unique', 'duplicate'] } });
  const command = ['ulimit -f 1024 && exec "$0" "$@"', process.execPath, MILLRACE, 'run', 'flow.json'];
  const limited = spawnSync('sh', ['-c', ...command, '--give-up-after', '100ms'], {
    cwd: terminal.folder,
    encoding: 'utf8',
  });
  expect(limited).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/state\.mdb: the disk is full.*\[disk_full\] Retrying/),
  });
  expect(await terminal.run('run flow.json')).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/once +20,000 +unique 20,000 /),
  });
});

test.each([
  ['in.csv', (rows) => `id,text\n${rows.map(({ id, text }) => `${id},${text}\n`).join('')}`],
  ['in.json', JSON.stringify],
])('%s is converted and split under a heap smaller than itself', async (name, spell) => {
  const terminal = new Terminal();
  terminal.write(name, spell(upTo(50_000).map((id) => ({ id, text: 'tea '.repeat(300) }))));
  terminal.chain({ read: read(name), split: { type: 'Split', config: { path: 'id' }, discard: ['empty'] }, append });
  const { status, stderr } = await terminal.run('run flow.json', { env: { NODE_OPTIONS: '--max-old-space-size=48' } });
  expect([status, stderr]).toEqual([0, expect.stringMatching(/append +50,000 +success 50,000/)]);
});

test('no mongod outlasts a signal, and one that a kill leaves is stopped by the next command', async () => {
  const terminal = new Terminal();
  terminal.chain({ read: read('-'), store: { type: 'MongoStore', config: { collection: 'teas' } } });
  terminal.chain({ make: { type: 'GenerateRecords' }, append }, {}, 'other.json');
  const mongods = [];
  onTestFinished(() => mongods.filter(isAlive).forEach(({ pid }) => void process.kill(pid, 'SIGKILL')));
  const isLeftAfter = async (signal) => {
    const { child, output, ended } = terminal.start('run flow.json --fresh', { MILLRACE_MONGO_URI: '' });
    child.stdin.write('{"n":1}\n');
    await eventually(() => output.stderr.includes('The local MongoDB runs'));
    mongods.push(JSON.parse(terminal.read('.millrace/mongodb/server.json')).process);
    child.kill(signal);
    await ended;
    return isAlive(mongods.at(-1));
  };
  expect(await isLeftAfter('SIGTERM')).toBe(false);
  expect(await isLeftAfter('SIGKILL')).toBe(true);
  await terminal.run('run other.json');
  expect([existsSync(terminal.path('out.jsonl')), isAlive(mongods.at(-1))]).toEqual([true, false]);
});

test('a signal ends a run whose output nobody reads', async () => {
  const terminal = new Terminal();
  const make = { type: 'GenerateRecords', config: { records: [{ text: 'tea '.repeat(300) }], count: 1_000_000 } };
  terminal.chain({ make, print: { type: 'WriteFile', config: { path: '-' } } });
  const { child, output } = terminal.start('run flow.json');
  await once(child.stdout, 'data');
  child.stdout.pause();
  child.kill('SIGINT');
  const [status] = await once(child, 'exit');
  child.stdout.resume();
  expect([status, output.stderr]).toEqual([1, expect.stringContaining('keeps its place')]);
});
