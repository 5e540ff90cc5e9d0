import { type JsonObject, stringify, toValue } from '@millrace/records';
import { type Chunk, type Decoded, decodeLines, type SourceContext } from '@millrace/sdk';
import { type OrderedRows, type Range, readInOrder } from '@millrace/sdk/kit/incremental/read-in-order';
import { Connection } from '@millrace/sdk/kit/mongo/connection';
import type { Document } from 'mongodb';
import { fromBson, toBson } from '../bson/index.ts';
import { isGiven, projectionStages, takeNeeded } from '../client/projection.ts';
import type { QueryConfig } from '../mongo-query.ts';
import { Order } from './order.ts';

const CHUNK_RECORDS = 1000;
const CHUNK_BYTES = 1_000_000;
const OPTIONS = { raw: true, batchSize: CHUNK_RECORDS, allowDiskUse: true };
const NO_PLACE = 'a pipeline, a view or a sort by anything but _id gives no place to go on from';

const bson = (json: JsonObject): Document => toBson(toValue(json)) as Document;

export function stagesOf(
  { filter, pipeline = [], sort, projection }: Pick<QueryConfig, 'filter' | 'pipeline' | 'sort' | 'projection'>,
  order: Order | undefined,
  { after, upTo, limit }: Range,
): Document[] {
  const stages: Document[] = [];
  if (isGiven(filter)) stages.push({ $match: bson(filter) });
  if (order && after) stages.push({ $match: order.after(after) });
  if (order && upTo) stages.push({ $match: order.upTo(upTo) });
  stages.push(...pipeline.map(bson));
  if (order) stages.push({ $sort: order.sort });
  else if (isGiven(sort)) stages.push({ $sort: bson(sort) });
  if (limit) stages.push({ $limit: limit });
  if (isGiven(projection)) stages.push(...projectionStages(projection, order?.paths ?? [['_id']]));
  return stages;
}

/** Documents in pages of a chunk's size. On a sharded collection `_id` may repeat, and no page ends between those. */
export async function* pagesOf(
  connection: Connection,
  stages: Document[],
  order: Order | undefined,
): AsyncIterable<Buffer[]> {
  let group: Buffer[] = [];
  let size = 0;
  for await (const page of connection.pages((it) => it.aggregate(stages, OPTIONS))) {
    for (const bytes of page) {
      const isFull = size >= CHUNK_BYTES || group.length >= CHUNK_RECORDS;
      if (isFull && !(order && stringify(order.placeOf(bytes)) === stringify(order.placeOf(group.at(-1) as Buffer)))) {
        yield group;
        [group, size] = [[], 0];
      }
      group.push(bytes);
      size += bytes.length;
    }
  }
  if (group.length > 0) yield group;
}

function placesBy(
  order: Order,
  connection: Connection,
  { filter, projection }: QueryConfig,
): Pick<OrderedRows<Buffer>, 'placeOf' | 'byPlace'> {
  const placeOf = order.placeOf.bind(order);
  const onlyPlaces = { $project: Object.fromEntries(order.paths.map(([name]) => [name, 1])) };
  return {
    placeOf,
    byPlace: {
      async *places(range) {
        for await (const page of pagesOf(connection, [...stagesOf({ filter }, order, range), onlyPlaces], order))
          yield page.map(placeOf);
      },
      rowsAt: (places, range) =>
        pagesOf(connection, [{ $match: order.at(places) }, ...stagesOf({ filter, projection }, order, range)], order),
    },
  };
}

export async function* readQuery(
  config: QueryConfig,
  isResumable: boolean,
  context: SourceContext,
): AsyncIterable<Chunk> {
  const connection = new Connection(config, context);
  try {
    const facts = await connection.facts();
    connection.warnIfMissing(facts);
    if (config.onlyNewBy) connection.warnIfUnindexed(facts, [config.onlyNewBy.join('.')]);
    const order = isResumable ? new Order(config) : undefined;
    yield* readInOrder<Buffer>(config, context, {
      name: config.collection,
      source: `${connection.namespace} by ${stringify(order?.sort)}`,
      whyNotResumable: order && facts.plain ? undefined : NO_PLACE,
      ...(order && placesBy(order, connection, config)),
      pages: (range) => pagesOf(connection, stagesOf(config, order, range), order),
      async lastPlace() {
        const stages = facts.plain && order?.lastDocument;
        const [last] = stages
          ? await connection.use((it) => it.aggregate<Buffer>(stages, { raw: true }).toArray())
          : [];
        return last && order?.placeOf(last);
      },
      encode: (documents) => Buffer.concat(documents),
    });
  } finally {
    await connection.close();
  }
}

/** A chunk is BSON documents, one after another, so that any thread can spell them as JSON. */
export function decodeDocuments(chunk: Uint8Array): Decoded {
  const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  let lines = '';
  for (let at = 0; at < bytes.length; at += bytes.readInt32LE(at)) {
    const document = fromBson(bytes, at);
    takeNeeded(document);
    lines += `${stringify(document)}\n`;
  }
  return decodeLines(new TextEncoder().encode(lines), 'MongoQuery');
}
