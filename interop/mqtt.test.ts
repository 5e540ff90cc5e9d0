// Against Mosquitto, with mosquitto_pub and mosquitto_sub as the independent clients.

import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { builtIn } from '@millrace/processors';
import { runProcessor, TestContext } from '@millrace/processors/testing';
import { afterAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { debianProgram } from '../scripts/outside-programs.ts';
import { runClient, startMosquitto } from '../test-support/brokers.ts';
import { makeCertificates } from '../test-support/certificates.ts';
import { parseLines, Terminal } from '../test-support/cli.ts';
import { eventually } from '../test-support/eventually.ts';
import { messagesContract, numbered, Reading } from '../test-support/message-contracts.ts';
import { scratchFolder } from '../test-support/scratch-folder.ts';

const [PUB, SUB] = ['mosquitto_pub', 'mosquitto_sub'].map((name) => debianProgram(name, 'mosquitto-clients'));
const broker = await startMosquitto();
const { url } = broker;
afterAll(() => broker.stop());

let topic: string;
beforeEach(() => {
  topic = `test-${randomBytes(4).toString('hex')}`;
});

const read = (settings = {}, more = {}) => new Reading('MqttRead', { url, topic, ...settings }, more);
const write = (input, settings = {}) =>
  runProcessor(builtIn.processors.get('MqttWrite'), { config: { url, topic, ...settings }, input });
const pub = (args, input = '') => runClient(PUB, [...broker.args, '-q', '1', ...args], input);

async function publish(values) {
  if (values.every((value) => typeof value === 'string' && !value.includes('\n')))
    await pub(['-t', topic, '-l'], `${values.join('\n')}\n`);
  else for (const value of values) await pub(['-t', topic, '-s'], value);
}

/** Its session is made first, so that it misses nothing. */
async function listen(count, filter = topic, ...more) {
  const args = [...broker.args, '-q', '1', '-c', '-i', `sub-${topic}`, '-t', filter];
  await runClient(SUB, [...args, '-E']);
  return { values: runClient(SUB, [...args, '-C', `${count}`, ...more]).then((text) => text.split('\n').slice(0, -1)) };
}

describe.each(['5', '3.1.1'])('MQTT %s', (version) => {
  const settings = () => ({ url, topic, version });
  messagesContract(['MqttRead', 'MqttWrite'], { reading: settings, writing: settings, publish, listen });
});

test('a retained message comes once, QoS 0 arrives too, and an edited topic replaces the old one', async () => {
  await pub(['-t', `${topic}/a`, '-r', '-m', '{"n":1}']);
  const first = await (await read({ topic: `${topic}/+` }).ready()).until(1);
  await pub(['-t', `${topic}/b`, '-q', '0', '-m', '{"n":2}', '-V', '5', '-D', 'publish', 'user-property', 'unit', 'C']);
  await (await first.until(2)).stop();
  expect(first.attributes).toEqual([
    { 'mqtt.topic': `${topic}/a`, 'mqtt.retained': 'true' },
    { 'mqtt.topic': `${topic}/b`, 'mqtt.retained': 'false', 'mqtt.header.unit': 'C' },
  ]);
  const { saved } = first;
  await pub(['-t', `${topic}/b`, '-m', '{"n":3}']);
  const second = await read({ topic: `${topic}/+` }, { saved }).until(1);
  await second.stop();
  const third = await read({ topic: `${topic}/c` }, { saved }).ready();
  await pub(['-t', `${topic}/b`, '-m', '{"n":4}']);
  await pub(['-t', `${topic}/c`, '-m', '{"n":5}']);
  expect([...second.texts, ...(await third.until(1)).texts]).toEqual(['{"n":3}', '{"n":5}']);
});

test('a session that was dropped is reported', async () => {
  const first = await read().ready();
  await publish(numbered(1, 1));
  await (await first.until(1)).stop();
  const { subscription } = first.source;
  const context = new TestContext({ state: first.context.state });
  expect(await subscription.describe(first.config, context)).toMatchObject({ name: first.saved.get('reader') });
  await subscription.drop(first.config, context);
  expect((await read({}, { saved: first.saved }).ready()).context.warnings).toMatchObject([
    { code: 'mqtt_session_lost' },
  ]);
});

test("a record's text cannot choose another topic", async () => {
  const listener = await listen(2, `${topic}/#`, '-v');
  const rooms = ['hall', 'a/b', '#', '', 'x\u0000', 'küche'].map((room) => ({ room }));
  const { errors } = await write(rooms, { topic: `${topic}/\${room}` });
  expect(errors.map(({ code }) => code)).toEqual(Array(4).fill('invalid_topic'));
  expect(await listener.values).toEqual([`${topic}/hall {"room":"hall"}`, `${topic}/küche {"room":"küche"}`]);
});

test('TLS and passwords work, and what the broker refuses fails alone', async () => {
  const folder = await scratchFolder({ acl: 'user shop\ntopic readwrite open/#\n' });
  makeCertificates(folder);
  execFileSync(debianProgram('mosquitto_passwd', 'mosquitto'), ['-c', '-b', `${folder}/users`, 'shop', 'oolong']);
  const files = {
    certfile: 'server.crt',
    keyfile: 'server.key',
    cafile: 'ca.crt',
    password_file: 'users',
    acl_file: 'acl',
  };
  const lines = Object.entries(files).map(([name, file]) => `${name} ${folder}/${file}`);
  const guarded = await startMosquitto([...lines, 'require_certificate true', 'max_packet_size 1000'].join('\n'));
  onTestFinished(() => guarded.stop());
  const tls = { ca: `${folder}/ca.crt`, certificate: `${folder}/client.pem` };
  const access = { url: guarded.url.replace('mqtt:', 'mqtts:'), tls, username: 'shop', password: 'oolong' };

  const { connection } = builtIn.processors.get('MqttRead');
  const check = (more = {}) => connection.check(connection.config.parse({ ...access, ...more }), new TestContext());
  expect(await check()).toMatchObject([{ ok: true }]);
  await expect(check({ password: 'rooibos' })).rejects.toMatchObject({ code: 'mqtt_sign_in_failed', passing: false });
  await expect(check({ tls: undefined })).rejects.toMatchObject({ code: 'mqtt_tls_failed', passing: false });

  const source = await read({ ...access, topic: 'open/#' }).ready();
  const input = [{ to: 'open/1' }, { to: 'shut' }, { to: 'open/2', pad: 'x'.repeat(1000) }, { to: 'open/3' }];
  const { errors } = await write(input, { ...access, topic: '${to}' });
  expect(errors).toMatchObject([{ code: 'message_refused' }, { code: 'message_too_large' }]);
  while (!source.texts.at(-1)?.includes('3')) await source.next();
  expect([...new Set(source.texts)]).toEqual(['{"to":"open/1"}', '{"to":"open/3"}']);
});

test('kills and a restart of the broker lose nothing, on the way in or out', async () => {
  const terminal = new Terminal();
  terminal.chain({
    read: { type: 'MqttRead', config: { url, topic } },
    send: { type: 'MqttWrite', config: { url, topic: `${topic}-out` } },
    save: { type: 'WriteFile', config: { path: 'out.jsonl', mode: 'append' } },
  });
  const observer = await read({ topic: `${topic}-out` }).ready();
  await observer.stop();
  const saved = () => parseLines((terminal.read('out.jsonl') ?? '').replace(/[^\n]*$/, '')).map(({ n }) => n);
  let running = terminal.start('run flow.json');
  await eventually(() => running.output.stderr.includes('Subscribed'));
  for (let round = 0; round < 3; round++) {
    await publish(numbered(3000 * round + 1, 3000 * round + 3000));
    if (round === 1) await broker.restart();
    else {
      running.child.kill('SIGKILL');
      await running.ended;
      running = terminal.start('run flow.json');
    }
    await eventually(() => saved().includes(3000 * round + 3000));
  }
  const all = numbered(1, 9000);
  expect([...new Set(saved())].map((n) => `{"n":${n}}`)).toEqual(all);
  const sent = read({ topic: `${topic}-out` }, { saved: observer.saved });
  while (!sent.texts.includes(all.at(-1))) await sent.next();
  expect([...new Set(sent.texts)]).toEqual(all);
});
