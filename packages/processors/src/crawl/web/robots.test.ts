import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Robots } from './robots.ts';
import { normaliser } from './urls.ts';

const ORIGIN = 'http://a.test';
const normalise = normaliser({ stripParameters: [], sortQuery: false });
const forbids = (text, path) => new Robots(ORIGIN, text).refusal(normalise(ORIGIN + path)) !== undefined;

test.each([
  ['/*?filter[', '/shop?filter[size]=2', true],
  ['/*?filter[', '/shop?filter%5bsize%5D=2', true],
  ['/*?filter%5B', '/shop?filter[size]=2', true],
  ['/*?filter[', '/shop?filters=2', false],
  ['/go?to=https://b.test', '/go?to=https%3A%2F%2Fb.test', true],
  ['/go?to=https%3A%2F%2Fb.test', '/go?to=https://b.test', true],
  ['/*%2F', '/go?to=%2F', true],
  ['/thé', '/th%C3%A9', true],
  ['/th%c3%a9', '/thé', true],
  ['/%74%65a', '/tea', true],
  ['/a b|c', '/a%20b%7Cc', true],
  ['/a%2Fb', '/a/b', false],
  ['/a/b', '/a%2Fb', false],
  ['/star-%2A.html', '/star-*.html', true],
  ['/star-%2A.html', '/star-x.html', false],
  ['/price-%24', '/price-$', true],
  ['/a$b', '/a$b', true],
  ['/100%', '/100%', true],
  ['/*.pdf$', '/a.pdf.pdf', true],
  ['/*.pdf$', '/a.pdf?page=2', false],
  ['/a*a$', '/a', false],
  ['/tea # and not /coffee', '/teapot', true],
  ['/Tea', '/tea', false],
  ['', '/tea', false],
  ['/', '/robots.txt', false],
])('Disallow: %s on %s is %s', (pattern, path, isForbidden) => {
  expect(forbids(`User-agent: *\nDisallow: ${pattern}`, path)).toBe(isForbidden);
});

test.each([
  ['User-agent: millrace\nSitemap: /s.xml\n\nUser-agent: other\nDisallow: /a', true],
  ['User-agent: *\nDisallow: /b\nSitemap: /s.xml\nDisallow: /a', true],
  ['\ufeffuser-agent : MillRace/1.0\nDisallow: /b\nUser-agent: millrace\nDisallow: /a', true],
  ['User-agent: *\nDisallow: /\nUser-agent: millrace', false],
  ['User-agent: millrace\nDisallow:\nUser-agent: other\nDisallow: /', false],
  ['Disallow: /\nUser-agent: millrace-news\nDisallow: /', false],
  ['User-agent: *\nDisallow: /a\nAllow: /%61', false],
  ['User-agent: *\nAllow: /\nDisallow: /a', true],
])('%j forbids /a: %s', (text, isForbidden) => expect(forbids(text, '/a')).toBe(isForbidden));

test('gives its sitemaps as they are written, and the delay that is meant for Millrace', () => {
  const text = 'Sitemap: http://a.test/%61.xml\nUser-agent: millrace\nCrawl-delay: 1.5\nUser-agent: b\nCrawl-delay: 9';
  expect(new Robots(ORIGIN, text)).toMatchObject({ sitemaps: ['http://a.test/%61.xml'], delayMs: 1500 });
});

test('wildcards match as a regular expression would', () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  fc.assert(
    fc.property(text('a', 'b', '*'), fc.constantFrom('', '$'), text('a', 'b'), (pattern, end, path) => {
      const expected = new RegExp(`^${pattern.replaceAll('*', '.*')}${end}`).test(path);
      expect(forbids(`User-agent: *\nDisallow: /${pattern}${end}`, `/${path}`)).toBe(expected);
    }),
    { seed: 2, numRuns: 1000 },
  );
});
