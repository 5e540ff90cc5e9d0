import { extractSecrets } from '@millrace/flow';
import { describe, expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../../../test-support/eventually.ts';
import { mockServer, type Responder } from '../../../../test-support/mock-server.ts';
import { keep, numbers, Rig, upTo } from '../../../../test-support/rig.ts';
import { builtIn } from '../built-in.ts';
import { runProcessor } from '../testing/index.ts';
import { httpFetch } from './http-fetch.ts';

async function serve(respond: Responder) {
  const server = await mockServer(respond);
  onTestFinished(server.close);
  const settings = ({ url = '/', ...config } = {}) => ({ url: server.origin + url, backOff: '1ms', ...config });
  return {
    ...server,
    urls: () => server.requests.map(({ url }) => url),
    processor: (config) => ({ type: 'HttpFetch', config: settings(config) }),
    fetch: (config, more = {}) => runProcessor(httpFetch, { config: settings(config), ...more }),
  };
}
const parameter = (url, name) => new URL(url, 'http://mock').searchParams.get(name);
const typed = (type, body) => (_, response) => response.setHeader('content-type', type).end(body);

describe('paging', () => {
  const at = (url) => Number(parameter(url, 'at') ?? 0);
  const pages: Responder = ({ url }, response) => {
    const n = at(url);
    if (n < 2) response.setHeader('link', `</?at=0>; rel="first", </?at=${n + 1}>; rel="next"`);
    return { items: n < 3 ? [{ n }] : [], next: n < 2 ? `?at=${n + 1}` : null, more: n < 2 ? n + 1 : null };
  };

  test.each([
    [{ nextUrl: 'next' }],
    ['linkHeader'],
    [{ cursor: 'more', parameter: 'at' }],
    [{ page: 'at', first: 0 }],
    [{ offset: 'at' }],
  ])('by %j reads every page, paced, and resumes behind any', async (paging) => {
    const { fetch, requests } = await serve(pages);
    const config = { recordsPath: 'items', paging, delay: '20ms' };
    const run = await fetch(config);
    expect(run.output).toEqual({ success: [{ n: 0 }, { n: 1 }, { n: 2 }] });
    expect(requests[2].time - requests[1].time).toBeGreaterThanOrEqual(20);
    expect((await fetch(config, { position: run.positions[1] })).output).toEqual({ success: [{ n: 2 }] });
    expect((await fetch(config, { position: run.positions.at(-1) })).output).toEqual({});
  });

  test('a page that names itself, or a parameter that is ignored, ends with each page emitted once', async () => {
    const { fetch, urls } = await serve(({ url }) => ({ items: [{ n: at(url) }], next: '?at=1' }));
    const run = await fetch({ recordsPath: 'items', paging: { nextUrl: 'next' } });
    expect(urls()).toEqual(['/', '/?at=1']);
    expect([run.output.success, run.errors]).toMatchObject([[{ n: 0 }, { n: 1 }], [{ code: 'paging_loop' }]]);
    const ignored = await fetch({ recordsPath: 'items', paging: { page: 'p' } });
    expect([ignored.output.success, ignored.errors]).toMatchObject([[{ n: 0 }], [{ code: 'paging_loop' }]]);
  });

  test('it resumes with a new key, but not with another query', async () => {
    const { fetch } = await serve(pages);
    const config = { url: '/?api_key=old', recordsPath: 'items', paging: 'linkHeader' };
    const [position] = (await fetch(config)).positions;
    expect((await fetch({ ...config, url: '/?api_key=new' }, { position })).output.success).toHaveLength(2);
    await expect(fetch({ ...config, query: { year: 2020 } }, { position })).rejects.toMatchObject({
      code: 'input_changed',
    });
  });

  test('a key that the next URL repeats is not stored with the position', async () => {
    const { fetch, urls } = await serve(({ url }) =>
      at(url) ? { items: [] } : { items: [{}], next: `?api_key=${parameter(url, 'api_key')}&at=1` },
    );
    const config = { query: { api_key: 'hush' }, recordsPath: 'items', paging: { nextUrl: 'next' } };
    const [position] = (await fetch(config)).positions;
    expect(JSON.stringify(position)).not.toContain('hush');
    await fetch({ ...config, query: { api_key: 'new' } }, { position });
    expect(urls()).toEqual(['/?api_key=hush', '/?api_key=hush&at=1', '/?at=1&api_key=new']);
  });

  test('pages that are taken whole name the list that was probably meant', async () => {
    const { fetch } = await serve(() => ({ tags: ['a'], data: { loans: [{ id: 1 }] }, next: null }));
    const warnings = async (config) => (await fetch(config)).context.warnings;
    expect(await warnings({ paging: { nextUrl: 'next' } })).toMatchObject([
      { code: 'records_path_unset', message: expect.stringMatching(/set recordsPath to \/?data.loans\.$/) },
    ]);
    expect(await warnings({ paging: { nextUrl: 'next' }, recordsPath: 'data.loans' })).toEqual([]);
    expect(await warnings({})).toEqual([]);
  });

  test('reaching the cap is reported, and so is a path that finds nothing', async () => {
    const { fetch } = await serve(pages);
    const run = await fetch({ recordsPath: 'items', paging: 'linkHeader', maxPages: 2 });
    expect([run.counters.pages, run.context.warnings]).toMatchObject([2, [{ code: 'page_limit' }]]);
    await expect(fetch({ recordsPath: 'data', paging: 'linkHeader' })).rejects.toThrow(/data.*items/);
    await expect(fetch({ recordsPath: 'data' })).rejects.toThrow(/data/);
  });

  test('a next URL gets no credentials at another origin, and no private host that is not named', async () => {
    const other = await serve(() => ({ items: [] }));
    const { fetch } = await serve(() => ({ items: [], next: other.origin }));
    const config = {
      recordsPath: 'items',
      paging: { nextUrl: 'next' },
      auth: { type: 'apiKey', key: 'hush', in: 'query' },
      headers: { 'X-Own': 'hush' },
    };
    expect(await fetch(config).catch((error) => error.code)).toBe('http_blocked');
    await fetch({ ...config, allowHosts: ['127.0.0.1'] });
    expect(other.requests).toHaveLength(1);
    expect(JSON.stringify(other.requests)).not.toContain('hush');
  });

  test('a cursor can go in the body, for each record', async () => {
    const { fetch } = await serve(({ body }) =>
      JSON.parse(`${body}`).after ? { hits: [2] } : { hits: [1], end: 'c' },
    );
    const paging = { cursor: 'end', parameter: 'after', inBody: true };
    const run = await fetch(
      { method: 'POST', body: { q: '${q}' }, recordsPath: 'hits', resultPath: 'hits', paging },
      { input: [{ q: 'a' }] },
    );
    expect(run.output).toEqual({ success: [{ q: 'a', hits: [1, 2] }] });
  });
});

describe('responses', () => {
  test.each([
    ['application/json; charset=ISO-8859-15', '{"a":"\xa4"}', {}, '{"a":"€"}'],
    ['application/json', '{"a":"\xd6\xd0"}', { encoding: 'gbk' }, '{"a":"中"}'],
    [
      'application/json',
      '{"d":{"l":[{"id":9007199254740995,"p":2.50}]}}',
      { recordsPath: 'd.l' },
      '{"id":9007199254740995,"p":2.50}',
    ],
    ['application/json', '{"l":{"a":1}}', { recordsPath: 'l' }, '{"a":1}'],
    ['application/json; charset=latin1', '\xef\xbb\xbf{"a":"\xc3\xa9"}', {}, '{"a":"é"}'],
    ['application/json', '\xff\xfe{\0"\0a\0"\0:\x001\0}\0', {}, '{"a":1}'],
    ['text/csv', '\xfe\xff\0a\0\n\0\xe9', {}, '{"a":"é"}'],
    ['text/plain', 'caf\xc3\xa9 \xff', {}, '{"body":"café \ufffd"}'],
    ['text/plain', '[{"a":1}]', {}, '{"a":1}'],
    ['text/csv', 'a;b\n01;2\n', {}, '{"a":"01","b":"2"}'],
    ['application/xml', '<l><i><a>1</a></i><i><a>1</a></i></l>', {}, '{"a":"1"}'],
    ['text/html', '<p>caf\xe9', {}, '{"body":"<p>café"}'],
    ['image/png', '\x89\x00\xff', {}, '{"body":{"$binary":{"base64":"iQD/","subType":"00"}}}'],
  ])('%s %j is read alike by the source and the step', async (type, body, config, text) => {
    const { fetch } = await serve(typed(type, Buffer.from(body, 'latin1')));
    for (const input of [[], [{}]]) expect((await fetch(config, { input })).text.success?.[0]).toBe(text);
  });

  test('headers become attributes, but for cookies and credentials', async () => {
    const headers = { etag: '"7"', 'set-cookie': 'a=hush', 'x-auth-token': 'hush', link: '</2?sig=hush>; rel=next' };
    const { fetch } = await serve((_, response) => response.writeHead(201, headers).end('{}'));
    const [attributes] = (await fetch({ url: '/?api_key=hush' })).attributes.success;
    expect(attributes).toMatchObject({
      'http.status': '201',
      'http.header.etag': '"7"',
      'http.header.link': '</2?sig=***>; rel=next',
    });
    expect(JSON.stringify(attributes)).not.toContain('hush');
  });

  test('an error status is a fault that names the URL, but a POST that may have had effect is not asked again', async () => {
    const { fetch, origin, requests } = await serve((_, response) => response.writeHead(500).end('{"a":1}'));
    await expect(fetch({ url: '/x' })).rejects.toThrow(`GET ${origin}/x failed: the server answered 500`);
    expect((await fetch({ method: 'POST' })).errors).toMatchObject([{ code: 'http_status' }]);
    expect(requests).toHaveLength(5);
  });

  test('a download streams, and resumes after being cut off only if it is still the same', async () => {
    let first = '{"n":0}\n';
    const { processor, requests, fetch } = await serve(async (_, response) => {
      response.setHeader('content-type', 'application/x-ndjson').write(first);
      if (requests.length > 1) return '{"n":1}\n';
      await rig.until(() => rig.numbers().length > 0);
      response.destroy();
    });
    const rig = new Rig();
    await rig.run({ fetch: processor(), keep: keep() }, ['fetch>keep']);
    expect(rig.numbers()).toEqual([0, 1]);
    const { positions } = await fetch();
    first = '{"n":5}\n';
    await expect(fetch({}, { position: positions[0] })).rejects.toMatchObject({ code: 'input_changed' });
  });
});

describe('requests', () => {
  test("a record's values stay in their place", async () => {
    const { fetch, requests } = await serve(() => ({}));
    const config = { url: '/u/${id}?q=${id}', query: { r: '${id}' }, headers: { 'X-Id': '${id}' } };
    const run = await fetch(config, { input: [{ id: 'a/b&c #' }, { id: '..' }, {}, { id: 'a\r\nb: c' }] });
    expect(requests).toMatchObject([{ url: '/u/a%2Fb%26c%20%23?q=a%2Fb%26c%20%23&r=a%2Fb%26c%20%23' }]);
    expect(run.errors.map(({ code }) => code)).toEqual(['invalid_url', 'invalid_url', 'invalid_header']);
  });

  test.each([
    [{}, '{"id":9007199254740995,"t":"\\"<&"}'],
    [{ body: { n: '${id}', s: 'x${t}' } }, '{"n":9007199254740995,"s":"x\\"<&"}'],
    [{ body: '{"n": ${id}, "s": "${t}", "u": ${t}}' }, '{"n": 9007199254740995, "s": "\\"<&", "u": "\\"<&"}'],
    [{ body: '<a>${t}</a>' }, '<a>&#34;&#60;&#38;</a>'],
    [{ body: { s: '${t}' }, headers: { 'Content-Type': 'application/x-www-form-urlencoded' } }, 's=%22%3C%26'],
  ])('the body for %j', async (config, body) => {
    const { fetch, requests } = await serve((_, response) => response.writeHead(204).end());
    const input = ['{"id":9007199254740995,"t":"\\"<&"}'];
    expect((await fetch({ method: 'POST', ...config }, { input })).text).toEqual({ success: input });
    expect(`${requests[0].body}`).toBe(body);
  });

  test('a URL from a record needs its private host named', async () => {
    const { origin, requests } = await serve(() => ({}));
    const fetch = (config) => runProcessor(httpFetch, { config: { url: '${u}', ...config }, input: [{ u: origin }] });
    expect((await fetch({})).errors).toMatchObject([{ code: 'http_blocked' }]);
    expect(requests).toEqual([]);
    expect((await fetch({ allowHosts: ['127.0.0.1'] })).errors).toEqual([]);
  });

  test('OAuth2 shares one token, and fetches another when it is refused', async () => {
    let issued = 0;
    const { fetch, origin, requests } = await serve(({ url, headers }, response) => {
      if (url === '/token') return { access_token: `t${++issued}`, expires_in: 600 };
      return headers.authorization === 'Bearer t2' ? {} : response.writeHead(401).end();
    });
    const auth = { type: 'oauth2', tokenUrl: `${origin}/token`, clientId: 'id', clientSecret: 's' };
    expect((await fetch({ auth }, { input: [{}, {}, {}] })).output.success).toHaveLength(3);
    expect([issued, requests[0].headers.authorization]).toEqual([2, 'Basic aWQ6cw==']);
  });

  test.each([1, 8])('a request takes its token when its turn has come (concurrency %i)', async (concurrency) => {
    let issued = 0;
    const { fetch, origin, requests } = await serve(({ url }) =>
      url === '/token' ? { access_token: `t${++issued}`, expires_in: 0.02 } : {},
    );
    const auth = { type: 'oauth2', tokenUrl: `${origin}/token`, clientId: 'id', clientSecret: 's' };
    await fetch({ auth, concurrency, delay: '30ms' }, { input: [{}, {}, {}, {}] });
    const sent = requests.filter(({ url }) => url === '/').map(({ headers }) => headers.authorization);
    expect(sent).toEqual([1, 2, 3, 4].map((n) => `Bearer t${n}`));
  });

  test('a redirect to another origin gets no OAuth2 token', async () => {
    const other = await serve(() => ({}));
    const { fetch, origin } = await serve(({ url }, response) =>
      url === '/token' ? { access_token: 't' } : response.writeHead(302, { location: other.origin }).end(),
    );
    const auth = { type: 'oauth2', tokenUrl: `${origin}/token`, clientId: 'id', clientSecret: 's' };
    await fetch({ auth, allowHosts: [other.origin] });
    expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });
});

describe('in a flow', () => {
  const flow = (fetch, count = 3, batch = 10) => [
    { numbers: numbers(count, batch), fetch, keep: keep() },
    ['numbers>fetch', 'fetch>keep'],
  ];
  const each = { url: '/${n}', resultPath: 'answer' };

  test.each([1000, 7])('keeps the order of batches of %i, with one request for each record', async (batch) => {
    const { processor, requests } = await serve(
      () => new Promise((resolve) => setTimeout(resolve, Math.random() * 4, {})),
    );
    const rig = new Rig();
    await rig.run(...flow(processor(each), 600, batch));
    expect([rig.numbers(), requests.length]).toEqual([upTo(600), 600]);
  });

  test.each([
    [400, 1],
    [503, 4],
  ])('a record that gets %i fails alone after %i tries', async (status, tries) => {
    const { processor, urls } = await serve(({ url }, response) =>
      url === '/1' ? response.writeHead(status).end('no') : {},
    );
    const rig = new Rig();
    const { held } = await rig.run(...flow(processor(each)));
    expect([rig.numbers(), held, urls().filter((url) => url === '/1').length]).toEqual([[0, 2], 1, tries]);
    const story = JSON.stringify(await rig.story('n=1'));
    expect(story).toContain(`answered ${status}`);
    expect(story).toContain('http.body');
  });

  test.each([10, 1])(
    'a request that hangs blocks nothing; Stop aborts it and keeps its record (batches of %i)',
    async (batch) => {
      let isHanging = true;
      const { processor, requests, urls } = await serve(({ url }) => (url === '/1' && isHanging ? undefined : {}));
      const rig = new Rig();
      await rig.load(...flow(processor(each), 3, batch));
      await rig.flow.start();
      await rig.until(() => rig.numbers().length === 2);
      await rig.flow.stop();
      expect(await rig.flow.status()).toMatchObject({ state: 'stopped', queued: 1, held: 0 });
      await expect.poll(() => requests.find(({ url }) => url === '/1').isAborted, { timeout: 10_000 }).toBe(true);
      isHanging = false;
      await rig.flow.start();
      await rig.finished();
      expect([rig.numbers(), urls().sort()]).toEqual([
        [0, 2, 1],
        ['/0', '/1', '/1', '/2'],
      ]);
    },
  );

  test('Stop and Start send no POST twice', async () => {
    const { processor, urls } = await serve(() => new Promise((resolve) => setTimeout(resolve, 20, {})));
    const rig = new Rig();
    await rig.load(...flow(processor({ ...each, method: 'POST' }), 400, 150));
    await rig.flow.start();
    await eventually(() => urls().length > 50);
    await rig.flow.stop();
    expect(urls().length).toBeLessThan(400);
    await rig.flow.start();
    await rig.finished();
    expect([urls().length, rig.numbers().sort((a, b) => a - b)]).toEqual([400, upTo(400)]);
  });

  test('the preview sends a GET only when asked, and a POST never', async () => {
    const { processor, requests } = await serve(() => ({ a: 1 }));
    const rig = new Rig();
    const preview = (config, request) =>
      rig.engine.preview(rig.prepare(...flow(processor({ ...each, ...config }), 1)), {
        processor: 'fetch',
        ...request,
      });
    expect(await preview({}, {})).toMatchObject({ unfetched: ['fetch'] });
    const { wouldSend } = await preview(
      { method: 'POST', auth: { type: 'basic', user: 'u', password: 'hush' } },
      { fetch: true },
    );
    expect(wouldSend.text).toMatch(/^POST http.*\/0\n.*authorization: \*\*\*\n\n\{"n":0\}$/s);
    expect(requests).toEqual([]);
    const { sources } = await preview({}, { fetch: true });
    expect((await preview({}, { processor: 'keep', sources })).input).toMatchObject([
      { record: '{"n":0,"answer":{"a":1}}' },
    ]);
    expect(requests).toHaveLength(1);
  });

  test('secrets are extracted, and stay out of history even if the server repeats them', async () => {
    const { processor } = await serve((request, response) =>
      response.writeHead(403).end(JSON.stringify([request.url, request.headers])),
    );
    const fetch = processor({
      ...each,
      headers: { Authorization: 'Bearer hush-1' },
      query: { api_key: 'hush 2' },
      auth: { type: 'apiKey', name: 'X-Pass', key: 'hush-3' },
    });
    const rig = new Rig();
    await rig.run(...flow(fetch, 1));
    expect(JSON.stringify([await rig.story('n=0'), rig.printed])).not.toContain('hush');
    expect(JSON.stringify(extractSecrets(rig.prepared.bound, builtIn.catalogue()).flow)).not.toContain('hush');
  });

  test('only without an input can it have a schedule', async () => {
    const fetch = { ...(await serve(() => ({}))).processor(), schedule: { every: '1h' } };
    const rig = new Rig();
    expect(rig.prepare({ fetch, keep: keep() }, ['fetch>keep']).problems).toEqual([]);
    expect(rig.prepare(...flow(fetch)).problems).toMatchObject([{ code: 'invalid_schedule' }]);
  });
});
