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
import type { RecordPath } from '@millrace/records/languages';
import type { OwnedStep, OwnerContext, State } from '@millrace/sdk';
import { KeyedState } from '@millrace/sdk/kit/state/keyed-state';
import { migrateCollections } from '@millrace/sdk/kit/state/migration';
import { columnOf } from '@millrace/sdk/kit/values/path-access';
import { digest, keyRule, shortKey } from '@millrace/sdk/kit/values/value-key';
import type { CollectConfig } from './collect.ts';
import { Collection } from './collection.ts';
import { DistinctValues } from './distinct-values.ts';
import { includingCell, keyPlaceOf, type Running, type Total, totalsOf, totalValue } from './totals.ts';
import { Windows } from './windows.ts';

/** A hook stops here, and fires again. */
const EMITTED_AT_ONCE = { records: 5000, characters: 4 * 2 ** 20 };
const RUN_END = Number.POSITIVE_INFINITY;

/** For `matchesText`, see `keyRule`. */
type Progress = { run: number; nextNumber: number; open: number; matchesText?: boolean };

export class Collector implements OwnedStep {
  private constructor(
    private readonly config: CollectConfig,
    private readonly totals: Total[],
    private readonly state: State,
    private readonly progress: Progress,
    private readonly collections: KeyedState<Collection>,
    private readonly windows: Windows | undefined,
    private readonly distinct: DistinctValues | undefined,
  ) {}

  static async start(config: CollectConfig, context: OwnerContext): Promise<Collector> {
    const { state, run, isEndless } = context;
    let migrated = await migrateCollections(state);
    let stored = (await state.get('progress')) as Progress | undefined;
    // A run that was given up is read anew, unless its source is endless, so what it left open would count twice.
    if (stored && stored.run !== run && !isEndless) {
      if (stored.open > 0)
        context.warn('collections_dropped', `A run was given up, and with it its open collections: ${stored.open}.`);
      for await (const [key] of state.entries()) state.delete(key);
      [stored, migrated] = [undefined, []];
    }
    const { nextNumber = 0, open = 0, matchesText } = stored ?? {};
    const totals = totalsOf(config);
    const collections = await KeyedState.open(state, 'open:', Collection.codec(totals));
    // Their keys started with a digest of the key's fields. Under other fields they take no more records.
    const fields = digest(config.key.map((it) => (it.simple ? formatPath(it.simple) : it.source)).join()).slice(0, 6);
    for (const old of migrated)
      collections.add(old.key.startsWith(fields) ? old.key.slice(6) : `!${old.key}`, Collection.migrated(old, totals));
    await collections.save();
    return new Collector(
      config,
      totals,
      state,
      { run, nextNumber, open, matchesText: matchesText || open === 0 },
      collections,
      config.window && (await Windows.open(config.window, config.wait, context)),
      config.distinct.length > 0 ? await DistinctValues.open(state) : undefined,
    );
  }

  async onBatch(batch: StepBatch): Promise<void> {
    const { config, totals, collections, windows, distinct } = this;
    const times = windows?.timesOf(batch) ?? [];
    const keys = this.keysOf(batch, times);
    await collections.fetch(keys);
    const columns = totals.map(({ path }) => (path.simple ? columnOf(batch, path) : listsOf(batch, path)));
    const names = (await distinct?.namesOf(keys, totals, columns)) ?? [];
    const texts = config.gather ? batch.texts() : [];
    const size = config.size ?? Number.POSITIVE_INFINITY;
    const full: Collection[] = [];
    const large = new Map<string, Collection>();
    const next: Running[] = [];

    batch.each((index) => {
      const key = keys[index] as string;
      const time = times[index] as number;
      if (windows && !windows.admits(time)) return batch.route(index, 'late');
      let collection = collections.get(key);
      // All totals first, so that a record which fails one is in none.
      for (let at = 0; at < totals.length; at++)
        next[at] = includingCell(collection?.totals[at], columns[at]?.[index], totals[at] as Total);
      if (config.gather) checkDepth(texts[index] as string, 2);
      collection ??= this.open(key, batch, index, time);
      for (let at = 0; at < totals.length; at++) collection.totals[at] = next[at];
      const grownBy = collection.add(batch, index, texts[index]);
      if (grownBy > 0 || !collection.isChanged) collections.touch(key, collection, grownBy);
      collection.isChanged = true;
      distinct?.count(collection, names[index] ?? []);
      windows?.advance(time);
      batch.setAttributeJson(index, GROUP_ATTRIBUTE, collection.idJson);
      batch.useUp(index);
      if (collection.count >= size) {
        full.push(collection);
        collections.delete(key);
        large.delete(key);
      } else if (collection.hasFullPart) large.set(key, collection);
    });

    for (const [key, collection] of large) collections.touch(key, collection, -collection.savePart(this.state));
    for (const collection of full) await this.emit(batch, collection);
    windows?.save();
    if (windows) await this.emitDue(batch, Date.now());
    await this.save();
  }

  async onTimer(batch: StepBatch): Promise<void> {
    this.windows?.onTimer();
    await this.emitDue(batch, Date.now() - (this.config.wait ?? 0));
    if (batch.emitted.size > 0) await this.save();
  }

  async onRunEnd(batch: StepBatch): Promise<void> {
    this.windows?.closeAll();
    await this.emitDue(batch, RUN_END);
    if (batch.emitted.size > 0) await this.save();
  }

  private keysOf(batch: StepBatch, times: number[]): string[] {
    const { windows } = this;
    const columns = this.config.key.map((path) => columnOf(batch, path));
    const only = columns.length === 1 ? columns[0] : undefined;
    const keyOf = keyRule(this.progress.matchesText);
    return batch.map((index) => {
      const key = shortKey(only ? keyOf(only[index] ?? null) : columns.map((it) => keyOf(it[index] ?? null)).join());
      return windows ? `${windows.startOf(times[index] as number)},${key}` : key;
    });
  }

  private open(key: string, batch: StepBatch, index: number, time: number): Collection {
    const { progress, windows } = this;
    let fields: Value = new Map();
    for (const path of this.config.key) fields = setIn(fields, keyPlaceOf(path), path.value(batch, index) ?? null);
    windows?.label(fields as ValueObject, time);
    const keyFields = stringify(fields);
    checkDepth(keyFields);
    const totals = new Array<Running>(this.totals.length);
    const collection = new Collection(progress.nextNumber++, batch.deliveryId(index), Date.now(), keyFields, totals);
    progress.open++;
    this.collections.add(key, collection);
    windows?.note(key, collection.number, time);
    return collection;
  }

  /** Emits as many due collections as suit one batch: those of closed windows, or else those opened by `time`. */
  private async emitDue(batch: StepBatch, time: number): Promise<void> {
    const { collections, windows } = this;
    let characters = 0;
    const isFull = (): boolean =>
      batch.emitted.size >= EMITTED_AT_ONCE.records || characters >= EMITTED_AT_ONCE.characters;
    /** Answers with the keys that the batch has no room for. */
    const emitKeys = async (keys: string[]): Promise<string[]> => {
      await collections.fetch(keys);
      for (const [at, key] of keys.entries()) {
        if (isFull()) return keys.slice(at);
        const collection = collections.get(key);
        if (!collection) continue;
        collections.delete(key);
        characters += await this.emit(batch, collection);
      }
      return [];
    };
    if (windows) return windows.takeKeys(time === RUN_END, emitKeys);
    while (!isFull()) {
      const due = await collections.oldest(EMITTED_AT_ONCE.records - batch.emitted.size, ({ since }) => since <= time);
      if (due.length === 0) return;
      await emitKeys(due.map(([key]) => key));
    }
  }

  /** Answers with the length of its records. */
  private async emit(batch: StepBatch, collection: Collection): Promise<number> {
    const { id, count } = collection;
    const records = await collection.takeRecords(this.state);
    const record = (decodeValue(collection.keyFields) as ValueObject).set('count', count);
    for (const [at, total] of this.totals.entries()) record.set(total.name, totalValue(collection.totals[at], total));
    // An ExactNumber is written as its text, which spares decoding the records.
    if (records) record.set('records', new ExactNumber(`[${records}]`));
    batch.emitted.add(record, {
      parents: collection.parentIds,
      group: count > LISTED_PARENTS ? { id, size: count } : undefined,
      attributes: { [GROUP_ATTRIBUTE]: id },
    });
    this.progress.open--;
    return records.length;
  }

  private async save(): Promise<void> {
    const { collections, progress, distinct } = this;
    if (distinct) await distinct.save((await collections.oldest(1))[0]?.[1].number ?? progress.nextNumber);
    await collections.save();
    this.state.set('progress', progress);
  }
}

/** All that a path selects in each record. */
function listsOf(batch: StepBatch, path: RecordPath): Value[] {
  const lists: Value[] = [];
  batch.each((index) => {
    lists[index] = path.values(batch, index).map((value) => value ?? null);
  });
  return lists;
}
