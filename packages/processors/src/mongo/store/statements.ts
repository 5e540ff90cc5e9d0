import { RecordError, stringify, toValue, type ValueObject } from '@millrace/records';
import { checkLease, leaseEnded } from '@millrace/sdk/kit/async/lease';
import type { Connection } from '@millrace/sdk/kit/mongo/connection';
import { DUPLICATE_KEY, isPassingCode, UNAUTHORIZED } from '@millrace/sdk/kit/mongo/faults';
import { isPlainName } from '@millrace/sdk/kit/mongo/settings';
import { writeConcernOf } from '@millrace/sdk/kit/mongo/write-concern';
import type { Mode } from '@millrace/sdk/kit/store/store-settings';
import { BSON, type ClientSession, type Db, type Document, MongoServerError, MongoWriteConcernError } from 'mongodb';
import { MAX_DOCUMENT, sizeOf, toDocument } from '../bson/index.ts';
import { cameTooLate, untilLeaseEnds } from './deadline.ts';

/** The server takes no more in one command. */
const MAX_STATEMENTS = 100_000;
/** What a statement's place in the command's list takes. */
const ITEM_BYTES = 8;

/** IllegalOperation and InvalidOptions. */
const NOT_IN_THIS_COMMAND = new Set([20, 72]);

type Reply = { n: number; writeErrors?: Document[]; upserted?: Document[] };

/** One write in an `insert`, `update` or `delete` command. */
export interface Statement {
  command: 'insert' | 'update' | 'delete';
  body: Document;
  /** Its bytes, or more. */
  size: number;
  /** What it is meant to do, if another writer can keep it from that. */
  expects: 'match' | 'insert' | undefined;
}

export function insertion(body: Document, atMost?: number): Statement {
  return { command: 'insert', body, size: sizeOf(body, atMost), expects: undefined };
}

export function update(body: Document, expects: Statement['expects'], atMost?: number): Statement {
  return { command: 'update', body, size: sizeOf(body, atMost), expects };
}

export function modification(document: Map<string, unknown>, mode: Mode): Document {
  if ([...document.keys()].every(isPlainName)) return mode === 'merge' ? { $set: document } : document;
  // In the usual forms, a name with a dot would be taken for a path, and one with $ for an operator.
  return [{ $replaceWith: { $mergeObjects: [mode === 'merge' ? '$$ROOT' : { _id: '$_id' }, { $literal: document }] } }];
}

/** It deletes every document that matches, so that repeating it after a crash deletes no further one. */
export function deletion(filter: Document): Statement {
  const body = { q: filter, limit: 0 };
  return { command: 'delete', body, size: sizeOf(body), expects: undefined };
}

/** Where no unique index would refuse a second document with the key. The filter must not name `_id`. */
export function insertionIfAbsent(filter: ValueObject, document: ValueObject): Statement {
  const q = new Map(Array.from(toDocument(filter), ([field, value]) => [field, { $eq: value }]));
  const isNew = { $eq: [{ $type: '$_id' }, 'missing'] };
  const u = [{ $replaceWith: { $cond: [isNew, { $literal: toDocument(document) }, '$$ROOT'] } }];
  return update({ q, u, upsert: true }, 'insert');
}

function refusalOf({ code, errmsg, errInfo }: Document): RecordError {
  if (code === DUPLICATE_KEY) return new RecordError('duplicate_key', `MongoDB refused the record: ${errmsg}`);
  const details = errInfo?.details ? ` ${stringify(toValue(BSON.EJSON.serialize(errInfo.details)))}` : '';
  return new RecordError('write_refused', `MongoDB refused the record: ${errmsg}${details}`.slice(0, 2000));
}

function* commandsOf(statements: Statement[]): Iterable<Statement[]> {
  let start = 0;
  let size = 0;
  for (const [at, statement] of statements.entries()) {
    if (at > start && (size + statement.size > MAX_DOCUMENT || at - start === MAX_STATEMENTS)) {
      yield statements.slice(start, at);
      [start, size] = [at, 0];
    }
    size += statement.size + ITEM_BYTES;
  }
  if (start < statements.length) yield statements.slice(start);
}

function changesShardKey({ code, errmsg }: Document): boolean {
  return NOT_IN_THIS_COMMAND.has(code) && /shard key/i.test(errmsg);
}

/** A document may move to another shard, so its shard key changes only by a lone statement in a transaction. */
async function updateAlone(db: Db, command: Document): Promise<Reply> {
  const { w, j: journal, wtimeout: wtimeoutMS } = writeConcernOf(db);
  const options = { writeConcern: { w, journal, wtimeoutMS }, readPreference: 'primary' } as const;
  const attempt = async (session: ClientSession): Promise<Reply> => {
    const reply = (await db.command(command, { session })) as Reply;
    if (reply.writeErrors) await session.abortTransaction();
    return reply;
  };
  try {
    return await db.client.withSession((session) => session.withTransaction(attempt, options));
  } catch (error) {
    // In a transaction, the refusal of a document is the error of the whole command.
    if (!(error instanceof MongoServerError) || error.errorLabels.length > 0 || error instanceof MongoWriteConcernError)
      throw error;
    return { n: 0, writeErrors: [{ code: error.code, errmsg: error.message, errInfo: error.errInfo }] };
  }
}

/** Sends one command, and then each of its statements that changes a shard key. */
async function run(db: Db, connection: Connection, head: Document, list: string, part: Statement[]): Promise<Reply> {
  const { context } = connection;
  const commandFor = async (statements: Statement[]): Promise<Document> => {
    const deadline = head.insert ? {} : await untilLeaseEnds(db, context);
    checkLease(context);
    return { ...head, [list]: statements.map(({ body }) => body), ordered: false, ...deadline };
  };
  const reply = (await db.command({ ...(await commandFor(part)), writeConcern: writeConcernOf(db) })) as Reply;
  const errors = reply.writeErrors ?? [];
  reply.writeErrors = errors.filter((error) => !changesShardKey(error));
  for (const { index } of errors.filter(changesShardKey)) {
    const { n, writeErrors = [] } = await updateAlone(db, await commandFor(part.slice(index, index + 1)));
    reply.n += n;
    reply.writeErrors.push(...writeErrors.map((error) => ({ ...error, index })));
  }
  return reply;
}

/**
 * Sends statements of which no two have the same key, and returns why any were refused. The server does not say
 * which updates matched nothing, so if any did not do what it `expects`, all that may not have are `doubtful`.
 * These are plain commands because the driver's bulk writes go over each document several times.
 */
export async function send(
  connection: Connection,
  statements: Statement[],
): Promise<{ refusals: Map<Statement, RecordError>; doubtful: Set<Statement>; deleted: number }> {
  const doubtful = new Set<Statement>();
  let deleted = 0;
  const refusals = new Map<Statement, RecordError>();
  for (const [command, list] of [
    ['delete', 'deletes'],
    ['update', 'updates'],
    ['insert', 'documents'],
  ] as const) {
    for (const part of commandsOf(statements.filter((statement) => statement.command === command))) {
      const sending = connection.use(async ({ collectionName }, db) => {
        const {
          writeErrors = [],
          n,
          upserted = [],
        } = await run(db, connection, { [command]: collectionName }, list, part);
        if (command === 'delete') deleted += n;
        for (const error of writeErrors) {
          if (cameTooLate(error)) throw leaseEnded();
          if (isPassingCode(error.code) || error.code === UNAUTHORIZED) throw new MongoServerError(error);
          refusals.set(part[error.index] as Statement, refusalOf(error));
        }
        const inserted = new Set(upserted.map(({ index }: Document) => index));
        const someMissed = n + writeErrors.length < part.length;
        part.forEach((statement, at) => {
          if (statement.expects === 'insert' ? !inserted.has(at) : statement.expects && someMissed)
            doubtful.add(statement);
        });
      });
      await sending.finally(() => connection.context.markWritten(connection.resource));
    }
  }
  return { refusals, doubtful, deleted };
}
