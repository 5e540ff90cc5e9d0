import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { crawlOf } from '../../../../../test-support/crawl-rig.ts';
import { readSitemap } from './sitemap.ts';

test.each([
  ['nested without end', '<a>'.repeat(5e6), /200 levels/],
  ['of too many URLs', '<url><loc>http://a.test/</loc></url>'.repeat(60_000), /50,000 URLs/],
])('refuses a sitemap %s', async (_, content, message) => {
  await expect(readSitemap(gzipSync(`<urlset>${content}</urlset>`))).rejects.toThrow(message);
});

test('refuses a packed sitemap that is cut off', async () => {
  const packed = gzipSync('<urlset><url><loc>http://a.test/</loc></url></urlset>');
  expect(await readSitemap(packed)).toMatchObject([{ location: 'http://a.test/' }]);
  await expect(readSitemap(packed.subarray(0, -4))).rejects.toThrow(/cannot be unpacked/);
});

const TIME = Date.UTC(2030, 0, 2);
const FORMS = {
  text: (origin) => `\ufeff${origin}/a\r\n\r\n${origin}/b?x=1&y=2\n`,
  rss: (origin) =>
    `<?xml version="1.0"?><rss><channel><link>${origin}/home</link><image><link>${origin}/logo</link></image>
     <item><atom:link rel="self" href="/self"/><link>${origin}/a</link><pubDate>Wed, 02 Jan 2030 00:00:00 GMT</pubDate></item>
     <item><guid><![CDATA[${origin}/b?x=1&y=2]]></guid></item>
     <item><guid isPermaLink="false">${origin}/id</guid></item></channel></rss>`,
  atom: (origin) =>
    `<feed xmlns="http://www.w3.org/2005/Atom"><link href="${origin}/home"/>
     <entry><link rel="edit" href="/edit"/><link href="${origin}/a"/><updated>2030-01-02T00:00:00Z</updated></entry>
     <entry><source><link href="/other"/></source><link rel="alternate" href="${origin}/b?x=1&amp;y=2"/></entry></feed>`,
};

test.each(Object.keys(FORMS))('reads a sitemap as %s, also packed', async (form) => {
  expect(await readSitemap(gzipSync(FORMS[form]('http://a.test')))).toEqual([
    { location: 'http://a.test/a', modified: form === 'text' ? undefined : TIME, isSitemap: false },
    { location: 'http://a.test/b?x=1&y=2', isSitemap: false },
  ]);
});

test.each(Object.keys(FORMS).flatMap((form) => ['/news/list', '/'].map((seed) => [form, seed])))(
  'crawls the pages of a sitemap as %s from the seed %s',
  async (form, seed) => {
    const { site, config, run } = await crawlOf({ '/': 'home', '/a': 'a', '/b?x=1&y=2': 'b' }, { scope: 'host' });
    site.pages['/news/list'] = { headers: { 'content-type': 'text/plain' }, body: FORMS[form](site.origin) };
    if (seed === '/') site.pages['/robots.txt'] = `Sitemap: ${site.origin}/news/list`;
    config.seeds = [site.origin + seed];
    expect((await run()).changes).toEqual({ new: [...(seed === '/' ? ['/'] : []), '/a', '/b?x=1&y=2'] });
  },
);

test.each(['', 'Not found', 'http://a.test/\nWarning: out of memory', '<html></html>', '<rss><channel><item>'])(
  'takes %j for no sitemap',
  (text) => expect(readSitemap(Buffer.from(text))).rejects.toMatchObject({ kind: 'parse' }),
);
