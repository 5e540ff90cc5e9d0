import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** A page with a text of its own, and links. */
export const page = (text, ...links) => `<h1>${text}</h1>${links.map((to) => `<a href="${to}">more</a>`).join('')}`;

/** A home page that links to /1, /2 and so on, `count` pages in all. */
export function flatSite(count) {
  const paths = Array.from({ length: count - 1 }, (_, at) => `/${at + 1}`);
  return { '/': page('Home', ...paths), ...Object.fromEntries(paths.map((path) => [path, page(`Page ${path}`)])) };
}

/** A site on loopback. A page is its HTML, a status, `{ status, headers, body }`, or a function that answers itself. */
export class MockSite {
  requests = [];
  /** While it is set, every path answers with this. */
  everywhere = undefined;
  origin = '';

  static async start(pages) {
    const site = new MockSite(pages);
    const server = createServer((request, response) => site.answer(request, response));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    site.origin = `http://127.0.0.1:${server.address().port}`;
    onTestFinished(() => {
      server.close();
      server.closeAllConnections();
    });
    return site;
  }

  constructor(public pages) {}

  get paths() {
    return this.requests.map(({ path }) => path).filter((path) => path !== '/robots.txt');
  }

  answer(request, response) {
    this.requests.push({ path: request.url, headers: request.headers, time: performance.now() });
    let given = this.everywhere ?? this.pages[request.url] ?? 404;
    if (typeof given === 'function') given = given(request, response);
    if (given === undefined) return;
    if (typeof given !== 'object') given = typeof given === 'number' ? { status: given } : { body: given };
    const { status = 200, headers, body = '' } = given;
    const etag = `W/"${createHash('sha256').update(body).digest('hex').slice(0, 8)}"`;
    if (status === 200 && request.headers['if-none-match'] === etag) return response.writeHead(304).end();
    response.writeHead(status, { 'content-type': 'text/html', etag, ...headers }).end(body);
  }
}
