import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import path from 'node:path';
import { unescape as percentDecode } from 'node:querystring';

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.json': 'application/json',
  '.jsonl': 'application/x-ndjson',
  '.csv': 'text/csv; charset=utf-8',
  '.txt': 'text/plain; charset=utf-8',
  '.ttl': 'text/turtle',
  '.xml': 'application/xml',
};

/** Throws for a file that must not be served. */
type Admit = (file: string) => string;

async function answer(folder: string, admit: Admit, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const name = percentDecode((request.url ?? '/').replace(/\?.*/, '')).replace(/\/$/, '/index.html');
  // Normalised as an absolute path first, it cannot climb out of the folder.
  const file = path.join(folder, path.normalize(`/${name}`));
  const content = await Promise.resolve(file)
    .then(admit)
    .then((admitted) => readFile(admitted))
    .catch(() => undefined);
  if (!content) return void response.writeHead(404).end(`${path.basename(folder)}/ beside the flow has no such file.`);
  const etag = `"${createHash('sha256').update(content).digest('base64url').slice(0, 16)}"`;
  if (request.headers['if-none-match'] === etag) return void response.writeHead(304, { etag }).end();
  response
    .writeHead(200, { etag, 'content-type': TYPES[path.extname(file)] ?? 'application/octet-stream' })
    .end(content);
}

/** Serves a folder's files on a loopback port that the system assigns. */
export async function serveFolder(folder: string, admit: Admit): Promise<Server> {
  const server = createServer((request, response) => void answer(folder, admit, request, response));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return server;
}
