import { formatPath, quote, RecordError } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { OwnerContext } from '../../contract/context.ts';
import type { Count, OwnedStep, RunEnd } from '../../contract/definition.ts';
import { Fault } from '../../contract/fault.ts';
import type { Key, KeyId } from '../keys/keys.ts';
import { matchId } from '../keys/spellings.ts';
import { readyToStore, rulesOf } from '../units/rules.ts';
import { type Entry, entriesOf, type KeyOf, keyAt, regroup, removalsIn, withoutFailed } from './entries.ts';
import type { Outcome } from './fold.ts';
import { KeyOrder } from './key-order.ts';
import { Mirror } from './mirror.ts';
import type { StoreSettings } from './store-settings.ts';

/** How often keys are read and written anew while other programs keep changing them. */
const MOST_TRIES = 20;

/** For an entry: what became of each record, why the server refused it, or that another writer got in the way. */
export type Result = Outcome[] | RecordError | 'again';

export interface Deletion {
  /** How many rows. */
  deleted: number;
  /** By the place of the key. */
  refusals?: (RecordError | undefined)[];
}

/** Writes one batch. A call that throws a RecordError must have written nothing: it is repeated in halves. */
export interface BatchWriter {
  /** Given if the server takes further keys of this batch for equal, as under a collation. Batches then go one by one. */
  idOf?: ((key: Key) => KeyId) | undefined;
  /** Batches go one by one, as they must where a row may refer to an earlier one. */
  isSerial?: boolean;
  /** No two entries have the same key. */
  write(entries: Entry[]): Promise<Result[]>;
  /** Writes keys that have one record each, in one statement. If it answers undefined, they go to `write`. */
  upsert?: ((entries: Entry[]) => Promise<{ inserted: number; updated: number } | undefined>) | undefined;
}

export interface Destination {
  /** For messages, such as `shop.orders`. */
  readonly name: string;
  /** Default: the values of the key's fields. A store that takes records with no key makes one up here. */
  keyOf?(batch: StepBatch): KeyOf;
  /** Equal for keys of one row, whether a record or `keys` gives them. Default: `1`, `1.0` and `"1"` are equal. */
  idOf?(key: Key): KeyId;
  /** May overlap the writing of earlier batches, and may fail records. `removals` are the records that delete. */
  open(batch: StepBatch, entries: Entry[], removals: ReadonlySet<number>): Promise<BatchWriter>;
  /** If it throws a RecordError it must have deleted nothing. */
  delete(keys: Key[]): Promise<Deletion>;
  /** Every stored key, for `mirror`. */
  keys?(): AsyncIterable<Key[]>;
  /** Called at each end of a run, after mirroring. */
  finish?(): Promise<void>;
  close?(): Promise<void> | void;
}

/** Does work for many items at once. If the server refuses the lot, halving finds the items that are to blame. */
export async function inHalves<Item, Done>(
  items: Item[],
  work: (items: Item[]) => Promise<Done[]>,
): Promise<(Done | RecordError)[]> {
  try {
    return await work(items);
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    if (items.length === 1) return [error];
    const half = items.length >> 1;
    return [...(await inHalves(items.slice(0, half), work)), ...(await inHalves(items.slice(half), work))];
  }
}

/** Prepares a batch as a store does, for its preview too. It fails the records that have no usable key. */
export function prepared(
  batch: StepBatch,
  settings: StoreSettings,
  { keyOf: ownKeys, idOf = matchId }: Pick<Destination, 'keyOf' | 'idOf'>,
): { entries: Map<KeyId, Entry>; removals: Set<number>; keyOf: KeyOf } {
  const rules = rulesOf(settings);
  if (settings.preset) readyToStore(batch, rules);
  const removals = removalsIn(batch, { ...settings, key: rules.key });
  const keyOf = ownKeys?.(batch) ?? keyAt.bind(undefined, batch, rules.key);
  return { entries: entriesOf(batch, keyOf, idOf), removals, keyOf };
}

/** A sink that inserts the new, updates the changed and deletes the removed, with each key's records in order. */
export class KeyedStore implements OwnedStep {
  private readonly order = new KeyOrder();
  private readonly mirror: Mirror | undefined;

  constructor(
    private readonly settings: StoreSettings,
    private readonly context: OwnerContext,
    private readonly destination: Destination,
  ) {
    this.mirror = settings.mirror ? new Mirror(settings, context, destination) : undefined;
  }

  async onBatch(batch: StepBatch, count: Count): Promise<void> {
    const { entries, removals, keyOf } = prepared(batch, this.settings, this.destination);
    let all = [...entries.values()];
    if (all.length > 0) {
      await this.order.run(batch.deliveryId(0), entries, async (turn) => {
        const writer = await this.destination.open(batch, all, removals);
        // Keys that differ here may then be one key to the server.
        await turn(writer.isSerial === true || writer.idOf !== undefined);
        if (writer.idOf) all = regroup(all, writer.idOf);
        const sound = withoutFailed(batch, all);
        const rest = removals.size > 0 ? await this.remove(batch, sound, removals, count) : sound;
        await this.write(batch, writer, await upsertLone(writer, rest, count), count);
      });
    }
    await this.mirror?.note(batch, all, keyOf);
  }

  async onRunEnd(_: StepBatch, count: Count, end: RunEnd): Promise<void> {
    await this.mirror?.finish(end, (keys) => this.delete(keys, count));
    await this.destination.finish?.();
  }

  async close(): Promise<void> {
    await this.destination.close?.();
  }

  private delete(keys: Key[], count: Count): Promise<(RecordError | undefined)[]> {
    return inHalves(keys, async (some) => {
      const { deleted, refusals } = await this.destination.delete(some);
      count('deleted', deleted);
      return some.map((_, at) => refusals?.[at]);
    });
  }

  /**
   * Deletes each key that one of these records removes, and answers with what is left to write: the records after a
   * key's last removal. Those before it would be deleted at once, so they are not written.
   */
  private async remove(batch: StepBatch, entries: Entry[], removals: Set<number>, count: Count): Promise<Entry[]> {
    const endOf = ({ indexes }: Entry): number => indexes.findLastIndex((index) => removals.has(index)) + 1;
    const removed = entries.filter(endOf);
    let unchanged = 0;
    const refusals = await this.delete(
      removed.map(({ key }) => key),
      (counter, amount) => {
        count(counter, amount);
        unchanged -= amount;
      },
    );
    for (const [at, entry] of removed.entries()) {
      const refusal = refusals[at];
      if (refusal) for (const index of entry.indexes.splice(0)) this.fail(batch, index, refusal);
      else unchanged += entry.indexes.splice(0, endOf(entry)).length;
    }
    count('unchanged', Math.max(0, unchanged));
    return entries.filter(({ indexes }) => indexes.length > 0);
  }

  private async write(batch: StepBatch, writer: BatchWriter, entries: Entry[], count: Count): Promise<void> {
    for (let left = entries, tries = 1; left.length > 0; tries++) {
      if (tries > MOST_TRIES) {
        const message = `Other programs keep changing the same keys of ${this.destination.name}.`;
        throw new Fault('write_conflict', message, { passing: true });
      }
      const results = await inHalves(left, (some) => writer.write(some));
      for (const [{ key, indexes }, refusal] of this.settle(batch, left, results, count)) {
        // A refusal of folded records may be due to any one of them.
        const half = indexes.length >> 1;
        if (half === 0) this.fail(batch, indexes[0] as number, refusal);
        else
          for (const part of [indexes.slice(0, half), indexes.slice(half)])
            await this.write(batch, writer, [{ key, indexes: part }], count);
      }
      left = left.filter((_, at) => results[at] === 'again');
    }
  }

  /** Counts the outcomes, and answers with the entries that were refused. */
  private settle(batch: StepBatch, entries: Entry[], results: Result[], count: Count): [Entry, RecordError][] {
    const counts = { inserted: 0, updated: 0, unchanged: 0 };
    const refused: [Entry, RecordError][] = [];
    for (const [at, entry] of entries.entries()) {
      const result = results[at] as Result;
      if (result instanceof RecordError) refused.push([entry, result]);
      if (!Array.isArray(result)) continue;
      for (let nth = 0; nth < result.length; nth++) {
        const outcome = result[nth] as Outcome;
        if (outcome === 'conflict') this.fail(batch, entry.indexes[nth] as number, this.conflict(entry.key));
        else counts[outcome]++;
      }
    }
    for (const [counter, amount] of Object.entries(counts)) count(counter, amount);
    return refused;
  }

  private fail(batch: StepBatch, index: number, { code, message }: RecordError): void {
    batch.fail(index, code, this.context.conceal(message));
  }

  private conflict(key: Key): RecordError {
    const fields = rulesOf(this.settings).key.map(formatPath);
    const named =
      fields.length === key.length
        ? fields.map((field, at) => `${field} ${quote(key[at])}`).join(', ')
        : `_id ${quote(key[0])}`;
    const message = `${this.destination.name} has a different record with ${named}. Set the mode to merge or replace to change it.`;
    return new RecordError('duplicate_key', message);
  }
}

/** Answers with the entries that are left to write. */
async function upsertLone(writer: BatchWriter, entries: Entry[], count: Count): Promise<Entry[]> {
  const lone = writer.upsert ? entries.filter(({ indexes }) => indexes.length === 1) : [];
  if (lone.length === 0) return entries;
  const counts = await writer.upsert?.(lone).catch((error) => {
    if (!(error instanceof RecordError)) throw error;
  });
  if (!counts) return entries;
  count('inserted', counts.inserted);
  count('updated', counts.updated);
  count('unchanged', lone.length - counts.inserted - counts.updated);
  return entries.filter(({ indexes }) => indexes.length > 1);
}
