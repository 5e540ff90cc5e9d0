import type { StepBatch } from '@millrace/records/batch';
import { Fault, type OwnedStep, type OwnerContext, REPLAY_ATTRIBUTE } from '@millrace/sdk';
import type { Key } from '@millrace/sdk/kit/keys/keys';
import { hasOtherSpellings } from '@millrace/sdk/kit/keys/spellings';
import { type CollectionFacts, isUnindexed, isUnique } from '@millrace/sdk/kit/mongo/collection-facts';
import { Connection } from '@millrace/sdk/kit/mongo/connection';
import { isPassingCode } from '@millrace/sdk/kit/mongo/faults';
import { awaitEarlierWrites } from '@millrace/sdk/kit/mongo/write-concern';
import type { Entry } from '@millrace/sdk/kit/store/entries';
import { type BatchWriter, type Deletion, type Destination, KeyedStore } from '@millrace/sdk/kit/store/keyed-store';
import { type Rules, rulesOf } from '@millrace/sdk/kit/units/rules';
import { applyTypes } from '@millrace/sdk/kit/values/field-types';
import { type Document, MongoServerError } from 'mongodb';
import { KeyFinder } from '../client/key-finder.ts';
import type { StoreConfig } from '../mongo-store.ts';
import { BatchWrite, type Target } from './batch-write.ts';
import { DeepWrite } from './deep-write.ts';
import { ArrivalIds, insertedBy, unmarkedIdsOf } from './derived-ids.ts';
import { Incoming, keying } from './incoming.ts';
import { deletion, send } from './statements.ts';
import { TimeSeriesWrite } from './time-series-write.ts';

/** After this many new keys in a row, the next are unlikely to need a read. The unique index catches any that do. */
const BLIND_FROM = 100;

export function startStore(config: StoreConfig, context: OwnerContext): OwnedStep {
  const store = new KeyedStore(config, context, new Collection(config, context));
  return {
    onBatch(batch, count) {
      applyTypes(batch, config.types, config);
      return store.onBatch(batch, (counter, amount) => {
        count(counter, amount);
        if (config.preset && counter !== 'deleted') count(counter === 'inserted' ? 'stored' : 'matched', amount);
      });
    },
    onRunEnd: (batch, count, end) => store.onRunEnd(batch, count, end),
    close: () => store.close(),
  };
}

function writeFor(target: Target, incoming: Incoming): BatchWrite {
  if (target.facts.isTimeSeries) return new TimeSeriesWrite(target, incoming);
  return target.rules ? new DeepWrite(target, incoming, target.rules) : new BatchWrite(target, incoming);
}

class Collection implements Destination {
  readonly keyOf: Destination['keyOf'];
  readonly idOf: Destination['idOf'];
  private readonly connection: Connection;
  private readonly finder: KeyFinder;
  private readonly rules: Rules;
  private readonly isDeep: boolean;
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
    const idsFor = (batch: StepBatch): ArrivalIds =>
      new ArrivalIds(this.isMarked(batch) ? context.runStamp : undefined);
    ({ keyOf: this.keyOf, idOf: this.idOf } = keying(key, idsFor));
  }

  get name(): string {
    return this.connection.namespace;
  }

  async open(batch: StepBatch, entries: Entry[]): Promise<BatchWriter> {
    const { connection, finder, rules } = this;
    await this.takeBack();
    // An earlier version, which marked no ids, may have been interrupted in the middle of this batch.
    if (this.isMarked(batch) && (await this.hasAny(unmarkedIdsOf(batch.deliveryId(0))))) {
      const unmarked = keying([]).keyOf(batch);
      for (const entry of entries) entry.key = unmarked(entry.indexes[0] as number);
    }
    const facts = await this.facts();
    const unique = isUnique(facts, finder.fields);
    connection.warnIfUnindexed(facts, finder.fields);
    const target = {
      connection,
      finder,
      mode: this.config.mode,
      unique,
      facts,
      rules: this.isDeep ? rules : undefined,
    };
    const writer = writeFor(target, new Incoming(batch, rules.key));
    // The index does not catch a key that is stored in another spelling.
    let mayBeBlind =
      unique && facts.plain && (rules.key.length === 0 || !entries.some(({ key }) => key.some(hasOtherSpellings)));
    return {
      idOf:
        facts.collation &&
        (await finder.collatedIds(
          entries.map(({ key }) => key),
          facts.collation,
        )),
      write: async (some) => {
        const isBlind = mayBeBlind && this.newKeysInARow >= BLIND_FROM;
        mayBeBlind = false;
        const results = await writer.write(some, isBlind);
        if (writer.metStored && !this.hasAwaitedEarlierWrites) {
          await connection.use(awaitEarlierWrites);
          this.hasAwaitedEarlierWrites = true;
        }
        this.newKeysInARow = writer.metStored ? 0 : this.newKeysInARow + some.length;
        return results;
      },
    };
  }

  async delete(keys: Key[]): Promise<Deletion> {
    const statements = keys.map((key) => deletion(this.finder.filterOf([key])));
    const { deleted, refusals } = await send(this.connection, statements);
    return { deleted, refusals: statements.map((statement) => refusals.get(statement)) };
  }

  async *keys(): AsyncIterable<Key[]> {
    await this.takeBack();
    yield* this.finder.allKeys();
  }

  finish(): Promise<void> {
    return this.takeBack();
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  /** A replayed record is not read again by a run that starts over, and nor are those of an endless source. */
  private isMarked(batch: StepBatch): boolean {
    return this.rules.key.length === 0 && !this.context.isEndless && !batch.attributeNames().includes(REPLAY_ATTRIBUTE);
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
