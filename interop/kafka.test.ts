// Against librdkafka's mock cluster, or the brokers in MILLRACE_TEST_KAFKA. Those must make a topic of four partitions
// when it is first written to. kcat is the independent client.

import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { builtIn } from '@millrace/processors';
import { runProcessor, TestContext } from '@millrace/processors/testing';
import { afterAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { SESSION_TIMEOUT, startKafka } from '../test-support/brokers.ts';
import { makeCertificates } from '../test-support/certificates.ts';
import { parseLines, Terminal } from '../test-support/cli.ts';
import { ClusterTerminal, useServers } from '../test-support/cluster-rig.ts';
import { eventually } from '../test-support/eventually.ts';
import { kafkaGate } from '../test-support/kafka-gate.ts';
import { framed, messagesContract, numbered, Reading, TEA } from '../test-support/message-contracts.ts';
import { mockRegistry } from '../test-support/mock-registry.ts';
import { scratchFolder } from '../test-support/scratch-folder.ts';
import { serving } from '../test-support/served-terminal.ts';

const isMock = !process.env.MILLRACE_TEST_KAFKA;
const kafka = await startKafka();
const { brokers } = kafka;
afterAll(() => kafka.stop());

let topic: string;
beforeEach(async () => {
  topic = `millrace-test-${randomBytes(4).toString('hex')}`;
  await eventually(async () => (await kafka.kcat(['-L', '-t', topic])).includes('partition 3'));
});

const reading = () => ({ brokers, topic, group: topic, sessionTimeout: SESSION_TIMEOUT });
const read = (settings = {}, more = {}) => new Reading('KafkaRead', { ...reading(), ...settings }, more);
const write = (input, settings = {}, more = {}) =>
  runProcessor(builtIn.processors.get('KafkaWrite'), { config: { brokers, topic, ...settings }, input, ...more });
const produce = (lines, ...args) => kafka.kcat(['-P', '-t', topic, ...args], `${lines.join('\n')}\n`);
const consume = async (format, ...args) =>
  (await kafka.kcat(['-C', '-t', topic, '-f', `${format}\n`, '-X', 'fetch.wait.max.ms=20', ...args]))
    .split('\n')
    .slice(0, -1);
const copyToFile = (terminal) =>
  terminal.chain({
    read: { type: 'KafkaRead', config: reading() },
    save: { type: 'WriteFile', config: { path: 'out.jsonl', mode: 'append' } },
  });
const check = (settings, folder?) => {
  const { connection } = builtIn.processors.get('KafkaRead');
  return connection.check(connection.config.parse({ topic, ...settings }), new TestContext({ folder }));
};
const lag = async () => {
  const { subscription, config } = builtIn.processors.get('KafkaRead');
  return (await subscription.describe(config.parse(reading()), new TestContext()))?.lag.amount;
};

messagesContract(['KafkaRead', 'KafkaWrite'], {
  reading,
  writing: () => ({ brokers, topic, key: 'one' }),
  async publish(values) {
    const parts = values.flatMap((value) => [Buffer.from('one\x02'), Buffer.from(value), Buffer.from('\x03')]);
    await kafka.kcat(
      ['-P', '-t', topic, '-K', '\x02', '-D', '\x03', '-X', 'partitioner=murmur2'],
      Buffer.concat(parts),
    );
  },
  listen: (count) => ({ values: consume('%s', '-c', `${count}`) }),
});

test('keys, headers and tombstones arrive, in any codec that is known, and another stops the reading', async () => {
  const pad = 'x'.repeat(500);
  await produce([`a:{"n":1,"pad":"${pad}"}`], '-p', '2', '-K:', '-z', 'gzip', '-H', 'trace=t1', '-H', 'trace=t2');
  await produce([`b:{"n":2,"pad":"${pad}"}`], '-p', '2', '-K:', '-z', 'snappy', '-H', 'constructor=c');
  await produce(['a:', '{"shop"=1}:'], '-p', '2', '-K:', '-Z');
  await produce(['{"id":7}|'], '-p', '2', '-K|', '-Z');
  const source = await read({ keyField: 'id' }).until(5);
  expect(source.texts.slice(2)).toEqual(['{"id":"a"}', '{"id":"{\\"shop\\"=1}"}', '{"id":7}']);
  expect(source.attributes[0]).toEqual({
    'kafka.topic': topic,
    'kafka.partition': '2',
    'kafka.offset': '0',
    'kafka.timestamp': expect.stringMatching(/^2.*Z$/),
    'kafka.key': 'a',
    'kafka.header.trace': 't1, t2',
  });
  expect(source.attributes.slice(1, 3)).toMatchObject([
    { 'kafka.offset': '1', 'kafka.header.constructor': 'c' },
    { 'kafka.offset': '2', change: 'removed' },
  ]);
  await produce([`{"pad":"${pad}"}`], '-z', 'zstd');
  expect((await source.until(6)).texts[5]).toBe(`{"pad":"${pad}"}`);
  await produce([`{"pad":"${pad}"}`], '-z', 'lz4');
  await expect(source.until(7)).rejects.toMatchObject({
    code: 'unsupported_codec',
    message: expect.stringContaining('LZ4'),
    passing: false,
  });
});

test.each(['none', 'gzip', 'snappy'])(
  'kcat reads what is written with %s, where it puts those keys itself',
  async (compression) => {
    const keys = ['a', 'bb', 'ccc', 'dddd', 'é', 'c-17', '42', 'a longer key'];
    await produce(
      keys.map((key) => `${key}:kcat`),
      '-K:',
      '-X',
      'partitioner=murmur2',
    );
    const settings = { key: '${id}', compression, headers: { from: 'shop ${id}' } };
    const { errors } = await write([...keys.map((id) => ({ id })), { other: 1 }], settings);
    expect(errors).toMatchObject([{ code: 'key_missing' }]);
    await write([{ id: 'a' }], settings, { attributes: { change: 'removed' } });
    const found = (await consume('%k|%p|%h|%s', '-e', '-Z')).map((line) => line.split('|'));
    for (const key of keys) {
      const [[, partition], ...ours] = found.filter(([it]) => it === key);
      const values = [`{"id":"${key}"}`, ...(key === 'a' ? ['NULL'] : [])];
      expect(ours).toEqual(values.map((value) => [key, partition, `from=shop ${key}`, value]));
    }
  },
);

test('a record with an empty key is sent with none if the flow asks, but a tombstone is not', async () => {
  const settings = { key: '${id}', onEmptyKey: 'send' };
  expect((await write([{ other: 1 }], settings)).errors).toEqual([]);
  const removed = await write([{ other: 2 }], settings, { attributes: { change: 'removed' } });
  expect(removed.errors).toMatchObject([{ code: 'key_missing' }]);
  expect(await consume('%k|%s', '-e', '-Z')).toEqual(['NULL|{"other":1}']);
});

test('a preview shows the latest messages without a group, and "latest" begins at the end', async () => {
  await produce(numbered(1, 50), '-p', '1');
  expect((await read({}, { sampling: true }).until(20)).texts).toEqual(numbered(31, 50));
  expect(await lag()).toBeUndefined();
  const first = await read({ from: 'latest' }).ready();
  await first.stop();
  await produce(numbered(51, 53), '-p', '1');
  expect(await lag()).toBe(3);
  expect((await read({ from: 'latest' }).until(3)).texts).toEqual(numbered(51, 53));
  await eventually(async () => (await lag()) === 0);
});

test('an Avro key is read, also that of a tombstone, and a schema may refer to another', async () => {
  const registry = await mockRegistry();
  const order = (type) => ({ type: 'record', name: 'Order', fields: [{ name: 'tea', type }] });
  registry.add('tea', TEA);
  registry.add('order', order('Tea'), { references: [{ name: 'Tea', subject: 'tea', version: 1 }] });
  const [key, value] = [framed(1, TEA, { stock: 3 }), framed(2, order(TEA), { tea: { stock: 4 } })];
  const bytes = Buffer.concat([key, Buffer.from('|'), value, Buffer.from('\n'), key, Buffer.from('|\n')]);
  await kafka.kcat(['-P', '-t', topic, '-p', '0', '-K|', '-Z'], bytes);
  const source = await read({ format: 'avro', keyFormat: 'avro', registry: { url: registry.url } }).until(2);
  expect(source.texts).toEqual(['{"tea":{"stock":4}}', '{"stock":3}']);
  expect(source.attributes[0]['kafka.key']).toBe('{"stock":3}');
  await source.stop();
  const lost = read({ group: `${topic}-2`, format: 'avro', registry: { url: `${registry.url}/wrong` } });
  await expect(lost.until(1)).rejects.toMatchObject({ code: 'registry_refused', passing: false });
});

test('a member that takes nothing keeps its partitions, and hands over only what it has committed', async () => {
  const first = await read().ready();
  const all = [0, 1, 2, 3].flatMap((partition) => numbered(1, 50, { partition }));
  for (const partition of [0, 1, 2, 3])
    await produce(all.slice(50 * partition, 50 * partition + 50), '-p', `${partition}`);
  first.isCommitting = false;
  await first.until(200);
  await sleep(first.config.sessionTimeout + 1000);
  expect(first.context.lines).toHaveLength(1);

  const second = read();
  const joined = second.ready();
  // The rebalance is over by then on the mock cluster, and the commit is late for it.
  await sleep(first.config.sessionTimeout + 500);
  first.isCommitting = true;
  first.commit();
  await Promise.all([joined, eventually(() => first.context.lines.length === 2)]);
  for (const partition of [0, 1, 2, 3]) await produce(numbered(51, 51, { partition }), '-p', `${partition}`);
  await Promise.all([first.until(202), second.until(2)]);
  const last = [0, 1, 2, 3].flatMap((partition) => numbered(51, 51, { partition }));
  expect([...first.texts, ...second.texts].sort()).toEqual([...all, ...last].sort());
});

test('kills, and kcat joining the group for another topic, lose and double nothing', async () => {
  const terminal = new Terminal();
  copyToFile(terminal);
  let [sent, isSending] = [0, true];
  const sending = (async () => {
    for (; isSending; sent += 200, await sleep(100))
      await produce(
        numbered(sent + 1, sent + 200).map((line, at) => `${at % 8}|${line}`),
        '-K|',
      );
  })();
  onTestFinished(() => {
    isSending = false;
    return sending;
  });
  const count = () => (terminal.read('out.jsonl') ?? '').split('\n').length - 1;
  const progress = async () => {
    const before = count();
    await eventually(() => count() > before + 500);
  };
  for (let kills = 0; kills < 3; kills++) {
    const { child, ended } = terminal.start('run flow.json');
    await progress();
    if (kills === 1) {
      await kafka.kcat(['-P', '-t', `${topic}-other`], 'x\n');
      const group = [
        'partition.assignment.strategy=roundrobin',
        'auto.offset.reset=earliest',
        'session.timeout.ms=6000',
      ];
      const args = [...group.flatMap((it) => ['-X', it]), '-c', '1', '-G', topic, `${topic}-other`];
      expect(await kafka.kcat(args)).toBe('x\n');
      await progress();
    }
    child.kill('SIGKILL');
    await ended;
  }
  isSending = false;
  await sending;
  await produce(['{"n":0}']);
  const { child, ended } = terminal.start('run flow.json');
  await eventually(async () => (await lag()) === 0);
  child.kill('SIGINT');
  await ended;
  const numbers = parseLines(terminal.read('out.jsonl')).flatMap(({ n }) => n || []);
  for (let key = 0; key < 8; key++) {
    const expected = Array.from({ length: sent / 8 }, (_, at) => 8 * at + key + 1);
    expect(numbers.filter((n) => (n - 1) % 8 === key)).toEqual(expected);
  }
});

test('a flow test connects nowhere, and a served flow reports its lag while it is stopped', async () => {
  const terminal = new Terminal();
  const send = { type: 'KafkaWrite', config: { brokers, topic, key: '${id}' } };
  terminal.chain({ read: { type: 'KafkaRead', config: reading() }, send });
  const expected = { send: { success: [{ id: 1 }], failure: 1 } };
  const tests = [{ name: 'needs a key', input: { read: [{ id: 1 }, {}] }, expect: expected }];
  terminal.write('flow.test.json', { millraceTest: 1, tests });
  expect(await terminal.run('test flow.json')).toMatchObject({ status: 0 });
  expect([await consume('%s', '-e'), await lag()]).toEqual([[], undefined]);

  await (await read().ready()).stop();
  await produce(numbered(1, 7));
  const { ask, owner, origin } = await serving(terminal);
  const tested = await ask('POST', 'flows/flow/connection/test', { section: 'processors', id: 'send' });
  expect(await tested.json()).toMatchObject({ ok: true });
  const metrics = () => fetch(`${origin}/metrics`, { headers: { authorization: `Bearer ${owner}` } });
  await eventually(async () =>
    (await (await metrics()).text()).includes('lag_messages{flow="flow",processor="read"} 7\n'),
  );
});

describe('on a cluster of workers', () => {
  const servers = useServers();

  test('the reading moves to another worker when its own is killed, and nothing is lost or doubled', async () => {
    const terminal = new ClusterTerminal(servers.fresh());
    await terminal.addWorkers(2);
    copyToFile(terminal);
    terminal.start('run flow.json');
    await produce(numbered(1, 1000), '-p', '0');
    await eventually(() => terminal.read('out.jsonl'));
    const { child } = await terminal.workerOf('read');
    await produce(numbered(1001, 2000), '-p', '0');
    child.kill('SIGKILL');
    await produce(numbered(2001, 3000), '-p', '0');
    await eventually(() => terminal.read('out.jsonl').endsWith('{"n":3000}\n'));
    expect(terminal.read('out.jsonl')).toBe(`${numbered(1, 3000).join('\n')}\n`);
  });
});

describe.runIf(isMock)('on the mock cluster', () => {
  test('an offset that has expired stops the reading, until it is told to go on', async () => {
    await produce(numbered(1, 2), '-p', '0');
    const first = await read().until(2);
    await first.stop();
    await produce(numbered(3, 800, { pad: 'x'.repeat(10_000) }), '-p', '0');
    const fault = { code: 'offset_expired', message: expect.stringContaining('offsets 2 to'), passing: false };
    await expect(read({}, { saved: first.saved }).until(1)).rejects.toMatchObject(fault);
    expect(await lag()).toBe(798);
    const next = await read({ onExpired: 'continue' }, { saved: first.saved }).until(1);
    expect(next.context.warnings).toMatchObject([{ code: 'offset_expired' }]);
    expect(next.texts[0]).toBe((await consume('%s', '-p', '0', '-c', '1'))[0]);
  });

  async function gated() {
    const folder = await scratchFolder();
    makeCertificates(folder);
    const [key, cert] = ['server.key', 'server.crt'].map((name) => readFileSync(`${folder}/${name}`));
    const gate = await kafkaGate(brokers, { key, cert }, ['shop', 'oolong']);
    const tls = { ca: `${folder}/ca.crt` };
    return { gate, access: { brokers: gate.brokers, tls, username: 'shop', password: 'oolong' } };
  }

  test('TLS and SASL work, and Test connection says which is wrong', async () => {
    const { gate, access } = await gated();
    await write([{ n: 1 }], access);
    const source = await read(access).until(1);
    expect(source.texts).toEqual(['{"n":1}']);
    expect(await check(access)).toMatchObject([
      { ok: true },
      { ok: true, message: expect.stringContaining('4 partitions') },
    ]);
    await expect(check({ ...access, password: 'rooibos' })).rejects.toMatchObject({ code: 'kafka_sign_in_failed' });
    await expect(check({ ...access, tls: undefined, useTls: true })).rejects.toMatchObject({
      code: 'kafka_tls_failed',
    });
    await expect(check({ brokers: gate.brokers })).rejects.toThrow('wants TLS');

    gate.hangUp();
    await produce(numbered(2, 2));
    const after = await source.until(2).then(
      () => source.texts.slice(1),
      async () => (await read(access, { saved: source.saved }).until(1)).texts,
    );
    expect(after).toEqual(['{"n":2}']);
  });

  test('a message that the broker refuses fails alone, and a leader that moves fails none', async () => {
    const { gate, access } = await gated();
    const [MESSAGE_TOO_LARGE, NOT_LEADER] = [10, 6];
    gate.refuse = (request) => (request.includes('"n":3') ? MESSAGE_TOO_LARGE : undefined);
    const run = await write(numbered(1, 5), { ...access, key: 'k' });
    expect([run.text.failure, run.errors[0].code]).toEqual([numbered(3, 3), 'message_too_large']);
    gate.refuse = () => NOT_LEADER;
    await expect(write(numbered(6, 6), access)).rejects.toMatchObject({ code: 'kafka_unavailable', passing: true });
  });
});
