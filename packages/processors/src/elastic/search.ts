import { UNIT } from '@millrace/flow';
import { getIn, type JsonObject, stringify, type Value, type ValueObject } from '@millrace/records';
import { type Chunk, Fault, type SourceContext } from '@millrace/sdk';
import { digest } from '@millrace/sdk/kit/values/value-key';
import { ElasticClient, listAt, SEARCH_GONE } from './client.ts';
import { storedName, toRecord } from './documents.ts';
import type { QueryConfig } from './elastic-query.ts';
import { type Bookmark, type Pages, PointInTime, Scroll } from './pages.ts';

const CLEAN_UP_MS = 2000;

/** `search` tells this search from any other. With no bookmark it cannot go on, and need not if it `isWhole`. */
type Position = { search: string; read: number; isWhole: boolean; bookmark?: Bookmark };

function bodyOf({ search = {}, fields, preset }: QueryConfig, size: number): JsonObject {
  const names = fields && (preset ? [UNIT.idHash, UNIT.contentHash, ...fields] : fields);
  const _source = names?.map((name) => (preset ? name.split('.').map(storedName).join('.') : name));
  return { ...search, ...(_source && { _source }), size };
}

export function checkWhole(page: Value | undefined, client: ElasticClient): void {
  if (!Array.isArray(getIn(page, ['hits', 'hits']))) throw client.strangeAnswer();
  if (getIn(page, ['timed_out']) === true || getIn(page, ['_shards', 'failed'])) {
    throw new Fault('elastic_partial', 'A part of the index did not answer, so hits would be missing.', {
      passing: true,
    });
  }
}

function cannotResume({ index }: QueryConfig, why: string): Fault {
  const advice =
    'Retry its query if it has one, or else start the run over, with --fresh on the command line. The hits that it had read will come again.';
  return new Fault('cannot_resume', `The search of "${index}" cannot go on where it stopped: ${why}. ${advice}`);
}

export async function* readHits(config: QueryConfig, context: SourceContext): AsyncIterable<Chunk> {
  const limit = Math.min(
    config.limit ?? Number.POSITIVE_INFINITY,
    Number(config.search?.size ?? Number.POSITIVE_INFINITY),
  );
  const size = Math.min(limit, config.pageSize);
  const body = bodyOf(config, size);
  const search = digest(stringify([config.index, config.preset, limit, bodyOf(config, 0)]));
  let position = context.position as Position | undefined;
  if (position?.isWhole) return;
  if (position && !position.bookmark) throw cannotResume(config, 'it has a sort, or its server kept no point in time');
  if (position && position.search !== search) throw cannotResume(config, 'it has been edited');

  const client = new ElasticClient(config, context);
  const recordOf = (hit: ValueObject): ValueObject =>
    config.preset
      ? toRecord(client.sourceOf(hit), config)
      : new Map([['_id', hit.get('_id') ?? null], ...client.sourceOf(hit)]);
  let pages: Pages | undefined;

  async function firstPage(): Promise<Value | undefined> {
    // Going on behind the values of any sort is not exact on all servers, as when some hits lack the field.
    const isResumable = body.sort === undefined && size < limit && !context.sampling;
    pages = isResumable ? await PointInTime.open(client, body) : undefined;
    try {
      if (pages) return await pages.next();
    } catch (error) {
      // OpenSearch before 3.3 has points in time, but no order that tells all hits apart.
      if (!(error instanceof Fault) || error.passing) throw error;
      await release(pages, config, context);
    }
    pages = new Scroll(client, body);
    return pages.next();
  }

  try {
    if (position?.bookmark) pages = new PointInTime(client, body, position.bookmark);
    while (!position?.isWhole) {
      const page = await (pages?.next() ?? firstPage()).catch((error) => {
        const isGone = error instanceof Fault && error.code === SEARCH_GONE;
        throw isGone ? cannotResume(config, 'the server has forgotten it') : error;
      });
      checkWhole(page, client);
      const before = position?.read ?? 0;
      const hits = listAt(page, 'hits', 'hits').slice(0, limit - before);
      const bytes = Buffer.from(hits.map((hit) => `${stringify(recordOf(hit))}\n`).join(''));
      const read = before + hits.length;
      const bookmark = pages?.bookmark;
      position = { search, read, isWhole: hits.length < size || read >= limit, ...(bookmark && { bookmark }) };
      if (read > 0) yield { bytes, position };
    }
  } finally {
    await client.close();
    if (position?.isWhole || !position?.bookmark) await release(pages, config, context);
  }
}

/** Also after Stop. A server keeps only so many searches, and forgets this one in time if it is not told. */
async function release(pages: Pages | undefined, config: QueryConfig, context: SourceContext): Promise<void> {
  const client = new ElasticClient(config, { ...context, signal: AbortSignal.timeout(CLEAN_UP_MS) });
  await pages?.release(client).catch(() => {});
  await client.close();
}
