import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { storedAs } from '@millrace/flow';
import { expect, onTestFinished, test } from 'vitest';
import { TestServer } from '../../../../test-support/test-server.ts';
import { recordVersion } from '../flows/versions.ts';

const flowOf = (type, config, more = {}) => ({
  millrace: 1,
  name: 'A',
  processors: { step: { type, config, discard: ['success'] } },
  ...more,
});

/** Notes each request's path, sign-in and body. */
async function site() {
  const requests: string[] = [];
  const server = createServer(async (request, response) => {
    requests.push([request.url, request.headers.authorization, await text(request)].filter(Boolean).join(' '));
    response.setHeader('content-type', 'application/json').end('{}');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  async function sentBy(millrace: TestServer, id: string): Promise<string | undefined> {
    const count = requests.length;
    expect((await millrace.call(`POST flows/${id}/start`, {})).status).toBe(200);
    await expect.poll(() => millrace.get(`flows/${id}/status`)).toMatchObject({ state: 'finished' });
    return requests[count];
  }
  const withToken = (token, more = {}) => flowOf('HttpFetch', { url, auth: { type: 'bearer', token } }, more);
  return { url, sentBy, withToken };
}

async function save(server: TestServer, id: string, flow): Promise<void> {
  const { version } = await server.get(`flows/${id}`);
  expect((await server.call(`PUT flows/${id}`, { flow, baseVersion: version })).status).toBe(200);
}

test('a secret follows its draft, its version and its copy', async () => {
  const { sentBy, withToken } = await site();
  const server = await TestServer.start({ 'a.json': withToken('first-word') });
  const { flow, createdAt } = await server.get('flows/a');
  const [name, revision] = ['step_auth_token', 'a'.repeat(32)];
  await server.call(`PUT flows/a/secrets/${name}/revisions/${revision}`, { value: 'second-word' });
  expect(await sentBy(server, 'a')).toBe('/ Bearer first-word');

  const stored = storedAs({ flow: 'a', createdAt, name, revision }, 'second-word');
  await save(server, 'a', { ...flow, parameters: { [name]: { secret: true, stored } } });
  await server.restart();
  expect(await sentBy(server, 'a')).toBe('/ Bearer second-word');
  expect(JSON.parse(server.read('a.json')).parameters).toEqual({ [name]: { secret: true } });
  await server.call('POST flows', { flow: { ...(await server.get('flows/a')).flow, name: 'B' } });

  await save(server, 'a', (await server.get('flows/a/versions/1')).flow);
  expect(await sentBy(server, 'a')).toBe('/ Bearer first-word');
  // What the command line reads.
  expect(await server.engine.secrets.values(server.engine.flowKey(`${server.folder}/a.json`))).toEqual({
    [name]: 'first-word',
  });
  await server.call('DELETE flows/a');
  expect(await sentBy(server, 'b')).toBe('/ Bearer second-word');
  expect(server.answers.join()).not.toContain('-word');
});

test("a value that is set by name holds at once, and neither an earlier draft nor another engine's flow undoes it", async () => {
  const { sentBy, withToken } = await site();
  const declared = withToken('#{token}', { parameters: { token: { secret: true } } });
  const [server, other] = [
    await TestServer.start({ 'a.json': declared }),
    await TestServer.start({ 'a.json': declared }),
  ];
  for (const it of [server, other]) await it.call('PUT flows/a/secrets/token', { value: 'old-word' });
  const drafts = [await server.get('flows/a'), await other.get('flows/a')];
  await server.call('PUT flows/a/secrets/token', { value: 'new-word' });
  for (const { flow } of drafts) {
    expect((await server.call('PUT flows/a', { flow, baseVersion: 1 })).json).toMatchObject({ version: 1 });
    expect(await sentBy(server, 'a')).toBe('/ Bearer new-word');
  }
  await server.call('DELETE flows/a/secrets/token');
  expect(await server.get('flows/a')).toMatchObject({ secretsSet: [] });
});

test('a secret that a variable overrides cannot be set, and a typed one is not named like it', async () => {
  const { sentBy, withToken } = await site();
  const server = await TestServer.start(
    { 'a.json': withToken('#{step_auth_token}', { parameters: { step_auth_token: { secret: true } } }) },
    { MILLRACE_PARAM_STEP_AUTH_TOKEN: 'given-word' },
  );
  expect(await server.call('PUT flows/a/secrets/step_auth_token', { value: 'x' })).toMatchObject({
    status: 409,
    json: { code: 'secret_overridden', message: expect.stringContaining('MILLRACE_PARAM_STEP_AUTH_TOKEN') },
  });
  expect(await sentBy(server, 'a')).toBe('/ Bearer given-word');
  await save(server, 'a', withToken('typed-word'));
  expect(await sentBy(server, 'a')).toBe('/ Bearer typed-word');
});

test('a secret that is a whole URI shows its server and database', async () => {
  const flow = flowOf('MongoQuery', { uri: '#{db}', collection: 'c' }, { parameters: { db: { secret: true } } });
  const server = await TestServer.start({ 'a.json': flow });
  await server.call('PUT flows/a/secrets/db', { value: 'mongodb://app:Koala@127.0.0.1:1/prod?appName=x' });
  const address = 'mongodb://app:***@127.0.0.1:1/prod';
  expect((await server.get('flows/a')).flow.parameters.db.stored.address).toBe(address);
  expect((await server.call('POST flows/a/start-settings', { flow })).json.step.server).toBe(address);
});

test('what a request signs in with reaches no viewer or export, and is sent as it was written', async () => {
  const { url, sentBy } = await site();
  const post = (body) => ({ method: 'POST', body });
  const cases = [
    [
      post({ user: 'ann', password: 'Koala', in: [{ client_secret: 'Koala' }] }),
      '/ {"user":"ann","password":"Koala","in":[{"client_secret":"Koala"}]}',
    ],
    [post({ passcode: 40417 }), '/ {"passcode":40417}'],
    [post('id=1&client_secret=Koala%21&scope=a'), '/ id=1&client_secret=Koala%21&scope=a'],
    [post('{"pwd": "Koala\\"1"}'), '/ {"pwd": "Koala\\"1"}'],
    [post('<a><w:Password t="x">Koala</w:Password></a>'), '/ <a><w:Password t="x">Koala</w:Password></a>'],
    [
      { query: { key: 'Koala', sig: 'Koala', 'X-Amz-Signature': 'Koala' } },
      '/?key=Koala&sig=Koala&X-Amz-Signature=Koala',
    ],
    [{ url: `${url}?q=a@b&key=Koala&sig=Koala%3D` }, '/?q=a@b&key=Koala&sig=Koala%3D'],
    [{ auth: { type: 'bearer', token: 'Koala#{x}9' } }, '/ Bearer Koala#{x}9'],
  ] as const;
  const server = await TestServer.start();
  for (const [index, [config, sent]] of cases.entries()) {
    server.write(`${index}.json`, flowOf('HttpFetch', { url, ...config }));
    for (const part of ['', '/export', '/versions/1', '/problems']) await server.get(`flows/${index}${part}`);
    expect(await sentBy(server, String(index))).toBe(sent);
  }
  expect(server.answers.join()).not.toMatch(/Koala|[^\w.]40417\b/);
});

test.each([
  ['mongodb://app:2024/Koala@host', 'mongodb://app:#{step_uri_password}@host'],
  ['app:Koala@host', 'app:#{step_uri_password}@host'],
  ['mongodb:/app:Koala@host', 'mongodb:#{step_uri_password}@host'],
  ['mongodb://app:Koala', 'mongodb://app:#{step_uri_password}'],
  ['mongodb://app:Koala#{x}9@host/db', 'mongodb://app:#{step_uri_password}@host/db'],
  ['mongodb://app:Koala#{port}Koala@host', 'mongodb://app:#{step_uri_password}#{port}#{step_uri_password_2}@host'],
  ['mongodb://app:p@ss/Koala@a:1,b:2/db?appName=a@b', 'mongodb://app:#{step_uri_password}@a:1,b:2/db?appName=a@b'],
  ['mongodb://a:27017,b:27017/db?appName=a@b', undefined],
  ['mongodb://[::1]:#{port}/db', undefined],
  ['mongodb://host:#{port}', undefined],
  ['https://host:8080/users/ann@example.org?pageToken=1', undefined],
])('of the URI %s only the password is hidden', async (uri, shown = uri) => {
  const server = await TestServer.start({
    'a.json': flowOf('MongoQuery', { uri, collection: 'c' }, { parameters: { port: { default: 1 } } }),
  });
  expect((await server.get('flows/a')).flow.processors.step.config.uri).toBe(shown);
  for (const part of ['export', 'problems']) await server.get(`flows/a/${part}`);
  expect(server.answers.join()).not.toContain('Koala');
});

test("a value that was set by name comes back with its version, and a deleted flow's copy gets no successor's", async () => {
  const { sentBy, withToken } = await site();
  const declared = withToken('#{token}', { parameters: { token: { secret: true } } });
  const server = await TestServer.start({ 'a.json': declared });
  await server.call('PUT flows/a/secrets/token', { value: 'first-word' });
  await save(server, 'a', withToken('#{token}', { parameters: { token: { default: 'second-word' } } }));
  expect(await sentBy(server, 'a')).toBe('/ Bearer second-word');
  const { flow } = await server.get('flows/a/versions/1');
  await save(server, 'a', flow);
  expect(await sentBy(server, 'a')).toBe('/ Bearer first-word');

  await server.call('DELETE flows/a');
  await server.call('POST flows', { flow: declared });
  await server.call('PUT flows/a/secrets/token', { value: 'third-word' });
  expect((await server.call('POST flows', { flow })).json).toMatchObject({ id: 'a-2', secretsSet: [] });
});

test('a version that was stored with a key in its text hides it, and is restored with it', async () => {
  const { url, sentBy } = await site();
  const server = await TestServer.start();
  const old = JSON.stringify(flowOf('HttpFetch', { url, query: { key: 'Koala' } }));
  await recordVersion(server.engine.store, server.engine.flowKey(`${server.folder}/a.json`), old, {
    author: '',
    message: '',
  });
  server.write('a.json', flowOf('HttpFetch', { url }));
  await save(server, 'a', (await server.get('flows/a/versions/1')).flow);
  expect(await sentBy(server, 'a')).toBe('/?key=Koala');
  expect(server.answers.join()).not.toContain('Koala');
});
