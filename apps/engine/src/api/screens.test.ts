import { expect, test } from 'vitest';
import { parseLines } from '../../../../test-support/cli.ts';
import { flatSite, MockSite, page } from '../../../../test-support/mock-site.ts';
import { TestServer } from '../../../../test-support/test-server.ts';

test('a template takes the name that is given, and no flow can take the name of another', async () => {
  const server = await TestServer.start({ 'a.json': { millrace: 1, name: 'Post' } });
  const { id, flow, version } = (await server.call('POST flows', { template: 'sort-parcels', name: 'Parcels' })).json;
  expect([id, flow.name]).toEqual(['parcels', 'Parcels']);
  const renamed = await server.call('PUT flows/parcels', { flow: { ...flow, name: 'post' }, baseVersion: version });
  expect(renamed.json.code).toBe('name_taken');
  expect((await server.call('POST flows', { flow: { millrace: 1, name: 'POST' } })).json.flow.name).toBe('POST 2');
});

test("an import's report is kept across a restart, and goes with its flow", async () => {
  const server = await TestServer.start();
  const create = () => server.call('POST flows', { flow: { millrace: 1, name: 'Old' } });
  const report = { source: 'NiFi template', findings: [{ kind: 'manual', subject: 'Put', message: 'No match.' }] };
  await create();
  await server.call('PUT flows/old/import-report', report);
  await server.restart();
  expect(await server.get('flows/old/import-report')).toEqual({ report });
  await server.call('DELETE flows/old');
  expect(await server.get(`flows/${(await create()).json.id}/import-report`)).toEqual({});
});

test.each([
  ['${n:multiply(#{rate})}', { results: [{ json: '6' }] }],
  ['${n:plus(#{extra})}', { results: [{ json: '42' }] }],
  ['#{rate}', { results: [{ json: '3' }] }],
  ['${n:append("#{key}"):toUpper()}', { usesSecret: true, results: [] }],
  ['${n:plus(#{unset})}', { results: [] }],
])('%s is evaluated with the values that a run would have, but for secrets', async (text, expected) => {
  const environment = { MILLRACE_PARAM_EXTRA: '40', MILLRACE_PARAM_KEY: 'walnut-42' };
  const server = await TestServer.start({ 'a.json': { millrace: 1 } }, environment);
  const flow = {
    millrace: 1,
    parameters: { rate: { default: 3 }, extra: { default: 1 }, key: { secret: true }, unset: {} },
    processors: { calc: { type: 'UpdateRecord', config: { set: { m: text } } } },
  };
  const setting = { flowId: 'a', flow, processor: 'calc', path: ['set', 'm'] };
  const { json } = await server.call('POST expressions/evaluate', { text, samples: [{ record: '{"n":2}' }], setting });
  expect(json).toMatchObject(expected);
});

async function crawling(site) {
  const flowOf = ({ origin }) => ({
    millrace: 1,
    processors: {
      docs: { type: 'Crawl', config: { seeds: [`${origin}/`], delay: '0s', retries: 0 } },
      save: { type: 'WriteFile', config: { path: 'out.jsonl', mode: 'append' } },
    },
    connections: [{ from: 'docs', to: 'save', relationships: ['new', 'updated', 'removed'] }],
  });
  const server = await TestServer.start({ 'mirror.json': flowOf(site) });
  const crawl = async () => {
    await server.call('POST connectors/jobs/docs', { state: 'START' });
    await expect.poll(async () => (await server.get('flows/mirror/status')).state).toBe('finished');
    return server.get('connectors/jobs/docs');
  };
  const moveTo = async (other) => {
    const { version: baseVersion } = await server.get('flows/mirror');
    await server.call('PUT flows/mirror', { flow: flowOf(other), baseVersion });
  };
  await crawl();
  return { server, crawl, moveTo };
}

const DB = 'connectors/datasources/docs/db';

test('a crawl lists what is new or updated, and the audit list names the flow and the URL', async () => {
  const site = await MockSite.start(flatSite(4));
  const { server, crawl } = await crawling(site);
  Object.assign(site.pages, { '/1': page('Other', '/9'), '/9': page('Nine') });
  await crawl();
  expect(await server.get(`${DB}/items?change=new`)).toMatchObject({ total: 1, rows: [{ id: `${site.origin}/9` }] });
  expect(await server.get(`${DB}/items?change=updated`)).toMatchObject({
    total: 1,
    rows: [{ id: `${site.origin}/1` }],
  });
  expect(await server.get(`${DB}/items?change=unchanged&limit=2`)).toMatchObject({ total: 3, rows: { length: 2 } });

  await server.call(`DELETE ${DB}/items/${encodeURIComponent(`${site.origin}/1`)}`);
  expect((await server.get('audit?flow=mirror&limit=2')).entries).toMatchObject([
    { action: 'forgetCrawlItem', detail: `datasource: docs, url: ${site.origin}/1` },
    { action: 'setCrawlJob' },
  ]);
});

test('pages of a site that the settings have left are not called an outage, and stay kept once discarded', async () => {
  const [first, second] = [await MockSite.start(flatSite(6)), await MockSite.start({ '/': page('Elsewhere') })];
  const { server, crawl, moveTo } = await crawling(first);
  await moveTo(second);
  expect(await crawl()).toMatchObject({
    heldRemovals: 6,
    message: `The removal of pages of ${first.origin} is held: the settings have changed, and no longer cover 6 of 6.`,
  });
  await server.call(`POST ${DB}/removals`, { action: 'discard' });
  expect(await crawl()).toMatchObject({ heldRemovals: 0, message: null });
  expect(parseLines(server.read('out.jsonl'))).toHaveLength(7);
  await moveTo(first);
  expect((await crawl()).counters).toMatchObject({ unchanged: 6, new: 0 });
});
