import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { routes } from '@millrace/flow/api';
import { ExactNumber, stringify } from '@millrace/records';
import { expect, test } from 'vitest';
import { TestServer } from '../../../../test-support/test-server.ts';

const flowOf = (record = {}, more = {}) => ({
  millrace: 1,
  name: 'Tickets',
  processors: { make: { type: 'GenerateRecords', config: { records: [record] }, discard: ['success'] } },
  ...more,
});

test('a flow is created, saved, compared with its past, exported and deleted', async () => {
  const server = await TestServer.start();
  const exact = flowOf({ id: new ExactNumber('9007199254740993'), price: new ExactNumber('2.50') });
  expect((await server.call('POST flows', { flow: exact })).json).toMatchObject({ id: 'tickets', version: 1 });
  expect(await server.get('flows')).toMatchObject([{ id: 'tickets', name: 'Tickets', problems: 0 }]);

  const edit = { flow: flowOf({ id: 2 }), baseVersion: 1, message: 'Smaller' };
  expect((await server.call('PUT flows/tickets', edit)).json).toMatchObject({ version: 2 });
  expect(await server.call('PUT flows/tickets', edit)).toMatchObject({ status: 409, json: { code: 'conflict' } });
  expect(await server.get('flows/tickets/versions')).toMatchObject([
    { version: 2, message: 'Smaller' },
    { version: 1 },
  ]);
  expect((await server.call('GET flows/tickets/versions/1')).text).toContain('{"id":9007199254740993,"price":2.50}');

  const exported = await server.call('GET flows/tickets/export');
  expect(exported.text).toBe(server.read('tickets.json'));
  expect(exported.headers.get('content-disposition')).toMatch(/^attachment; filename="?tickets.json/);

  expect((await server.call('DELETE flows/tickets')).status).toBe(200);
  expect(existsSync(join(server.folder, 'tickets.json'))).toBe(false);
  expect((await server.call('POST flows', { flow: exact })).json).toMatchObject({ id: 'tickets', version: 1 });
});

test.each([
  ['POST flows', '{"flow": ', 400, /not valid JSON/],
  ['POST flows', '['.repeat(500), 400, /nested/],
  ['POST flows', { flow: flowOf({}, { nmae: 'x' }) }, 400, /Did you mean "name"/],
  ['POST flows', { template: 'absent' }, 404, /no template/],
  ['PUT flows/a', { flow: flowOf() }, 400, /needs the field "baseVersion"/],
  ['POST sign-in', { token: 'x'.repeat(2000) }, 413, /at most 1024 bytes/],
  ['GET provenance?limit=0', undefined, 400, /at least 1/],
  ['GET flows/..%2Foutside', undefined, 404, /no flow/],
  ['GET flows/%E0', undefined, 400, /decode/],
  ['GET flows/a/versions/first', undefined, 404, /no version/],
  [`GET flows/a/queues/${'q'.repeat(3000)}`, undefined, 400, /longer than/],
  ['PUT flows/a/secrets/a%3Eb', { value: '' }, 422, /named like a parameter/],
  ['PATCH flows', undefined, 404, /no route PATCH \/api\/flows/],
])('a bad request is refused clearly (%#)', async (request, body, status, message) => {
  const server = await TestServer.start({ 'a.json': flowOf(), '../outside.json': flowOf() });
  expect(await server.call(request, body)).toMatchObject({ status, json: { message: expect.stringMatching(message) } });
  expect(await server.get('flows')).toHaveLength(1);
});

test('a damaged file opens as its last good version, and one that never had any says what is wrong', async () => {
  const server = await TestServer.start({ 'a.json': flowOf(), 'b.json': '{"millrace": 1,\n  "name" "B"}' });
  server.write('a.json', '');
  await server.restart();
  expect(await server.get('flows/a')).toMatchObject({ flow: { name: 'Tickets' } });
  expect(await server.get('flows/a/status')).toMatchObject({ damage: expect.stringMatching(/empty/) });
  expect(await server.call('GET flows/b')).toMatchObject({
    status: 422,
    json: { problems: [{ line: 2, column: 10 }] },
  });
  expect(await server.get('flows')).toMatchObject([{ problems: 1 }, { problems: 1 }]);
  expect((await server.call('DELETE flows/b')).status).toBe(200);
});

test('inspecting tells what an import would lack, and offers no flow that reading had to cut', async () => {
  const server = await TestServer.start();
  const inspect = async (flow) => (await server.call('POST inspect', { text: stringify(flow, '  ') })).json;
  const flow = flowOf({ key: '#{key}' }, { parameters: { key: { secret: true } }, services: { s: { type: 'Novel' } } });
  expect(await inspect(flow)).toMatchObject({
    flow: { services: { s: { type: 'Novel' } } },
    secretsNeeded: ['key'],
    problems: [{ code: 'parameter_without_value', line: 10 }, { code: 'unused_service' }, { code: 'unknown_type' }],
  });
  expect(await inspect(flowOf({}, { extra: 1 }))).toEqual({ problems: [expect.anything()], secretsNeeded: [] });
  expect(await server.get('flows')).toEqual([]);
});

test('a password is in no answer, saved file, message or stored version', async () => {
  const withService = (config) =>
    flowOf({}, { services: { db: { type: 'MongoDBLookupService', config: { collection: 'c', ...config } } } });
  // The test's own server is no MongoDB, which makes for a connection error.
  const server = await TestServer.start({}, { MILLRACE_MONGO_URI: 'unused' });
  const uri = `mongodb://app:tulip-1@${new URL(server.origin).host}/?serverSelectionTimeoutMS=200`;
  const flow = withService({ uri, user: 'app', password: 'tulip-2' });
  server.write('by-hand.json', { ...flow, name: 'By hand' });
  await server.call('POST inspect', { text: stringify(flow) });
  await server.call('POST flows', { flow });
  await server.call('PUT flows/tickets/secrets/db_password', { value: 'tulip-3' });
  await server.call('POST flows/tickets/validate', {
    flow: withService({ uri, tls: uri, cacheFor: '#{db_password}' }),
  });

  for (const id of ['by-hand', 'tickets']) {
    expect(await server.get(`flows/${id}`)).toMatchObject({
      secretsSet: expect.arrayContaining(['db_uri_password', 'db_password']),
    });
    expect((await server.call(`POST flows/${id}/services/db/test`)).json).toMatchObject({ ok: false });
    for (const part of ['export', 'versions/1', 'status'])
      expect((await server.call(`GET flows/${id}/${part}`)).status).toBe(200);
  }
  expect(await server.get('services')).toMatchObject([{ flow: 'by-hand', id: 'db', usedBy: [] }, { flow: 'tickets' }]);
  const stored = readFileSync(join(server.root, 'data', 'state.mdb'), 'latin1');
  expect(
    [...server.answers, ...server.printed, server.read('tickets.json'), stored].join().match(/tulip-\d/g),
  ).toBeNull();
});

test('the OpenAPI document has every route, and each reference in it leads somewhere', async () => {
  const { json, text } = await (await TestServer.start()).call('GET openapi.json');
  const operations = Object.values(json.paths).flatMap(Object.values);
  expect(operations.map(({ operationId }) => operationId).sort()).toEqual(Object.keys(routes).sort());
  const referred = new Set(text.match(/(?<="\$ref":")[^"]+/g));
  expect(referred).toContain('#/components/schemas/Flow');
  for (const reference of referred) expect(json.components.schemas).toHaveProperty([reference.split('/')[3]]);
});
