import { createHash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { isSecretName } from '@millrace/flow';
import { listOf } from '@millrace/records';
import { type Chunk, Fault, type SourceContext } from '@millrace/sdk';
import type { ListenConfig } from '../http-listen.ts';
import { headerAttributes } from '../message.ts';
import { Caller, REQUEST_ATTRIBUTE } from './callers.ts';
import { Inbox } from './inbox.ts';
import { postedRecords } from './posted-records.ts';
import { Refusal, reply } from './reply.ts';
import { signatureCheck } from './signature.ts';

/** Hashes have one length, so comparing them tells nothing of the token's. */
const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

const trimmed = (path: string): string => path.replace(/\/$/, '');

function handlerFor(config: ListenConfig, inbox: Inbox, context: SourceContext) {
  const { methods, signature } = config;
  const token = config.token === undefined ? undefined : digest(config.token);
  const path = trimmed(new URL(config.url).pathname);
  const isAtPath = ({ pathname }: URL): boolean =>
    path.endsWith('/*') ? `${pathname}/`.startsWith(path.slice(0, -1)) : trimmed(pathname) === path;

  async function accept(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = URL.parse(request.url ?? '', 'http://listener');
    const given = /^Bearer +(.*)/i.exec(request.headers.authorization ?? '')?.[1] ?? url?.searchParams.get('token');
    if (token && !timingSafeEqual(digest(given ?? ''), token)) {
      throw new Refusal(401, 'wrong_token', 'Give the token as "Authorization: Bearer TOKEN".', {
        'www-authenticate': 'Bearer',
      });
    }
    const check = signature && signatureCheck(signature, request.headers);
    // Without a token nothing is known of the sender yet, and the path is not for everyone.
    if (!url || !isAtPath(url))
      throw new Refusal(404, 'not_found', token ? `Records go to ${path || '/'}.` : 'Check the path.');
    const method = methods.find((it) => it === request.method);
    if (!method) throw new Refusal(405, 'wrong_method', `Use ${listOf(methods, 'or')}.`, { allow: methods.join(', ') });
    if (inbox.refusal) throw inbox.refusal;
    const attributes = headerAttributes(request.headers, context.conceal);
    attributes['http.method'] = method;
    attributes['http.path'] = context.conceal(url.pathname);
    for (const [name, value] of url.searchParams)
      if (!isSecretName(name)) attributes[`http.query.${name}`] = context.conceal(value);
    const posted = await postedRecords(request, url, config.maxSize, check);
    const caller = config.answer === 'accepted' ? undefined : new Caller(response, config, context.warn);
    if (caller) attributes[REQUEST_ATTRIBUTE] = caller.id;
    inbox.add({ ...posted, attributes, response, caller });
  }

  return (request: IncomingMessage, response: ServerResponse): void => {
    accept(request, response).catch((error: Error) => {
      const refusal = error instanceof Refusal ? error : new Refusal(500, 'internal', error.message);
      if (refusal.status !== 503)
        context.warn(`refused_${refusal.status}`, `A request got ${refusal.status}: ${refusal.message}`);
      reply(response, refusal);
    });
  };
}

export async function* listen(config: ListenConfig, context: SourceContext): AsyncIterable<Chunk> {
  if (context.sampling)
    throw new Fault('no_sample', 'A sample of its requests would be missing from the run. Paste some records instead.');
  context.signal.throwIfAborted();
  const url = new URL(config.url);
  const inbox = new Inbox();
  // Longer than senders and proxies keep a connection, so that none is closed just as it is being used.
  const server = createServer({ keepAliveTimeout: 65_000 }, handlerFor(config, inbox, context));
  // At once, and not when the engine next asks for a chunk: the port may be needed again.
  const close = (): void => {
    context.signal.removeEventListener('abort', close);
    inbox.close(() => server.closeAllConnections());
    server.close();
  };
  context.signal.addEventListener('abort', close);
  server.on('connection', (socket) => socket.unref());
  try {
    server.listen(Number(url.port || 80), url.hostname.replace(/^\[|\]$/g, ''));
    await once(server, 'listening', { signal: context.signal }).catch(({ code }: NodeJS.ErrnoException) => {
      const reason =
        code === 'EADDRINUSE'
          ? 'another program or flow has that port. Stop it, or choose another'
          : `${code}. Give an address of this machine, and a port above 1023`;
      throw new Fault('cannot_listen', `It cannot listen at ${url.host}: ${reason}.`);
    });
    url.port = `${(server.address() as AddressInfo).port}`;
    context.inform(`Listening for records at ${url}`);
    for (let chunk = await inbox.next(); chunk; chunk = await inbox.next()) yield chunk;
  } finally {
    close();
  }
}
