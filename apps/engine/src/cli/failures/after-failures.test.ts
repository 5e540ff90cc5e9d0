import { renameSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { jsonLines, parseLines, Terminal } from '../../../../../test-support/cli.ts';
import { eventually } from '../../../../../test-support/eventually.ts';
import { upTo } from '../../../../../test-support/rig.ts';

const read = (path, more = {}) => ({ type: 'ReadFile', config: { path, ...more } });
const write = (more = {}) => ({ type: 'WriteFile', config: { path: 'out.jsonl', ...more } });
const doubling = (text = '${n:multiply(2)}') => ({ type: 'UpdateRecord', config: { set: { twice: text } } });
const lenient = doubling("${n:replace('x', ''):multiply(2)}");
const records = (count) => upTo(count).map((n) => ({ n }));
const output = (terminal) => parseLines(terminal.read('out.jsonl'));

async function withFailures(input, out = write()) {
  const terminal = new Terminal();
  terminal.write('in.jsonl', jsonLines(input));
  terminal.chain({ read: read('in.jsonl'), step: doubling(), out });
  expect((await terminal.run('run flow.json')).status).toBe(1);
  return terminal;
}

/** Leaves an interrupted run that has written all of its input, since a disabled processor keeps it from ending. */
async function interrupted(out, later = records(51).reverse()) {
  const terminal = new Terminal();
  terminal.write('in.jsonl', jsonLines(records(50)));
  const flow = (disabled) =>
    terminal.chain({ read: read('in.jsonl'), out, last: { ...doubling(), discard: ['success'], disabled } });
  flow(true);
  expect((await terminal.run('run flow.json')).stderr).toContain('keeps its place');
  flow(false);
  terminal.write('in.jsonl', jsonLines(later));
  return terminal;
}

test('a run whose input has changed starts over by itself, where its output is replaced', async () => {
  const terminal = await interrupted(write());
  expect(await terminal.run('run flow.json')).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('Starting over'),
  });
  expect(output(terminal)).toEqual(records(51).reverse());
});

test('a run whose input has only grown reads on, also where its output is added to', async () => {
  const terminal = await interrupted(write({ mode: 'append' }), records(51));
  expect((await terminal.run('run flow.json')).status).toBe(0);
  expect(output(terminal)).toEqual(records(51));
});

test('where its output is added to, it asks first, and --fresh takes its lines back', async () => {
  const terminal = await interrupted(write({ mode: 'append' }));
  expect(await terminal.run('run flow.json')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/--fresh.*takes back what "out" has added/),
  });
  expect((await terminal.run('run flow.json --fresh')).status).toBe(0);
  expect(output(terminal)).toEqual(records(51).reverse());
});

test('every --where counts, and any other option that is given twice is refused', async () => {
  const terminal = await withFailures([
    { n: 'x', shop: 'A', day: 'mon' },
    { n: 'x', shop: 'B', day: 'mon' },
    { n: 'x', shop: 'A', day: 'tue' },
  ]);
  expect((await terminal.run('failures drop flow.json --where shop=A --where day=mon')).stderr).toContain(
    'Dropped 1 record.',
  );
  expect(parseLines((await terminal.run('failures export flow.json')).stdout)).toHaveLength(2);
  for (const command of [
    'run flow.json --data a --data b',
    'run flow.json -p a=1 -p a=2',
    'failures list flow.json --run 1 --run 2',
  ]) {
    expect(await terminal.run(command), command).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/twice|already/),
    });
  }
});

test('failures are listed by their cause', async () => {
  const terminal = await withFailures(upTo(12).map((n) => ({ n: `x${n}` })));
  terminal.write('in.jsonl', `${terminal.read('in.jsonl')}{"n":\n`);
  await terminal.run('run flow.json');
  const { stdout } = await terminal.run('failures list flow.json');
  expect(stdout.match(/^\S.*|^ +and.*/gm)).toEqual([
    expect.stringMatching(/^12 failures of step/),
    '  and 2 more. --json lists them all.',
    expect.stringMatching(/^1 failure of read/),
  ]);
});

test('replay sends records on from a processor, and says why it leaves some out', async () => {
  const terminal = await withFailures([{ n: 1 }, { n: 'x2' }]);
  terminal.chain({ read: read('in.jsonl'), step: lenient, out: write() });
  expect((await terminal.run('replay flow.json --where n=x2 --from step --dry-run')).stderr).toContain(
    'Would replay 1 record',
  );
  expect((await terminal.run('replay flow.json --where n=x2 --from step')).status).toBe(0);
  expect(await terminal.run('replay flow.json --where n=1 --from step')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('[already_in_result]'),
  });
  expect(output(terminal).map(({ twice }) => twice)).toEqual([2, 4]);
});

test("a served webhook's failures are retried and dropped from the command line", async () => {
  const terminal = new Terminal();
  const flow = (step) =>
    terminal.chain({
      listen: { type: 'HttpListen', config: { url: 'http://127.0.0.1:0/', token: 'a-token-for-senders' } },
      step,
      out: write({ mode: 'append' }),
    });
  flow(doubling());
  const server = terminal.start('serve . --port 0');
  onTestFinished(() => server.child.kill() && server.ended.then(() => {}));
  await eventually(() => server.output.stdout.includes('#token='));
  const [, origin, token] = /(http\S+)\/#token=(\S+)/.exec(server.output.stdout);
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  await fetch(`${origin}/api/flows/flow/start`, { method: 'POST', headers, body: '{}' });
  await eventually(() => /istening.*http/.test(server.output.stderr));
  const [, address] = /istening.*?(http[^\s,]*[^\s.,])/.exec(server.output.stderr);
  await fetch(`${address}?token=a-token-for-senders`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify([{ n: 'x4' }, { n: 'y' }]),
  });
  await expect.poll(async () => (await terminal.run('failures list flow.json')).stdout).toContain('2 failures');

  flow(lenient);
  expect((await terminal.run('failures retry flow.json')).status).toBe(1);
  expect(output(terminal)).toEqual([{ n: 'x4', twice: 8 }]);
  expect(await terminal.run('failures drop flow.json')).toMatchObject({ status: 0, stderr: 'Dropped 1 record.\n' });
});

test('a renamed flow file keeps its failures, and a new flow under the old name gets none', async () => {
  const terminal = await withFailures([{ n: 'x' }]);
  renameSync(terminal.path('flow.json'), terminal.path('orders.json'));
  expect(await terminal.run('failures export orders.json')).toMatchObject({
    stdout: '{"n":"x"}\n',
    stderr: expect.stringContaining('was flow.json'),
  });
  terminal.chain({ read: read('in.jsonl'), out: write() });
  expect((await terminal.run('run flow.json')).status).toBe(0);
  expect((await terminal.run('failures export flow.json')).stdout).toBe('');
  expect((await terminal.run('failures export orders.json')).stdout).toBe('{"n":"x"}\n');
});

test('records of a flow whose file is gone are told of', async () => {
  const terminal = await withFailures([{ n: 'x' }]);
  renameSync(terminal.path('flow.json'), terminal.path('orders.json'));
  terminal.chain({ read: read('in.jsonl'), out: write() }, {}, 'orders.json');
  expect((await terminal.run('run orders.json')).stderr).toMatch(/flow.json is gone.*\[flow_gone\]/);
});

test('a search that matches nothing says so', async () => {
  const terminal = await withFailures([{ n: 'x' }]);
  expect((await terminal.run('failures list flow.json --run 9')).stderr).toContain('None of the held failures matches');
  expect((await terminal.run('replay flow.json --where n=y --from step')).stderr).toContain('No record in the history');
});

test('a retry that has to wait for an interrupted run says so, and does not pass for done', async () => {
  const terminal = new Terminal();
  terminal.write('in.jsonl', jsonLines([{ n: 1 }, { n: 'x2' }]));
  terminal.chain({ read: read('in.jsonl'), step: doubling(), out: { ...write(), disabled: true } });
  await terminal.run('run flow.json');
  terminal.chain({ read: read('in.jsonl'), step: lenient, out: write() });
  expect(await terminal.run('failures retry flow.json')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('1 record still to go'),
  });
  expect((await terminal.run('run flow.json')).status).toBe(0);
  expect(output(terminal).map(({ twice }) => twice)).toEqual(expect.arrayContaining([2, 4]));
});
