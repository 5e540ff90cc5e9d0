import { expect, test } from 'vitest';
import { parseLines, Terminal } from '../../../../test-support/cli.ts';
import { flatSite, MockSite, page } from '../../../../test-support/mock-site.ts';

async function project(pages, config = {}) {
  const site = await MockSite.start(pages);
  const terminal = new Terminal();
  terminal.chain(
    {
      site: { type: 'Crawl', config: { seeds: ['#{seed}'], delay: '0s', ...config } },
      save: { type: 'WriteFile', config: { path: 'out.jsonl', mode: 'replace' } },
    },
    {
      parameters: { seed: {} },
      connections: [{ from: 'site', to: 'save', relationships: ['new', 'updated', 'removed'] }],
    },
  );
  const run = `run flow.json -p seed=${site.origin}/`;
  const killAfter = async (requests) => {
    const { child, ended } = terminal.start(run);
    await expect.poll(() => site.requests.length, { interval: 5 }).toBeGreaterThan(requests);
    child.kill('SIGKILL');
    expect((await ended).signal).toBe('SIGKILL');
  };
  const written = () => parseLines(terminal.read('out.jsonl')).map(({ url }) => url.replace(site.origin, ''));
  return { site, terminal, run, killAfter, written };
}

test.each(['', ' --fresh'])(
  'after kill -9, run%s loses no page and writes none twice',
  async (flag) => {
    const { site, terminal, run, killAfter, written } = await project(flatSite(300), { delay: '3ms' });
    for (const requests of [80, 200]) await killAfter(requests);
    site.requests = [];
    expect((await terminal.run(run + flag)).status).toBe(0);
    expect(written().sort()).toEqual(Object.keys(site.pages).sort());
    expect(site.paths.length < 300).toBe(flag === '');
  },
  60_000,
);

test('the crawls commands show and change the database', async () => {
  const { site, terminal, run, written } = await project(flatSite(7));
  const crawls = async (command) => (await terminal.run(`crawls ${command}`)).stdout;
  await terminal.run(run);
  site.pages = { '/': page('All sold') };
  expect((await terminal.run(run)).stderr).toMatch(/removal of pages .* is held: 6 of 7/);
  expect(parseLines(await crawls('items flow.json --status held --json'))).toHaveLength(6);
  expect(await crawls('why flow.json /2')).toMatch(/404 Not Found. Its removal is held/);
  expect(await terminal.run('crawls confirm flow.json')).toMatchObject({
    status: 0,
    stderr: 'Confirmed 6 removals.\n',
  });
  expect(written()).toEqual(['/', '/1', '/2', '/3', '/4', '/5', '/6']);
  expect(JSON.parse(await crawls('set flow.json / --priority 3 --json')).priority).toBe(3);
  await crawls('forget flow.json /1');
  expect(await crawls('status flow.json')).toMatch(/Items +1 fetched, 5 gone/);
  expect((await terminal.run('crawls clear flow.json itemz')).stderr).toMatch(/Tables: items, errors, skipped/);
});
