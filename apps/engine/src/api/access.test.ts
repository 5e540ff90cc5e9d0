import { once } from 'node:events';
import { statSync } from 'node:fs';
import { get } from 'node:http';
import { request } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { CALLER_HEADER, callerTag, routes } from '@millrace/flow/api';
import { expect, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { makeCertificates } from '../../../../test-support/certificates.ts';
import { bytesUnder } from '../../../../test-support/stored-bytes.ts';
import { TestServer } from '../../../../test-support/test-server.ts';
import { noteDeed } from '../access/audit.ts';

/** The status that the WebSocket's handshake gets. */
function handshake(server, headers) {
  const socket = new WebSocket(`${server.origin.replace('http', 'ws')}/api/live`, { headers });
  return new Promise((resolve) => {
    socket.on('upgrade', ({ statusCode }) => resolve(statusCode));
    socket.on('unexpected-response', (_request, { statusCode }) => resolve(statusCode));
  });
}

async function signIn(server) {
  const { headers } = await server.call('POST sign-in', { token: server.token }, {});
  return headers.get('set-cookie');
}

const bearer = (token) => ({ authorization: `Bearer ${token}` });
const tokenFor = async (server, name, role) => (await server.call('POST tokens', { name, role })).json.token;
const FLOW = {
  millrace: 1,
  processors: { make: { type: 'GenerateRecords', config: { records: [{}] }, discard: ['success'] } },
};

/** The names of the routes that answer these headers with another status. */
async function routesNotAnswering(status, server, headers) {
  const names = [];
  for (const [name, { method, path }] of Object.entries({
    ...routes,
    absent: { method: 'GET', path: '/api/absent' },
  })) {
    const response = await fetch(server.origin + path, { method, headers });
    await response.text();
    if (response.status !== status) names.push(name);
  }
  return names;
}

test('listens on loopback, and refuses every route and the WebSocket without the sign-in', async () => {
  const server = await TestServer.start();
  expect(server.origin).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(statSync(join(server.root, 'data', 'token')).mode & 0o777).toBe(0o600);

  for (const headers of [{}, bearer('wrong')]) {
    expect(await routesNotAnswering(401, server, headers)).toEqual(['signIn', 'health']);
    expect(await handshake(server, headers)).toBe(401);
  }
  for (const path of ['/API/Flows', '/api/flows/', '/Metrics', '/metrics/'])
    expect((await fetch(server.origin + path, { method: 'HEAD' })).status, path).toBe(401);
  expect(await (await fetch(`${server.origin}/healthz`)).text()).toBe('{"status":"ok"}');
  expect(await server.call('POST sign-in', { token: '' }, {})).toMatchObject({
    status: 401,
    json: { code: 'wrong_token' },
  });
});

test('/healthz says no more than that the store cannot be read', async () => {
  const server = await TestServer.start();
  vi.spyOn(server.engine.store, 'get').mockRejectedValueOnce(new Error('A private reason'));
  const response = await fetch(`${server.origin}/healthz`);
  expect([response.status, await response.json()]).toEqual([
    503,
    { code: 'unhealthy', message: 'The engine cannot read its store.' },
  ]);
});

test('a viewer can only read, and only the owner manages tokens', async () => {
  const server = await TestServer.start({ 'a.json': FLOW });
  const [viewer, editor] = [await tokenFor(server, 'wall', 'viewer'), await tokenFor(server, 'deploys', 'editor')];
  const open = await routesNotAnswering(403, server, bearer(viewer));
  expect(open.filter((name) => routes[name] && routes[name].method !== 'GET')).toEqual(['signIn', 'signOut']);
  expect(open).toEqual(expect.arrayContaining(['listFlows', 'savedProblems', 'searchProvenance', 'metrics']));
  expect(open.filter((name) => ['listTokens', 'listAudit'].includes(name))).toEqual([]);
  expect(await handshake(server, bearer(viewer))).toBe(101);

  const ofEditor = await routesNotAnswering(403, server, bearer(editor));
  expect(Object.keys(routes).filter((name) => !ofEditor.includes(name))).toEqual([
    'listTokens',
    'createToken',
    'revokeToken',
  ]);
  for (const name of ['Wall', 'Owner'])
    expect((await server.call('POST tokens', { name, role: 'viewer' })).status).toBe(409);
  expect(await server.get('tokens')).toMatchObject([{ name: 'deploys', role: 'editor' }, { name: 'wall' }]);
  expect(bytesUnder(server.data)).toContain('deploys');
  expect(bytesUnder(server.data)).not.toContain(editor.slice(3));
});

test('revoking a token ends its cookie and its open socket, and no other', async () => {
  const server = await TestServer.start();
  const token = await tokenFor(server, 'wall', 'viewer');
  const [cookie] = (await server.call('POST sign-in', { token }, {})).headers.get('set-cookie').split(';');
  expect(bytesUnder(server.data)).not.toContain(cookie.split('=')[1]);
  expect((await server.call('GET me', undefined, { cookie })).json).toEqual({ name: 'wall', role: 'viewer' });
  const sockets = [{ cookie }, bearer(server.token)].map(
    (headers) => new WebSocket(`${server.origin.replace('http', 'ws')}/api/live`, { headers }),
  );
  await Promise.all(sockets.map((socket) => once(socket, 'message')));

  const closed = once(sockets[0], 'close');
  await server.call('DELETE tokens/wall');
  expect((await closed)[0]).toBe(1008);
  expect(sockets[1].readyState).toBe(WebSocket.OPEN);
  // A new token of the same name does not bring the old one back.
  await tokenFor(server, 'wall', 'viewer');
  for (const headers of [{ cookie }, bearer(token)])
    expect((await server.call('GET flows', undefined, headers)).status).toBe(401);
});

test('signing out ends that cookie and its socket for good, and no other', async () => {
  const server = await TestServer.start();
  const [[cookie], [other]] = [(await signIn(server)).split(';'), (await signIn(server)).split(';')];
  const socket = new WebSocket(`${server.origin.replace('http', 'ws')}/api/live`, { headers: { cookie } });
  await once(socket, 'message');
  const closed = once(socket, 'close');
  expect((await server.call('POST sign-out', undefined, { cookie })).status).toBe(200);
  expect((await closed)[0]).toBe(1008);
  await server.restart();
  await server.call('POST sign-in', { token: server.token }, { cookie });
  expect((await server.call('GET me', undefined, { cookie })).status).toBe(401);
  expect((await server.call('GET me', undefined, { cookie: other })).status).toBe(200);

  const later = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 91 * 86_400_000);
  const { status } = await server.call('GET me', undefined, { cookie: other }).finally(() => later.mockRestore());
  expect(status).toBe(401);
});

test('a sign-in as someone else ends the earlier one, and a tab that expects that one cannot act', async () => {
  const server = await TestServer.start({ 'a.json': FLOW });
  const token = await tokenFor(server, 'Zoë', 'editor');
  const [earlier] = (await signIn(server)).split(';');
  const [cookie] = (await server.call('POST sign-in', { token }, { cookie: earlier })).headers
    .get('set-cookie')
    .split(';');
  expect((await server.call('GET me', undefined, { cookie: earlier })).status).toBe(401);
  const deleteAs = (caller) => server.call('DELETE flows/a', undefined, { cookie, [CALLER_HEADER]: callerTag(caller) });
  expect((await deleteAs({ name: 'owner', role: 'owner' })).json.code).toBe('other_caller');
  expect((await deleteAs({ name: 'Zoë', role: 'editor' })).status).toBe(200);
});

test('the audit list tells who changed or started what, without trials and refusals', async () => {
  const server = await TestServer.start({ 'a.json': FLOW });
  const editor = bearer(await tokenFor(server, 'deploys', 'editor'));
  const [cookie] = (await signIn(server)).split(';');
  await server.call('PUT flows/a', { flow: { ...FLOW, name: 'New' }, baseVersion: 1 }, editor);
  await server.call('POST flows/a/validate', { flow: FLOW }, editor);
  await server.call('POST flows/absent/start', {}, editor);
  await server.call('PUT flows/a/secrets/key', { value: 'hush' }, editor);
  await server.call('POST flows/a/start', { processors: ['make'] }, { cookie });
  await server.restart();
  expect((await server.get('audit')).entries.map(({ number, time, ...deed }) => deed)).toEqual([
    { who: 'owner', via: 'editor', action: 'start', flow: 'a', detail: 'processors: make' },
    { who: 'deploys', via: 'api', action: 'setSecret', flow: 'a', detail: 'name: key' },
    { who: 'deploys', via: 'api', action: 'saveFlow', flow: 'a', detail: 'version: 2' },
    { who: 'owner', via: 'api', action: 'createToken', detail: 'name: deploys, role: editor' },
  ]);
  expect(await server.get('audit?flow=a&before=4&limit=1')).toMatchObject({ entries: [{ number: 3 }], more: true });
  expect((await server.get('flows/a/versions'))[0].author).toBe('deploys');

  await Promise.all(['x', 'y', 'z'].map((who) => noteDeed(server.engine.store, { who, via: 'cli', action: 'run' }, 4)));
  expect((await server.get('audit')).entries.map(({ number }) => number)).toEqual([7, 6, 5, 4]);
});

test('with a certificate it speaks only TLS, and keeps the key from flows', async () => {
  const reading = { type: 'ReadFile', config: { path: 'server.key', format: 'lines' }, discard: ['success'] };
  const server = await TestServer.start({ 'a.json': { millrace: 1, processors: { reading } } });
  makeCertificates(server.folder);
  const file = (name) => join(server.folder, name);
  server.options = { tlsCert: file('server.crt'), tlsKey: file('stranger.key') };
  await expect(server.restart()).rejects.toMatchObject({ code: 'tls_unusable' });
  server.options.tlsKey = file('server.key');
  await server.restart();

  const ca = server.read('ca.crt');
  const ask = async (method, path, body) => {
    const asking = request(`${server.origin}/api/${path}`, { method, ca, headers: bearer(server.token) });
    return (await once(asking.end(body), 'response'))[0];
  };
  const signedIn = await ask('POST', 'sign-in', JSON.stringify({ token: server.token }));
  expect(signedIn.resume().headers['set-cookie'][0]).toMatch(/; Secure$/);
  expect(await json(await ask('GET', 'flows/a/problems'))).toMatchObject([{ code: 'path_private' }]);
  await once(
    new WebSocket(`${server.origin.replace('https', 'wss')}/api/live`, { ca, headers: bearer(server.token) }),
    'message',
  );
  await expect(fetch(`${server.origin.replace('https', 'http')}/healthz`)).rejects.toThrow();
});

test('the cookie works after a restart, and for this engine only', async () => {
  const [server, other] = [await TestServer.start(), await TestServer.start()];
  const setCookie = await signIn(server);
  expect(setCookie).toMatch(/; HttpOnly; SameSite=Strict$/);
  const [cookie] = setCookie.split(';');
  const [otherCookie] = (await signIn(other)).split(';');
  expect(cookie.split('=')[0]).not.toBe(otherCookie.split('=')[0]);

  await server.restart();
  expect((await server.call('GET flows', undefined, { cookie: `${otherCookie}; ${cookie}` })).status).toBe(200);
  expect(await handshake(server, { cookie, origin: server.origin })).toBe(101);
  expect((await other.call('GET flows', undefined, { cookie })).status).toBe(401);
});

test('refuses other origins and host names, even when signed in', async () => {
  const server = await TestServer.start({}, { MILLRACE_ALLOWED_HOSTS: 'a.test, Flows.test' });
  const authorization = `Bearer ${server.token}`;
  for (const origin of ['http://site.test', 'http://127.0.0.1:1', 'null']) {
    expect((await server.call('GET flows', undefined, { authorization, origin })).status).toBe(403);
    expect(await handshake(server, { authorization, origin })).toBe(403);
  }
  const statusAs = async (host) => {
    const [response] = await once(get(`${server.origin}/api/flows`, { headers: { authorization, host } }), 'response');
    return response.resume().statusCode;
  };
  const hosts = ['site.test', 'localhost.site.test', 'localhost:9', '[::1]:9', 'flows.test'];
  expect(await Promise.all(hosts.map(statusAs))).toEqual([403, 403, 200, 200, 200]);
  expect(await handshake(server, { authorization, host: 'site.test' })).toBe(403);
});

test('pages carry a content security policy, and a missing asset is not answered with the page', async () => {
  const { origin } = await TestServer.start();
  expect((await fetch(`${origin}/flows/a`)).headers.get('content-security-policy')).toMatch(/^default-src 'self';/);
  expect((await fetch(`${origin}/assets/absent.js`)).status).toBe(404);
});
