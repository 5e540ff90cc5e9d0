import { appendFileSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonLines, parseLines, Terminal } from '../../../../test-support/cli.ts';
import { eventually } from '../../../../test-support/eventually.ts';
import { upTo } from '../../../../test-support/rig.ts';

const read = (path) => ({ type: 'ReadFile', config: { path } });
const write = (path, more) => ({ type: 'WriteFile', config: { path, ...more } });
const append = write('out/all.jsonl', { mode: 'append' });
const records = upTo(60_000).map((n) => ({ n }));

/** A step that kills its process at one record, for as long as a variable says so. */
const PLUGIN = `
import { defineProcessor } from 'millrace';
const onRecord = (record) => void (process.env.FUSE && record.get(['n']) === 50000 && process.kill(process.pid, 'SIGKILL'));
export default [defineProcessor({ type: 'Fuse', summary: 'Dies.', effects: 'none', onRecord })];`;

const outputOf = (terminal) =>
  readdirSync(terminal.path('out'))
    .sort()
    .flatMap((name) => parseLines(terminal.read(`out/${name}`)));

async function killed(save) {
  const terminal = new Terminal();
  terminal.write('plugin.mjs', PLUGIN);
  terminal.write('in.jsonl', jsonLines(records));
  terminal.chain({ read: read('in.jsonl'), fuse: { type: 'Fuse' }, save });
  expect((await terminal.run('run flow.json --plugin ./plugin.mjs', { env: { FUSE: '1' } })).signal).toBe('SIGKILL');
  expect(outputOf(terminal).length).toBeGreaterThan(0);
  return terminal;
}

test("a resumed run keeps another flow's lines, and doubles none of its own", async () => {
  const terminal = await killed(append);
  terminal.chain({ read: read('-'), append }, {}, 'other.json');
  await terminal.run('run other.json', { stdin: '{"n":-1}\n' });
  expect((await terminal.run('run flow.json --plugin ./plugin.mjs')).status).toBe(0);
  expect(outputOf(terminal).sort((a, b) => a.n - b.n)).toEqual([{ n: -1 }, ...records]);
});

test.each([append, write('out/all.jsonl', { mode: 'roll', rollRecords: 9000 })])(
  'starting over takes back what the killed run wrote ($config.mode)',
  async (save) => {
    const terminal = await killed(save);
    appendFileSync(terminal.path('in.jsonl'), '{"n":-1}\n');
    expect((await terminal.run('run flow.json --plugin ./plugin.mjs --fresh')).status).toBe(0);
    expect(outputOf(terminal)).toEqual([...records, { n: -1 }]);
  },
);

test('a second process that appends is refused, from any data folder, until the first has died', async () => {
  const terminal = new Terminal();
  terminal.chain({ read: read('-'), append });
  terminal.chain({ make: { type: 'GenerateRecords', config: { records: [{ n: 2 }] } }, append }, {}, 'other.json');
  const first = terminal.start('run flow.json');
  first.child.stdin.write('{"n":1}\n');
  await eventually(() => terminal.read('out/all.jsonl'));
  const second = () => terminal.run('run other.json --data elsewhere');
  expect(await second()).toMatchObject({ status: 1, stderr: expect.stringContaining('file_in_use') });
  first.child.kill('SIGKILL');
  await first.ended;
  expect((await second()).status).toBe(0);
  expect(outputOf(terminal)).toEqual([{ n: 1 }, { n: 2 }]);
});

test('a flow does not read its own output, and one that emits only what is new keeps it', async () => {
  const terminal = new Terminal();
  const once = { type: 'Deduplicate', config: { scope: 'flow' }, discard: ['duplicate'] };
  terminal.write('flow.json', {
    millrace: 1,
    processors: { read: read('in'), once, all: write('in/all.jsonl'), fresh: write('in/new.jsonl') },
    connections: [
      { from: 'read', to: 'all' },
      { from: 'read', to: 'once' },
      { from: 'once', to: 'fresh', relationships: ['unique'] },
    ],
  });
  for (const n of [1, 2]) {
    terminal.write(`in/${n}.jsonl`, jsonLines([{ n }]));
    expect((await terminal.run('run flow.json')).status).toBe(0);
  }
  for (const name of ['all', 'new'])
    expect(parseLines(terminal.read(`in/${name}.jsonl`))).toEqual([{ n: 1 }, { n: 2 }]);
});

test('a URL that is given as a parameter is refused as a path', async () => {
  const terminal = new Terminal();
  terminal.chain({ make: { type: 'GenerateRecords' }, save: write('#{out}') }, { parameters: { out: {} } });
  expect((await terminal.run('run flow.json -p out=gs://b/a.csv')).stderr).toContain('This is a URL');
  expect(readdirSync(terminal.folder)).not.toContain('s3:');
});
