import type { StepBatch } from '@millrace/records/batch';
import { MongoServerError } from 'mongodb';
import type { Context } from '../../context.ts';
import type { Count, OwnedStep } from '../../define.ts';
import { applyTypes } from '../../types.ts';
import { type CollectionFacts, isUnique } from '../client/collection-facts.ts';
import { Connection } from '../client/connection.ts';
import { isPassingCode } from '../client/faults.ts';
import { KeyFinder } from '../client/key-finder.ts';
import type { StoreConfig } from '../mongo-store.ts';
import { removalsIn } from '../removals.ts';
import { BatchWrite } from './batch-write.ts';
import { type Entry, entriesOf, regroup } from './entries.ts';
import { KeyOrder, type Turn } from './key-order.ts';

/** Smaller batches save little by not reading first, and are no evidence about the next. */
const BLIND_FROM = 100;

export class StoreWriter implements OwnedStep {
  private readonly connection: Connection;
  private readonly finder: KeyFinder;
  private readonly order = new KeyOrder();
  private indexing: { after: CollectionFacts; facts: Promise<CollectionFacts> } | undefined;
  /** The last batch had only new keys, so the next is unlikely to need a read. The unique index catches any that do. */
  private expectsNewKeys = false;

  constructor(
    private readonly config: StoreConfig,
    context: Context,
  ) {
    this.connection = new Connection(config, context);
    this.finder = new KeyFinder(this.connection, config.key.length > 0 ? config.key : [['_id']]);
  }

  async onBatch(batch: StepBatch, count: Count): Promise<void> {
    applyTypes(batch, this.config.types, this.config);
    const removals = removalsIn(batch, this.config);
    const entries = entriesOf(batch, this.config.key);
    if (entries.size === 0) return;
    await this.order.run(batch.deliveryId(0), entries, (turn) =>
      this.write(batch, [...entries.values()], removals, turn, count),
    );
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private async write(
    batch: StepBatch,
    entries: Entry[],
    removals: Set<number>,
    turn: Turn,
    count: Count,
  ): Promise<void> {
    const { connection, finder } = this;
    const facts = await this.facts();
    const { collation } = facts;
    const unique = isUnique(facts, finder.fields);
    connection.warnIfUnindexed(facts, finder.fields);
    // Under a collation, keys that differ here may be one key to the server.
    await turn(collation !== undefined);
    const idOf =
      collation &&
      (await finder.collatedIds(
        entries.map(({ key }) => key),
        collation,
      ));

    const write = new BatchWrite({ connection, finder, mode: this.config.mode, unique, collation }, batch);
    const isLarge = entries.length >= BLIND_FROM;
    const isBlind = unique && facts.plain && isLarge && this.expectsNewKeys;
    const grouped = idOf ? regroup(entries, idOf) : entries;
    const rest = removals.size > 0 ? await write.remove(grouped, removals) : grouped;
    if (rest.length > 0) await write.write(rest, isBlind ? 'blind' : 'read');
    this.expectsNewKeys = isLarge && !write.metStored;
    for (const [counter, amount] of Object.entries(write.counts)) count(counter, amount);
  }

  private async facts(): Promise<CollectionFacts> {
    const facts = await this.connection.facts();
    if (isUnique(facts, this.finder.fields) || !facts.plain || !facts.indexes) return facts;
    if (this.indexing?.after !== facts) this.indexing = { after: facts, facts: this.indexIfNew(facts) };
    return this.indexing.facts;
  }

  /** The indexes of a collection that has documents are its owner's business. */
  private async indexIfNew(facts: CollectionFacts): Promise<CollectionFacts> {
    const { connection } = this;
    const { fields } = this.finder;
    const created = await connection.use(async (collection) => {
      if (facts.exists && (await collection.findOne({}, { projection: { _id: 1 } }))) return false;
      try {
        await collection.createIndex(new Map(fields.map((field) => [field, 1])), { unique: true });
        return true;
      } catch (error) {
        // Without the right, or beside an index of the same name, upserts do the job.
        if (error instanceof MongoServerError && !isPassingCode(error.code)) return false;
        throw error;
      }
    });
    if (!created) return facts;
    connection.context.inform(`Created a unique index on ${fields.join(', ')} in ${connection.namespace}.`);
    connection.forgetFacts();
    return connection.facts();
  }
}
