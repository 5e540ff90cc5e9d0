import {
  decodeValue,
  ExactNumber,
  formatPath,
  setIn,
  stringify,
  type Value,
  type ValueObject,
} from '@millrace/records';
import { checkDepth, GROUP_ATTRIBUTE, LISTED_PARENTS, type StepBatch } from '@millrace/records/batch';
import { Fault, type OwnedStep, type OwnerContext } from '@millrace/sdk';
import { columnOf } from '@millrace/sdk/kit/values/path-access';
import { digest, keyRule, shortKey } from '@millrace/sdk/kit/values/value-key';
import type { CollectConfig } from './collect.ts';
import { type Collection, joinRecords } from './collection.ts';
import { Collections } from './collections.ts';
import { includingValue, keyPlaceOf, type Running, type Total, totalsOf, totalValue } from './totals.ts';

const MOST_GATHERED_BYTES = 64 * 2 ** 20;
/** A hook stops here, and fires again. */
const EMITTED_AT_ONCE = { records: 5000, bytes: 4 * 2 ** 20 };
/** Past either, the slots are forgotten. The characters are those of their collections' key fields. */
const MOST_IN_SLOTS = { keys: 50_000, characters: 2 ** 22 };
const TIMER_MS = 100;

/** Where the records of one key go. */
interface Slot {
  key: string;
  collection: Collection | undefined;
}

export class Collector implements OwnedStep {
  readonly timerMs: number | undefined;
  /** Keys of other fields must not meet these, should the setting change while collections are open. */
  private readonly keyPrefix: string;
  /** The keys that were met lately. A whole number stands for itself, which spares making a string. */
  private readonly slots = new Map<string | number, Slot>();
  private slotCharacters = 0;

  private constructor(
    private readonly config: CollectConfig,
    private readonly totals: Total[],
    private readonly collections: Collections,
  ) {
    this.timerMs = config.wait === undefined ? undefined : TIMER_MS;
    this.keyPrefix = digest(
      config.key.map((path) => (path.simple ? formatPath(path.simple) : path.source)).join(),
    ).slice(0, 6);
  }

  static async start(config: CollectConfig, context: OwnerContext): Promise<Collector> {
    const totals = totalsOf(config);
    const [collections, abandoned] = await Collections.load(context, totals);
    if (abandoned > 0) {
      context.warn('collections_dropped', `A run was given up, and with it its open collections: ${abandoned}.`);
    }
    return new Collector(config, totals, collections);
  }

  async onBatch(batch: StepBatch): Promise<void> {
    const { config, totals, collections } = this;
    const slots = await this.slotsOf(batch);
    const columns = totals.map(({ path }) => path.simple && columnOf(batch, path));
    const texts = config.gather ? batch.texts() : [];
    const size = config.size ?? Number.POSITIVE_INFINITY;
    const full: Collection[] = [];
    const next: Running[] = [];

    batch.each((index) => {
      const slot = slots[index] as Slot;
      // All totals first, so that a record which fails one is in none.
      for (let at = 0; at < totals.length; at++) {
        const total = totals[at] as Total;
        const column = columns[at];
        const soFar = slot.collection?.totals[at];
        next[at] = column
          ? includingValue(soFar, column[index], total)
          : total.path.values(batch, index).reduce<Running>((it, value) => includingValue(it, value, total), soFar);
      }
      if (config.gather) checkDepth(texts[index] as string, 2);
      slot.collection ??= this.open(slot.key, batch, index);
      const { collection } = slot;
      collections.noteChange(collection);
      for (let at = 0; at < totals.length; at++) collection.totals[at] = next[at];
      if (collection.count++ < LISTED_PARENTS) collection.parents.push(batch.id(index));
      if (config.gather) gather(collection, texts[index] as string);
      batch.setAttributeText(index, GROUP_ATTRIBUTE, collection.idText);
      batch.useUp(index);
      if (collection.count < size) return;
      full.push(collection);
      slot.collection = undefined;
    });

    for (const collection of full) await this.emit(batch, collection);
    collections.save();
  }

  onTimer(batch: StepBatch): Promise<void> {
    return this.emitOpenedBy(Date.now() - (this.config.wait ?? 0), batch);
  }

  onRunEnd(batch: StepBatch): Promise<void> {
    return this.emitOpenedBy(Number.POSITIVE_INFINITY, batch);
  }

  private async slotsOf(batch: StepBatch): Promise<Slot[]> {
    if (this.slots.size > MOST_IN_SLOTS.keys || this.slotCharacters > MOST_IN_SLOTS.characters) {
      this.slots.clear();
      this.slotCharacters = 0;
    }
    const columns = this.config.key.map((path) => columnOf(batch, path));
    const only = columns.length === 1 ? columns[0] : undefined;
    const keyOf = keyRule(this.collections.matchesText);
    const unread: Slot[] = [];
    const slots = batch.rows.map((_, index) => {
      const value = only?.[index];
      const id = Number.isSafeInteger(value)
        ? (value as number)
        : slotId(shortKey(only ? keyOf(value ?? null) : columns.map((column) => keyOf(column[index] ?? null)).join()));
      let slot = this.slots.get(id);
      if (!slot) {
        slot = { key: this.keyPrefix + id, collection: undefined };
        this.slots.set(id, slot);
        unread.push(slot);
      }
      return slot;
    });
    for (const slot of unread) {
      slot.collection = await this.collections.find(slot.key);
      this.slotCharacters += slot.collection?.opening.keyFields.length ?? 0;
    }
    return slots;
  }

  private open(key: string, batch: StepBatch, index: number): Collection {
    let fields: Value = new Map();
    for (const path of this.config.key) fields = setIn(fields, keyPlaceOf(path), path.value(batch, index) ?? null);
    const keyFields = stringify(fields);
    checkDepth(keyFields);
    this.slotCharacters += keyFields.length;
    return this.collections.open({ key, id: batch.deliveryId(index), since: Date.now(), keyFields });
  }

  private async emitOpenedBy(time: number, batch: StepBatch): Promise<void> {
    let bytes = 0;
    for await (const collection of this.collections.openedBy(time)) {
      this.slots.delete(slotId(collection.opening.key.slice(this.keyPrefix.length)));
      await this.emit(batch, collection);
      bytes += collection.bytes;
      if (batch.emitted.size >= EMITTED_AT_ONCE.records || bytes >= EMITTED_AT_ONCE.bytes) break;
    }
    this.collections.save();
  }

  private async emit(batch: StepBatch, collection: Collection): Promise<void> {
    const { opening, count } = collection;
    const { id } = opening;
    const records = await this.collections.close(collection);
    const record = (decodeValue(opening.keyFields) as ValueObject).set('count', count);
    for (const [at, total] of this.totals.entries()) record.set(total.name, totalValue(collection.totals[at], total));
    if (records) {
      // An ExactNumber is written as its text, which spares decoding the records.
      record.set('records', new ExactNumber(`[${records}]`));
    }
    batch.emitted.add(record, {
      parents: collection.parents,
      group: count > LISTED_PARENTS ? { id, size: count } : undefined,
      attributes: { [GROUP_ATTRIBUTE]: id },
    });
  }
}

function slotId(key: string): string | number {
  return /^(0|-?[1-9]\d*)$/.test(key) && Number.isSafeInteger(Number(key)) ? Number(key) : key;
}

function gather(collection: Collection, record: string): void {
  collection.records = joinRecords(collection.records, record);
  collection.bytes += record.length;
  if (collection.bytes <= MOST_GATHERED_BYTES) return;
  throw new Fault(
    'collection_too_large',
    `A collection has passed 64 MB at ${collection.count} records. Set Size, or turn Gather off if totals are enough.`,
  );
}
