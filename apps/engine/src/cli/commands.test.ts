import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { jsonLines, parseLines, Terminal } from '../../../../test-support/cli.ts';
import { eventually } from '../../../../test-support/eventually.ts';
import { isPosix } from '../../../../test-support/platform.ts';

const read = (path, more) => ({ type: 'ReadFile', config: { path, ...more } });
const write = (path) => ({ type: 'WriteFile', config: { path } });
const tag = { type: 'Merge', config: { fields: { tag: 'x' } } };

describe('run', () => {
  test('prints only data on stdout, changes no other value, and reports the counts', async () => {
    const terminal = new Terminal();
    terminal.chain({ read: read('-'), tag, out: write('-') });
    const stdin = '{"id":9007199254740993,"price":1.50,"2":"b","1":"a"}\n';
    const { status, stdout, stderr } = await terminal.run('run flow.json --report report.json', { stdin });
    expect([status, stdout]).toEqual([0, '{"id":9007199254740993,"price":1.50,"2":"b","1":"a","tag":"x"}\n']);
    expect(stderr).toMatch(/tag +1 +success 1/);
    const counts = { in: 1, out: { success: 1 }, counters: {} };
    expect(JSON.parse(terminal.read('report.json'))).toEqual({
      processors: { read: counts, tag: counts, out: counts },
      failed: 0,
    });
  });

  test("starts a flow's own paths at its folder, and those given with -p at the working directory", async () => {
    const terminal = new Terminal();
    terminal.write('in.jsonl', '{"from":"here"}\n');
    terminal.write('sub/in.jsonl', '{"from":"sub"}\n');
    terminal.chain(
      { read: read('#{input}'), out: write('-') },
      { parameters: { input: { default: 'in.jsonl' } } },
      'sub/flow.json',
    );
    expect((await terminal.run('run sub/flow.json')).stdout).toBe('{"from":"sub"}\n');
    expect((await terminal.run('run sub/flow.json -p input=in.jsonl')).stdout).toBe('{"from":"here"}\n');
  });

  test.each([
    [
      'a misspelt setting',
      { read: { type: 'ReadFile', config: { pth: 'a' } }, out: write('out.jsonl') },
      /flow\.json:8:\d+: error: .*"path"/,
    ],
    [
      'two writers of one file',
      { read: read('-'), one: write('out.jsonl'), two: write('./out.jsonl') },
      /"two" and "one" both write .*\[file_written_twice\]/,
    ],
    [
      'one field where a list is wanted',
      { read: read('-'), omit: { type: 'Omit', config: { fields: 'note' } }, out: write('-') },
      /must be a list .*Write \["note"\]\./,
    ],
    ['a loose end', { tag }, /\[unhandled_relationship\]/],
  ])('of a flow with %s runs nothing and exits 2', async (_, processors, message) => {
    const terminal = new Terminal();
    terminal.chain(processors);
    for (const command of ['run', 'validate']) {
      const { status, stderr } = await terminal.run(`${command} flow.json`);
      expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
    }
    expect(existsSync(terminal.path('.millrace'))).toBe(false);
  });

  test.each(['run', 'run nothing.json', 'run flow.json -p oops', 'rum flow.json', 'run flow.json --history-size big'])(
    'exits 2 for `%s`',
    async (command) => {
      const terminal = new Terminal();
      terminal.chain({ read: read('-'), out: write('-') });
      expect((await terminal.run(command)).status).toBe(2);
    },
  );

  test('tells each cause of failure once, so that a common one hides no other', async () => {
    const terminal = new Terminal();
    const days = [...Array(6).fill('soon'), 'never', '03/04/2027', '2027-01-05'];
    terminal.write('in.jsonl', jsonLines(days.map((day) => ({ day }))));
    const convert = { type: 'UpdateRecord', config: { types: { day: 'date' } } };
    terminal.chain({ read: read('in.jsonl'), convert, out: write('-') });
    const { stderr } = await terminal.run('run flow.json');
    expect(stderr).toMatch(
      /8 records failed.*\n.*line 1: .*"soon".*\(and 6 like it\)\n.*line 8: .*"03\/04\/2027".*\]\nSee/,
    );
  });

  test('shows how a command is written when it is written wrongly', async () => {
    const { stderr } = await new Terminal().run('failures flow.json');
    expect(stderr).toContain('Usage: millrace failures [options] <action> <flow>');
    expect(stderr).toContain('millrace failures --help');
  });

  test('names the file that was meant by a flow without its folder or extension', async () => {
    const terminal = new Terminal();
    terminal.chain({ read: read('-'), out: write('-') }, {}, 'flows/loans.json');
    for (const command of ['run loans', 'validate flows/loans', 'failures list loans.json'])
      expect((await terminal.run(command)).stderr).toMatch(/no such file\. Did you mean flows.loans\.json\?/);
    expect((await terminal.run('run fines')).stderr).not.toContain('Did you mean');
  });

  test('ends, and says so, when records wait for a disabled processor', async () => {
    const terminal = new Terminal();
    terminal.chain({ make: { type: 'GenerateRecords' }, out: { ...write('out.jsonl'), disabled: true } });
    const { status, stderr } = await terminal.run('run flow.json');
    expect([status, stderr]).toEqual([1, expect.stringContaining('"out" is disabled, with 1 record waiting')]);
  });
});

describe('an interrupted run', () => {
  async function interrupted(terminal) {
    terminal.chain({ read: read('-'), tag, out: write('out.jsonl') });
    const running = terminal.start('run flow.json');
    running.child.stdin.write('{"n":1}\n');
    await eventually(async () => (await terminal.run('provenance --where tag=x')).stdout);
    return running;
  }

  test('is not run twice at once, and stops cleanly on a signal', async () => {
    const terminal = new Terminal();
    const running = await interrupted(terminal);
    expect(await terminal.run('run flow.json')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('already running'),
    });
    running.child.kill('SIGINT');
    expect(await running.ended).toMatchObject({ status: 1, stderr: expect.stringContaining('Interrupted') });
    expect(terminal.read('out.jsonl')).toBeUndefined();
  });

  test('that read stdin is not resumed, but can be drained or started over', async () => {
    const terminal = new Terminal();
    const running = await interrupted(terminal);
    running.child.kill('SIGKILL');
    await running.ended;
    const refused = await terminal.run('run flow.json', { stdin: '{"n":2}\n' });
    expect([refused.status, refused.stderr]).toEqual([1, expect.stringMatching(/stdin|standard input/i)]);
    expect((await terminal.run('run flow.json --drain')).status).toBe(0);
    expect(terminal.read('out.jsonl')).toBe('{"n":1,"tag":"x"}\n');
    expect((await terminal.run('run flow.json --fresh', { stdin: '{"n":2}\n' })).status).toBe(0);
    expect(terminal.read('out.jsonl')).toBe('{"n":2,"tag":"x"}\n');
  });

  async function stalled(terminal) {
    terminal.write('in.jsonl', '{"n":1}\n');
    terminal.write('other.jsonl', '{"n":2}\n');
    const more = { parameters: { input: { default: 'in.jsonl' } } };
    terminal.chain({ read: read('#{input}'), out: { ...write('out.jsonl'), disabled: true } }, more);
    await terminal.run('run flow.json');
    return (id = 'out') => terminal.chain({ read: read('#{input}'), [id]: write('out.jsonl') }, more);
  }

  test.runIf(isPosix)('includes one whose command was killed between its end and the exit', async () => {
    const terminal = new Terminal();
    const out = { type: 'WriteFile', config: { path: 'out.jsonl', mode: 'append' } };
    terminal.chain({ make: { type: 'GenerateRecords' }, out });
    // Nobody reads this pipe, so the command waits there to write its report.
    execFileSync('mkfifo', [terminal.path('report')]);
    const running = terminal.start('run flow.json --report report');
    await eventually(() => running.output.stderr.includes('Finished'));
    running.child.kill('SIGKILL');
    await running.ended;
    expect(await terminal.run('run flow.json')).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('Resuming'),
    });
    expect(terminal.read('out.jsonl')).toBe('{}\n');
    await terminal.run('run flow.json');
    expect(terminal.read('out.jsonl')).toBe('{}\n{}\n');
  });

  test('stops and says which when a processor with queued records is gone', async () => {
    const terminal = new Terminal();
    (await stalled(terminal))('renamed');
    expect(await terminal.run('run flow.json')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('wait for "out"'),
    });
  });

  test('leaves its queued records held when the flow runs with other parameters', async () => {
    const terminal = new Terminal();
    (await stalled(terminal))();
    expect((await terminal.run('run flow.json -p input=other.jsonl')).status).toBe(0);
    expect(terminal.read('out.jsonl')).toBe('{"n":2}\n');
    expect((await terminal.run('failures export flow.json')).stdout).toBe('{"n":1}\n');
  });
});

describe('failures', () => {
  test('of a malformed line keep its text and place, and hold the file back until they are dropped', async () => {
    const terminal = new Terminal();
    terminal.write('in.jsonl', '{"n":1}\n\n{"n":2,}\n{"n":3}\n');
    terminal.chain({ read: read('in.jsonl'), out: write('out.jsonl') });
    const { status, stderr } = await terminal.run('run flow.json --report report.json');
    expect([status, stderr]).toEqual([1, expect.stringMatching(/Line 3 of .*in\.jsonl.*column 8/)]);
    expect(JSON.parse(terminal.read('report.json')).failed).toBe(1);
    expect(terminal.read('out.jsonl')).toBeUndefined();
    const [listed] = parseLines((await terminal.run('failures list flow.json --json')).stdout);
    expect(listed).toMatchObject({ processor: 'read', record: { text: '{"n":2,}' }, attributes: { 'file.line': '3' } });
    expect(await terminal.run('failures retry flow.json')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('cannot be retried'),
    });
    expect((await terminal.run('failures drop flow.json')).status).toBe(0);
    expect(terminal.read('out.jsonl')).toBe('{"n":1}\n{"n":3}\n');
  });

  test("are retried under the mended flow and the run's own parameters", async () => {
    const terminal = new Terminal();
    terminal.write('in.csv', 'n,code\n1,7\n2,A1\n');
    const more = { parameters: { input: {}, output: { default: 'wrong.jsonl' } } };
    const flowWith = (types) => terminal.chain({ read: read('#{input}', { types }), out: write('#{output}') }, more);
    flowWith({ n: 'integer', code: 'integer' });
    expect(
      (await terminal.run('run flow.json -p input=in.csv', { env: { MILLRACE_PARAM_OUTPUT: 'out.jsonl' } })).status,
    ).toBe(1);
    flowWith({ n: 'integer' });
    expect((await terminal.run('failures retry flow.json')).status).toBe(0);
    expect(terminal.read('out.jsonl')).toBe('{"n":1,"code":7}\n{"n":2,"code":"A1"}\n');
    expect((await terminal.run('failures list flow.json')).stdout).toBe('');
  });
});

test('provenance tells the story of each record that had a value', async () => {
  const terminal = new Terminal();
  terminal.write(
    'in.jsonl',
    jsonLines([1, 2, 1].map((shop, id) => ({ id, shop, who: { mail: `${id}@example.org`, age: 3 } }))),
  );
  terminal.chain({
    read: read('in.jsonl'),
    tag,
    trim: { type: 'Omit', config: { fields: ['who.mail'] } },
    out: write('out.jsonl'),
  });
  await terminal.run('run flow.json');
  expect(
    parseLines((await terminal.run('provenance --where shop=1 --json')).stdout).map(({ record }) => record.id),
  ).toEqual([0, 2]);
  const [story] = parseLines((await terminal.run('provenance --where who.mail=1@example.org --json')).stdout);
  expect(story.record).toEqual({ id: 1, shop: 2, who: { age: 3 }, tag: 'x' });
  expect(story.steps.map(({ processor, event, changes }) => [processor, event, changes])).toEqual([
    ['read', 'received', []],
    ['tag', 'modified', [{ path: 'tag', after: 'x' }]],
    ['trim', 'modified', [{ path: 'who.mail', before: '1@example.org' }]],
    ['out', 'sent', []],
  ]);
  expect((await terminal.run('provenance --where id=1')).stdout).toMatch(/from in\.jsonl, line 2[\s\S]*\+ tag: "x"/);
});

describe('failures of earlier runs', () => {
  function daily(output) {
    const terminal = new Terminal();
    const flow = (types) =>
      terminal.chain({ read: read('#{day}.csv', { types }), out: write(output) }, { parameters: { day: {} } });
    terminal.write('mon.csv', 'code\n1\nm\n');
    terminal.write('tue.csv', 'code\n2\nt\n');
    terminal.write('wed.csv', 'code\n3\n4\n');
    flow({ code: 'integer' });
    return { terminal, dropTypes: () => flow(undefined) };
  }
  const codes = (terminal, file) => parseLines(terminal.read(file)).map(({ code }) => code);

  test("are retried into their own runs' files", async () => {
    const { terminal, dropTypes } = daily('#{day}.jsonl');
    const days = ['mon', 'tue', 'wed'];
    for (const day of days) await terminal.run(`run flow.json -p day=${day}`);
    dropTypes();
    expect((await terminal.run('failures retry flow.json')).status).toBe(0);
    expect(days.map((day) => codes(terminal, `${day}.jsonl`))).toEqual([
      [1, 'm'],
      [2, 't'],
      [3, 4],
    ]);
  });

  test.each([true, false])('give way to a run over the same input (mended first: %s)', async (isMendedFirst) => {
    const { terminal, dropTypes } = daily('all.jsonl');
    await terminal.run('run flow.json -p day=mon');
    if (isMendedFirst) dropTypes();
    expect((await terminal.run('run flow.json -p day=mon')).stderr).toContain('no longer held: 1');
    dropTypes();
    expect((await terminal.run('failures retry flow.json')).status).toBe(0);
    expect(codes(terminal, 'all.jsonl').map(String)).toEqual(['1', 'm']);
  });

  test('stay where the next run takes their records for duplicates', async () => {
    const terminal = new Terminal();
    terminal.write('in.csv', 'code\nm\n');
    const processors = {
      read: read('in.csv'),
      once: { type: 'Deduplicate', config: { scope: 'flow' }, discard: ['duplicate'] },
      typed: { type: 'UpdateRecord', config: { types: { code: 'integer' } } },
      out: write('-'),
    };
    const connections = [
      { from: 'read', to: 'once' },
      { from: 'once', to: 'typed', relationships: ['unique'] },
      { from: 'typed', to: 'out' },
    ];
    terminal.write('flow.json', JSON.stringify({ millrace: 1, name: 'Once', processors, connections }));
    await terminal.run('run flow.json');
    await terminal.run('run flow.json');
    expect((await terminal.run('failures export flow.json')).stdout).toBe('{"code":"m"}\n');
  });

  test.each([
    ['retry', [1, 'm']],
    ['drop', [1]],
  ])('let files that only their run wrote be published after a %s', async (action, expected) => {
    const { terminal, dropTypes } = daily('${group}.jsonl');
    terminal.write('mon.csv', 'group,code\na,1\na,m\n');
    await terminal.run('run flow.json -p day=mon');
    terminal.write('tue.csv', 'group,code\nb,2\n');
    await terminal.run('run flow.json -p day=tue');
    expect(terminal.read('a.jsonl')).toBeUndefined();
    dropTypes();
    expect((await terminal.run(`failures ${action} flow.json`)).status).toBe(0);
    expect([codes(terminal, 'a.jsonl'), codes(terminal, 'b.jsonl')]).toEqual([expected, [2]]);
  });

  test.each([
    ['wed', [3, 4]],
    ['tue', [2, 't']],
  ])('stay out of the file that a run for %s has since replaced', async (later, expected) => {
    const { terminal, dropTypes } = daily('all.jsonl');
    for (const day of ['mon', later]) await terminal.run(`run flow.json -p day=${day}`);
    dropTypes();
    expect(await terminal.run('failures retry flow.json')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('[superseded]'),
    });
    expect([codes(terminal, 'all.jsonl').sort(), terminal.read('all.jsonl.partial')]).toEqual([expected, undefined]);
  });
});

describe('a watched folder', () => {
  const watch = read('in', { watch: true, settleTime: '100ms' });

  test('needs an output that does not wait for the end', async () => {
    const terminal = new Terminal();
    terminal.chain({ watch, out: write('out.csv') });
    expect(await terminal.run('validate flow.json')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('append or roll'),
    });
  });

  test('feeds rolled files, each record once, across a kill', async () => {
    const terminal = new Terminal();
    terminal.chain({
      watch,
      out: { type: 'WriteFile', config: { path: 'out.csv', mode: 'roll', rollEvery: '100ms' } },
    });
    const shows = (name, text) => vi.waitFor(() => expect(terminal.read(name)).toBe(text), 15_000);
    const first = terminal.start('run flow.json');
    terminal.write('in/a.csv', 'n\n1\n');
    await shows('out-000001.csv', 'n\n1\n');
    first.child.kill('SIGKILL');
    await first.ended;
    terminal.write('in/b.csv', 'n\n2\n');
    terminal.start('run flow.json');
    await shows('out-000002.csv', 'n\n2\n');
    expect(terminal.read('out-000001.csv')).toBe('n\n1\n');
  });
});
