import { expect, test } from 'vitest';
import { eventually } from '../../../../test-support/eventually.ts';
import { failWhere, gate, keep, Rig, upTo } from '../../../../test-support/rig.ts';

const token = 'long-enough-token';
const respond = (config = {}) => ({ type: 'HttpRespond', config });

async function serving(config, steps, connections, only?: string[]) {
  const rig = new Rig();
  const listen = { type: 'HttpListen', config: { url: 'http://127.0.0.1:0/in', token, answer: 'record', ...config } };
  await rig.load({ listen, ...steps }, connections);
  await rig.flow.start({ processors: only });
  const url = await eventually(() => /http:[^\s*]+/.exec(rig.printed.join(' '))?.[0]);
  const ask = async (body, path = '', method = 'POST') => {
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await fetch(url + path, { method, body: text, headers: { authorization: `Bearer ${token}` } });
    return { status: response.status, headers: Object.fromEntries(response.headers), text: await response.text() };
  };
  return { rig, ask };
}
const refusal = ({ status, text }) => [status, JSON.parse(text).error.code];

test('each of many callers gets its own result, with every digit', async () => {
  const answer = respond({ status: 201, headers: { Location: '/in/${n}' } });
  const { ask } = await serving({}, { check: gate(), answer }, ['listen>check', 'check>answer']);
  const bodies = upTo(60).map((n) => `{"n":${n},"price":1.50,"id":9007199254740993}`);
  const answers = await Promise.all(bodies.map((body) => ask(body)));
  expect(answers.map(({ status, headers, text }) => [status, headers.location, text])).toEqual(
    bodies.map((body, n) => [201, `/in/${n}`, body]),
  );
});

test.each([
  [{ body: { said: '${say}' } }, 'application/json', '{"said":"<b>\\"é"}'],
  [{ body: '${say}' }, 'text/plain; charset=utf-8', '<b>"é'],
  [{ body: '<p>${say}</p>', contentType: 'text/html' }, 'text/html', '<p>&#60;b&#62;&#34;é</p>'],
])('a value stays text in the answer of %j', async (config, type, text) => {
  const { ask } = await serving({}, { answer: respond(config) }, ['listen>answer']);
  expect(await ask({ say: '<b>"é' })).toMatchObject({ status: 200, headers: { 'content-type': type }, text });
});

test('no result is 204, several are an error, and a failure concerns its own caller alone', async () => {
  const steps = {
    check: gate(),
    parity: { type: 'Parity', config: {}, discard: ['odd'] },
    answer: respond({ status: '${code}', headers: { 'X-Note': '${note}' } }),
  };
  const { rig, ask } = await serving({}, steps, ['listen>check', 'check>parity', 'parity:even>answer']);
  rig.gate = failWhere(({ n }) => n === 4);
  const good = { n: 2, code: 200 };
  const bodies = [
    good,
    { n: 1 },
    [],
    [good, good],
    [good, { n: 4 }],
    { n: 2, code: 99 },
    { ...good, note: 'a\r\nb: c' },
  ];
  const answers = await Promise.all(bodies.map((body) => ask(body)));
  expect(answers.slice(0, 3).map(({ status }) => status)).toEqual([200, 204, 204]);
  expect(answers.slice(3).map(refusal)).toEqual([[500, 'several_results'], ...Array(3).fill([500, 'flow_failed'])]);
  expect((await rig.held()).map(({ code }) => code).sort()).toEqual(['invalid_header', 'invalid_status', 'picky']);
});

test('a list has the results of all branches, and the highest status', async () => {
  const steps = {
    halves: { type: 'Split', config: { path: 'n' }, discard: ['empty'] },
    parity: { type: 'Parity', config: {} },
    slow: { type: 'Throttle', config: { records: 1, per: '20ms' } },
    even: respond({ body: '${n}' }),
    odd: respond({ body: 'No ${n}', status: 207 }),
  };
  const links = ['listen>halves', 'halves>parity', 'parity:even>even', 'parity:odd>slow', 'slow>odd'];
  const { ask } = await serving({ answer: 'list' }, steps, links);
  const { status, text } = await ask({ n: upTo(4) });
  expect([status, JSON.parse(text).sort()]).toEqual([207, [0, 2, 'No 1', 'No 3']]);
  expect(await ask([])).toMatchObject({ status: 200, text: '[]' });
});

test('steps after the answer are not waited for, but a branch beside it is', async () => {
  const steps = { answer: respond(), keep: keep() };
  const after = await serving({}, steps, ['listen>answer', 'answer>keep'], ['listen', 'answer']);
  expect((await after.ask({ n: 1 })).status).toBe(200);
  const beside = await serving({ timeout: '50ms' }, steps, ['listen>answer', 'listen>keep'], ['listen', 'answer']);
  expect(refusal(await beside.ask({ n: 1 }))).toEqual([504, 'no_answer']);
});

test('the records of a caller that was given up at a stop are handled after the restart', async () => {
  const { rig, ask } = await serving(
    {},
    { answer: respond(), keep: keep() },
    ['listen>answer', 'answer>keep'],
    ['listen'],
  );
  const asked = ask({ n: 1 });
  await rig.until(({ queued }) => queued === 1);
  await rig.flow.stop();
  expect(refusal(await asked)).toEqual([504, 'no_answer']);
  await rig.restart();
  await rig.flow.start();
  const { processors } = await rig.until(() => rig.numbers().length === 1);
  expect(processors.answer.counters.unanswered).toBe(1);
});

test('a GET is a record of its query, at any path below', async () => {
  const answer = respond({ body: ['${http.method}', '${http.path}', '${tag}', '${token}'] });
  const { ask } = await serving({ url: 'http://127.0.0.1:0/in/*', methods: ['GET'] }, { answer }, ['listen>answer']);
  const { text } = await ask(undefined, `teas/7?tag=th%C3%A9&tag=b&token=${token}`, 'GET');
  expect(JSON.parse(text)).toEqual(['GET', '/in/teas/7', ['thé', 'b'], null]);
  expect(refusal(await ask(undefined, '../inside', 'GET'))).toEqual([404, 'not_found']);
  expect(await ask({})).toMatchObject({ status: 405, headers: { allow: 'GET' } });
});

test('a record that no caller waits for by design fails with advice', async () => {
  const { rig, ask } = await serving({ answer: 'accepted' }, { answer: respond() }, ['listen>answer']);
  await ask({ n: 1 });
  await expect.poll(() => rig.held()).toEqual([{ n: 1, code: 'no_request' }]);
});
