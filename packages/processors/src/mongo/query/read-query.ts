import { type JsonObject, stringify, toValue } from '@millrace/records';
import { ByteWriter, NEWLINE } from '@millrace/records/batch';
import { type Chunk, type Decoded, decodeLines, Fault, type SourceContext } from '@millrace/sdk';
import { Connection } from '@millrace/sdk/kit/mongo/connection';
import type { Document } from 'mongodb';
import { fromBson, toBson } from '../bson/index.ts';
import { isGiven, projectionStages, takeNeeded } from '../client/projection.ts';
import type { QueryConfig } from '../mongo-query.ts';
import { LookBack, type Window } from './look-back.ts';
import { Order } from './order.ts';

const CHUNK_RECORDS = 1000;
const CHUNK_BYTES = 1_000_000;
const OPTIONS = { raw: true, batchSize: CHUNK_RECORDS, allowDiskUse: true };

type Position = {
  /** The collection and the order that `place` belongs to. */
  source: string;
  /** The last document's place, or null before the first. */
  place: string | null;
  /** How many this run has read. */
  count: number;
  /** The place at which the collection ended when the run began. */
  end?: string;
  /** With `onlyNewBy`: what was read shortly before `place`. */
  window?: Window;
};

const bson = (json: JsonObject): Document => toBson(toValue(json)) as Document;

function stagesOf(
  config: Pick<QueryConfig, 'filter' | 'pipeline' | 'sort' | 'limit' | 'projection'>,
  order: Order | undefined,
  { place, count, end }: Omit<Position, 'source'>,
): Document[] {
  const { filter, pipeline = [], sort, limit, projection } = config;
  const stages: Document[] = [];
  if (isGiven(filter)) stages.push({ $match: bson(filter) });
  if (order && place !== null) stages.push({ $match: order.after(place) });
  if (order && end !== undefined) stages.push({ $match: order.upTo(end) });
  stages.push(...pipeline.map(bson));
  if (order) stages.push({ $sort: order.sort });
  else if (isGiven(sort)) stages.push({ $sort: bson(sort) });
  if (limit) stages.push({ $limit: limit - count });
  if (isGiven(projection)) stages.push(...projectionStages(projection, order?.paths ?? [['_id']]));
  return stages;
}

function startOf(source: string, config: QueryConfig, canResume: boolean, context: SourceContext): Position {
  const resumed = context.position as Position | undefined;
  if (!resumed) {
    const previous = context.previousPosition as Position | undefined;
    if (!config.onlyNewBy || previous?.source !== source) return { source, place: null, count: 0 };
    return { source, place: previous.place, count: 0, ...(previous.window && { window: previous.window }) };
  }
  if (canResume && resumed.source === source) return resumed;
  const reason = canResume
    ? 'its collection or order has changed'
    : 'a pipeline, a view or a sort by anything but _id gives no place to go on from';
  const message = `The query of ${config.collection} was interrupted after ${resumed.count} documents and cannot go on: ${reason}. Start the run over, with --fresh on the command line.`;
  throw new Fault('cannot_resume', message);
}

/** A run stops there, or a flow that adds to the collection would read what it has written, perhaps for ever. */
async function endOf(connection: Connection, order: Order): Promise<Pick<Position, 'end'>> {
  const stages = order.lastDocument;
  const [last] = stages ? await connection.use((it) => it.aggregate<Buffer>(stages, { raw: true }).toArray()) : [];
  return last ? { end: order.placeOf(last) } : {};
}

/** Documents in groups of a chunk's size. On a sharded collection `_id` may repeat, and no group ends between those. */
async function* groupsOf(
  connection: Connection,
  stages: Document[],
  order: Order | undefined,
): AsyncIterable<Buffer[]> {
  let group: Buffer[] = [];
  let size = 0;
  for await (const page of connection.pages((it) => it.aggregate(stages, OPTIONS))) {
    for (const bytes of page) {
      const isFull = size >= CHUNK_BYTES || group.length >= CHUNK_RECORDS;
      if (isFull && !(order && order.placeOf(bytes) === order.placeOf(group.at(-1) as Buffer))) {
        yield group;
        [group, size] = [[], 0];
      }
      group.push(bytes);
      size += bytes.length;
    }
  }
  if (group.length > 0) yield group;
}

/** The documents that sort before `end` but were not there when that was read. Of the others, only places are read. */
async function* lateGroups(
  connection: Connection,
  { filter, projection }: QueryConfig,
  order: Order,
  lookBack: LookBack,
  end: string,
): AsyncIterable<Buffer[]> {
  const range = { place: lookBack.window.floor, end, count: 0 };
  const onlyPlaces = Object.fromEntries(order.paths.map(([name]) => [name, 1]));
  const stages = [...stagesOf({ filter }, order, range), { $project: onlyPlaces }];
  const isLate = (bytes: Buffer): boolean => !lookBack.has(order.placeOf(bytes));
  const taken = new Set<string>();
  for await (const group of groupsOf(connection, stages, order)) {
    const places = group.filter(isLate).map((bytes) => order.placeOf(bytes));
    if (places.length === 0) continue;
    const whole = [{ $match: order.at(places) }, ...stagesOf({ filter, projection }, order, range)];
    for await (const found of groupsOf(connection, whole, order)) {
      // A document may have moved to another place meanwhile, and be met there too.
      const late = found.filter((bytes) => isLate(bytes) && !taken.has(order.placeOf(bytes)));
      for (const bytes of late) taken.add(order.placeOf(bytes));
      if (late.length > 0) yield late;
    }
  }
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
    const source = `${connection.namespace} by ${stringify(order?.sort)}`;
    let position = startOf(source, config, isResumable && facts.plain, context);
    if (position.count >= (config.limit ?? Infinity)) return;
    if (order && facts.plain && !context.position) position = { ...position, ...(await endOf(connection, order)) };

    const start = position;
    const finished = (context.previousPosition as Position | undefined)?.window;
    const lookBack = config.onlyNewBy && (await LookBack.load(context.state, config.lookBack, start, finished));
    const chunkOf = (documents: Buffer[], place: string | null): Chunk => {
      if (order && place !== null)
        lookBack?.add(
          documents.map((bytes) => order.placeOf(bytes)),
          place,
        );
      const count = position.count + documents.length;
      position = { ...position, place, count, ...(lookBack && { window: lookBack.window }) };
      return { bytes: Buffer.concat(documents), position };
    };
    const left = (): number => (config.limit ?? Infinity) - position.count;

    if (order && lookBack && start.place !== null) {
      for await (const late of lateGroups(connection, config, order, lookBack, start.place)) {
        yield chunkOf(late.slice(0, left()), start.place);
        if (left() === 0) return;
      }
    }
    for await (const group of groupsOf(connection, stagesOf(config, order, position), order))
      yield chunkOf(group, order?.placeOf(group.at(-1) as Buffer) ?? null);
    // A run that finds nothing new must still hand its place on to the next.
    if (config.onlyNewBy && position === start) yield { bytes: Buffer.alloc(0), position };
  } finally {
    await connection.close();
  }
}

/** A chunk is BSON documents, one after another, so that any thread can spell them as JSON. */
export function decodeDocuments(chunk: Uint8Array): Decoded {
  const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  const writer = new ByteWriter(bytes.length);
  for (let at = 0; at < bytes.length; at += bytes.readInt32LE(at)) {
    const document = fromBson(bytes, at);
    takeNeeded(document);
    writer.text(stringify(document));
    writer.byte(NEWLINE);
  }
  return decodeLines(writer.written, 'MongoQuery');
}
