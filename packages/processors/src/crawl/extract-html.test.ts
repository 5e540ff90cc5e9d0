import { expect, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { extractHtml } from './extract-html.ts';

const url = 'https://shop.example/teas/sencha';
const extract = async (body, config = {}) =>
  (await runProcessor(extractHtml, { config: { keepHtml: false, ...config }, input: [{ url, body }] })).output
    .success[0];

test('takes the standard fields', async () => {
  const body = `<!doctype html><html LANG="en-GB"><title> Sencha &amp;
    more </title><META Name="Description" content="A green tea"><base href="/shop/">
    <meta property="article:modified_time" content="2030-02-01">
    <script type="application/ld+json">{"@graph":[null,{"author":[{"name":"Tea desk"}],"datePublished":"2030-01-05"}]}</script>
    <script type="application/ld+json">{oops</script><style>p { color: red }</style>
    <header><svg><title>Logo</title></svg><nav><a href="/">Home</a></nav></header>
    <main><h1>Sen<b>cha</b></h1><p>Steamed,&nbsp;then   rolled.<p hidden>Draft<p>One<br>two</p>
    <table><tr><td>50 g<td>4.50</table><pre>a\n  b</pre>
    <a href="assam#top"></a><a href="assam"></a><a href="#top"></a><a href="mailto:x@shop.example"></a></main><p>Legal`;
  expect(await extract(body)).toEqual({
    url,
    title: 'Sencha & more',
    description: 'A green tea',
    author: 'Tea desk',
    language: 'en-GB',
    published: '2030-01-05',
    modified: '2030-02-01',
    text: 'Sencha\nSteamed, then rolled.\nOne\ntwo\n50 g 4.50\na\n  b',
    links: ['https://shop.example/', 'https://shop.example/shop/assam'],
  });
});

test('a bare page still has a title and text', async () => {
  expect(await extract('<h1>Tea</h1>Hot<footer>Legal</footer>')).toMatchObject({
    title: 'Tea',
    text: 'Tea\nHot',
    author: null,
  });
  expect((await extract('<nav>Only a menu</nav>')).text).toBe('Only a menu');
});

test('takes texts, attributes and lists by selector', async () => {
  const body =
    '<title>T</title><ul><li>A<li>B <i>b</i></ul><img><img src="a.png" data-id="007"><a href="mailto:x@y">M</a>';
  const select = {
    'tea.first': 'li',
    image: 'img @src',
    id: 'img@data-id',
    none: '.x',
    head: 'title',
    mail: '[href$="x@y"]',
  };
  expect(await extract(body, { extract: [], select, selectAll: { all: 'li' } })).toEqual({
    url,
    tea: { first: 'A' },
    image: 'https://shop.example/teas/a.png',
    id: '007',
    none: null,
    head: 'T',
    mail: 'M',
    all: ['A', 'B b'],
  });
  expect(extractHtml.config.safeParse({ select: { a: 'li[' } }).error.message).toMatch(/not a CSS selector/);
});

test('passes removals and other media on, and fails a record alone', async () => {
  const removed = await runProcessor(extractHtml, { config: {}, input: [{ url }], attributes: { change: 'removed' } });
  expect(removed.output).toEqual({ success: [{ url }] });
  const pdf = { contentType: 'application/pdf', body: 'x' };
  const run = await runProcessor(extractHtml, { config: {}, input: [pdf, { url }, { body: '<div>'.repeat(9000) }] });
  expect(run.output.success).toEqual([pdf]);
  expect(run.errors.map(({ code }) => code)).toEqual(['no_html', 'html_too_deep']);
});
