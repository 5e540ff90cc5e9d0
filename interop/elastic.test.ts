import { afterAll, beforeAll, expect, test } from 'vitest';
import { elasticContract } from '../test-support/elastic-contract.ts';
import { scratchFolder } from '../test-support/scratch-folder.ts';
import { startOpenSearch } from './opensearch.ts';

const server = {};
beforeAll(async () => Object.assign(server, await startOpenSearch()));
afterAll(() => server.stop?.());

const { run, store, stored, index } = elasticContract(server);

async function call(method, path, body) {
  const headers = { 'content-type': 'application/json' };
  return (await fetch(`${server.url}/${path}`, { method, headers, body: body && JSON.stringify(body) })).json();
}

test('more hits than a search window holds come in their order, and no search stays open', async () => {
  const numbers = Array.from({ length: 12_000 }, (_, n) => n);
  await store(
    { key: ['n'] },
    numbers.map((n) => ({ n })),
  );
  const { output } = await run('ElasticQuery', { search: { sort: [{ n: 'desc' }] } });
  expect(output.success.map(({ n }) => n)).toEqual(numbers.toReversed());
  expect(await stored({ index: `${index()}*`, search: { size: 3 } })).toHaveLength(3);
  expect((await call('GET', '_stats/search'))._all.total.search.open_contexts).toBe(0);
});

test('a search through an alias over many shards gives each of its hits once', async () => {
  const alias = `${index()}-even`;
  for (const name of ['a', 'b']) {
    const aliases = { [alias]: { filter: { term: { isEven: true } } } };
    await call('PUT', `${index()}-${name}`, { settings: { number_of_shards: 3 }, aliases });
    const records = Array.from({ length: 100 }, (_, n) => ({ _id: `${name}${n}`, isEven: n % 2 === 0 }));
    await store({ index: `${index()}-${name}` }, records, { batchSize: 30 });
  }
  const { output, positions } = await run('ElasticQuery', { index: alias, pageSize: 7 });
  expect(positions[0].bookmark).toBeDefined();
  expect([output.success.length, new Set(output.success.map(({ _id }) => _id)).size]).toEqual([100, 100]);
});

test("the units' index finds stems, parts of words, list entries and places", async () => {
  const preset = { preset: 'sugarcube' };
  await store(preset, [
    {
      _sc_id_hash: 'h1',
      _sc_title: 'Running waters',
      _sc_pubdates: { source: { $date: '2020-05-01T00:00:00Z' } },
      _sc_locations: [{ type: 'town', term: 'Namur', location: { lat: 50.46, lon: 4.87 } }],
    },
    { _sc_id_hash: 'h2', _sc_title: 'Dry land' },
  ]);
  const within = (query) => ({ nested: { path: '$sc_locations', query } });
  for (const [query, count] of [
    [{ match: { $sc_title: 'run' } }, 1],
    [{ match: { '$sc_title.exact': 'run' } }, 0],
    [{ match: { '$sc_title.general': 'ater' } }, 1],
    [{ range: { '$sc_pubdates.source': { lt: '2021-01-01' } } }, 1],
    [within({ term: { '$sc_locations.term.keyword': 'Namur' } }), 1],
    [within({ geo_distance: { distance: '5km', '$sc_locations.location': [4.9, 50.45] } }), 1],
  ]) {
    expect(await stored({ ...preset, search: { query } }), JSON.stringify(query)).toHaveLength(count);
  }
});

test("a query's search is narrowed by the processor's own", async () => {
  await store(
    { key: ['n'] },
    [1, 2, 3].map((n) => ({ n })),
  );
  const query = { type: 'search', term: '{"query": {"range": {"n": {"gt": 1}}}}' };
  const config = { search: { query: { range: { n: { lt: 3 } } } } };
  const { output } = await run('ElasticQuery', config, [query], {
    attributes: { 'query.json': JSON.stringify(query) },
  });
  expect(output.success).toEqual([{ _id: '2', n: 2 }]);
});

test('a new index gets the mappings, and a blocked one holds the batch', async () => {
  const folder = await scratchFolder({
    'mappings.json': '{"dynamic": "strict", "properties": {"sku": {"type": "keyword"}}}',
  });
  const { errors } = await store({ mappingsFile: 'mappings.json' }, [{ sku: 'A' }, { other: 1 }], { folder });
  expect(errors).toMatchObject([{ code: 'write_refused', message: expect.stringContaining('[other]') }]);
  await call('PUT', `${index()}/_settings`, { 'index.blocks.write': true });
  await expect(store({}, [{ sku: 'B' }])).rejects.toThrow(/blocked/);
});

test('records with no key go into a data stream', async () => {
  await call('PUT', `_index_template/${index()}`, { index_patterns: [index()], data_stream: {} });
  await store({}, [{ '@timestamp': { $date: '2026-03-01T08:00:00Z' } }]);
  expect(await stored()).toHaveLength(1);
});
