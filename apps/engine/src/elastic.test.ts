import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { elasticContract } from '../../../test-support/elastic-contract.ts';
import { mockElastic } from '../../../test-support/mock-elastic.ts';

const server = {};
beforeAll(async () => {
  server.mock = await mockElastic();
  server.url = server.mock.origin;
});
afterAll(() => server.mock.close());

const { run, store } = elasticContract(server);

async function answering(action, status, body, indexes) {
  const mock = await mockElastic(indexes, ({ url, body: sent }, response) => {
    const answer = url.includes(action) ? (typeof body === 'function' ? body(sent) : body) : undefined;
    if (answer !== undefined) response.statusCode = status;
    return answer;
  });
  onTestFinished(mock.close);
  return mock;
}

const item = (status, type) => ({ items: [{ create: { status, error: { type, reason: type } } }] });

test.each([
  ['a busy server', '_bulk', 429, {}, 'elastic_unavailable', true],
  ["a proxy's error page", '_mget', 502, '<h1>Bad gateway</h1>', 'elastic_unavailable', true],
  [
    'a full queue for one document',
    '_bulk',
    200,
    item(429, 'rejected_execution_exception'),
    'elastic_unavailable',
    true,
  ],
  [
    'a lost shard',
    '_mget',
    200,
    { docs: [{ error: { type: 'no_shard_available_action_exception' } }] },
    'elastic_unavailable',
    true,
  ],
  ['an unknown trouble with every document', '_bulk', 200, item(503, 'exception'), 'elastic_unavailable', true],
  ['endless conflicts', '_bulk', 200, item(409, 'version_conflict_engine_exception'), 'write_conflict', true],
  ['a wrong password', '_mget', 401, 'Unauthorized', 'elastic_denied', false],
  ['a closed index', '_bulk', 200, item(400, 'index_closed_exception'), 'elastic_refused', false],
  ['another kind of server', '_bulk', 200, '<h1>Welcome</h1>', 'elastic_strange_answer', false],
  ['an index with no sources', '_mget', 200, { docs: [{ found: true }] }, 'elastic_no_source', false],
])('%s holds the batch, and fails no record', async (_, action, status, body, code, passing) => {
  const { origin: url } = await answering(action, status, body);
  await expect(store({ url, key: ['id'] }, [{ id: 1 }])).rejects.toMatchObject({ code, passing });
});

test.each([500, 503])(
  'a document that alone gets %i fails after its retries, and holds up no other',
  async (status) => {
    let tries = 0;
    const { origin: url } = await answering('_bulk', 200, (sent) => {
      const documents = `${sent}`.split('\n').filter((line) => line.includes('"name"'));
      const results = documents.map((line) =>
        line.includes('bad') && ++tries ? item(status, 'exception') : undefined,
      );
      return { items: results.map((result) => result?.items[0] ?? { create: { status: 201 } }) };
    });
    const records = ['a', 'bad', 'c'].map((name, id) => ({ id, name }));
    const { output, counters } = await store({ url, key: ['id'] }, records);
    expect([output.failure, counters.inserted, tries]).toEqual([[records[1]], 2, 4]);
  },
);

test('a server that is down is waited for, and named without its password', async () => {
  const mock = await mockElastic();
  await mock.close();
  const failed = run('ElasticComplement', { url: mock.origin.replace('//', '//me:marker-7@'), key: ['id'] }, [
    { id: 1 },
  ]);
  await expect(failed).rejects.toMatchObject({
    passing: true,
    message: `No answer from ${mock.origin}: the connection was refused.`,
  });
});

test('a request that is too large is halved, until only the large record fails', async () => {
  const mock = await answering('_bulk', 413, (sent) => (sent.length > 500 ? '' : undefined));
  const input = [{ id: 1 }, { id: 2, text: 'x'.repeat(600) }, { id: 3 }];
  const { output } = await store({ url: mock.origin, key: ['id'], apiKey: 'a2V5' }, input);
  expect(output).toEqual({ success: [input[0], input[2]], failure: [input[1]] });
  expect(mock.requests[0].headers.authorization).toBe('ApiKey a2V5');
});

test('vectors are asked for, until a server refuses that', async () => {
  const error = { reason: 'request contains unrecognized parameter: [_source_exclude_vectors]' };
  const mock = await answering('_source_exclude_vectors=false', 400, { error });
  const { counters } = await store({ url: mock.origin, key: ['id'] }, [{ id: 1 }, { id: 1 }], { batchSize: 1 });
  expect(counters).toMatchObject({ inserted: 1, unchanged: 1 });
  expect(mock.requests.filter(({ url }) => url.includes('vectors'))).toHaveLength(1);
});

test('a search never passes for whole when hits are missing, and is released', async () => {
  const page = { _shards: { failed: 1 }, hits: { hits: [] } };
  const mock = await answering('_search/scroll', 200, page, { teas: { a: {}, b: {} } });
  const config = { url: mock.origin, index: 'teas', pageSize: 1, search: { sort: ['_id'] } };
  await expect(run('ElasticQuery', config)).rejects.toMatchObject({ code: 'elastic_partial' });
  expect(mock.requests.at(-1).method).toBe('DELETE');
  await expect(run('ElasticQuery', config, [], { position: 1 })).rejects.toMatchObject({
    code: 'cannot_resume',
  });
});

test.each([
  ['no points in time', '_pit?'],
  ['no order for their hits', '/_search?allow'],
])('a server with %s is scrolled, and cannot resume', async (_, action) => {
  const mock = await answering(action, 400, { error: 'unknown' }, { teas: { a: {}, b: {}, c: {} } });
  const config = { url: mock.origin, index: 'teas', pageSize: 2 };
  const { output, positions } = await run('ElasticQuery', config);
  expect(output.success).toEqual([{ _id: 'a' }, { _id: 'b' }, { _id: 'c' }]);
  await expect(run('ElasticQuery', config, [], { position: positions[0] })).rejects.toMatchObject({
    code: 'cannot_resume',
  });
});
