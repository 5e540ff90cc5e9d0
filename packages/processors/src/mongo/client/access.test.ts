import dns from 'node:dns';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { inspect } from 'node:util';
import { MongoClient } from 'mongodb';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { makeCertificates } from '../../../../../test-support/certificates.ts';
import { TestMongod } from '../../../../../test-support/mongod.ts';
import { lookupRecord } from '../../lookup/lookup-record.ts';
import { runProcessor, TestContext } from '../../testing/index.ts';
import { mongoDbLookupService } from '../mongo-lookup-service.ts';
import { mongoStore } from '../mongo-store.ts';

const PASSWORD = 'hush@/:%-4417';
const folder = mkdtempSync(path.join(tmpdir(), 'millrace-tls-'));
const file = (name: string) => path.join(folder, name);
const tls = { ca: 'ca.crt', certificate: 'client.crt', key: 'client.key' };
let server: TestMongod;

beforeAll(async () => {
  makeCertificates(folder);
  const certificates = ['--tlsCAFile', file('ca.crt'), '--tlsCertificateKeyFile', file('server.pem')];
  server = await TestMongod.start(['--auth', '--tlsMode', 'requireTLS', ...certificates]);
  const options = { tls: true, tlsCAFile: file('ca.crt'), tlsCertificateKeyFile: file('client.pem') };
  const roles = [{ role: 'readWrite', db: 'open' }];
  const first = new MongoClient(server.uri, options);
  const root = new MongoClient(server.uri, { ...options, auth: { username: 'root', password: 'root' } });
  await first.db('admin').command({ createUser: 'root', pwd: 'root', roles: ['root'] });
  await root.db('admin').command({ createUser: 'clerk', pwd: PASSWORD, roles });
  await Promise.all([first.close(), root.close()]);
});

afterAll(async () => {
  await server?.stop();
  rmSync(folder, { recursive: true });
});

const settings = (more) => ({
  uri: server.uri,
  database: 'open',
  collection: 'c',
  user: 'clerk',
  password: PASSWORD,
  tls,
  ...more,
});
const store = (more = {}, signal?) =>
  runProcessor(mongoStore, {
    folder,
    signal,
    config: settings({ key: ['k'], ...more }),
    input: [{ k: 1, v: 'found' }],
  });
const hurried = (uri: string) => `${uri}/?serverSelectionTimeoutMS=400`;

async function faultOf(more) {
  const fault = await store({ uri: hurried(server.uri), ...more }).then(
    () => expect.unreachable(),
    (error) => error,
  );
  expect(inspect(fault, { depth: 9 })).not.toMatch(/hush|4417/);
  return fault;
}

test('signs in with a password and a client certificate', async () => {
  expect((await store()).counters.inserted).toBe(1);
  const uri = server.uri.replace('//', `//clerk:${encodeURIComponent(PASSWORD)}@`);
  const inUri = { uri, user: undefined, password: undefined, tls: { ca: 'ca.crt', certificate: 'client.pem' } };
  const run = await runProcessor(lookupRecord, {
    folder,
    services: { s: { type: 'MongoDBLookupService', config: settings({ ...inUri, lookupValueField: 'v' }) } },
    config: { service: 's', keys: { k: 'k' }, resultPath: 'v' },
    input: [{ k: 1 }],
  });
  expect(run.output.success).toEqual([{ k: 1, v: 'found' }]);
  expect(run.context.lines.join()).not.toContain('hush');
});

test.each([
  ['a wrong password', { password: 'hush-wrong' }, 'mongo_sign_in_refused', /password/],
  ['no user', { user: undefined, password: undefined }, 'mongo_not_allowed', /Give a user/],
  ['a missing right', { database: 'closed' }, 'mongo_not_allowed', /not authorized on closed/],
  ['an unknown authority', { tls: { ...tls, ca: 'stranger.crt' } }, 'mongo_tls_failed', /certificate/],
  ['a key of another certificate', { tls: { ...tls, key: 'stranger.key' } }, 'mongo_tls_failed', /mismatch/],
  [
    'an unknown client certificate',
    { tls: { ca: 'ca.crt', certificate: 'stranger.pem' } },
    'mongo_tls_failed',
    /certificate/,
  ],
  ['no client certificate', { tls: { ca: 'ca.crt' } }, 'mongo_tls_failed', /client certificate/],
  ['no TLS', { tls: undefined }, 'mongo_tls_failed', /TLS/],
  ['a missing file', { tls: { ca: 'lost.crt' } }, 'mongo_tls_file', /lost\.crt/],
  ['an unescaped password', { uri: `mongodb://clerk:${PASSWORD}@db.invalid` }, 'mongo_uri_invalid', /percent-encoded/],
])('%s is named, and is not retried', async (_, more, code, message) => {
  expect(await faultOf(more)).toMatchObject({ code, passing: false, message: expect.stringMatching(message) });
});

test('an unknown host is named, and is not retried', async () => {
  const notFound = Object.assign(new Error('getaddrinfo ENOTFOUND db.invalid'), { code: 'ENOTFOUND' });
  const lookup = vi.spyOn(dns, 'lookup').mockImplementation((...args) => process.nextTick(args.at(-1), notFound));
  onTestFinished(() => lookup.mockRestore());
  const message = expect.stringContaining('db.invalid');
  expect(await faultOf({ uri: hurried('mongodb://db.invalid') })).toMatchObject({
    code: 'mongo_unknown_host',
    passing: false,
    message,
  });
});

test('a host that was found before is waited for', async () => {
  const plain = await TestMongod.start();
  onTestFinished(() => plain.stop());
  const lookup = vi.spyOn(dns, 'lookup');
  onTestFinished(() => lookup.mockRestore());
  const answer = (...reply) => lookup.mockImplementation((...args) => process.nextTick(args.at(-1), ...reply));
  const open = {
    uri: hurried(`mongodb://moved.invalid:${plain.port}`),
    user: undefined,
    password: undefined,
    tls: undefined,
  };
  answer(null, [{ address: '127.0.0.1', family: 4 }]);
  await store(open);
  answer(Object.assign(new Error('getaddrinfo EAI_AGAIN'), { code: 'EAI_AGAIN' }));
  expect(await faultOf(open)).toMatchObject({ code: 'mongo_unknown_host', passing: true });
});

test('the check stops at the sign-in', async () => {
  const config = mongoDbLookupService.config.parse(settings({ password: 'wrong' }));
  const stages = await mongoDbLookupService.check!(config, new TestContext({ folder }));
  expect(stages).toMatchObject([
    { name: 'Reach', ok: true },
    { name: 'Sign in', ok: false },
  ]);
});

test('a stop ends the wait for a server that never answers', async () => {
  const stop = new AbortController();
  const silent = createServer((socket) => {
    onTestFinished(() => void socket.destroy());
    stop.abort();
  }).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  const uri = `mongodb://127.0.0.1:${(silent.address() as AddressInfo).port}/?serverSelectionTimeoutMS=600000`;
  await expect(store({ uri }, stop.signal)).rejects.toMatchObject({ name: 'AbortError' });
  silent.close();
});

test('a server that is down is a passing fault', async () => {
  await server.halt('SIGKILL');
  expect(await faultOf({})).toMatchObject({ code: 'mongo_unreachable', passing: true });
});
