import { expect, test } from 'vitest';
import { mockServer } from '../../../../test-support/mock-server.ts';
import { TestServer } from '../../../../test-support/test-server.ts';

async function asked(route, config, more = {}, type = 'SqlQuery') {
  const server = await TestServer.start({ 'a.json': { millrace: 1 } });
  const flow = { millrace: 1, parameters: { db: {} }, processors: { it: { type, config } } };
  return (await server.call(`POST flows/a/connection/${route}`, { section: 'processors', id: 'it', flow, ...more }))
    .json;
}

test.each([
  [{}, 'Settings', /uri/],
  [{ uri: 'sqlite:#{db}' }, 'Settings', /"db"/],
  [{ uri: 'sqlite:none.db' }, 'Connect', /no such file/],
  [{ uri: 'sqlite:../data/state.mdb' }, 'Connect', /data folder|outside/],
])('the test of %j fails at %s', async (config, name, message) => {
  expect(await asked('test', config)).toEqual({
    ok: false,
    stages: [{ name, ok: false, message: expect.stringMatching(message) }],
  });
});

test('a failed test or listing does not repeat the password', async () => {
  const { origin } = await mockServer(() => ({}));
  const config = { uri: `${origin.replace('http://', 'postgres://me:tulip-3@')}/shop` };
  const answers = [await asked('test', config), await asked('tables', config)];
  expect(answers).toMatchObject([{ ok: false }, { message: expect.stringContaining('PostgreSQL') }]);
  expect(JSON.stringify(answers)).not.toContain('tulip-3');
});

test('Start is told the servers of a connection whose address is no URI', async () => {
  const server = await TestServer.start({ 'a.json': { millrace: 1 } });
  const it = { type: 'KafkaRead', config: { brokers: ['a.example:9092', 'b.example:9092'], topic: 'tea' } };
  const { json } = await server.call('POST flows/a/start-settings', { flow: { millrace: 1, processors: { it } } });
  expect(json.it.server).toBe('a.example:9092, b.example:9092');
});
