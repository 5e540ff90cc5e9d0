import { setMaxListeners } from 'node:events';
import { DEFAULT_MONGODB } from '@millrace/flow';
import { type AbstractCursor, type Collection, type Db, ReadConcern } from 'mongodb';
import { type Context, Fault } from '../../index.ts';
import { abortable } from '../async/abortable.ts';
import { checkLease } from '../async/lease.ts';
import { type CollectionFacts, describeCollection, isUnindexed } from './collection-facts.ts';
import type { ConnectionConfig } from './settings.ts';
import { SharedClient } from './shared-client.ts';

const DEFAULT_DATABASE = 'millrace';
/** Other programs create and drop collections and indexes while a flow runs. */
const FACTS_LAST_MS = 1000;
const LATEST = { readPreference: 'primary', readConcern: new ReadConcern('local') } as const;

export interface ConnectionOptions {
  defaultDatabase?: string;
  /** What it reads decides what it writes, so it reads the latest, whatever the URI prefers. */
  isWriter?: boolean;
}

/** One processor's or service's way to its collection. It connects on first use, and throws Faults. */
export class Connection {
  /** What `markWritten` calls this collection. One server has many names, so the server is left out. */
  readonly resource: string;
  private shared: SharedClient | undefined;
  private locating: Promise<SharedClient> | undefined;
  private known: { facts: Promise<CollectionFacts>; until: number } | undefined;
  private readonly warned = new Set<string>();
  private closed = false;

  constructor(
    private readonly config: ConnectionConfig,
    readonly context: Context,
    private readonly options: ConnectionOptions = {},
  ) {
    this.resource = `mongodb:${config.collection}`;
    // Each request under way listens for the stop.
    setMaxListeners(0, context.signal);
  }

  /** Such as `shop.orders`. */
  get namespace(): string {
    return `${this.database}.${this.config.collection}`;
  }

  async use<Result>(work: (collection: Collection, db: Db) => Promise<Result>): Promise<Result> {
    const { signal } = this.context;
    signal.throwIfAborted();
    const attempt = async (): Promise<Result> => {
      this.locating ??= this.locate();
      return (await this.locating).use((client) => {
        signal.throwIfAborted();
        checkLease(this.context);
        const db = client.db(this.database, this.options.isWriter ? LATEST : {});
        return work(db.collection(this.config.collection), db);
      });
    };
    try {
      return await abortable(attempt(), signal);
    } catch (error) {
      // Asking for the default URI again is what restarts a local server that has died.
      if (error instanceof Fault) this.locating = undefined;
      this.forgetFacts();
      throw error;
    }
  }

  /** The documents of a cursor that was opened with `raw`, as the server sends them. */
  async *pages(open: (collection: Collection) => AbstractCursor): AsyncIterable<Buffer[]> {
    const cursor = await this.use(async (collection) => open(collection));
    try {
      while (await this.use(() => cursor.hasNext())) yield cursor.readBufferedDocuments();
    } finally {
      void cursor.close().catch(() => {});
    }
  }

  facts(): Promise<CollectionFacts> {
    if (!this.known || performance.now() > this.known.until) {
      const facts = this.use((collection, db) => describeCollection(db, collection.collectionName));
      const known = { facts, until: Infinity };
      const settle = (): void => {
        known.until = performance.now() + FACTS_LAST_MS;
      };
      facts.then(settle, settle);
      this.known = known;
    }
    return this.known.facts;
  }

  forgetFacts(): void {
    this.known = undefined;
  }

  warnOnce(code: string, message: string): void {
    if (this.warned.has(message)) return;
    this.warned.add(message);
    this.context.warn(code, message);
  }

  warnIfMissing({ exists }: CollectionFacts): void {
    if (exists) return;
    const message = `The collection ${this.namespace} does not exist on ${this.shared?.hosts}, so nothing is found. Check its name and database.`;
    this.warnOnce('collection_missing', message);
  }

  warnIfUnindexed(facts: CollectionFacts, key: readonly string[]): void {
    if (!isUnindexed(facts, key)) return;
    const index = JSON.stringify(Object.fromEntries(key.map((field) => [field, 1])));
    const message = `${this.namespace} has no index on ${key.join(', ')}, so each search reads all of it. Add one with createIndex(${index}).`;
    this.warnOnce('key_not_indexed', message);
  }

  async close(): Promise<void> {
    const { shared } = this;
    this.closed = true;
    this.shared = undefined;
    await shared?.release();
  }

  private get database(): string {
    return this.config.database ?? this.shared?.database ?? this.options.defaultDatabase ?? DEFAULT_DATABASE;
  }

  private async locate(): Promise<SharedClient> {
    const uri = this.config.uri ?? (await this.context.defaultOf(DEFAULT_MONGODB));
    if (this.closed) throw new Fault('mongo_closed', 'The connection to MongoDB was closed.', { passing: true });
    const earlier = this.shared;
    const shared = SharedClient.acquire(uri, this.config, this.context);
    this.shared = shared;
    void earlier?.release();
    if (shared !== earlier) this.context.inform(`Using ${this.namespace} on the MongoDB at ${shared.hosts}.`);
    return shared;
  }
}
