import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { mockServer } from '../../../../test-support/mock-server.ts';
import { runProcessor } from '../testing/index.ts';
import { nextLink } from './fetch/link-header.ts';
import { httpFetch } from './http-fetch.ts';

/** Answers each request with the next of these: a status, text of a web page, or JSON. */
async function read(answers, config, more = {}) {
  const server = await mockServer((_, response) => {
    const answer = answers[server.requests.length - 1] ?? 400;
    if (typeof answer === 'string') response.setHeader('content-type', 'text/html');
    return typeof answer === 'number' ? response.writeHead(answer).end() : answer;
  });
  onTestFinished(server.close);
  const settings = { url: server.origin, recordsPath: 'items', ...config };
  const run = await runProcessor(httpFetch, { config: settings, ...more }).catch((error) => ({ errors: [error] }));
  return {
    ids: run.output?.success?.map(({ id }) => id) ?? [],
    code: run.errors[0]?.code,
    warnings: run.context?.warnings.map(({ code }) => code),
    urls: server.requests.map(({ url }) => url),
  };
}
const page = (ids, more = {}) => ({ items: ids.map((id) => ({ id })), ...more });
const [BY_URL, BY_CURSOR, BY_NUMBER] = [{ nextUrl: 'next' }, { cursor: 'next' }, { page: 'p' }];
const FIRST = page([1], { next: 'b', status: 'ok' });

describe('a Link header', () => {
  const base = new URL('http://a.test/list');

  test.each([
    ['</a>; crossorigin, </p2>; rel="next"', '/p2'],
    ['</a>; title="x, </b>; rel=\\"next\\"",</p?ids=1,2;v=3>;REL="last Next"', '/p?ids=1,2;v=3'],
    [', </p2> ; type=text/html ; rel = next ; , ', '/p2'],
    ['</a>; rel=next; anchor="/other", </p2>; rel=next; anchor="/list"', '/p2'],
    ['</a>; rel=prev; rel=next, </b>; rel="next-archive"', undefined],
    ['</caf\xc3\xa9>; rel=next', '/caf%C3%A9'],
    ['', undefined],
  ])('%s leads to %s', (header, target) => expect(nextLink(header, base)).toBe(target));

  test.each(['/p2; rel=next', '</a>; title="open, </p2>; rel=next'])('%s is refused', (header) =>
    expect(() => nextLink(header, base)).toThrow('cannot be read'),
  );

  test('gives its next link among any others', () => {
    const quoted = fc.string().map((text) => `title="${text.replace(/["\\]/g, '\\$&')}"`);
    const parameters = fc.array(fc.oneof(quoted, fc.constantFrom('nopush', 'as=font')), { maxLength: 3 });
    const links = fc.array(parameters.map((list) => ['</other>', ...list].join('; ')));
    fc.assert(
      fc.property(links, parameters, links, (before, own, after) => {
        const header = [...before, ['</p2>', ...own, 'rel=next'].join(';'), ...after].join(', ');
        expect(nextLink(header, base)).toBe('/p2');
      }),
      { seed: 1 },
    );
  });
});

describe.each([
  ['a source', {}],
  ['a step', { input: [{}] }],
])('paging in %s', (_, form) => {
  test.each([
    ['404 after the last number', BY_NUMBER, [page([1]), page([2]), 404]],
    ['416 after the last offset', { offset: 'at' }, [page([1]), page([2]), 416]],
    ['totalPages', BY_NUMBER, [page([1], { totalPages: 2 }), page([2], { totalPages: 2 })]],
    ['a count of pages from 0', { page: 'p', first: 0, totalPages: 'n' }, [page([1], { n: '2' }), page([2], { n: 2 })]],
    ['totalPages, past an empty page', BY_NUMBER, [[1], [], [2]].map((ids) => page(ids, { meta: { total_pages: 3 } }))],
    ['a total', { offset: 'at', total: 'n' }, [page([1], { n: 2 }), page([2], { n: 2 })]],
    ['an empty page that repeats its cursor', BY_CURSOR, [FIRST, page([2], { next: 'c' }), page([], { next: 'c' })]],
    ['a repeated cursor', { ...BY_CURSOR, endsOnRepeat: true }, [FIRST, page([2], { next: 'b' })]],
    ['a repeated page', { ...BY_NUMBER, endsOnRepeat: true }, [page([1]), page([2]), page([2])]],
    [
      'a flag',
      { ...BY_CURSOR, hasMore: 'on' },
      [page([1], { next: 'b', on: true }), page([2], { next: 'c', on: false })],
    ],
    ['a page that leaves its list out', BY_NUMBER, [page([1], { kind: 'a' }), page([2]), { kind: 'a', errors: [] }]],
    ['null with no error', BY_NUMBER, [page([1]), page([2]), { items: null, error: null }]],
    ['204', BY_URL, [FIRST, page([2], { next: 'c' }), 204]],
  ])('ends well by %s', async (_, paging, answers) => {
    const { ids, code, urls } = await read(answers, { paging }, form);
    expect([ids, code, urls.length]).toEqual([[1, 2], undefined, answers.length]);
  });

  test.each([
    ['null beside errors', BY_URL, [FIRST, { items: null, errors: [{ message: 'busy' }] }], 'response_error'],
    ['no list beside errors', BY_NUMBER, [FIRST, { errors: ['busy'] }], 'response_error'],
    ['an empty list beside an error', BY_NUMBER, [page([], { ok: false })], 'response_error'],
    ['a status of failure', BY_NUMBER, [FIRST, { status: 'failed' }], 'response_error'],
    ['some records beside errors', BY_URL, [FIRST, page([2], { errors: ['timeout'] })], 'paging_incomplete'],
    ['a message in place of a page', BY_NUMBER, [FIRST, { detail: 'Slow down' }], 'paging_incomplete'],
    ['another code than before', BY_NUMBER, [page([1], { code: 0 }), { code: 429, items: null }], 'paging_incomplete'],
    ['an empty body', BY_URL, [FIRST, 200], 'paging_incomplete'],
    ['no cursor, though more follow', BY_CURSOR, [FIRST, page([2], { has_more: true })], 'paging_incomplete'],
    ['a misspelt cursor', { cursor: 'nextCursor' }, [page([1], { next_cursor: 'b' })], 'paging_incomplete'],
    ['a misspelt count', { ...BY_NUMBER, totalPages: 'pages' }, [FIRST], 'paging_incomplete'],
    ['a last record with no id', { lastRecord: 'key' }, [FIRST], 'paging_incomplete'],
    ['404 for the first page', BY_NUMBER, [404], 'http_status'],
    ['404 for a page that was linked', BY_URL, [FIRST, 404], 'http_status'],
    ['404 for a page that was counted', BY_NUMBER, [page([1], { totalPages: 3 }), 404], 'http_status'],
    ['a repeated cursor', BY_CURSOR, [FIRST, page([2], { next: 'b' })], 'paging_loop'],
  ])('fails on %s', async (_, paging, answers, code) => {
    expect(await read(answers, { paging }, form)).toMatchObject({ code });
  });

  test.each([[{ message: 'Slow down' }], ['<p>Back soon']])('takes no %j for the last of some lists', async (last) => {
    const server = await mockServer(({ url }, response) => {
      if (url === '/') return response.setHeader('link', '</2>; rel=next') && [{ id: 1 }];
      if (typeof last === 'string') response.setHeader('content-type', 'text/html');
      return last;
    });
    onTestFinished(server.close);
    const run = await runProcessor(httpFetch, { config: { url: server.origin, paging: 'linkHeader' }, ...form }).catch(
      (error) => ({ errors: [error] }),
    );
    expect(run.errors).toMatchObject([{ code: 'paging_incomplete' }]);
  });

  test("takes the cursor from the last record's id, with every digit", async () => {
    const first = Buffer.from('{"items": [{"id": 1}, {"id": 9007199254740993}], "has_more": true}');
    const paging = { lastRecord: 'id', parameter: 'after' };
    const { ids, urls } = await read([first, page(['c'], { has_more: false })], { paging }, form);
    expect([ids.length, urls]).toEqual([3, ['/', '/?after=9007199254740993']]);
  });

  test('a single response with errors in place of its records fails, and one with both warns', async () => {
    const errors = [{ message: 'denied' }];
    expect(await read([{ items: null, errors }], {}, form)).toMatchObject({ code: 'response_error' });
    expect(await read([{ errors, items: [] }], {}, form)).toMatchObject({ code: 'response_error' });
    expect(await read([page([1], { errors })], {}, form)).toMatchObject({ ids: [1], warnings: ['response_error'] });
  });
});
