import {
  decodeValue,
  ExactNumber,
  formatPath,
  setIn,
  stringify,
  type Value,
  type ValueObject,
} from '@millrace/records';
import { checkDepth, GROUP_ATTRIBUTE, type StepBatch } from '@millrace/records/batch';
import type { OwnerContext } from '../context.ts';
import type { OwnedStep } from '../define.ts';
import { Fault } from '../fault.ts';
import { columnOf } from '../path-access.ts';
import { digest, shortKey, valueKey } from '../value-key.ts';
import type { CollectConfig } from './collect.ts';
import { type Addition, type Collection, Collections } from './collections.ts';
import { including, keyPlaceOf, type Operand, operandOf, type Total, totalsOf, totalValue } from './totals.ts';

/** The rest find their collection by its id, so that lineage takes no list as long as the input. */
const LISTED_PARENTS = 12;
const MOST_GATHERED_BYTES = 64 * 2 ** 20;
/** A hook stops here, and fires again. */
const EMITTED_AT_ONCE = { records: 5000, bytes: 4 * 2 ** 20 };
const TIMER_MS = 100;

export class Collector implements OwnedStep {
  readonly timerMs: number | undefined;
  /** Keys of other fields must not meet these, should the setting change while collections are open. */
  private readonly keyPrefix: string;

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
    const keyColumns = config.key.map((path) => columnOf(batch, path));
    const keys = batch.rows.map(
      (_, index) => this.keyPrefix + shortKey(keyColumns.map((column) => valueKey(column[index] ?? null)).join()),
    );
    const open = new Map<string, Collection | undefined>();
    for (const key of keys) if (!open.has(key)) open.set(key, await collections.find(key));
    const columns = totals.map(({ path }) => path.simple && columnOf(batch, path));
    const texts = config.gather ? batch.texts() : [];
    const added = new Map<Collection, Addition>();
    const full: Collection[] = [];

    batch.each((index) => {
      const key = keys[index] as string;
      const known = open.get(key);
      // All totals first, so that a record which fails one is in none.
      const next = totals.map((total, at) => {
        const values = columns[at] ? [columns[at][index]] : total.path.values(batch, index);
        return values.reduce<Operand | undefined>(
          (soFar, value) => including(soFar, operandOf(value, total), total),
          known?.totals[at],
        );
      });
      if (config.gather) checkDepth(texts[index] as string, 2);
      const collection = known ?? this.open(key, batch, index);
      const addition = added.get(collection) ?? { records: '', parents: [] };
      added.set(collection, addition);
      collection.totals = next;
      if (collection.count++ < LISTED_PARENTS) addition.parents.push(batch.id(index));
      if (config.gather) gather(collection, addition, texts[index] as string);
      batch.setAttribute(index, GROUP_ATTRIBUTE, collection.id);
      batch.useUp(index);
      const isFull = collection.count >= (config.size ?? Number.POSITIVE_INFINITY);
      if (isFull) full.push(collection);
      if (isFull || !known) open.set(key, isFull ? undefined : collection);
    });

    for (const collection of full) {
      await this.emit(batch, collection, added.get(collection));
      added.delete(collection);
    }
    collections.save(added);
  }

  onTimer(batch: StepBatch): Promise<void> {
    return this.emitOpenedBy(Date.now() - (this.config.wait ?? 0), batch);
  }

  onRunEnd(batch: StepBatch): Promise<void> {
    return this.emitOpenedBy(Number.POSITIVE_INFINITY, batch);
  }

  private open(key: string, batch: StepBatch, index: number): Collection {
    let fields: Value = new Map();
    for (const path of this.config.key) fields = setIn(fields, keyPlaceOf(path), path.value(batch, index) ?? null);
    const keyFields = stringify(fields);
    checkDepth(keyFields);
    return this.collections.open({ key, id: batch.deliveryId(index), since: Date.now(), keyFields });
  }

  private async emitOpenedBy(time: number, batch: StepBatch): Promise<void> {
    let bytes = 0;
    for await (const collection of this.collections.openedBy(time)) {
      await this.emit(batch, collection);
      bytes += collection.bytes;
      if (batch.emitted.size >= EMITTED_AT_ONCE.records || bytes >= EMITTED_AT_ONCE.bytes) return;
    }
  }

  private async emit(batch: StepBatch, collection: Collection, unsaved?: Addition): Promise<void> {
    const { id, count } = collection;
    const { opening, records } = await this.collections.close(collection);
    if (unsaved?.records) records.push(unsaved.records);
    const record = (decodeValue(opening.keyFields) as ValueObject).set('count', count);
    for (const [at, total] of this.totals.entries()) record.set(total.name, totalValue(collection.totals[at], total));
    if (records.length > 0) {
      // An ExactNumber is written as its text, which spares decoding the records.
      record.set('records', new ExactNumber(`[${records.join()}]`));
    }
    batch.emitted.add(record, {
      parents: [...collection.parents, ...(unsaved?.parents ?? [])],
      group: count > LISTED_PARENTS ? { id, size: count } : undefined,
      attributes: { [GROUP_ATTRIBUTE]: id },
    });
  }
}

function gather(collection: Collection, addition: Addition, record: string): void {
  addition.records += addition.records ? `,${record}` : record;
  collection.bytes += record.length;
  if (collection.bytes <= MOST_GATHERED_BYTES) return;
  throw new Fault(
    'collection_too_large',
    `A collection has passed 64 MB at ${collection.count} records. Set Size, or turn Gather off if totals are enough.`,
  );
}
