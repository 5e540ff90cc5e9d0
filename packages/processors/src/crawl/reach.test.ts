import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { crawlOf } from '../../../../test-support/crawl-rig.ts';
import { flatSite, MockSite, page } from '../../../../test-support/mock-site.ts';
import { directivesIn } from './web/robots.ts';
import { normaliser } from './web/urls.ts';

const normalise = normaliser({ stripParameters: ['utm_*', 'jsessionid'], sortQuery: false });
const urlset = (site, paths, more = '') =>
  `<?xml version="1.0"?><urlset>${paths.map((path) => `<url><loc>${site.origin}${path}</loc>${more}</url>`).join('')}</urlset>`;

test.each([
  ['HTTPS://Me:pw@Shop.Example:443/x/../%7eteas%2f?z=1&a=2#top', 'https://shop.example/~teas%2F?z=1&a=2'],
  ['http://shop.example/a;JSESSIONID=1?UTM_source=x', 'http://shop.example/a'],
  ['http://shop.example/A/?', 'http://shop.example/A/'],
  ['mailto:tea@shop.example', undefined],
])('normalises %s', (given, expected) => expect(normalise(given)).toBe(expected));

test('normalising twice changes nothing', () => {
  const piece = fc.constantFrom(...'/ . %2e % 2 e 4 1 ? & ; = # é jsessionid utm_a %25 \\'.split(' '), ' ');
  const isStable = (pieces) => {
    const once = normalise(`http://shop.example/${pieces.join('')}`);
    expect(normalise(once)).toBe(once);
  };
  fc.assert(fc.property(fc.array(piece, { maxLength: 14 }), isStable), { seed: 7, numRuns: 5000 });
});

test('directives for other crawlers are not ours', () => {
  expect(directivesIn('otherbot: noindex, nofollow, Millrace: none')).toEqual(['noindex', 'nofollow']);
  expect(directivesIn('otherbot: noindex')).toEqual([]);
});

test('every URL that is not crawled has a reason', async () => {
  const other = await MockSite.start({});
  const links = [
    '/shop',
    'a/a/a/a/',
    'x.pdf',
    'secret',
    'deep',
    'list?p=1',
    'list?p=2',
    'closed',
    'copy/',
    other.origin,
  ];
  const { site, config, run, why } = await crawlOf(
    {
      '/docs/': page('Docs', ...links, `long${'g'.repeat(2048)}`),
      '/docs/deep': page('Deep', 'deeper'),
      '/docs/closed': { body: page('Closed', 'behind'), headers: { 'x-robots-tag': 'nofollow' } },
      '/robots.txt': 'User-agent: *\nDisallow: /\n\nUser-agent: MillRace\nDisallow: /docs/secret',
    },
    { depth: 1, exclude: ['\\.pdf$'], maxQueryVariants: 1 },
  );
  config.seeds = [`${site.origin}/docs/`];
  await run();
  expect(site.paths).toEqual(['/docs/', '/docs/deep', '/docs/list?p=1', '/docs/closed', '/docs/copy/']);
  expect(other.requests).toEqual([]);
  const reasons = {
    '/shop': /outside the seeds' folder \/docs\//,
    '/docs/a/a/a/a/': /"a" more than 3 times/,
    '/docs/x.pdf': /exclude pattern/,
    '/docs/secret': /robots.txt forbids it in line 5/,
    '/docs/deeper': /depth 2/,
    '/docs/list?p=2': /maxQueryVariants/,
    '/docs/list?p=1': /404/,
    '/docs/behind': /nofollow/,
    [`/docs/long${'g'.repeat(2048)}`]: /longer than 2048/,
    [other.origin]: /Its host/,
    '/docs/never-linked': /no crawled page or sitemap has led to it/,
    '/docs/secret-too': /robots.txt forbids/,
    '/docs/copy': /knows .*\/docs\/copy\//,
    'ftp://127.0.0.1/': /not an http/,
  };
  for (const [url, reason] of Object.entries(reasons)) expect(await why(url), url).toMatch(reason);

  config.depth = 2;
  site.pages['/docs/deeper'] = page('Deeper');
  expect((await run()).changes).toEqual({ new: ['/docs/deeper'] });
});

test('a link does not reach a private host that the flow does not name', async () => {
  const other = await MockSite.start({ '/': 'Inside' });
  const host = new URL(other.origin).host;
  const { run, config, why } = await crawlOf(
    { '/': page('Home', other.origin) },
    { hosts: [host], password: 'pw', user: 'me' },
  );
  await run();
  expect(other.requests).toEqual([]);
  expect(await why(other.origin)).toMatch(/private address/);
  config.allowHosts = [host];
  expect((await run()).changes).toEqual({ new: [`${other.origin}/`] });
  expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
});

test('goes by priority, then depth, and the shortest route counts', async () => {
  const { site, run } = await crawlOf(
    {
      '/': page('Home', '/slow', '/news/1'),
      '/news/1': page('One', '/news/2'),
      '/news/2': page('Two', '/news/3'),
      '/news/3': page('Three', '/end'),
      '/slow': page('Slow', '/news/3'),
      '/end': page('End'),
    },
    { depth: 3, priorities: { '/news/': 5 } },
  );
  await run();
  expect(site.paths).toEqual(['/', '/news/1', '/news/2', '/news/3', '/slow', '/end']);
});

test('reads nested and packed sitemaps, and one that fails is an error and no empty list', async () => {
  const { site, run, config, database } = await crawlOf(
    { ...flatSite(4), '/': page('Home') },
    { removeUnlinked: true },
  );
  Object.assign(site.pages, {
    '/robots.txt': `Sitemap: ${site.origin}/index`,
    '/index': `<sitemapindex><sitemap><loc>${site.origin}/part</loc></sitemap><sitemap><loc>/index</loc></sitemap></sitemapindex>`,
    '/part': { body: gzipSync(urlset(site, ['/1', '/2', '/3'])) },
  });
  expect((await run()).changes).toEqual({ new: ['/', '/1', '/2', '/3'] });
  config.timeout = '50ms';
  for (const answer of [() => {}, urlset(site, ['/1']).slice(0, -9), page('Sorry')]) {
    site.pages['/part'] = answer;
    const { changes, counters } = await run();
    expect([changes, counters.failed, (await database()).totals.tables.errors]).toEqual([{}, 1, 1]);
  }
});

test("a sitemap's newer lastmod makes a page due", async () => {
  const { site, run, config } = await crawlOf({ '/a': 'One', '/b': 'Two' }, { recheck: 'adaptive' });
  config.seeds = [`${site.origin}/maps/sitemap.xml`];
  site.pages['/maps/sitemap.xml'] = urlset(site, ['/a', '/b'], '<lastmod>2020-01-01</lastmod>');
  await run();
  Object.assign(site.pages, { '/a': 'Changed', '/b': 'Changed too' });
  expect((await run()).changes).toEqual({});
  site.pages['/maps/sitemap.xml'] = urlset(site, ['/a'], '<lastmod>2030-01-01T06:00:00Z</lastmod>');
  expect((await run()).changes).toEqual({ updated: ['/a'] });
});

test('obeys Crawl-delay, and leaves a host that asks for a long pause', async () => {
  const { site, run } = await crawlOf(
    {
      ...flatSite(5),
      '/robots.txt': 'User-agent: *\nCrawl-delay: 0.1',
      '/2': { status: 429, headers: { 'retry-after': '900' } },
    },
    { retries: 3 },
  );
  await run();
  expect(site.paths).toEqual(['/', '/1', '/2']);
  const times = site.requests.map(({ time }) => time);
  for (const [at, time] of times.slice(1).entries()) expect(time - times[at]).toBeGreaterThan(95);
});

test('keeps text and bytes as they were meant, and refuses a page that is too large', async () => {
  const { run, why } = await crawlOf(
    {
      '/': `<base href="/files/">${page('Home', 'price', 'logo', 'big')}`,
      '/files/price': { body: Buffer.from('<meta charset="iso-8859-1">\x80 5', 'latin1') },
      '/files/logo': { body: Buffer.of(0, 255), headers: { 'content-type': 'image/png' } },
      '/files/big': { body: gzipSync('x'.repeat(5000)), headers: { 'content-encoding': 'gzip' } },
    },
    { maxPageSize: '1KB' },
  );
  expect((await run()).output.new.slice(1).map(({ body }) => body)).toEqual([
    '<meta charset="iso-8859-1">€ 5',
    { $binary: { base64: 'AP8=', subType: '00' } },
  ]);
  expect(await why('/files/big')).toMatch(/larger than the limit/);
});

test("a seed's password signs in, and is in no id", async () => {
  const { site, run, config } = await crawlOf(flatSite(2));
  config.seeds = [site.origin.replace('//', '//miller:p%40ss@')];
  expect((await run()).changes).toEqual({ new: ['/', '/1'] });
  expect(site.requests.at(-1).headers.authorization).toBe(`Basic ${btoa('miller:p@ss')}`);
});

test('a canonical link counts only if it is trusted', async () => {
  const print = '<link rel="canonical" href="/1">For printing';
  const { run, config } = await crawlOf({ ...flatSite(3), '/2': print });
  expect((await run()).changes).toEqual({ new: ['/', '/1', '/2'] });
  config.canonical = true;
  expect((await run()).changes).toEqual({ removed: ['/2'] });
});

test('keeps the newest 10,000 skipped links', async () => {
  const links = Array.from({ length: 10_005 }, (_, at) => `/out/${at}`);
  const { site, run, database } = await crawlOf(
    { '/': page('Home', ...links) },
    { exclude: ['/out/'], maxLinks: 20_000 },
  );
  await run();
  const { totals, skipped } = await database();
  const kept = await Promise.all([4, 5].map(async (at) => !!(await skipped.get(`${site.origin}/out/${at}`))));
  expect([totals.tables.skipped, kept]).toEqual([10_000, [false, true]]);
});

test('a slow host holds up no other', async () => {
  const quick = await MockSite.start(flatSite(10));
  const whenQuickIsDone = (_, response) => {
    const timer = setInterval(() => {
      if (quick.paths.length < 10) return;
      clearInterval(timer);
      response.end('At last');
    }, 5);
  };
  const { config, run } = await crawlOf({ '/': whenQuickIsDone });
  config.seeds.push(quick.origin);
  expect((await run()).counters.new).toBe(11);
});
