import { createHash } from 'node:crypto';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { PUBLISHED_PATH } from '@millrace/flow/api';
import type { StreamPage } from '@millrace/processors/event-streams';
import { RDF_MEDIA_TYPES, type RdfFormatName } from '@millrace/records/formats';
import { type Quad, toNQuads } from '@millrace/records/rdf-terms';
import { PREFIX_LINES, toJsonLdNodes, toTrig } from '@millrace/records/rdf-text';
import { Fault } from '@millrace/sdk';
import { type Request, type Response, Router } from 'express';
import { HttpError } from '../api/http-error.ts';
import { publicOrigin } from '../api/reached-at.ts';
import type { StreamStores } from './stream-stores.ts';

const ADDRESS = /^\/([\w-]+)(?:\/(.*))?$/s;
/** Pages that are being made at once. More are told to come back, so that readers cannot crowd out the flows. */
const MAX_UNDER_WAY = 64;
const SMALLEST_PACKED = 1024;

const turtle = (quads: Quad[]): string => `${PREFIX_LINES}\n${toTrig(quads)}`;
/** In the order in which they are offered. */
const WRITERS: [format: RdfFormatName, hasGraphs: boolean, write: (quads: Quad[]) => string][] = [
  ['turtle', false, turtle],
  ['trig', true, turtle],
  ['nquads', true, toNQuads],
  ['ntriples', false, toNQuads],
  ['jsonld', true, (quads) => `[\n${toJsonLdNodes(quads).join(',\n')}\n]\n`],
];

/** A stream is open to all, so pages of any origin may read it. */
const OPEN_HEADERS = {
  'Access-Control-Allow-Origin': '*',
  'Access-Control-Allow-Headers': 'Accept, If-None-Match',
  'Access-Control-Expose-Headers': 'ETag',
  'Cross-Origin-Resource-Policy': 'cross-origin',
  Allow: 'GET, HEAD, OPTIONS',
  Vary: 'Accept, Accept-Encoding',
  'Cache-Control': 'no-store',
};

async function send({ quads, isImmutable }: StreamPage, request: Request, response: Response): Promise<void> {
  const needsGraphs = quads.some((quad) => quad[3] !== '');
  const offered = WRITERS.filter(([, hasGraphs]) => hasGraphs || !needsGraphs);
  const types = offered.map(([format]) => RDF_MEDIA_TYPES[format]);
  // Parameters, such as a profile, would otherwise have to match.
  request.headers.accept &&= request.headers.accept.replace(/;\s*(?!q=)[\w-]+=("[^"]*"|[^,;]*)/gi, '');
  const type = request.accepts(types);
  const write = offered[types.indexOf(type as string)]?.[2];
  if (!type || !write) {
    const why = needsGraphs ? ', since it has named graphs' : '';
    throw new HttpError(406, 'not_acceptable', `This page comes as ${types.join(', ')}${why}.`);
  }
  const body = Buffer.from(write(quads));
  const isPacked = body.length >= SMALLEST_PACKED && request.acceptsEncodings('gzip', 'identity') === 'gzip';
  const etag = `"${createHash('sha256').update(type).update(body).digest('base64url').slice(0, 22)}${isPacked ? '-gzip' : ''}"`;
  response.set({
    ETag: etag,
    'Cache-Control': isImmutable ? 'public, max-age=604800, immutable' : 'public, max-age=0, must-revalidate',
  });
  // Not `request.fresh`: fetch() adds no-cache to a conditional request, which that takes for a refusal of 304.
  if (request.headers['if-none-match']?.includes(etag)) return void response.status(304).end();
  const content = isPacked ? await promisify(gzip)(body, { level: 3 }) : body;
  if (isPacked) response.set('Content-Encoding', 'gzip');
  response.set({ 'Content-Type': type, 'Content-Length': String(content.length) }).end(content);
}

/** Serves the streams that flows publish, and nothing else. `publicUrl` is where a proxy offers this engine. */
export function publishedRouter(stores: StreamStores, publicUrl: string | undefined): Router {
  let underWay = 0;

  async function pageFor(request: Request): Promise<StreamPage> {
    const [, name = '', id] = ADDRESS.exec(request.path) ?? [];
    const publishers = (await stores.all()).filter(({ declared }) => Object.hasOwn(declared.published, name));
    const [publisher] = publishers;
    const stream = publisher?.declared.published[name];
    if (!publisher || stream === undefined)
      throw new HttpError(404, 'not_published', 'No flow publishes a stream at this address.');
    if (publishers.some(({ declared }) => declared.published[name] !== stream)) {
      throw new HttpError(
        409,
        'name_shared',
        `Several flows publish different streams as "${name}". Rename all but one.`,
      );
    }
    const base = publicUrl?.replace(/\/+$/, '') || publicOrigin(request);
    const address = `${base}${PUBLISHED_PATH}/${name}`;
    const store = await publisher.open();
    const page = (await store.page(stream, address, id)) ?? (id === '' ? await store.page(stream, address) : undefined);
    if (page) return page;
    throw new HttpError(404, 'unknown_page', id ? 'The stream has no such page.' : 'The stream has no members yet.');
  }

  return Router().use(PUBLISHED_PATH, async (request, response) => {
    response.set(OPEN_HEADERS);
    if (request.method === 'OPTIONS') return void response.status(204).end();
    if (request.method !== 'GET' && request.method !== 'HEAD')
      throw new HttpError(405, 'read_only', 'A stream can only be read.');
    underWay++;
    try {
      if (underWay > MAX_UNDER_WAY)
        throw new HttpError(429, 'busy', 'Too many pages are asked for at once. Try again.');
      await send(await pageFor(request), request, response);
    } catch (error) {
      if (error instanceof Fault || underWay > MAX_UNDER_WAY) response.set('Retry-After', '2');
      // The fault's own words name the database server, which is no business of the public.
      throw error instanceof Fault
        ? new HttpError(503, 'unavailable', 'The stream cannot be read now. Try again.')
        : error;
    } finally {
      underWay--;
    }
  });
}
