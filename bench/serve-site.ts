// Serves a generated site of this many pages on loopback, and prints its address.
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pageHtml } from './site.ts';

const count = Number(process.argv[2]);
const server = createServer({ keepAliveTimeout: 60_000 }, ({ url = '' }, response) => {
  const page = url === '/' ? 0 : Number(/^\/page\/(\d+)$/.exec(url)?.[1]);
  if (page < count) response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' }).end(pageHtml(page, count));
  else response.writeHead(404).end();
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));
