import type { StepBatch } from '@millrace/records/batch';
import { type Count, Fault, type OwnedStep, type OwnerContext, REPLAY_ATTRIBUTE } from '@millrace/sdk';
import { type CollectionFacts, isUnindexed, isUnique } from '@millrace/sdk/kit/mongo/collection-facts';
import { Connection } from '@millrace/sdk/kit/mongo/connection';
import { isPassingCode } from '@millrace/sdk/kit/mongo/faults';
import { awaitEarlierWrites } from '@millrace/sdk/kit/mongo/write-concern';
import { KeyOrder, type Turn } from '@millrace/sdk/kit/store/key-order';
import { removalsIn } from '@millrace/sdk/kit/store/removals';
import { type Rules, readyToStore, rulesOf } from '@millrace/sdk/kit/units/rules';
import { applyTypes } from '@millrace/sdk/kit/values/field-types';
import { type Document, MongoServerError } from 'mongodb';
import { KeyFinder } from '../client/key-finder.ts';
import { hasOtherSpellings } from '../client/spellings.ts';
import type { StoreConfig } from '../mongo-store.ts';
import { BatchWrite, type Target } from './batch-write.ts';
import { DeepWrite } from './deep-write.ts';
import { ArrivalIds, insertedBy, unmarkedIdsOf } from './derived-ids.ts';
import { type Entry, entriesOf, regroup } from './entries.ts';
import { deletion, send } from './statements.ts';
import { TimeSeriesWrite } from './time-series-write.ts';

/** After this many new keys in a row, the next are unlikely to need a read. The unique index catches any that do. */
const BLIND_FROM = 100;

export class StoreWriter implements OwnedStep {
  private readonly connection: Connection;
  private readonly finder: KeyFinder;
  private readonly rules: Rules;
  private readonly isDeep: boolean;
  private readonly order = new KeyOrder();
  private indexing: { after: CollectionFacts; facts: Promise<CollectionFacts> } | undefined;
  private newKeysInARow = 0;
  private hasAwaitedEarlierWrites = false;
  private takingBack: Promise<void> | undefined;

  constructor(
    private readonly config: StoreConfig,
    private readonly context: OwnerContext,
  ) {
    this.connection = new Connection(config, context, { isWriter: true });
    this.rules = rulesOf(config);
    this.isDeep = config.mode === 'deep' || (config.mode === 'merge' && config.preset !== undefined);
    const { key } = this.rules;
    const isKeyed = key.length > 0;
    this.finder = new KeyFinder(this.connection, isKeyed ? key : [['_id']], {
      everyCopy: this.isDeep,
      anySpelling: isKeyed,
    });
  }

  async onBatch(batch: StepBatch, count: Count): Promise<void> {
    applyTypes(batch, this.config.types, this.config);
    if (this.config.preset) readyToStore(batch, this.rules);
    const { key } = this.rules;
    const removals = removalsIn(batch, { ...this.config, key });
    // A replayed record is not read again by a run that starts over, and nor are those of an endless source.
    const isMarked = key.length === 0 && !this.context.isEndless && !batch.attributes.has(REPLAY_ATTRIBUTE);
    const entries = entriesOf(batch, key, new ArrivalIds(isMarked ? this.context.runStamp : undefined));
    if (entries.size === 0) return;
    await this.order.run(batch.deliveryId(0), entries, async (turn) => {
      await this.takeBack();
      // An earlier version, which marked no ids, may have been interrupted in the middle of this batch.
      const wasBegun = isMarked && (await this.hasAny(unmarkedIdsOf(batch.deliveryId(0))));
      await this.write(batch, [...(wasBegun ? entriesOf(batch, key) : entries).values()], removals, turn, count);
    });
  }

  onRunEnd(): Promise<void> {
    return this.takeBack();
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private hasAny(filter: Document): Promise<boolean> {
    return this.connection.use(async (it) => (await it.findOne(filter, { projection: { _id: 1 } })) !== null);
  }

  /** Deletes what the runs that this one starts over had added with no key. Doing so again deletes nothing. */
  private takeBack(): Promise<void> {
    const { connection, context } = this;
    const work = async (): Promise<void> => {
      for (const { number, stamp } of context.startedOver ?? []) {
        if (!stamp || !(await this.hasAny(insertedBy(stamp)))) continue;
        const { deleted, refusals } = await send(connection, [deletion(insertedBy(stamp))]);
        context.markWritten(connection.resource);
        const what = `that the unfinished run ${number} had added to ${connection.namespace}`;
        for (const { message } of refusals.values())
          throw new Fault('cannot_start_over', `The documents ${what} cannot be deleted. ${message}`);
        context.inform(`Deleted the ${deleted} documents ${what}.`);
      }
    };
    this.takingBack ??= work().catch((error) => {
      this.takingBack = undefined;
      throw error;
    });
    return this.takingBack;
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

    const write = this.writeFor({ connection, finder, mode: this.config.mode, unique, facts }, batch);
    // The index does not catch a key that is stored in another spelling.
    const isCaught = this.rules.key.length === 0 || !entries.some(({ key }) => key.some(hasOtherSpellings));
    const isBlind = unique && facts.plain && this.newKeysInARow >= BLIND_FROM && isCaught;
    const grouped = idOf ? regroup(entries, idOf) : entries;
    const rest = removals.size > 0 ? await write.remove(grouped, removals) : grouped;
    if (rest.length > 0) await write.write(rest, isBlind ? 'blind' : 'read');
    if (write.metStored && !this.hasAwaitedEarlierWrites) {
      await connection.use(awaitEarlierWrites);
      this.hasAwaitedEarlierWrites = true;
    }
    this.newKeysInARow = write.metStored ? 0 : this.newKeysInARow + entries.length;
    for (const [counter, amount] of Object.entries(write.counts)) count(counter, amount);
    if (!this.config.preset) return;
    count('matched', write.counts.updated + write.counts.unchanged);
    count('stored', write.counts.inserted);
  }

  private writeFor(target: Target, batch: StepBatch): BatchWrite {
    if (target.facts.isTimeSeries) return new TimeSeriesWrite(target, batch, this.isDeep ? this.rules : undefined);
    return this.isDeep ? new DeepWrite(target, batch, this.rules) : new BatchWrite(target, batch);
  }

  private async facts(): Promise<CollectionFacts> {
    const facts = await this.connection.facts();
    if (this.rules.key.length === 0 || isUnique(facts, this.finder.fields) || !facts.plain || !facts.indexes)
      return facts;
    if (this.indexing?.after !== facts) this.indexing = { after: facts, facts: this.index(facts) };
    return this.indexing.facts;
  }

  /** The indexes of a collection that has documents are its owner's business, unless a preset lacks the one it needs. */
  private async index(facts: CollectionFacts): Promise<CollectionFacts> {
    const { connection } = this;
    const { fields } = this.finder;
    const isNeeded = this.config.preset !== undefined && isUnindexed(facts, fields);
    const created = await connection.use(async (collection) => {
      if (!isNeeded && facts.exists && (await collection.findOne({}, { projection: { _id: 1 } }))) return undefined;
      // Documents that share a key rule out a unique one.
      for (const unique of isNeeded ? [true, false] : [true]) {
        try {
          await collection.createIndex(new Map(fields.map((field) => [field, 1])), { unique });
          return unique ? 'a unique index' : 'an index';
        } catch (error) {
          // Without the right, or beside an index of the same name, derived ids do the job.
          if (!(error instanceof MongoServerError) || isPassingCode(error.code)) throw error;
        }
      }
      return undefined;
    });
    if (!created) return facts;
    connection.context.inform(`Created ${created} on ${fields.join(', ')} in ${connection.namespace}.`);
    connection.forgetFacts();
    return connection.facts();
  }
}
