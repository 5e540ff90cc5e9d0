import { expect, onTestFinished, test } from 'vitest';
import { mockServer } from '../../../../test-support/mock-server.ts';
import { runProcessor } from '../testing/index.ts';
import { HostCookies } from './fetch/cookies.ts';
import { httpFetch } from './http-fetch.ts';

const SESSION = 'f00d-cafe-1234';
const SET = [`sid=${SESSION}; Expires=Wed, 01 Jan 2200 00:00:00 GMT; Path=/; HttpOnly`, 'lang=nl; Path=/'];

async function serve(respond) {
  const server = await mockServer(respond);
  onTestFinished(server.close);
  return server;
}
const cookiesAt = ({ requests }) => requests.map(({ headers }) => headers.cookie);

test.each([
  [true, ['lang=en; mine=1', `mine=1; sid=${SESSION}; lang=nl`]],
  [false, ['lang=en; mine=1', 'lang=en; mine=1']],
])('with cookies %s, the next page gets %j', async (cookies, sent) => {
  const server = await serve(({ url }, response) => {
    response.setHeader('set-cookie', SET);
    return url.endsWith('1') ? [{ n: 1 }] : [];
  });
  const config = { url: server.origin, cookies, headers: { Cookie: 'lang=en; mine=1' }, paging: { page: 'p' } };
  await runProcessor(httpFetch, { config });
  expect(cookiesAt(server)).toEqual(sent);
});

test('a cookie that a redirect sets goes back to its host, to no other, and into no error or attribute', async () => {
  const other = await serve(() => ({}));
  const home = await serve(({ url, headers }, response) => {
    if (!headers.cookie) return response.writeHead(302, { 'set-cookie': SET, location: url }).end();
    if (url === '/away') return response.writeHead(302, { location: other.origin }).end();
    return response.writeHead(403, { 'x-echo': headers.cookie, 'set-cookie': SET }).end(`${SESSION} has ended`);
  });
  const config = {
    url: `${home.origin}/\${to}`,
    cookies: true,
    concurrency: 1,
    allowHosts: [`127.0.0.1:${other.port}`],
  };
  const run = await runProcessor(httpFetch, { config, input: [{ to: 'away' }, { to: 'here' }] });
  expect([cookiesAt(home).at(-1), cookiesAt(other)]).toEqual([`sid=${SESSION}; lang=nl`, [undefined]]);
  expect(run.attributes.failure[0]['http.body']).toBe('*** has ended');
  expect(JSON.stringify(run.attributes)).not.toContain(SESSION);
});

test('Domain shares nothing, while Path, Secure and Max-Age count', () => {
  const cookies = new HostCookies();
  const at = (url) => cookies.headerFor(new URL(url));
  cookies.keep(new URL('https://a.example.com/'), [
    'wide=1; Domain=example.com',
    'deep=2; Path=/x',
    's=3; Secure',
    'junk',
  ]);
  expect(['https://b.example.com/', 'https://a.example.com/x', 'http://a.example.com/'].map(at)).toEqual([
    '',
    'deep=2; wide=1; s=3',
    'wide=1',
  ]);
  cookies.keep(new URL('https://a.example.com/'), ['s=; Max-Age=0']);
  expect(at('https://a.example.com/')).toBe('wide=1');
});
