import { expect, test, vi } from 'vitest';
import { jsonLines, parseLines, Terminal } from '../../../../test-support/cli.ts';

test('keys and totals come through a kill exact', async () => {
  const terminal = new Terminal();
  const ids = Array.from({ length: 120_000 }, (_, n) => n % 70_000);
  terminal.write('in.jsonl', jsonLines(ids.map((id) => ({ id, shop: id % 7, price: 0.1, pad: 'x'.repeat(60) }))));
  const processors = {
    read: { type: 'ReadFile', config: { path: 'in.jsonl' } },
    once: { type: 'Deduplicate', config: { key: ['id'] }, discard: ['duplicate'] },
    total: { type: 'Collect', config: { key: ['shop'], gather: false, sum: ['price'] } },
    save: { type: 'WriteFile', config: { path: 'out.jsonl' } },
    progress: { type: 'WriteFile', config: { path: 'progress.jsonl', mode: 'append' } },
  };
  const connections = [
    { from: 'read', to: 'once' },
    { from: 'once', to: 'total', relationships: ['unique'] },
    { from: 'once', to: 'progress', relationships: ['unique'] },
    { from: 'total', to: 'save' },
  ];
  terminal.chain(processors, { connections });
  const { child, ended } = terminal.start('run flow.json');
  await vi.waitUntil(() => terminal.read('progress.jsonl')?.length > 2e6, { timeout: 30_000, interval: 10 });
  child.kill('SIGKILL');
  expect((await ended).signal).toBe('SIGKILL');

  expect(await terminal.run('run flow.json')).toMatchObject({ status: 0, stderr: expect.stringMatching(/resum/i) });
  const totals = Array.from({ length: 7 }, (_, shop) => ({ shop, count: 10_000, sum_price: 1000 }));
  expect(parseLines(terminal.read('out.jsonl'))).toEqual(totals);
});

const WINDOWS = { window: { field: 'at', size: '1m' }, gather: false, average: ['ms'], distinct: ['host'] };
const minute = (number) => new Date(Date.UTC(2026, 4, 4, 10, number)).toISOString();

test("a retried record joins its window, and a total's story leads to all of its records", async () => {
  const terminal = new Terminal();
  const early = Array.from({ length: 14 }, (_, n) => ({ at: minute(0), host: `h${n % 3}`, ms: n === 0 ? 'x' : '10' }));
  terminal.write('in.jsonl', jsonLines([...early, { at: minute(9), host: 'h0', ms: '1' }]));
  const flow = (ms) =>
    terminal.chain({
      read: { type: 'ReadFile', config: { path: 'in.jsonl' } },
      fix: { type: 'UpdateRecord', config: { set: { ms }, types: { ms: 'integer' } } },
      total: { type: 'Collect', config: WINDOWS, discard: ['late'] },
      save: { type: 'WriteFile', config: { path: 'out.jsonl' } },
    });
  flow('/ms');
  expect((await terminal.run('run flow.json')).status).not.toBe(0);
  flow("${ms:replace('x','17')}");
  expect(await terminal.run('failures retry flow.json')).toMatchObject({ status: 0 });
  expect(parseLines(terminal.read('out.jsonl'))).toMatchObject([
    { window_start: { $date: minute(0) }, count: 14, average_ms: 10.5, distinct_host: 3 },
    { window_start: { $date: minute(9) }, count: 1, average_ms: 1, distinct_host: 1 },
  ]);

  const { stdout } = await terminal.run('provenance --where count=14');
  expect(stdout.match(/from \S+: \{"at"/g)).toHaveLength(12);
  const listed = await terminal.run(`provenance --json ${/2 more records. To list all: (.*)/.exec(stdout)[1]}`);
  expect(parseLines(listed.stdout).filter(({ record }) => record.at)).toHaveLength(14);
});

test('behind an endless source a window stays open through a kill, and then knows what is late', async () => {
  const terminal = new Terminal();
  const burst = (...minutes) => jsonLines(minutes.map((it) => ({ at: minute(it), host: 'h', ms: 2 })));
  const processors = {
    read: { type: 'ReadFile', config: { path: 'in/*.jsonl', watch: true, settleTime: '20ms' } },
    total: { type: 'Collect', config: WINDOWS },
    save: { type: 'WriteFile', config: { path: 'out.jsonl', mode: 'append' } },
    late: { type: 'WriteFile', config: { path: 'late.jsonl', mode: 'append' } },
  };
  const connections = [
    { from: 'read', to: 'total' },
    { from: 'total', to: 'save' },
    { from: 'total', to: 'late', relationships: ['late'] },
  ];
  terminal.chain(processors, { connections });
  const runUntil = async (file, text) => {
    const { child, ended } = terminal.start('run flow.json');
    await vi.waitUntil(() => terminal.read(file)?.includes(text), { timeout: 30_000, interval: 20 });
    child.kill('SIGKILL');
    await ended;
  };
  terminal.write('in/1.jsonl', burst(0, 1, 1));
  await runUntil('out.jsonl', '"count":1');
  terminal.write('in/2.jsonl', burst(1, 2));
  await runUntil('out.jsonl', '"count":3');
  terminal.write('in/3.jsonl', burst(1));
  await runUntil('late.jsonl', '\n');
  expect(parseLines(terminal.read('out.jsonl')).map(({ count }) => count)).toEqual([1, 3]);
  expect(parseLines(terminal.read('late.jsonl'))).toMatchObject([{ at: minute(1) }]);
});
