import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createProxy } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { TestContext, type TestSetting } from '@millrace/processors/testing';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../../../../test-support/eventually.ts';
import { mockServer, type Responder } from '../../../../../test-support/mock-server.ts';
import { scratchFolder } from '../../../../../test-support/scratch-folder.ts';
import { isPrivateAddress } from './address-guard.ts';
import { type ClientOptions, decodeText, HttpClient, type HttpRequest } from './index.ts';
import { retryAfterMs } from './retry.ts';
import { SAMPLE_ORIGIN } from './sample-origin.ts';

async function serve(respond: Responder) {
  const server = await mockServer(respond);
  onTestFinished(server.close);
  return server;
}

async function setUp(respond: Responder, options: ClientOptions = {}, setting: TestSetting = {}) {
  const server = await serve(respond);
  const resolver = async () => [{ address: '127.0.0.1', family: 4 }];
  const defaults = { namedUrls: [server.origin], backOffMs: 1, environment: {}, resolver };
  const client = new HttpClient({ ...defaults, ...options }, new TestContext(setting));
  onTestFinished(() => client.close());
  const send = (url = '/', request: Partial<HttpRequest> = {}) =>
    client.send({ url: new URL(url, server.origin), ...request });
  return { ...server, send };
}

test.each([
  ['gzip', gzipSync],
  ['br', brotliCompressSync],
])('decompresses %s, and counts the limit after that', async (name, compress) => {
  const { send } = await setUp((_, response) =>
    response.setHeader('content-encoding', name).end(compress('x'.repeat(9000))),
  );
  expect((await send()).body.toString()).toBe('x'.repeat(9000));
  await expect(send('/', { maxBytes: 8999 })).rejects.toMatchObject({ kind: 'too-large', attempts: 1 });
});

test('a body that is cut off is retried, and is never a response', async () => {
  const { send } = await setUp((_, response) => {
    response.writeHead(200, { 'content-length': 50 }).write('half', () => response.destroy());
  });
  await expect(send()).rejects.toMatchObject({ kind: 'network', attempts: 4 });
});

test.each([
  ['GET', 500, 4],
  ['GET', 404, 1],
  ['POST', 500, 1],
  ['POST', 503, 4],
  ['PUT', 502, 4],
])('%s answered with %i is sent %i times', async (method, status, times) => {
  const { send, requests } = await setUp((_, response) => response.writeHead(status).end('no'));
  expect(await send('/', { method })).toMatchObject({ status, attempts: times, body: Buffer.from('no') });
  expect(requests).toHaveLength(times);
});

test('a POST is repeated only if it cannot have arrived', async () => {
  const closed = await mockServer(() => '');
  await closed.close();
  const { send } = await setUp((_, response) => void response.destroy(), { allowHosts: ['127.0.0.1'] });
  await expect(send('/', { method: 'POST' })).rejects.toMatchObject({ attempts: 1, wasSent: true });
  await expect(send(closed.origin, { method: 'POST' })).rejects.toMatchObject({ attempts: 4, wasSent: false });
});

test('Retry-After pauses the whole host, and a very long one ends the attempts', async () => {
  const { send, requests } = await setUp(
    ({ url }, response) => {
      if (url === '/later') return response.writeHead(503, { 'retry-after': '3600' }).end();
      return requests.length === 1 ? response.writeHead(429, { 'retry-after': '1' }).end() : 'ok';
    },
    { concurrency: 1 },
  );
  await Promise.all([send('/a'), send('/b')]);
  expect(requests[1].time - requests[0].time).toBeGreaterThanOrEqual(1000);
  expect(await send('/later')).toMatchObject({ attempts: 1, retryAfterMs: 3_600_000 });
});

test.each([
  ['7', 7000],
  ['Thu, 01 Jan 1970 00:00:09 GMT', 4000],
  ['Thu Jan  1 00:00:01 1970', 0],
  ['-3', undefined],
  ['soon', undefined],
])('Retry-After: %s', (header, ms) => expect(retryAfterMs(header, 5000)).toBe(ms));

test('keeps the gap between requests to a host', async () => {
  const { send, requests } = await setUp(() => 'ok', { concurrency: 1, delayMs: 40 });
  await Promise.all([send(), send(), send()]);
  for (const at of [1, 2]) expect(requests[at].time - requests[at - 1].time).toBeGreaterThanOrEqual(40);
});

test('a redirect to another origin carries no credentials, and 303 turns into GET', async () => {
  const other = await serve(() => 'there');
  const { send, requests } = await setUp(
    ({ url }, response) =>
      response.writeHead(url === '/' ? 307 : 303, { location: url === '/' ? '/b' : other.origin }).end(),
    { allowHosts: [`127.0.0.1:${other.port}`] },
  );
  const headers = { authorization: 'hush', 'x-own-name': 'hush', accept: 'text/csv' };
  expect((await send('/', { method: 'POST', headers, body: 'b' })).url.origin).toBe(other.origin);
  expect(requests[1]).toMatchObject({ method: 'POST', headers, body: Buffer.from('b') });
  expect(other.requests[0]).toMatchObject({ method: 'GET', headers: { accept: 'text/csv' } });
  expect(JSON.stringify(other.requests)).not.toContain('hush');
});

test('a redirect can be declined, and a loop ends', async () => {
  const { send } = await setUp(({ url }, response) =>
    response.writeHead(302, { location: url === '/a' ? '/b' : '/a' }).end(),
  );
  expect((await send('/a', { follow: () => false })).redirectTo?.pathname).toBe('/b');
  await expect(send('/a')).rejects.toMatchObject({ kind: 'redirect-loop' });
});

test('tells private addresses from public ones', () => {
  const hidden = ['127.8.0.1', '10.1.2.3', '172.20.0.1', '192.168.4.4', '169.254.7.7', '100.64.0.9', '0.0.0.0'];
  hidden.push('::', '::1', '::7f00:1', 'fe80::2', 'fd12::1', '::ffff:10.0.0.1', '64:ff9b::a00:1', '2002:a00:1::');
  expect(hidden.filter((address) => !isPrivateAddress(address))).toEqual([]);
  expect(['93.184.1.1', '2a00:1450::1', '64:ff9b::5db8:101'].filter(isPrivateAddress)).toEqual([]);
});

test('reaches a private address only by a name that the flow gave', async () => {
  const other = await serve(() => 'inside');
  const { send } = await setUp((_, response) => response.writeHead(302, { location: other.origin }).end(), {
    allowHosts: ['named.test'],
  });
  for (const url of ['/', other.origin, `http://unnamed.test:${other.port}`, SAMPLE_ORIGIN])
    await expect(send(url)).rejects.toMatchObject({ kind: 'blocked', attempts: 1 });
  expect(other.requests).toEqual([]);
  expect((await send(`http://named.test:${other.port}`)).status).toBe(200);
});

test('goes through the proxy that the environment names, but not for loopback or a private name', async () => {
  const proxy = await serve(() => 'proxied');
  const environment = { HTTP_PROXY: `http://ann:pw@127.0.0.1:${proxy.port}` };
  const { send } = await setUp(() => 'direct', { environment, allowHosts: ['named.test'] });
  expect((await send('http://named.test/a')).body.toString()).toBe('proxied');
  expect((await send()).body.toString()).toBe('direct');
  await expect(send('http://unnamed.test/')).rejects.toMatchObject({ kind: 'blocked' });
  expect(proxy.requests).toMatchObject([
    { url: 'http://named.test/a', headers: { 'proxy-authorization': 'Basic YW5uOnB3' } },
  ]);
});

test('trusts a certificate only if its authority is given, also through a proxy', async () => {
  const folder = await scratchFolder();
  const subject = '-subj /CN=mock -addext subjectAltName=IP:127.0.0.1';
  execSync(`openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem ${subject}`, {
    cwd: folder,
    stdio: 'ignore',
  });
  const [key, cert] = ['key', 'ca'].map((name) => readFileSync(`${folder}/${name}.pem`));
  const server = createServer({ key, cert }, (_, response) => response.end('safe')).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = `https://127.0.0.1:${server.address().port}`;
  const send = async (ca?: string, proxy?: string) =>
    (await setUp(() => '', { ca, proxy, namedUrls: [url] }, { folder })).send(url);
  await expect(send()).rejects.toMatchObject({ kind: 'tls', attempts: 1 });
  expect((await send('ca.pem')).body.toString()).toBe('safe');

  let tunnels = 0;
  const proxy = createProxy().on('connect', (_, socket) => {
    tunnels++;
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(server.address().port, '127.0.0.1'), socket, () => {});
  });
  onTestFinished(() => void proxy.close());
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const via = `http://127.0.0.1:${proxy.address().port}`;
  await expect(send(undefined, via)).rejects.toMatchObject({ kind: 'tls', attempts: 1 });
  expect((await send('ca.pem', via)).body.toString()).toBe('safe');
  expect(tunnels).toBe(2);
});

test('takes headers as large as a browser does, and does not ask again for larger ones', async () => {
  const { send } = await setUp((request, response) =>
    response.setHeader('set-cookie', 'x'.repeat(Number(request.url.slice(1)))).end('here'),
  );
  expect((await send('/200000')).body.toString()).toBe('here');
  await expect(send('/2000000')).rejects.toMatchObject({ kind: 'too-large', attempts: 1 });
});

test.each(['gzip', 'br'])('an empty body that is labelled %s is empty', async (name) => {
  const { send } = await setUp((_, response) => response.setHeader('content-encoding', name).end());
  expect((await send()).body).toHaveLength(0);
});

test('a server that never answers times out, and the signal aborts the wait', async () => {
  const aborter = new AbortController();
  const impatient = await setUp(() => undefined, { totalMs: 30, retries: 0 });
  await expect(impatient.send()).rejects.toMatchObject({ kind: 'timeout' });

  const { send, requests } = await setUp(() => undefined, { concurrency: 1 }, { signal: aborter.signal });
  const outcomes = Promise.allSettled([send(), send()]);
  await eventually(() => requests.length > 0);
  aborter.abort('stopped');
  expect(await outcomes).toMatchObject([{ reason: 'stopped' }, { reason: 'stopped' }]);
  await expect.poll(() => requests[0].isAborted, { timeout: 10_000 }).toBe(true);
});

test('serves the sample site from its folder, and nothing beside it', async () => {
  const folder = await scratchFolder({ 'sample-site/index.html': 'home', 'beside.txt': 'private' });
  const { send } = await setUp(() => '', { namedUrls: [SAMPLE_ORIGIN] }, { folder });
  const { body, headers } = await send(SAMPLE_ORIGIN);
  expect(body.toString()).toBe('home');
  expect((await send(SAMPLE_ORIGIN, { headers: { 'if-none-match': `${headers.etag}` } })).status).toBe(304);
  expect((await send(`${SAMPLE_ORIGIN}/..%2Fbeside.txt`)).status).toBe(404);
});

test.each([
  ['\xa4', 'text/plain; charset=ISO-8859-15', '€'],
  ['\xc3\xa9\x80', 'text/plain; charset=nonsense', 'é\ufffd'],
  ['\x80', 'text/html', '€'],
  ['<a title="<meta charset=gbk>">\xc3\xa9', 'text/html', '<a title="<meta charset=gbk>">é'],
  ['\xef\xbb\xbf\xc3\xa9', 'text/plain; charset=latin1', 'é'],
  ['<meta charset="gbk">\xd6\xd0', 'text/html', '<meta charset="gbk">中'],
])('decodes %j as %s', (bytes, type, text) => expect(decodeText(Buffer.from(bytes, 'latin1'), type)).toBe(text));

test('a timeout of a month is not over at once', async () => {
  const month = 30 * 86_400_000;
  const late = (_, response) => void setTimeout(() => response.end('late'), 20);
  const { send } = await setUp(late, { idleMs: month, totalMs: month, retries: 0 });
  expect((await send()).body.toString()).toBe('late');
});
