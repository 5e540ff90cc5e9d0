import { builtIn } from '@millrace/processors';
import { ingest } from '@millrace/processors/ingest';
import { runProcessor } from '@millrace/processors/testing';
import { canonical, parseJsonLd, parseRdf } from '@millrace/records/rdf';
import { expect, test } from 'vitest';
import { EX, message, minute, sack, sacks, timedMetadata } from '../../../../test-support/sds-messages.ts';
import { useTestDatabase } from '../../../../test-support/test-database.ts';
import { TestServer } from '../../../../test-support/test-server.ts';

const mongo = useTestDatabase();
const stream = `${EX}flour`;
const store = (...messages) =>
  ingest({ data: messages.map(({ rdf }) => rdf), metadata: [timedMetadata.rdf] }, { uri: mongo.uri, pageSize: 2 });
const flow = (publish, more = {}) => ({
  millrace: 1,
  processors: {
    read: { type: 'GenerateRecords', config: { records: [{}] } },
    store: { type: 'LdesIngest', config: { uri: mongo.uri, publish }, ...more },
  },
  connections: [{ from: 'read', to: 'store' }],
});

async function serving(publish = { flour: stream }, environment = {}) {
  const server = await TestServer.start({ 'mill.json': flow(publish) }, environment);
  return { server, get: (path, headers) => fetch(`${server.origin}/ldes/${path}`, { headers }) };
}

test('a stream is public only while its flow says so, and no other stream of its database is', async () => {
  await store(sack(1), message(':secret :kg 1 . [] sds:stream :other ; sds:payload :secret ; sds:bucket <vault> .'));
  const { server, get } = await serving({});
  expect((await get('flour')).status).toBe(404);
  expect((await server.call('GET streams', undefined, {})).status).toBe(401);
  server.write('mill.json', flow({ flour: stream }));
  await expect.poll(async () => (await get('flour')).status).toBe(200);
  for (const path of ['flour/vault', 'other', 'constructor', '']) expect((await get(path)).status).toBe(404);
  expect((await fetch(`${server.origin}/ldes/flour`, { method: 'DELETE' })).status).toBe(405);
  server.write('mill.json', flow({ flour: stream }, { disabled: true }));
  await expect.poll(async () => (await get('flour/root')).status).toBe(404);
});

test('those who are signed in can list the members of a private stream', async () => {
  await store(sack(1), sack(2), sack(3));
  const { server } = await serving({});
  const path = `flows/mill/processors/store/members?${new URLSearchParams({ stream, fragment: 'root/_time-1/' })}`;
  const { members, total } = await server.get(path);
  expect([members.length, total]).toEqual([2, 2]);
  for (const { id, rdf } of members) expect(rdf).toContain(`<${id}>`);
  expect(await server.get(`${path}&offset=1`)).toEqual({ members: members.slice(1), total });
  expect((await server.call(`GET ${path}`, undefined, {})).status).toBe(401);
});

test('a page is the same in five formats, and changes its ETag only with its content', async () => {
  await store(sack(1), sack(2), sack(3));
  const { get } = await serving();
  const graphs = new Set();
  for (const type of [
    'text/turtle',
    'application/trig',
    'application/n-quads',
    'application/n-triples',
    'application/ld+json',
  ]) {
    const response = await get('flour/root/_time-1/', { accept: `text/html;q=0.5, ${type};profile="urn:any"` });
    expect(Object.fromEntries(response.headers)).toMatchObject({
      'content-type': expect.stringContaining(type),
      'cache-control': expect.stringContaining('immutable'),
      'access-control-allow-origin': '*',
      vary: expect.stringContaining('Accept'),
    });
    const text = await response.text();
    graphs.add(await canonical(type.endsWith('json') ? (await parseJsonLd(text, {})).quads : parseRdf(text)));
  }
  expect([...graphs]).toEqual([expect.stringContaining(`tree#member> <${EX}sack2>`)]);
  expect((await get('flour', { accept: 'text/html' })).status).toBe(406);

  const { headers } = await get('flour/root/_time-2/');
  expect(headers.get('cache-control')).not.toContain('immutable');
  const again = () => get('flour/root/_time-2/', { 'if-none-match': headers.get('etag') });
  expect((await again()).status).toBe(304);
  await store(sack(4));
  expect((await again()).status).toBe(200);
});

test('LdesClient reads odd bucket ids and named graphs, which Turtle is not offered for', async () => {
  const graph = message(
    `:sack2 :at "${minute(2)}" . :sack2 { :seal :is "whole" } [] sds:stream :flour ; sds:payload :sack2 .`,
  );
  await store(sack(3, 3, '; sds:bucket <r&d/é%20%2F/>'), graph, sack(1, 1, `; sds:bucket <${EX}bin#1>`));
  const { server, get } = await serving();
  expect((await get('flour/root/_time-1/', { accept: 'text/turtle' })).status).toBe(406);
  const config = { url: `${server.origin}/ldes/flour`, ordered: true };
  const { output } = await runProcessor(builtIn.processors.get('LdesClient'), { config });
  expect(output.success.map(({ id }) => id)).toEqual(sacks(1, 2, 3));
  expect(output.success[1].rdf).toContain(`"whole" <${EX}sack2> .`);
});

test('behind a proxy, pages are named by the public URL', async () => {
  await store(sack(1));
  const { get } = await serving(undefined, { MILLRACE_PUBLIC_URL: 'https://data.example.org/mill/' });
  expect(await (await get('flour')).text()).toContain('tree:view <https://data.example.org/mill/ldes/flour/root>');
});

test('the API lists streams and their fragments, with counts', async () => {
  await store(sack(1), sack(2), sack(3));
  const { server } = await serving();
  expect(await server.get('streams')).toMatchObject([
    { flow: 'mill', streams: [{ id: stream, members: 3, fragments: 3 }], published: [{ stream, path: '/ldes/flour' }] },
  ]);
  const fragments = (query) => server.get(`flows/mill/processors/store/fragments?stream=${stream}${query}`);
  expect(await fragments('')).toMatchObject({ fragments: [{ id: 'root', members: 0, children: 2 }] });
  expect(await fragments('&parent=root&limit=1')).toEqual({
    total: 2,
    fragments: [
      {
        id: 'root/_time-1/',
        members: 2,
        children: 0,
        immutable: true,
        conditions: [`at ≥ ${minute(1)}`, `at ≤ ${minute(2)}`],
      },
    ],
  });
});
