import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { MongoClient } from 'mongodb';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Cluster } from '../apps/engine/src/cluster/cluster.ts';
import { makeCertificates } from '../test-support/certificates.ts';
import { Terminal } from '../test-support/cli.ts';
import { eventually } from '../test-support/eventually.ts';
import { TestMongod } from '../test-support/mongod.ts';
import { TestNats } from '../test-support/nats.ts';

const PASSWORD = 'hush@/:%,-4417';
const ENCODED = encodeURIComponent(PASSWORD);
const folder = mkdtempSync(path.join(tmpdir(), 'millrace-tls-'));
const file = (name) => path.join(folder, name);
const tlsQuery = `tls=true&tlsCAFile=${file('ca.crt')}&tlsCertificateKeyFile=${file('client.pem')}`;
let nats: TestNats;
let mongod: TestMongod;

const settings = (more = {}) => ({
  nats: `tls://mill:${ENCODED}@127.0.0.1:${nats.port}`,
  natsCa: file('ca.crt'),
  natsCert: file('client.crt'),
  natsKey: file('client.key'),
  state: `mongodb://mill:${ENCODED}@127.0.0.1:${mongod.port}/state?${tlsQuery}`,
  ...more,
});

beforeAll(async () => {
  makeCertificates(folder);
  writeFileSync(file('members.key'), 'thesetsownkey', { mode: 0o600 });
  const subjects = '["millrace.>", "$JS.>", "_INBOX.>"]';
  nats = await TestNats.start(`
    tls { cert_file: "${file('server.crt')}", key_file: "${file('server.key')}", ca_file: "${file('ca.crt')}", verify: true }
    authorization { users: [
      { user: mill, password: "${PASSWORD}", permissions: { publish: ${subjects}, subscribe: ${subjects} } }
      { user: assignment, password: assignment, permissions: { publish: "other.>" } }
    ] }`);
  const tls = ['--tlsMode', 'requireTLS', '--tlsCAFile', file('ca.crt'), '--tlsCertificateKeyFile', file('server.pem')];
  mongod = await TestMongod.start(['--replSet', 'set', '--keyFile', file('members.key'), ...tls]);
  const client = (user = '') =>
    new MongoClient(`mongodb://${user}127.0.0.1:${mongod.port}/?directConnection=true&${tlsQuery}`);
  const [first, root] = [client(), client('root:root@')];
  const members = [{ _id: 0, host: `127.0.0.1:${mongod.port}` }];
  await first.db('admin').command({ replSetInitiate: { _id: 'set', members } });
  await eventually(async () => (await first.db('admin').command({ hello: 1 })).isWritablePrimary);
  await first.db('admin').command({ createUser: 'root', pwd: 'root', roles: ['root'] });
  await root.db('state').command({ createUser: 'mill', pwd: PASSWORD, roles: ['readWrite'] });
  await Promise.all([first.close(), root.close()]);
});

afterAll(async () => {
  await Promise.all([nats?.stop(), mongod?.stop()]);
  rmSync(folder, { recursive: true });
});

test('a flow runs on servers that demand passwords, TLS and client certificates, with the least rights', async () => {
  const { nats: url, natsCa, natsCert, natsKey, state } = settings();
  const env = { MILLRACE_NATS: url, MILLRACE_STATE: state, MILLRACE_NATS_CA: natsCa };
  const flags = ['--nats-cert', natsCert, '--nats-key', natsKey];
  const terminal = new Terminal();
  const worker = terminal.start(['worker', ...flags], env);
  await eventually(() => worker.output.stderr);
  terminal.chain({
    make: { type: 'GenerateRecords', config: { records: [{ n: 1 }] } },
    write: { type: 'WriteFile', config: { path: '-' } },
  });
  const { status, stdout, stderr } = await terminal.run(['run', 'flow.json', ...flags], { env });
  expect([status, stdout], stderr).toEqual([0, '{"n":1}\n']);

  const cluster = await Cluster.connect(settings());
  await expect(cluster.store.cutOff('nobody').finally(() => cluster.close())).resolves.toBeUndefined();
});

test.each([
  ['nats_sign_in_refused', () => ({ nats: `tls://mill:wrong-${ENCODED}@127.0.0.1:${nats.port}` })],
  ['nats_sign_in_refused', () => ({ nats: `tls://127.0.0.1:${nats.port}` })],
  ['nats_not_allowed', () => ({ nats: `tls://assignment:assignment@127.0.0.1:${nats.port}` })],
  ['nats_url_invalid', () => ({ nats: `tls://mill:${PASSWORD}@127.0.0.1:${nats.port}` })],
  ['nats_tls_failed', () => ({ natsCa: file('stranger.crt') })],
  ['nats_unreachable', () => ({ natsCert: undefined, natsKey: undefined })],
  ['nats_file', () => ({ natsCa: file('missing.crt') })],
  ['mongo_sign_in_refused', () => ({ state: settings().state.replace('mill:', 'mill:wrong-') })],
  ['mongo_not_allowed', () => ({ state: settings().state.replace('/state?', '/other?authSource=state&') })],
  ['mongo_tls_failed', () => ({ state: settings().state.replace('ca.crt', 'stranger.crt') })],
])('a refusal is told as %s, without the password', async (code, more) => {
  const error = await Cluster.connect(settings(more())).catch((it) => it);
  expect(error.code, error.message).toBe(code);
  expect(error.message).not.toMatch(/hush|4417/);
});

test('servers that cannot hold a cluster are refused', async () => {
  const [plain, standalone] = await Promise.all([TestNats.start(), TestMongod.start()]);
  onTestFinished(() => Promise.all([plain.stop(), standalone.stop()]));
  const connect = (url) => Cluster.connect({ nats: url, state: standalone.uri });
  await expect(connect(plain.url)).rejects.toMatchObject({ code: 'state_not_replica_set' });
  await expect(connect(plain.url.replace('nats:', 'tls:'))).rejects.toMatchObject({ code: 'nats_tls_failed' });
});
