import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';

/** A request that is turned away, with nothing of it accepted. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly headers: OutgoingHttpHeaders = {},
  ) {
    super(message);
  }
}

export const BUSY = new Refusal(503, 'busy', 'The flow cannot take records now. Send them again.', {
  'retry-after': '1',
});
export const STOPPING = new Refusal(503, 'stopping', 'The flow is stopping. Send the records again.', {
  'retry-after': '5',
  connection: 'close',
});

/** Only the first reply to a request counts. */
export function reply(response: ServerResponse, outcome: Refusal | { accepted: number }): void {
  if (response.headersSent) return;
  const isRefusal = outcome instanceof Refusal;
  const body = JSON.stringify(isRefusal ? { error: { code: outcome.code, message: outcome.message } } : outcome);
  const headers = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) };
  response.writeHead(isRefusal ? outcome.status : 200, { ...headers, ...(isRefusal && outcome.headers) }).end(body);
}
