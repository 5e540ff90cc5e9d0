import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { builtIn } from '@millrace/processors';
import { defineProcessor } from '@millrace/sdk';
import { SaxesParser } from 'saxes';
import { expect, onTestFinished, test } from 'vitest';
import { Terminal } from '../../../../test-support/cli.ts';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { withDefinitions } from '../library/plugins.ts';
import { millracePackage } from '../package-folder.ts';
import { runTestFile } from './test-files.ts';

const read = { type: 'ReadFile', config: { path: 'in.jsonl' } };
const write = { type: 'WriteFile', config: { path: 'out.jsonl' } };
const tag = { type: 'Merge', config: { fields: { seen: { by: 'flow' } } } };

function chain(processors, more) {
  const ids = Object.keys(processors);
  return { millrace: 1, processors, connections: ids.slice(1).map((to, at) => ({ from: ids[at], to })), ...more };
}

/** Runs one test of a flow, and makes sure that it leaves no file behind. */
async function outcome(flow, given, { files = {}, registry = builtIn } = {}) {
  const tests = JSON.stringify({ millraceTest: 1, tests: [{ name: 'it', ...given }] });
  const folder = await scratchFolder({ 'a.json': JSON.stringify(flow), 'a.test.json': tests, ...files });
  const before = readdirSync(folder);
  for await (const { outcome, lines } of runTestFile(join(folder, 'a.test.json'), registry)) {
    expect(readdirSync(folder)).toEqual(before);
    return [outcome, ...lines].join('\n');
  }
}

test('a difference is told by field, against the most similar record', async () => {
  const seen = { by: 'flow' };
  const given = {
    input: { read: [{ id: 1 }, { id: 2, size: 'S' }, { id: 3 }, { id: 4 }] },
    expect: {
      write: [
        { id: 3, seen },
        { id: 2, seen: { by: 'me' } },
        { seen, id: 1 },
      ],
    },
  };
  expect(await outcome(chain({ read, tag, write }), given)).toMatchInlineSnapshot(`
    "failed
    write → success: expected 3 records, got 4
      record 2, seen.by: expected "me", got "flow"
      record 2, size: expected nothing, got "S"
      unexpected: {"id":4,"seen":{"by":"flow"}}"
  `);
  const reversed = {
    input: { tag: [{ id: 1 }, { id: 2 }] },
    ignore: ['seen'],
    expect: { tag: [{ id: 2 }, { id: 1 }] },
  };
  expect(await outcome(chain({ read, tag, write }), reversed)).toBe('passed');
  expect(await outcome(chain({ read, tag, write }), { ...reversed, ordered: true })).toContain(
    'record 1, id: expected 2, got 1',
  );
});

test('a failure fails the test unless it is expected', async () => {
  const flow = chain({ read, set: { type: 'UpdateRecord', config: { set: { 'a.b': '${who}' } } }, write });
  const input = { read: [{ a: 1 }, { $record: {}, $attributes: { who: 'me' } }] };
  const written = [{ a: { b: 'me' } }];
  expect(await outcome(flow, { input, expect: { write: written } })).toMatch(
    /^failed\nset → failure: expected 0 records, got 1/,
  );
  const failing = (code) => ({
    set: { success: 1, failure: [{ $record: { a: 1 }, $attributes: { 'error.code': code } }] },
  });
  expect(await outcome(flow, { input, expect: failing('parent_not_object') })).toBe('passed');
  expect(await outcome(flow, { input, expect: failing('other') })).toContain('attribute error.code: expected "other"');
});

test('what works outside by its declaration never runs', async () => {
  const calls = [];
  const outside = (type, effects, form) =>
    defineProcessor({ type, summary: '', effects, form, onRecord: () => calls.push(type) });
  const registry = withDefinitions(builtIn, '', [outside('Ask', 'reads'), outside('Send', 'writes', 'sink')]);
  const flow = chain({ read, ask: { type: 'Ask' }, send: { type: 'Send' } });
  const input = { read: [{ id: 1 }, { id: 2 }] };
  expect(await outcome(flow, { input, expect: { send: 2 } }, { registry })).toMatch(
    /Add a rule for "ask".*no_stand_in/,
  );
  const standIns = { ask: [{ when: { id: 1 }, set: { 'a.b': 1 } }, { emit: [{ part: 1 }, { part: 2 }] }] };
  const sent = [{ id: 1, a: { b: 1 } }, { part: 1 }, { part: 2 }];
  expect(await outcome(flow, { input, standIns, expect: { send: sent } }, { registry })).toBe('passed');
  expect(calls).toEqual([]);
});

test('requests are answered by the test, need no secret, and are never sent', async () => {
  let connections = 0;
  const server = createServer().on('connection', () => connections++);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}/notes`;
  const config = { url, method: 'POST', headers: { authorization: '#{token}' }, resultPath: 'answer' };
  const save = { type: 'MongoStore', config: { uri: '#{mongo}', collection: 'c' } };
  const parameters = { token: { secret: true }, mongo: { secret: true } };
  const flow = chain({ read, post: { type: 'HttpFetch', config }, save }, { parameters });
  const given = { input: { read: [{ id: 1 }] }, expect: { save: [{ id: 1, answer: { ok: true } }] } };
  const asking = (requestBody) => ({ ...given, http: [{ method: 'post', url, requestBody, body: { ok: true } }] });
  expect(await outcome(flow, asking({ id: 1 }))).toBe('passed');
  expect(await outcome(flow, asking({ id: 2 }))).toMatch(/did not request POST.*no answer.*POST .*notes \{"id":1\}/s);
  expect(connections).toBe(0);
});

test("a sub-flow is tested by itself and as a step, and a run's end is reached", async () => {
  const inner = chain({ in: { type: 'Input' }, all: { type: 'Collect' }, done: { type: 'Output' } });
  expect(await outcome(inner, { input: { in: [{}, {}] }, expect: { done: 1 } })).toBe('passed');
  const outer = chain({ read, step: { type: 'SubFlow', config: { flow: 'inner.json' }, discard: ['done'] } });
  const files = { 'inner.json': JSON.stringify(inner) };
  expect(
    await outcome(outer, { input: { step: [{}, {}] }, expect: { step: { done: 1 }, 'step/in': 2 } }, { files }),
  ).toBe('passed');
  expect(await outcome(outer, { input: { step: [] }, expect: { in: 0 } }, { files })).toContain('write "step/in"');
});

const find = { type: 'LookupRecord', config: { service: 'people', keys: { id: '/id' }, resultPath: '/name' } };
const people = { type: 'MongoDBLookupService', config: { collection: 'people' } };

test.each([
  [{ input: { raed: [] }, expect: { write: 0 } }, /^invalid.*Did you mean "read"/s],
  [{ input: { read: [] }, expect: { write: { sucess: 0 } } }, /^invalid.*no relationship "sucess"/s],
  [{ input: { read: [] }, expext: {} }, /^invalid.*a.test.json:1:\d+: .*"expect"/s],
  [{ expect: { write: 0 } }, /^invalid.*cannot run the source "read"/s],
  [{ input: { read: [{ id: 1 }] }, expect: { write: 1 } }, /^failed.*Give its answers under "lookups"/s],
  [
    {
      input: { read: [{ id: 1 }] },
      lookups: { people: [{ key: { id: '1' }, value: 'A' }] },
      expect: { write: [{ id: 1, name: 'A' }] },
    },
    /^passed/,
  ],
])('%j', async (given, told) => {
  const flow = chain(
    { read: { type: 'MongoQuery', config: { collection: 'c' } }, find, write },
    { services: { people } },
  );
  expect(await outcome(flow, given)).toMatch(told);
});

test("the command runs the manual's test, and reports by exit status and as JUnit", async () => {
  const root = millracePackage().folder;
  const terminal = new Terminal();
  const manual = /```json\n([^`]+)/.exec(readFileSync(join(root, 'docs/testing.md'), 'utf8'))![1];
  terminal.write('flows/enrich-orders.json', readFileSync(join(root, 'flows/enrich-orders.json'), 'utf8'));
  terminal.write('flows/enrich-orders.test.json', manual);
  terminal.write('other.test.json', { suite: 'of another tool' });
  terminal.write('b.json', chain({ read, write }));
  terminal.write('b.test.json', {
    millraceTest: 1,
    tests: [{ name: '<a> & "b"\u0007', input: { read: [{}] }, expect: { write: 2 } }],
  });
  const [all, one, checked] = await Promise.all(
    ['test --junit out/junit.xml', 'test flows/enrich-orders.json', 'validate b.json b.test.json'].map((it) =>
      terminal.run(it),
    ),
  );
  expect([all.status, one.status, checked.status]).toEqual([1, 0, 0]);
  expect(all.stdout).toContain('2 tests: 1 passed, 1 failed.');
  const tags = [];
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => tags.push({ tag: name, ...attributes }));
  parser.write(terminal.read('out/junit.xml')).close();
  expect(tags.slice(0, 4)).toMatchObject([
    { tests: '2', failures: '1' },
    { name: 'b.test.json' },
    { name: '<a> & "b"\\u0007' },
    { tag: 'failure', message: 'write → success: expected 2 records, got 1' },
  ]);
  expect(readdirSync(terminal.folder)).not.toContain('.millrace');
});
