import { extractSubFlow, removeProcessors, renamePort } from '@millrace/flow';
import { expect, test } from 'vitest';
import { TestServer } from '../../../../test-support/test-server.ts';

const link = (from, to, relationship) => ({ from, to, relationships: relationship && [relationship] });
const inner = (set) => ({
  millrace: 1,
  parameters: { key: { secret: true } },
  processors: {
    in: { type: 'Input' },
    set: { type: 'UpdateRecord', name: 'Set it', config: { set: { ...set, size: "${literal('#{key}'):length()}" } } },
    done: { type: 'Output' },
  },
  connections: [link('in', 'set'), link('set', 'done')],
});
const outer = {
  millrace: 1,
  processors: {
    read: { type: 'ReadFile', config: { path: 'in.jsonl' } },
    step: { type: 'SubFlow', config: { flow: 'inner.json' } },
    write: { type: 'WriteFile', config: { path: 'out.jsonl' } },
  },
  connections: [link('read', 'step'), link('step', 'write', 'done')],
};

async function serving() {
  const server = await TestServer.start({
    'outer.json': outer,
    'inner.json': inner({ 'a.b': 'x' }),
    'in.jsonl': '{"id":1}\n{"id":2,"a":0}\n',
  });
  await server.call('PUT flows/inner/secrets/key', { value: 'hush' });
  return server;
}
const until = (server, status) => expect.poll(() => server.get('flows/outer/status')).toMatchObject(status);

test('a step stops and resumes, holds failures, takes an applied edit, and shows in versions and provenance', async () => {
  const server = await serving();
  await server.call('POST flows/outer/start', { processors: ['read', 'write'] });
  await until(server, { queues: { 'read>step/in': { count: 2 } } });
  await server.restart();
  await server.call('POST flows/outer/start', { processors: ['step'] });
  await until(server, { state: 'finished', processors: { 'step/set': { in: 2, held: 1 }, write: { in: 1 } } });

  await server.call('PUT flows/inner', { flow: inner({ b: 'x' }), baseVersion: 1 });
  await server.call(`POST flows/outer/queues/${encodeURIComponent('step/set!')}/retry`, {});
  await until(server, { state: 'finished', held: 0, version: 2 });
  expect(server.read('out.jsonl')).toBe('{"id":1,"a":{"b":"x"},"size":4}\n{"id":2,"a":0,"b":"x","size":4}\n');
  expect(await server.get('flows/outer/versions')).toMatchObject([
    { message: 'Sub-flow changed: inner.json' },
    { version: 1 },
  ]);
  const then = await server.get('flows/outer/versions/1');
  expect(then.subFlows.step).toMatchObject({
    id: 'inner',
    flow: { processors: { set: { config: { set: { 'a.b': 'x' } } } } },
  });

  const { hits } = await server.get('provenance?where=id%3D1');
  const { steps } = await server.get(`flows/outer/records/${hits[0].id}`);
  expect(steps.map(({ processor }) => processor)).toEqual(['read', 'step/in', 'step/set', 'step/done', 'write']);
  expect((await server.call('DELETE flows/inner')).json.code).toBe('flow_in_use');
  expect((await server.call('POST flows/inner/start', {})).json.code).toBe('port_not_attached');
  expect(server.answers.join()).not.toContain('hush');
});

test("a step is previewed as one, and with a sub-flow's draft", async () => {
  const server = await serving();
  const request = { flow: outer, processor: 'step', fetch: true };
  expect((await server.call('POST flows/outer/preview', request)).json.output).toMatchObject({
    done: [{ record: '{"id":1,"a":{"b":"x"},"size":4}', from: 0 }],
    failure: [{ record: '{"id":2,"a":0}', from: 1 }],
  });
  const drafted = { ...request, processor: 'step/set', drafts: { inner: inner({}) } };
  expect((await server.call('POST flows/outer/preview', drafted)).json.output.success).toHaveLength(2);
});

test('a preview is saved as a test, which ignores what changes and is not listed as a flow', async () => {
  const flow = {
    millrace: 1,
    services: { names: { type: 'SimpleKeyValueLookupService', config: { entries: { 1: 'one' } } } },
    processors: {
      read: outer.processors.read,
      find: { type: 'LookupRecord', config: { service: 'names', keys: { id: '/id' }, resultPath: '/name' } },
      mark: { type: 'UpdateRecord', config: { set: { mark: '${UUID()}' } }, discard: ['success'] },
    },
    connections: [link('read', 'find'), link('find', 'mark')],
  };
  const server = await TestServer.start({ 'a.json': flow });
  const samples = [{ record: '{"id":1,"millrace":1.50}', attributes: { 'file.line': '1' } }];
  const save = (more) => server.call('POST flows/a/tests', { flow, processor: 'mark', name: 'It', ...more });
  expect((await save({ sources: { read: samples } })).json).toEqual({ file: 'a.test.json', name: 'It' });
  expect((await save({ samples })).json.name).toBe('It 2');
  expect(server.read('a.test.json')).toContain('1.50');
  expect(JSON.parse(server.read('a.test.json')).tests).toMatchObject([
    { input: { read: [{ id: 1 }] }, ignore: ['mark'], expect: { mark: { success: [{ id: 1, name: 'one' }] } } },
    { input: { mark: [{ id: 1 }] } },
  ]);
  const halfDrawn = { ...flow, processors: { ...flow.processors, mark: { ...flow.processors.mark, discard: [] } } };
  expect((await save({ flow: halfDrawn, samples })).json.name).toBe('It 3');
  expect(JSON.parse(server.read('a.test.json')).tests[2].expect.mark.success).toHaveLength(1);
  expect(await server.get('flows')).toMatchObject([{ id: 'a' }]);
  expect((await save({})).json.code).toBe('cannot_save_test');
  server.write('a.test.json', '{"millraceTest": 1, "tes');
  expect((await save({ samples })).json.message).toContain('has to be mended first');
});

test('users follow a renamed port, and are told of one that is removed', async () => {
  const server = await serving();
  const { flow } = await server.get('flows/inner');
  const renamed = renamePort(flow, 'done', 'finished', flow);
  const users = async (draft) => (await server.call('POST flows/inner/consequences', { flow: draft })).json.users;
  expect(await users(renamed)).toMatchObject([{ id: 'outer', isUpdated: true, errors: [] }]);
  expect((await users(removeProcessors(flow, ['done'])))[0].errors.join()).toContain('no relationship "done"');

  await server.call('PUT flows/inner', { flow: renamed, baseVersion: 1 });
  expect(JSON.parse(server.read('outer.json')).connections).toContainEqual(link('step', 'write', 'finished'));
  expect(server.read('inner.json')).not.toContain('renamedFrom');
  expect(await server.get('flows/outer/problems')).toEqual([]);
  await server.call('PUT flows/inner', { flow: (await server.get('flows/inner/versions/1')).flow, baseVersion: 2 });
  expect(JSON.parse(server.read('outer.json')).connections).toContainEqual(link('step', 'write', 'done'));
});

test('a sub-flow that is not named like its file connects again after export and import', async () => {
  const [source, target] = [await serving(), await TestServer.start()];
  for (const id of ['inner', 'outer']) {
    const { flow } = (await target.call('POST inspect', { text: (await source.call(`GET flows/${id}/export`)).text }))
      .json;
    await target.call('POST flows', { flow: { ...flow, name: `New ${id}` } });
  }
  expect(await target.get('flows/new-outer/sub-flows')).toMatchObject({ step: { id: 'inner' } });
  expect(target.read('inner.json')).not.toContain('fileName');
});

test('queued records go into a new sub-flow, past a renamed port, and out again', async () => {
  const flat = {
    ...outer,
    processors: { ...outer.processors, step: { type: 'Deduplicate', config: { key: ['id'] }, discard: ['duplicate'] } },
    connections: [link('read', 'step'), link('step', 'write', 'unique')],
  };
  const server = await TestServer.start({ 'outer.json': flat, 'in.jsonl': '{"id":1}\n{"id":2}\n{"id":1}\n' });
  const save = async (id, flow) =>
    server.call(`PUT flows/${id}`, { flow, baseVersion: (await server.get(`flows/${id}`)).version });
  await server.call('POST flows/outer/start', { processors: ['read'] });
  await until(server, { queued: 3 });
  await server.call('POST flows/outer/stop', {});

  const { flow } = await server.get('flows/outer');
  const { subFlow, replaced } = extractSubFlow(flow, ['step', 'write'], 'Part', server.engine.registry.catalogue());
  await server.call('POST flows', { flow: subFlow });
  const nested = replaced('part', 'part.json');
  expect((await server.call('POST flows/outer/consequences', { flow: nested })).json.moved).toEqual(['step', 'write']);
  await save('outer', nested);
  await save('part', renamePort(subFlow, 'in', 'entry', subFlow));
  await server.call('POST flows/outer/start', { processors: ['part/step'] });
  await until(server, { queues: { 'part/step>part/write': { count: 2 } } });

  await save('outer', flow);
  await server.call('POST flows/outer/start', {});
  await until(server, { state: 'finished', queued: 0 });
  expect(server.read('out.jsonl')).toBe('{"id":1}\n{"id":2}\n');
});
