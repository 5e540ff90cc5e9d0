import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { mockServer } from '../../../../test-support/mock-server.ts';
import { keep, numbers, Rig, upTo } from '../../../../test-support/rig.ts';

async function started(origin, count, config = {}) {
  const rig = new Rig();
  const troubles = [];
  rig.flow.on('trouble', (trouble) => troubles.push(trouble));
  const fetch = { type: 'HttpFetch', config: { url: `${origin}/\${n}`, method: 'POST', backOff: '5ms', ...config } };
  await rig.load({ numbers: numbers(count, 100), fetch, keep: keep() }, ['numbers>fetch', 'fetch>keep']);
  await rig.flow.start();
  return { rig, troubles };
}

/** `statusFor` is given the record's number, and how many records have been accepted. */
async function receiver(statusFor) {
  const accepted = [];
  const server = await mockServer(({ url }, response) => {
    const n = Number(url.slice(1));
    const status = statusFor(n, accepted.length);
    if (status === 204) accepted.push(n);
    return response.writeHead(status).end();
  });
  onTestFinished(server.close);
  const tries = (n) => server.requests.filter(({ url }) => url === `/${n}`).length;
  return { origin: server.origin, tries, accepted: () => accepted.toSorted((a, b) => a - b) };
}

test.each([
  [503, 3, 0],
  [503, 400, 150],
  [429, 30, 5],
  [502, 30, 5],
  [504, 3, 0],
])('a server that answers %i is waited for, and gets each of %i records once', async (status, count, before) => {
  let isDown = true;
  const { origin, accepted } = await receiver((_, taken) => (isDown && taken >= before ? status : 204));
  const { rig, troubles } = await started(origin, count);
  await rig.until(() => troubles.length > 0);
  expect(troubles[0]).toMatchObject({ passing: true, message: expect.stringContaining(`answered ${status}`) });
  isDown = false;
  expect(await rig.finished()).toMatchObject({ held: 0 });
  expect([accepted(), rig.numbers().sort((a, b) => a - b)]).toEqual([upTo(count), upTo(count)]);
});

test('so is one that refuses connections, even for a single record', async () => {
  const { port, close } = await mockServer(() => ({}));
  await close();
  const { rig, troubles } = await started(`http://127.0.0.1:${port}`, 1);
  await rig.until(() => troubles.length > 0);
  const server = createServer((_, response) => response.writeHead(204).end());
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  expect([(await rig.finished()).held, rig.numbers()]).toEqual([0, [0]]);
});

test('a single record outlasts an outage that is longer than its retries, but not any', async () => {
  const brief = await receiver(() => (brief.tries(0) <= 5 ? 503 : 204));
  expect(await (await started(brief.origin, 1, { backOff: '100ms', retries: 1 })).rig.finished()).toMatchObject({
    held: 0,
  });
  const lasting = await receiver(() => 503);
  expect(await (await started(lasting.origin, 1)).rig.finished()).toMatchObject({ held: 1 });
});

test.each([
  [503, [1], 4],
  [503, [29], 4],
  [503, [3, 4, 17], 4],
  [502, [1], 1],
])('records that alone get %i fail (%j), after %i tries', async (status, bad, tries) => {
  const server = await receiver((n) => (bad.includes(n) ? status : 204));
  const { rig, troubles } = await started(server.origin, 30, { backOff: '50ms' });
  expect(await rig.finished()).toMatchObject({ held: bad.length });
  expect([bad.map(server.tries), server.accepted().length, troubles]).toEqual([
    bad.map(() => tries),
    30 - bad.length,
    [],
  ]);
});

test('two bad records in a row are no outage, though the answers to the others are slow', async () => {
  const server = await mockServer(({ url }, response) => {
    setTimeout(() => response.writeHead(url === '/2' ? 204 : 502).end(), url === '/2' ? 700 : 0);
  });
  onTestFinished(server.close);
  const { rig, troubles } = await started(server.origin, 3);
  expect([(await rig.finished()).held, troubles, server.requests.length]).toEqual([2, [], 3]);
});

test('a bad record in an outage fails alone once that is over', async () => {
  let isDown = true;
  const { origin, accepted } = await receiver((n) => (isDown || n === 1 ? 503 : 204));
  const { rig, troubles } = await started(origin, 4);
  await rig.until(() => troubles.length > 0);
  isDown = false;
  expect([(await rig.finished()).held, accepted()]).toEqual([1, [0, 2, 3]]);
});

test('a source waits too, and goes on at its page', async () => {
  let isDown = true;
  const server = await mockServer(({ url }, response) => {
    if (url === '/') return { items: [{ n: 0 }], next: '/2' };
    return isDown ? response.writeHead(503).end() : { items: [{ n: 1 }] };
  });
  onTestFinished(server.close);
  const rig = new Rig();
  rig.flow.on('trouble', ({ passing }) => {
    isDown = !passing;
  });
  const config = { url: server.origin, recordsPath: 'items', paging: { nextUrl: 'next' }, retries: 0 };
  await rig.run({ fetch: { type: 'HttpFetch', config }, keep: keep() }, ['fetch>keep']);
  expect(rig.numbers()).toEqual([0, 1]);
});
