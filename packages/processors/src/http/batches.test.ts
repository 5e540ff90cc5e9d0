import { expect, onTestFinished, test } from 'vitest';
import { mockServer } from '../../../../test-support/mock-server.ts';
import { keep, numbers, Rig, upTo } from '../../../../test-support/rig.ts';
import { runProcessor } from '../testing/index.ts';
import { httpFetch } from './http-fetch.ts';

async function serve(respond) {
  const server = await mockServer(respond);
  onTestFinished(server.close);
  return server;
}

async function send(input, config, respond = (..._) => ({})) {
  const { origin, requests } = await serve(respond);
  const settings = { method: 'POST', concurrency: 1, backOff: '1ms', ...config, url: origin + (config.url ?? '') };
  const run = await runProcessor(httpFetch, { config: settings, input });
  return { run, requests, bodies: requests.map(({ body }) => `${body}`) };
}
const records = (count) => upTo(count).map((n) => ({ n }));
const refusing =
  (bad) =>
  ({ body }, response) =>
    JSON.parse(body).some(({ n }) => n === bad) ? response.writeHead(422).end('No.') : {};

test('sends lists with every digit, and passes the records on with the mark of their request', async () => {
  const input = ['{"n":1.50}', '{"n":9007199254740993}', '{"n":3}'];
  const { run, bodies } = await send(input, { batch: { size: 2, path: 'data.events' } }, () => ({ taken: true }));
  expect(bodies).toEqual(['{"data":{"events":[{"n":1.50},{"n":9007199254740993}]}}', '{"data":{"events":[{"n":3}]}}']);
  expect([run.text.success, run.counters.pages]).toEqual([input, 2]);
  const [a, b, c] = run.attributes.success.map((it) => it['http.batch.id']);
  expect([a === b, b === c]).toEqual([true, false]);
});

test('a request has the records of one URL, up to its size in bytes, and one with no URL fails alone', async () => {
  const input = ['a', 'b', '', 'a', 'a'].map((shop, n) => ({ shop, n }));
  const config = { url: '/${shop}', body: { id: '${n}' }, batch: { format: 'jsonl', maxSize: '20B' } };
  const { run, requests } = await send(input, config);
  expect(requests.map(({ url, body }) => `${url} ${body}`)).toEqual([
    '/a {"id":0}\n{"id":3}\n',
    '/b {"id":1}\n',
    '/a {"id":4}\n',
  ]);
  expect(requests[0].headers['content-type']).toBe('application/x-ndjson');
  expect(run.output.failure).toEqual([input[2]]);
});

test('a refused batch fails whole, and is halved only if that is safe', async () => {
  const whole = await send(records(8), { batch: { size: 4 } }, refusing(5));
  expect([whole.run.output.failure, whole.bodies.length]).toEqual([records(8).slice(4), 2]);
  expect(whole.run.attributes.failure[3]).toMatchObject({
    'http.status': '422',
    'http.body': 'No.',
    'http.batch.size': '4',
  });
  const halved = await send(records(8), { batch: { size: 4 }, safeToRepeat: true }, refusing(5));
  expect([halved.run.output.failure, halved.run.output.success.length]).toEqual([[{ n: 5 }], 7]);
});

test('a retry has the same idempotency key, and other records have another', async () => {
  let count = 0;
  const config = { batch: { size: 2 }, headers: { 'Idempotency-Key': '${n}' } };
  const { requests } = await send(records(4), config, (_, response) => (count++ ? {} : response.writeHead(500).end()));
  const keys = new Set(requests.map(({ headers }) => headers['idempotency-key']));
  expect([requests.length, keys.size]).toEqual([3, 2]);
});

test("each record gets its item of the response's list, and an answer that does not fit is no success", async () => {
  const config = { batch: {}, recordsPath: 'items', resultPath: 'id' };
  const fitting = await send(records(2), config, () => ({ errors: true, items: ['a', null] }));
  expect(fitting.run.output.success).toEqual([
    { n: 0, id: 'a' },
    { n: 1, id: null },
  ]);
  const codes = async (...given) => (await send(records(2), ...given)).run.errors.map(({ code }) => code);
  expect(await codes(config, () => ({ items: ['a'] }))).toEqual(['batch_mismatch', 'batch_mismatch']);
  expect(await codes({ batch: {} }, () => ({ errors: ['Row 2'] }))).toEqual(['response_error', 'response_error']);
});

test('in a run, each record is taken once through an outage, a failure and its retry', async () => {
  const taken = [];
  let bad = 77;
  const server = await serve((request, response) => {
    if (server.requests.length > 3 && server.requests.length < 12) return response.writeHead(503).end();
    const answer = refusing(bad)(request, response);
    if (answer !== response) taken.push(...JSON.parse(request.body).map(({ n }) => n));
    return answer;
  });
  const rig = new Rig();
  const post = {
    type: 'HttpFetch',
    config: { url: server.origin, method: 'POST', batch: { size: 7 }, backOff: '5ms', retries: 5 },
  };
  await rig.run({ read: numbers(200, 50), post, keep: keep() }, ['read>post', 'post>keep']);
  expect((await rig.held()).map(({ n }) => n)).toEqual([71, 72, 73, 74, 75, 76, 77]);
  bad = -1;
  await rig.settle();
  expect([taken, rig.numbers()].map((list) => list.sort((a, b) => a - b))).toEqual([upTo(200), upTo(200)]);
});
