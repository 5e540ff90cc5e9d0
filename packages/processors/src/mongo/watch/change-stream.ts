import { type Chunk, Fault, type SourceContext } from '@millrace/sdk';
import type { Change } from '@millrace/sdk/kit/changes/changes';
import { type ChangedRecord, type ChangeFeed, followChanges } from '@millrace/sdk/kit/changes/follow-changes';
import { Connection } from '@millrace/sdk/kit/mongo/connection';
import type { ConnectionConfig } from '@millrace/sdk/kit/mongo/settings';
import { Binary, type ChangeStream, MongoServerError } from 'mongodb';
import { fromBson } from '../bson/index.ts';
import { Order } from '../query/order.ts';
import { pagesOf, stagesOf } from '../query/read-query.ts';

const BATCH_SIZE = 1000;
const NO_CHANGE_STREAMS = new Set([115, 40324, 40573]);
const HISTORY_LOST = new Set([136, 260, 280, 286]);
const START_OVER = 'Start the run over, with --fresh on the command line, to follow it from then on.';

const CHANGES = new Map<unknown, Change>([
  ['insert', 'new'],
  ['update', 'updated'],
  ['replace', 'updated'],
  ['delete', 'removed'],
]);

/** The token's `_typeBits`, in base64, tell apart keys that sort alike, such as an Int64 and a Double. */
type Position = { token: string; typeBits?: string };
type Token = { _data: string; _typeBits?: Binary };

/** The driver leaves only the items of a list undecoded, so the document is the one item of `raw`. */
type Event = { _id: Token; operationType: string; raw: [Buffer | null] };

const ENDS = /^(drop|dropDatabase|rename|invalidate)$/;
const IS_DELETE = { $eq: ['$operationType', 'delete'] };
/** Nothing else is kept: with its description, the event of a large update could pass the limit on a document's size. */
const PIPELINE = [{ $project: { operationType: 1, raw: [{ $cond: [IS_DELETE, '$documentKey', '$fullDocument'] }] } }];

function positionOf({ _data, _typeBits }: Token): Position {
  return { token: _data, ...(_typeBits && { typeBits: _typeBits.toString('base64') }) };
}

function tokenOf({ token, typeBits }: Position): Token {
  return { _data: token, ...(typeBits && { _typeBits: Binary.createFromBase64(typeBits) }) };
}

function faultOf(error: unknown, namespace: string): unknown {
  const code = error instanceof MongoServerError ? (error.code as number) : 0;
  if (NO_CHANGE_STREAMS.has(code)) {
    const advice = 'Run it as a replica set, which may have one member, or use MongoQuery on a schedule.';
    return new Fault('no_change_streams', `The server of ${namespace} has no change streams. ${advice}`);
  }
  if (!HISTORY_LOST.has(code)) return error;
  const message = `The server no longer knows the last change that was read from ${namespace}, so some may have been missed.`;
  return new Fault('resume_token_lost', `${message} ${START_OVER}`);
}

/** What the server sends at once, which may be nothing. */
async function nextEvents(stream: ChangeStream<Event, Event>): Promise<Event[]> {
  const events: Event[] = [];
  do {
    const event = await stream.tryNext();
    if (event) events.push(event);
  } while (stream.bufferedCount() > 0);
  return events;
}

/** The driver's stream keeps to the server that has its cursor, which matters behind several mongos. */
async function* batchesAfter(connection: Connection, resumeAfter?: Token): AsyncIterable<[Event[], Token]> {
  const options = {
    fullDocument: 'updateLookup',
    batchSize: BATCH_SIZE,
    maxAwaitTimeMS: resumeAfter ? 1000 : 1,
    fieldsAsRaw: { raw: true },
  };
  const stream = await connection.use(async (collection) =>
    collection.watch<Event, Event>(PIPELINE, { ...options, ...(resumeAfter && { resumeAfter }) }),
  );
  try {
    for (;;) {
      const events = await connection.use(() =>
        nextEvents(stream).catch((error) => Promise.reject(faultOf(error, connection.namespace))),
      );
      yield [events, stream.resumeToken as Token];
    }
  } finally {
    void stream.close().catch(() => {});
  }
}

function changeOf({ operationType, raw: [record] }: Event): ChangedRecord[] {
  const change = CHANGES.get(operationType);
  // An updated document that has been deleted since has no content, and its removal follows.
  return change && record ? [[change, fromBson(record)]] : [];
}

function feedOf(connection: Connection, primary: Connection): ChangeFeed<Position> {
  const { namespace } = connection;
  return {
    namespace,
    async now() {
      // Changes that come this early count as made before the start.
      for await (const [, token] of batchesAfter(connection)) return positionOf(token);
      throw new Error('A change stream never ends.');
    },
    async *snapshot(after) {
      const order = new Order({});
      for await (const page of pagesOf(primary, stagesOf({}, order, { after }), order))
        yield { records: page.map((bytes) => fromBson(bytes)), last: order.placeOf(page.at(-1) as Buffer) };
    },
    async *stream(after) {
      for await (const [events, token] of batchesAfter(connection, tokenOf(after))) {
        const end = events.findIndex(({ operationType }) => ENDS.test(operationType));
        const [before, last] = end < 0 ? [events, token] : [events.slice(0, end), events[end - 1]?._id];
        if (last) yield { changes: before.flatMap(changeOf), token: positionOf(last) };
        if (end < 0) continue;
        const message = `${namespace} was dropped or renamed. No removal is reported for its documents. ${START_OVER}`;
        throw new Fault('collection_dropped', message);
      }
    },
  };
}

export async function* watch(
  config: ConnectionConfig & { snapshot: boolean },
  context: SourceContext,
): AsyncIterable<Chunk> {
  const connection = new Connection(config, context);
  // A secondary that lags could lack a change from before the token, which the snapshot must have.
  const primary = new Connection(config, context, { isWriter: true });
  try {
    connection.warnIfMissing(await connection.facts());
    yield* followChanges(config, context, feedOf(connection, primary));
  } finally {
    await Promise.all([connection.close(), primary.close()]);
  }
}
