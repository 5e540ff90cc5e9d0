import { MemoryState } from '@millrace/sdk';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { mockServer } from '../../../../test-support/mock-server.ts';
import { EX, minute, PREFIXES, sacks } from '../../../../test-support/sds-messages.ts';
import { runProcessor } from '../testing/index.ts';
import { TestContext } from '../testing/test-context.ts';
import { Heap } from './client/heap.ts';
import { ldesClient } from './ldes-client.ts';

const VIEW = '</#s> tree:view </> ; ldes:timestampPath :at .';
const members = (...ids) =>
  ids.map((id) => `</#s> tree:member :sack${id} . :sack${id} :at "${minute(id)}" ; :weight [ :kg ${id} ] .`).join('\n');
const link = (to, from) =>
  `<> tree:relation [ tree:node <${to}> ${from === undefined ? '' : `; a tree:GreaterThanOrEqualToRelation ; tree:path :at ; tree:value "${minute(from)}"`} ] .`;
const ids = (run) => run.output.success?.map(({ id }) => id) ?? [];

/** A page is Turtle, a status, or a path to redirect to. Those whose names start with "closed" are immutable. */
async function site(pages) {
  const server = await mockServer(({ url, headers }, response) => {
    const page = pages[url] ?? 404;
    if (typeof page === 'number') return response.writeHead(page).end();
    if (typeof page === 'object') return page;
    if (page.startsWith('/')) return response.writeHead(302, { location: page }).end();
    const etag = `"${page.length}"`;
    if (headers['if-none-match'] === etag) return response.writeHead(304).end();
    const cache = url.startsWith('/closed') ? 'public, immutable' : 'no-cache';
    response.writeHead(200, { 'content-type': 'text/turtle', etag, 'cache-control': cache });
    return PREFIXES + page;
  });
  onTestFinished(server.close);
  const state = new MemoryState();
  let previousPosition: unknown;
  async function read(config = {}, isGivenUp = false) {
    const run = await runProcessor(ldesClient, {
      config: { url: `${server.origin}/`, ...config },
      state,
      previousPosition,
    });
    if (!isGivenUp) previousPosition = run.positions.at(-1);
    return run;
  }
  return { server, read };
}

test('emits each member once across runs, and finds new ones behind a closed page', async () => {
  const pages = { '/': VIEW + link('closed1'), '/closed1': members(1, 2) + link('2'), '/2': members(2, 3) };
  const { server, read } = await site(pages);
  const first = await read();
  expect(ids(first)).toEqual(sacks(1, 2, 3));
  expect(first.output.success[0]).toEqual({
    id: `${EX}sack1`,
    timestamp: { $date: minute(1) },
    rdf: expect.stringContaining(`_:b0 <${EX}kg> "1"`),
  });
  expect(ids(await read())).toEqual([]);
  expect(server.requests.at(-1).headers['if-none-match']).toBeDefined();
  Object.assign(pages, { '/2': members(2, 3, 4) + link('3'), '/3': members(5) + link('/') });
  expect(ids(await read())).toEqual(sacks(4, 5));
  expect(server.requests.filter(({ url }) => url === '/closed1')).toHaveLength(1);
});

test('emits again what a run that was given up had emitted', async () => {
  const pages = { '/': VIEW + link('closed1'), '/closed1': members(1) + link('2'), '/2': members(2) };
  const { read } = await site(pages);
  await read();
  Object.assign(pages, { '/2': members(2, 3) + link('closed3'), '/closed3': members(4) });
  expect(ids(await read({}, true))).toEqual(sacks(3, 4));
  expect(ids(await read()).sort()).toEqual(sacks(3, 4));
  expect(ids(await read())).toEqual([]);
});

const SCATTERED = {
  '/': VIEW + members(7) + link('closed-b', 4) + link('closed-a', 1) + link('late'),
  '/closed-a': members(3, 1, 5),
  '/closed-b': members(6, 4) + link('closed-c'),
  '/closed-c': members(8),
  '/late': members(2, 9),
};

test('delivers in time order, and resumes after any chunk with no member lost or repeated', async () => {
  const { server } = await site(SCATTERED);
  const config = ldesClient.config.parse({ url: `${server.origin}/`, ordered: true });
  const state = new MemoryState();
  const chunks = [];
  while (chunks.at(-1)?.length !== 0) {
    for await (const { bytes } of ldesClient.read(config, new TestContext({ state, position: 1 }))) {
      chunks.push(
        `${bytes}`
          .split('\n')
          .filter(Boolean)
          .map((line) => JSON.parse(line).id),
      );
      break;
    }
  }
  expect(chunks.length).toBeGreaterThan(2);
  expect(chunks.flat()).toEqual(sacks(1, 2, 3, 4, 5, 6, 7, 8, 9));
});

test('follows redirects, reads JSON-LD and listed members, and takes 410 for an empty page', async () => {
  const json = {
    '@context': { tree: 'https://w3id.org/tree#' },
    '@id': '/#s',
    'tree:member': { '@id': `${EX}sack1`, [`${EX}kg`]: 1 },
  };
  const { server, read } = await site({
    '/': `${VIEW} </#s> tree:member </item>, </lost>, [ :kg 0 ] . ${link('moved')} ${link('gone')}`,
    '/moved': '/json',
    '/json': json,
    '/gone': 410,
    '/item': '<> :kg 2 .',
  });
  const run = await read();
  expect(ids(run)).toEqual([`${server.origin}/item`, ...sacks(1)]);
  expect(run.errors.map(({ code }) => code)).toEqual(['member_without_data', 'member_without_iri']);
  expect((await read()).output).toEqual({});
});

test.each([404, 403])('a page that was read and then answers %i stops it, and loses nothing', async (status) => {
  const pages = { '/': VIEW + link('closed1'), '/closed1': members(1) + link('2'), '/2': members(2) };
  const { read } = await site(pages);
  await read();
  pages['/2'] = status;
  await expect(read()).rejects.toThrow(`${status}`);
  pages['/2'] = members(2, 3);
  expect(ids(await read())).toEqual(sacks(3));
});

test.each([404, 401])('a listed member that answers %i comes once it is there', async (status) => {
  const pages = { '/': VIEW + link('closed1'), '/closed1': '</#s> tree:member </item> .', '/item': status };
  const { server, read } = await site(pages);
  const { errors } = await read().catch((error) => ({ errors: [error] }));
  expect(errors).toMatchObject([{ code: status === 404 ? 'member_without_data' : 'http_status' }]);
  pages['/item'] = '<> :kg 2 .';
  expect(ids(await read())).toEqual([`${server.origin}/item`]);
});

test('follows the links of a page that calls itself by another address, among those of others', async () => {
  const { read } = await site({
    '/': VIEW + link('a'),
    '/a': link('b').replace('<>', '<http://inner.test/a>') + link('a').replace('<>', '<http://inner.test/>'),
    '/b': members(1),
  });
  expect(ids(await read())).toEqual(sacks(1));
});

const numbered = (base, ...ids) => members(...ids) + ids.map((id) => `:sack${id} :no ${base + BigInt(id)} .`).join('');

test.each([7n, 2n ** 62n])('a stream with only a sequence is ordered by that (from %s)', async (base) => {
  const from = (to, id) =>
    `<> tree:relation [ tree:node <${to}> ; a tree:GreaterThanOrEqualToRelation ; tree:path :no ; tree:value ${base + id} ] .`;
  const { read } = await site({
    '/': `</#s> tree:view </> ; ldes:sequencePath :no . ${numbered(base, 5)} ${from('b', 3n)} ${from('a', 1n)}`,
    '/a': numbered(base, 4, 1, 2),
    '/b': numbered(base, 6, 3),
  });
  expect(ids(await read({ ordered: true }))).toEqual(sacks(1, 2, 3, 4, 5, 6));
});

test('members of one time are ordered by their sequence, across pages', async () => {
  const at = (...ids) => numbered(7n, ...ids).replace(/:at "[^"]*"/g, `:at "${minute(1)}"`);
  const { read } = await site({
    '/': `${VIEW} </#s> ldes:sequencePath :no . ${link('a', 1)} ${link('b', 1)}`,
    '/a': at(4, 2),
    '/b': at(3, 1),
  });
  expect(ids(await read({ ordered: true }))).toEqual(sacks(1, 2, 3, 4));
});

test.each([
  ['ldes_dead_link', { '/': VIEW + link('missing') }, false],
  ['ldes_invalid', { '/': ':a :b :c .' }, false],
  ['invalid_rdf', { '/': ':a :b' }, false],
  ['no_timestamp_path', { '/': '</#s> tree:view </> .' }, false],
  ['remote_context', { '/': { '@context': '/context' } }, false],
  ['http_status', { '/': 425 }, true],
])('stops with %s', async (code, pages, passing) => {
  const { read } = await site(pages);
  await expect(read({ ordered: true })).rejects.toMatchObject({ code, passing });
});

test("follows no link to a private host that the flow does not name, and keeps its credentials at the URL's origin", async () => {
  const other = await site({ '/': members(1) });
  const { server, read } = await site({ '/': VIEW + link(`${other.server.origin}/`) });
  await expect(read()).rejects.toThrow('allowHosts');
  expect(other.server.requests).toEqual([]);
  expect(ids(await read({ allowHosts: [other.server.origin], authorization: 'Bearer t0ken' }))).toEqual(sacks(1));
  expect([server, other.server].map(({ requests }) => requests.at(-1).headers.authorization)).toEqual([
    'Bearer t0ken',
    undefined,
  ]);
});

test('the heap is a stable sort', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(8)), (ranks) => {
      const heap = new Heap();
      for (const [at, rank] of ranks.entries()) heap.push(rank, at);
      expect(ranks.map(() => heap.pop())).toEqual([...ranks.keys()].sort((a, b) => ranks[a] - ranks[b]));
    }),
    { seed: 3 },
  );
});
