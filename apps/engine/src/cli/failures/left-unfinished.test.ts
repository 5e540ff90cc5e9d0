import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonLines, parseLines, Terminal } from '../../../../../test-support/cli.ts';
import { eventually } from '../../../../../test-support/eventually.ts';
import { upTo } from '../../../../../test-support/rig.ts';

const delivery = (day, count) => upTo(count).map((n) => ({ day, n }));
const read = { type: 'ReadFile', config: { path: '#{day}.jsonl' } };
const write = (more) => ({ type: 'WriteFile', config: { path: 'out/all.jsonl', mode: 'append', ...more } });
const parameters = { day: {} };
const night = (terminal, day, more = '') => terminal.run(`run flow.json -p day=${day}${more}`);
const output = (terminal) =>
  readdirSync(terminal.path('out')).flatMap((name) => parseLines(terminal.read(`out/${name}`)));

/** A disabled processor keeps Monday's run from ending, after it has written. Tuesday's then runs to its end. */
async function afterTuesday(out = write()) {
  const terminal = new Terminal();
  terminal.write('mon.jsonl', jsonLines(delivery('mon', 5)));
  terminal.write('tue.jsonl', jsonLines(delivery('tue', 2)));
  const last = { type: 'Omit', config: { fields: ['n'] }, discard: ['success'] };
  terminal.chain({ read, out, last: { ...last, disabled: true } }, { parameters });
  expect((await night(terminal, 'mon')).status).toBe(1);
  terminal.chain({ read, out, last }, { parameters });
  expect(await night(terminal, 'tue')).toMatchObject({ status: 0, stderr: expect.stringContaining('left unfinished') });
  return terminal;
}

test.each([
  ['appended to', write()],
  ['rolled', write({ mode: 'roll', rollRecords: 2 })],
])('a run that gave way to other parameters is done again without doubles, in files that are %s', async (_, out) => {
  const terminal = await afterTuesday(out);
  terminal.write('wed.jsonl', jsonLines(delivery('wed', 1)));
  await night(terminal, 'wed');
  expect((await night(terminal, 'mon')).status).toBe(0);
  const all = [...delivery('tue', 2), ...delivery('wed', 1), ...delivery('mon', 5)];
  expect([output(terminal), (await terminal.run('failures export flow.json')).stdout]).toEqual([all, '']);
  // It has now finished, so one more run adds to it.
  await night(terminal, 'mon');
  expect(output(terminal)).toEqual([...all, ...delivery('mon', 5)]);
});

test('also after its held records were retried', async () => {
  const terminal = await afterTuesday();
  expect((await terminal.run('failures retry flow.json')).stderr).toContain('Retrying 5 records');
  expect((await night(terminal, 'mon')).status).toBe(0);
  expect(output(terminal)).toEqual([...delivery('tue', 2), ...delivery('mon', 5)]);
});

test.each([
  ['--fresh takes them back', [' --fresh'], []],
  ['--drain keeps them', [' --drain', ''], delivery('mon', 5)],
])('if its input has changed it asks about its records, and %s', async (_, commands, kept) => {
  const terminal = await afterTuesday();
  terminal.write('mon.jsonl', jsonLines(delivery('next', 3)));
  expect(await night(terminal, 'mon')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('[run_left_unfinished]'),
  });
  for (const more of commands) expect((await night(terminal, 'mon', more)).status).toBe(0);
  expect(output(terminal)).toEqual([...kept, ...delivery('tue', 2), ...delivery('next', 3)]);
});

test('what it wrote after its last commit, just before a kill, is not doubled either', async () => {
  const terminal = new Terminal();
  const monday = delivery('mon', 60_000);
  terminal.write('mon.jsonl', jsonLines(monday));
  terminal.write('tue.jsonl', jsonLines(delivery('tue', 2)));
  const slow = { type: 'Script', config: { code: 'return { ...record };' }, discard: ['dropped'] };
  terminal.chain({ read, slow, out: write() }, { parameters });
  const { child, ended } = terminal.start('run flow.json -p day=mon');
  await eventually(() => terminal.read('out/all.jsonl'));
  child.kill('SIGKILL');
  expect((await ended).signal).toBe('SIGKILL');
  for (const day of ['tue', 'mon']) expect((await night(terminal, day)).status).toBe(0);
  expect(terminal.read('out/all.jsonl') === jsonLines([...delivery('tue', 2), ...monday])).toBe(true);
});
