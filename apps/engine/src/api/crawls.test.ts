import { expect, test } from 'vitest';
import { parseLines } from '../../../../test-support/cli.ts';
import { flatSite, MockSite, page } from '../../../../test-support/mock-site.ts';
import { TestServer } from '../../../../test-support/test-server.ts';

const D = 'connectors/datasources/docs';

async function served(pages, schedule?) {
  const site = await MockSite.start(pages);
  const flow = {
    millrace: 1,
    processors: {
      docs: { type: 'Crawl', schedule, config: { seeds: [`${site.origin}/`], delay: '0s', retries: 0 } },
      save: { type: 'WriteFile', config: { path: 'out.jsonl', mode: 'replace' } },
    },
    connections: [{ from: 'docs', to: 'save', relationships: ['new', 'updated', 'removed'] }],
  };
  const server = await TestServer.start({ 'mirror.json': flow });
  const setJob = (state) => server.call('POST connectors/jobs/docs', { state });
  const idle = () => expect.poll(async () => (await server.get('flows/mirror/status')).state).toBe('finished');
  const crawl = async () => {
    expect((await setJob('START')).status).toBe(202);
    await idle();
  };
  const item = (path) => `${D}/db/items/${encodeURIComponent(site.origin + path)}`;
  return { site, server, flow, setJob, idle, crawl, item, written: () => parseLines(server.read('out.jsonl')) };
}

test('tells what runs have found, in pages, and across a restart', async () => {
  const long = `/${'x'.repeat(1500)}`;
  const { site, server, crawl, item } = await served({
    ...flatSite(5),
    '/4': page('Four', long, 'http://other.invalid/'),
  });
  await crawl();
  Object.assign(site.pages, { '/1': page('Other'), '/2': 404 });
  await crawl();
  await server.restart();

  expect(await server.get('connectors/datasources')).toMatchObject([
    { id: 'docs', connector: 'millrace.web', pipeline: 'mirror', properties: { startLinks: [`${site.origin}/`] } },
  ]);
  expect(await server.get('connectors/datasources?collection=none')).toEqual([]);
  expect(await server.get(`${D}/db`)).toMatchObject({
    counters: { inserts: 6, new: 5, updated: 1, unchanged: 3, removed: 1, failed: 2, skipped: 1 },
    ops: { initTable: 3, processItem: 12 },
    tables: { items: 6, errors: 1, skipped: 1 },
    statuses: { fetched: 4, gone: 1, error: 1 },
  });
  expect(await server.get(item('/%31#part'))).toMatchObject({
    change: 'updated',
    depth: 1,
    lastRun: 2,
    httpStatus: 200,
  });
  expect(await server.get(item(long))).toMatchObject({ status: 'error' });
  expect((await server.get('connectors/history/docs')).map(({ run, state }) => `${run} ${state}`)).toEqual([
    '2 FINISHED',
    '1 FINISHED',
  ]);

  const first = await server.get(`${D}/db/items?status=fetched&limit=3`);
  const second = await server.get(`${D}/db/items?status=fetched&limit=3&cursor=${first.next}`);
  expect([...first.rows, ...second.rows].map(({ id }) => id.replace(site.origin, ''))).toEqual(['/', '/1', '/3', '/4']);
  expect([first.total, second.next]).toEqual([4, null]);
  expect((await server.get(`${D}/db/items?q=XXX`)).total).toBe(1);
  expect((await server.get(`${D}/db/skipped`)).rows).toEqual([
    { id: 'http://other.invalid/', reason: expect.stringMatching(/host/), parent: `${site.origin}/4`, run: 2 },
  ]);
  expect(await server.get(`${D}/why?url=/never`)).toMatchObject({ status: 'unknown', id: `${site.origin}/never` });

  for (const [path, status] of [
    [`${D}x`, 404],
    [`${D}/db/itemz`, 404],
    [item('/never'), 404],
    [`${D}/db/items?limit=1001`, 400],
    [`${D}/db/items?cursor=!`, 400],
  ]) {
    const error = { code: status === 404 ? 'not_found' : 'invalid_request', message: expect.any(String) };
    expect(await server.call(`GET ${path}`), path).toMatchObject({ status, json: { error } });
  }
});

test('deleting touches no output, and makes pages new again', async () => {
  const { server, crawl, item, written, site } = await served(flatSite(3));
  await crawl();
  expect(await server.call(`DELETE ${item('/1')}`)).toMatchObject({ status: 204, text: '' });
  expect(written()).toHaveLength(3);
  await crawl();
  expect(written().map(({ url }) => url)).toEqual([`${site.origin}/1`]);
  expect((await server.call(`DELETE ${D}/db/items`)).status).toBe(204);
  await crawl();
  expect(written()).toHaveLength(3);
  await server.call(`DELETE ${D}/db`);
  const { counters, ops, tables, statuses } = await server.get(`${D}/db`);
  expect([new Set(Object.values({ ...counters, ...ops, ...tables })), statuses]).toEqual([new Set([0]), {}]);
  expect(written()).toHaveLength(3);
});

test('confirmed removals are added to the output', async () => {
  const { site, server, crawl, idle, written } = await served(flatSite(8));
  await crawl();
  site.pages = { '/': page('All sold') };
  await crawl();
  expect((await server.call(`POST ${D}/db/removals`, { action: 'discard' })).json.removed).toBe(0);
  site.pages = { '/': page('Still sold') };
  await crawl();
  expect(await server.get('connectors/jobs/docs')).toMatchObject({
    heldRemovals: 7,
    message: expect.stringMatching(/held/),
  });
  expect((await server.call(`POST ${D}/db/removals`, { action: 'confirm' })).json).toEqual({ removed: 7 });
  await idle();
  expect(written().map(({ reason }) => reason)).toEqual([
    undefined,
    ...Array(7).fill('The server answered 404 Not Found.'),
  ]);
  expect(await server.get(`${D}/db`)).toMatchObject({ heldRemovals: 0, statuses: { gone: 7 } });
});

test('during a run an item can be changed but not deleted, and a stopped run resumes', async () => {
  const { site, server, setJob, crawl, item, written } = await served(
    { ...flatSite(5), '/1': () => {} },
    { cron: '0 0 1 1 *' },
  );
  expect((await setJob('START')).json).toMatchObject({ run: 1, state: 'RUNNING', ended: null });
  await expect.poll(async () => (await server.call(`GET ${item('/4')}`)).status).toBe(200);
  for (const refused of [
    await setJob('START'),
    await server.call(`DELETE ${D}/db`),
    await server.call(`DELETE ${item('/')}`),
  ]) {
    expect(refused.status).toBe(409);
  }
  const changed = await server.call(`PATCH ${item('/4')}`, {
    nextFetch: 'now',
    priority: 5,
    metadata: { team: 'tea' },
  });
  expect(changed.json).toMatchObject({ priority: 5, metadata: { team: 'tea' } });
  await expect.poll(async () => (await server.get(item('/4'))).status).toBe('fetched');
  expect(await setJob('STOP')).toMatchObject({ status: 202, json: { state: 'STOPPED' } });
  site.pages['/1'] = page('At last');
  await crawl();
  expect(written().map(({ url }) => url.replace(site.origin, ''))).toEqual(['/', '/4', '/1', '/2', '/3']);
  expect(written()[1].metadata).toEqual({ team: 'tea' });
  expect(await server.get('connectors/jobs/docs')).toMatchObject({ run: 1, state: 'FINISHED' });
});

test('a preview marks nothing crawled', async () => {
  const { server, flow } = await served(flatSite(3));
  const preview = await server.call('POST flows/mirror/preview', { flow, processor: 'docs', fetch: true });
  expect(preview.json.sources.docs).toHaveLength(3);
  expect(preview.text).toContain('"new"');
  expect((await server.get(`${D}/db`)).tables.items).toBe(0);
});
