import { randomUUID } from 'node:crypto';
import { Fault } from '@millrace/sdk';
import { SharedClient } from '@millrace/sdk/kit/mongo/shared-client';
import type { AnyBulkWriteOperation, ClientSession, Collection } from 'mongodb';
import {
  type Entry,
  type Key,
  type KeyValueStore,
  type RangeOptions,
  UnknownOutcome,
  type Write,
} from '../storage/ports.ts';
import { UserError } from '../user-error.ts';
import { keyOfText, textOfKey } from './key-text.ts';
import { PATIENCE_MS, patiently } from './patiently.ts';

const DEFAULT_DATABASE = 'millrace_cluster';
const COLLECTION = 'millrace_state';
/** A document holds 16 MiB, so a longer value goes in pieces. */
const PIECE_BYTES = 4 * 1024 * 1024;
const IDS_AT_ONCE = 4000;
const DURABLY = { readConcern: { level: 'majority' }, writeConcern: { w: 'majority', journal: true } } as const;

/** An entry with its JSON, an entry whose JSON is in the pieces with its `tag`, or such a piece. */
interface Row {
  _id: string;
  json?: string;
  tag?: string;
  of?: string;
  bytes?: Uint8Array;
  /** Raised when a commit depends on the entry, so that a rival commit conflicts with it. */
  checks?: number;
}

const appNameOf = (member: string): string => `millrace-${member}`;

function withAppName(uri: string, member: string): string {
  const [place = '', query = ''] = uri.split(/\?(.*)/);
  const others = query.split('&').filter((option) => option !== '' && !/^appName=/i.test(option));
  const slash = /:\/\/.*\//.test(place) ? '' : '/';
  return `${place}${slash}?${[...others, `appName=${appNameOf(member)}`].join('&')}`;
}

function* groupsOf<Item>(items: Item[]): Iterable<Item[]> {
  for (let at = 0; at < items.length; at += IDS_AT_ONCE) yield items.slice(at, at + IDS_AT_ONCE);
}

function operationsFor(values: Map<string, string | undefined>): AnyBulkWriteOperation<Row>[] {
  const tag = randomUUID();
  const ids = [...values.keys()];
  const operations: AnyBulkWriteOperation<Row>[] = [];
  for (const [_id, json] of values) {
    if (json === undefined) continue;
    const bytes = json.length > PIECE_BYTES ? Buffer.from(json) : undefined;
    operations.push({ replaceOne: { filter: { _id }, replacement: bytes ? { tag } : { json }, upsert: true } });
    for (let at = 0; bytes && at < bytes.length; at += PIECE_BYTES) {
      const piece = { _id: `x${tag}${textOfKey([operations.length])}`, of: _id, tag };
      operations.push({ insertOne: { document: { ...piece, bytes: bytes.subarray(at, at + PIECE_BYTES) } } });
    }
  }
  for (const group of groupsOf(ids.filter((id) => values.get(id) === undefined)))
    operations.push({ deleteMany: { filter: { _id: { $in: group } } } });
  for (const group of groupsOf(ids))
    operations.push({ deleteMany: { filter: { of: { $in: group }, tag: { $ne: tag } } } });
  return operations;
}

/** The key-value store as one collection of a MongoDB replica set. */
export class StateStore implements KeyValueStore {
  private readonly rows: Collection<Row>;
  /** Keys that are asked for together go in one query. */
  private asking: { ids: Set<string>; found: Promise<Map<string, unknown>> } | undefined;

  private constructor(private readonly server: SharedClient) {
    const database = server.client.db(server.database ?? DEFAULT_DATABASE);
    this.rows = database.collection<Row>(COLLECTION, { ...DURABLY, readPreference: 'primary' });
  }

  /** `member` marks this process's transactions, for `cutOff`. */
  static async open(uri: string, member: string): Promise<StateStore> {
    const store = new StateStore(SharedClient.acquire(withAppName(uri, member), {}, { resolvePath: (path) => path }));
    try {
      const { setName, msg } = await store.server.use((client) => client.db('admin').command({ hello: 1 }));
      if (!setName && msg !== 'isdbgrid') {
        const why = `The MongoDB at ${store.server.hosts} is no replica set, so it has no transactions.`;
        throw new UserError('invalid', 'state_not_replica_set', `${why} Start it with --replSet; one member will do.`);
      }
      await store.server.use(() => store.rows.createIndex({ of: 1 }, { sparse: true }));
      return store;
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  async get<Value>(key: Key): Promise<Value | undefined> {
    const id = textOfKey(key);
    if (!this.asking || this.asking.ids.size === IDS_AT_ONCE) {
      const ids = new Set<string>();
      const found = new Promise<void>((resolve) => process.nextTick(resolve)).then(() => {
        if (this.asking?.ids === ids) this.asking = undefined;
        return this.read(() => this.rows.find({ _id: { $in: [...ids] } }, { batchSize: ids.size + 1 }).toArray());
      });
      this.asking = { ids, found };
    }
    this.asking.ids.add(id);
    return (await this.asking.found).get(id) as Value | undefined;
  }

  async range<Value>(prefix: Key, { after, reverse = false, limit }: RangeOptions = {}): Promise<Entry<Value>[]> {
    const low = textOfKey(prefix);
    const past = after && { [reverse ? '$lt' : '$gt']: textOfKey(after) };
    const filter = { _id: { $gte: low, $lt: `${low}t`, ...past } };
    const options = { sort: { _id: reverse ? -1 : 1 }, limit, batchSize: limit } as const;
    const found = await this.read(() => this.rows.find(filter, options).toArray());
    return Array.from(found, ([id, value]) => ({ key: keyOfText(id), value: value as Value }));
  }

  async commit(writes: readonly Write[], expected: readonly Write[] = []): Promise<boolean> {
    // A key that must be absent is made for the check, and goes again unless it is written.
    const absent = expected.filter(([, value]) => value === undefined);
    const values = new Map([...absent, ...writes].map(([key, value]) => [textOfKey(key), JSON.stringify(value)]));
    const operations = operationsFor(values);
    let isCommitting = false;
    // The driver would try again for two minutes, and its `timeoutMS` has no effect.
    const deadline = performance.now() + PATIENCE_MS;
    const attempt = async (session: ClientSession): Promise<boolean> => {
      isCommitting = false;
      if (performance.now() > deadline) {
        throw new Fault('mongo_busy', `MongoDB at ${this.server.hosts} takes no commit now.`, { passing: true });
      }
      for (const write of expected) {
        if (await this.holds(write, session)) continue;
        await session.abortTransaction();
        return false;
      }
      if (operations.length > 0) await this.rows.bulkWrite(operations, { session, ordered: false });
      isCommitting = true;
      return true;
    };
    const options = { ...DURABLY, readPreference: 'primary' } as const;
    try {
      return await this.server.use((client) =>
        client.withSession((session) => session.withTransaction(attempt, options)),
      );
    } catch (error) {
      throw isCommitting ? new UnknownOutcome(`A commit was not answered. ${(error as Error).message}`) : error;
    }
  }

  /** Aborts a member's open transactions, whose locks the server would otherwise keep for a minute. */
  async cutOff(member: string): Promise<void> {
    const admin = this.server.client.db('admin');
    const theirs = { appName: appNameOf(member), transaction: { $exists: true } };
    const open = await admin.aggregate([{ $currentOp: { idleSessions: true } }, { $match: theirs }]).toArray();
    if (open.length > 0) await admin.command({ killSessions: open.map(({ lsid }) => ({ id: lsid.id })) });
  }

  close(): Promise<void> {
    return this.server.release();
  }

  private async holds([key, value]: Write, session: ClientSession): Promise<boolean> {
    const isAbsent = value === undefined;
    const filter = { _id: textOfKey(key), ...(!isAbsent && { json: JSON.stringify(value) }) };
    const { matchedCount } = await this.rows.updateOne(filter, { $inc: { checks: 1 } }, { session, upsert: isAbsent });
    return matchedCount === (isAbsent ? 0 : 1);
  }

  /** The rows' values by their ids, in the rows' order. */
  private async read(find: () => Promise<Row[]>): Promise<Map<string, unknown>> {
    const values = new Map<string, unknown>();
    for (const { _id, json, tag } of await patiently(() => this.server.use(find))) {
      const text = json ?? (await patiently(() => this.server.use(() => this.joined(_id, tag))));
      if (text === undefined) return this.read(find);
      values.set(_id, JSON.parse(text));
    }
    return values;
  }

  /** Undefined if the value was replaced while its pieces were read. */
  private async joined(_id: string, tag: string | undefined): Promise<string | undefined> {
    const pieces = await this.rows.find({ of: _id, tag }, { promoteBuffers: true }).toArray();
    if (!(await this.rows.findOne({ _id, tag }))) return undefined;
    pieces.sort((a, b) => (a._id < b._id ? -1 : 1));
    return Buffer.concat(pieces.map(({ bytes }) => bytes as Uint8Array)).toString();
  }
}
