import { createHmac } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { eventually } from '../../../../test-support/eventually.ts';
import { keep, Rig, upTo } from '../../../../test-support/rig.ts';
import { httpListen } from './http-listen.ts';

const token = 'long-enough-token';

async function listening(config = {}, connection = 'listen>keep') {
  const rig = new Rig();
  const listen = { type: 'HttpListen', config: { url: 'http://127.0.0.1:0/in', token, ...config } };
  await rig.load({ listen, keep: keep() }, [connection]);
  const start = async (processors?: string[]) => {
    rig.printed.length = 0;
    await rig.flow.start({ processors });
    return eventually(() => /http:\S+/.exec(rig.printed.join(' '))?.[0]);
  };
  return { rig, start };
}

function post(url, body, headers = {}) {
  return fetch(url, { method: 'POST', body, headers: { authorization: `Bearer ${token}`, ...headers } });
}

test('answers once the records are queued, as in its example, and takes each format', async () => {
  const { rig, start } = await listening();
  const url = await start(['listen']);
  expect(await (await post(url, '[{"id": 1}, {"id": 2}]')).json()).toEqual({ accepted: 2 });
  expect((await rig.flow.status()).queued).toBe(2);
  await post(url, 'id\n3', { 'content-type': 'text/csv' });
  await post(url, new URLSearchParams({ id: '4' }));
  await post(url, gzipSync('{"id":5}\n{\n"id":6}'), { 'content-encoding': 'gzip' });
  await fetch(`${url}?token=${token}&shop=a`, { method: 'POST', body: '{"id":7}', headers: { 'x-event': 'paid' } });
  await rig.flow.start();
  await rig.until(() => rig.kept.keep?.length === 7);
  expect(rig.kept.keep).toEqual([
    ...httpListen.examples[0].output.success,
    ...['3', '4', 5, 6, 7].map((id) => ({ id })),
  ]);
  const story = JSON.stringify(await rig.story('id=7'));
  expect(story).toMatch(/x-event.*paid.*shop/);
  expect(story).not.toContain(token);
});

test('reads a form by its charset, or in parts with files, and refuses one that it would garble', async () => {
  const { rig, start } = await listening();
  const url = await start();
  const form = new FormData();
  for (const tag of ['thé', 'b']) form.append('tag', tag);
  form.append('list', new Blob(['a,b\n'], { type: 'text/csv' }), 'é.csv');
  form.append('logo', new Blob([Buffer.of(0x89, 0xff)], { type: 'image/png' }), 'logo.png');
  await post(url, form);
  const type = 'application/x-www-form-urlencoded';
  await post(url, 'a=th%E9+%2B=', { 'content-type': `${type}; charset=windows-1252` });
  for (const given of [type, 'multipart/form-data; boundary=x']) {
    const refused = await post(url, 'a=th%E9', { 'content-type': given });
    expect([refused.status, await refused.json()]).toMatchObject([400, { error: { code: 'invalid_form' } }]);
  }
  await rig.until(() => rig.kept.keep?.length === 2);
  expect(rig.kept.keep).toEqual([
    {
      tag: ['thé', 'b'],
      list: { filename: 'é.csv', contentType: 'text/csv', body: 'a,b\n' },
      logo: { filename: 'logo.png', contentType: 'image/png', body: { $binary: { base64: 'if8=', subType: '00' } } },
    },
    { a: 'thé +=' },
  ]);
});

test('senders that overlap, and stop one by one, each get their records in once and in order', async () => {
  const { rig, start } = await listening();
  const url = await start();
  const send = async (sender) => {
    for (let n = 0; n < 5 * (sender + 1); n++)
      expect((await post(url, JSON.stringify({ sender, n }))).status).toBe(200);
  };
  await Promise.all([0, 1, 2].map(send));
  await rig.until(() => rig.kept.keep?.length === 30);
  const kept = (sender) => rig.kept.keep.filter((it) => it.sender === sender).map(({ n }) => n);
  expect([0, 1, 2].map(kept)).toEqual([5, 10, 15].map((length) => Array.from({ length }, (_, n) => n)));
});

test('accepts nothing of a request that it refuses', async () => {
  const { rig, start } = await listening({ maxSize: '1KB' });
  const url = await start(['listen']);
  const bad = await post(url, '{"n":1}\n{"n":}');
  expect([bad.status, (await bad.json()).error.message]).toEqual([400, expect.stringContaining('Line 2')]);
  const large = JSON.stringify({ text: 'x'.repeat(300_000) });
  const answers = await Promise.all([
    post(url, '{}', { authorization: 'Bearer wrong' }),
    post(`${url}/other`, '{}'),
    post(url, ''),
    post(url, '[{},3]'),
    post(url, '[{}'),
    post(url, large),
    post(url, gzipSync(large), { 'content-encoding': 'gzip' }),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([401, 404, 400, 400, 400, 413, 413]);
  expect((await rig.flow.status()).queued).toBe(0);
});

test('answers 503 while the queue is full, and keeps exactly what it acknowledged', async () => {
  const { rig, start } = await listening({}, 'listen>keep@2');
  const url = await start(['listen']);
  const answers = [];
  for (const n of upTo(6)) answers.push(await post(url, `{"n":${n}}`));
  expect([answers[5].status, answers[5].headers.get('retry-after')]).toEqual([503, '1']);
  await rig.flow.start();
  await eventually(async () => (await post(url, '{"n":9}')).ok);
  await rig.until(() => rig.numbers().includes(9));
  expect(rig.numbers()).toEqual([...upTo(6).filter((n) => answers[n].ok), 9]);
});

test('a stop amid requests loses none that was acknowledged, and it starts again', async () => {
  const { rig, start } = await listening();
  const url = await start();
  const sent = upTo(200).map((n) =>
    post(url, `{"n":${n}}`).then(
      ({ ok }) => (ok ? [n] : []),
      () => [],
    ),
  );
  await sent[20];
  await rig.flow.stop();
  const acknowledged = (await Promise.all(sent)).flat();
  expect((await post(await start(), '{"n":-1}')).status).toBe(200);
  await rig.until(() => rig.numbers().includes(-1));
  expect(rig.numbers().sort((a, b) => a - b)).toEqual([-1, ...acknowledged]);
});

const secret = "It's a Secret to Everybody";
const hmac = (signed, key = secret) => createHmac('sha256', key).update(signed).digest('hex');

async function signedListener(type, header) {
  const { rig, start } = await listening({ token: undefined, signature: { type, secret } });
  const url = await start(['listen']);
  const send = async (body, signature, more = {}) => {
    const response = await fetch(url, { method: 'POST', body, headers: { [header]: signature, ...more } });
    return (await response.json()).error?.code ?? 'accepted';
  };
  return { rig, send };
}

test("checks GitHub's signature over the bytes as they were sent", async () => {
  const { rig, send } = await signedListener('github', 'x-hub-signature-256');
  const body = '{ "n": 1.50, "name": "thé" }\r\n';
  const zipped = gzipSync(body);
  expect(await send(body, `sha256=${hmac(body)}`)).toBe('accepted');
  expect(await send(zipped, `sha256=${hmac(zipped)}`, { 'content-encoding': 'gzip' })).toBe('accepted');
  // GitHub's own example passes the check, and is then no record.
  const example = 'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17';
  expect(await send('Hello, World!', example)).not.toMatch(/signature/);
  expect(await send(body.trim(), `sha256=${hmac(body)}`)).toBe('wrong_signature');
  expect(await send(body, `sha256=${hmac(body, 'other')}`)).toBe('wrong_signature');
  for (const given of ['', hmac(body), `sha1=${hmac(body)}`, `sha256=${hmac(body).slice(0, 62)}`])
    expect(await send(body, given)).toBe('no_signature');
  expect((await rig.flow.status()).queued).toBe(2);
  expect(JSON.stringify(await rig.story('name=thé'))).not.toMatch(/sha256=/);
});

test("checks Stripe's signature, with its time and with several secrets", async () => {
  const { rig, send } = await signedListener('stripe', 'stripe-signature');
  const now = Math.floor(Date.now() / 1000);
  const at = (time, key = secret) => hmac(`${time}.{}`, key);
  expect(await send('{}', `t=${now},v1=${at(now, 'old')},v1=${at(now)},v0=abc`)).toBe('accepted');
  expect(await send('{}', `t=${now},v1=${at(now, 'old')},v0=${at(now)}`)).toBe('wrong_signature');
  expect(await send('{}', `t=${now},v1=${at(now - 900)}`)).toBe('wrong_signature');
  expect(await send('{}', `t=${now - 900},t=${now},v1=${at(now - 900)}`)).toBe('stale_signature');
  expect(await send('{}', `t=${now + 900},v1=${at(now + 900)}`)).toBe('stale_signature');
  expect(await send('{}', `v1=${at('')}`)).toBe('no_signature');
  expect((await rig.flow.status()).queued).toBe(1);
});

test('lets nothing in unchecked', () => {
  const signature = { type: 'github', secret };
  const settings = [{}, { signature, methods: ['GET'] }, { signature: { ...signature, secret: ' ' } }];
  expect(settings.filter((it) => httpListen.config.safeParse(it).success)).toEqual([]);
});
