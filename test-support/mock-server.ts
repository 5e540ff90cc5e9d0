import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export interface Received {
  method: string;
  /** The path and query. */
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  time: number;
  /** The client hung up before the answer had ended. */
  isAborted: boolean;
}

/** What it returns, unless undefined, is the body: text and bytes as they are, anything else as JSON. */
export type Responder = (request: Received, response: ServerResponse) => unknown;

export interface MockServer {
  origin: string;
  port: number;
  requests: Received[];
  close(): Promise<void>;
}

/** A real HTTP server on loopback that notes its requests. */
export async function mockServer(respond: Responder): Promise<MockServer> {
  const requests: Received[] = [];
  const server = createServer(async (request, response) => {
    const { method = '', url = '', headers } = request;
    const time = performance.now();
    const body = await buffer(request).catch(() => Buffer.of());
    const received = { method, url, headers, body, time, isAborted: false };
    requests.push(received);
    response.on('close', () => {
      received.isAborted = !response.writableEnded;
    });
    const answer = await respond(received, response);
    if (answer === undefined || answer === response) return;
    if (!response.headersSent && !response.hasHeader('content-type'))
      response.setHeader('content-type', 'application/json');
    response.end(typeof answer === 'string' || Buffer.isBuffer(answer) ? answer : JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const close = async (): Promise<void> => {
    server.close().closeAllConnections();
    await once(server, 'close');
  };
  return { origin: `http://127.0.0.1:${port}`, port, requests, close };
}
