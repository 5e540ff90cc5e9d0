import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

type Entry = { id: number; subject: string; schema: string };

/** The part of Confluent's schema registry API that Millrace uses, for one test. A subject has one version. */
export async function mockRegistry() {
  const entries: Entry[] = [];
  const add = (subject: string, schema: unknown, more = {}): number =>
    entries.push({ id: entries.length + 1, subject, schema: JSON.stringify(schema), ...more });
  const server = createServer(async (request, response) => {
    const [, kind, name = '', last] = (request.url ?? '').split(/[/?]/).map(decodeURIComponent);
    const answer = (status: number, body: unknown): void => void response.writeHead(status).end(JSON.stringify(body));
    const found = (entry: Entry | undefined, code: number): void =>
      answer(entry ? 200 : 404, entry ?? { error_code: code, message: 'Not found' });
    if (registry.isDown) answer(503, {});
    else if (request.method === 'POST')
      answer(200, { id: add(name, JSON.parse(((await json(request)) as Entry).schema)) });
    else if (kind === 'schemas') found(entries[Number(last) - 1], 40403);
    else if (kind !== 'subjects') found(undefined, 404);
    else if (name)
      found(
        entries.findLast(({ subject }) => subject === name),
        40401,
      );
    else answer(200, [...new Set(entries.map(({ subject }) => subject))]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const registry = { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, isDown: false, add };
  return registry;
}
