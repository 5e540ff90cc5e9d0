import { stringify, type Value } from '@millrace/records';
import { type Chunk, Fault, type SourceContext } from '@millrace/sdk';
import type { Change } from '@millrace/sdk/kit/changes/changes';
import { Connection } from '@millrace/sdk/kit/mongo/connection';
import type { ConnectionConfig } from '@millrace/sdk/kit/mongo/settings';
import { Binary, type ChangeStream, MongoServerError } from 'mongodb';
import { fromBson } from '../bson/index.ts';

const BATCH_SIZE = 1000;
const SAMPLES = 20;
/** The place moves on even while nothing changes, or a quiet collection's would drop out of the oplog. */
const NOTE_PLACE_MS = 30_000;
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
type Position = { namespace: string; token: string; typeBits?: string };
type Token = { _data: string; _typeBits?: Binary };

/** The driver leaves only the items of a list undecoded, so the document is the one item of `raw`. */
type Event = { _id: Token; operationType: string; raw: [Buffer | null] };

const ENDS = /^(drop|dropDatabase|rename|invalidate)$/;
const IS_DELETE = { $eq: ['$operationType', 'delete'] };
/** Nothing else is kept: with its description, the event of a large update could pass the limit on a document's size. */
const PIPELINE = [{ $project: { operationType: 1, raw: [{ $cond: [IS_DELETE, '$documentKey', '$fullDocument'] }] } }];

function positionOf(namespace: string, { _data, _typeBits }: Token): Position {
  return { namespace, token: _data, ...(_typeBits && { typeBits: _typeBits.toString('base64') }) };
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
async function* batchesAfter(connection: Connection, resumeAfter: Token | undefined): AsyncIterable<[Event[], Token]> {
  const options = {
    fullDocument: 'updateLookup',
    batchSize: BATCH_SIZE,
    maxAwaitTimeMS: 1000,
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

function chunkOf(changes: [Change, Value][], position: Position | null): Chunk {
  const bytes = Buffer.from(changes.map(([, record]) => `${stringify(record)}\n`).join(''));
  return { bytes, detail: changes.map(([change]) => change), position };
}

function changeOf({ operationType, raw: [record] }: Event): [Change, Value][] {
  const change = CHANGES.get(operationType);
  // An updated document that has been deleted since has no content, and its removal follows.
  return change && record ? [[change, fromBson(record)]] : [];
}

async function* follow(connection: Connection, context: SourceContext): AsyncIterable<Chunk> {
  connection.warnIfMissing(await connection.facts());
  const { namespace } = connection;
  const known = context.position as Position | undefined;
  const resumed = known?.namespace === namespace ? tokenOf(known) : undefined;
  let notedAt = Number.NEGATIVE_INFINITY;
  for await (const [events, token] of batchesAfter(connection, resumed)) {
    if (!resumed && notedAt < 0) context.inform(`Following the changes to ${namespace} from now on.`);
    const end = events.findIndex(({ operationType }) => ENDS.test(operationType));
    if (end >= 0) {
      const last = events[end - 1]?._id;
      if (last) yield chunkOf(events.slice(0, end).flatMap(changeOf), positionOf(namespace, last));
      throw new Fault(
        'collection_dropped',
        `${namespace} was dropped or renamed. No removal is reported for its documents. ${START_OVER}`,
      );
    }
    if (events.length === 0 && performance.now() - notedAt < NOTE_PLACE_MS) continue;
    notedAt = performance.now();
    yield chunkOf(events.flatMap(changeOf), positionOf(namespace, token));
  }
}

export async function* followChanges(config: ConnectionConfig, context: SourceContext): AsyncIterable<Chunk> {
  const connection = new Connection(config, context);
  try {
    if (!context.sampling) return yield* follow(connection, context);
    // Stored documents stand in for changes, which may be long in coming.
    for await (const page of connection.pages((collection) => collection.find({}, { raw: true, limit: SAMPLES })))
      yield chunkOf(
        page.map((bytes) => ['new', fromBson(bytes)]),
        null,
      );
  } finally {
    await connection.close();
  }
}
