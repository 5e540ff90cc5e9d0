import type { RecordError, ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { OwnerContext } from '../../contract/context.ts';
import type { OwnedStep } from '../../contract/definition.ts';
import { recordValue } from '../../contract/record-value.ts';
import type { Key } from '../keys/keys.ts';
import { deepMerge } from '../values/deep-merge.ts';
import { valueKey } from '../values/value-key.ts';
import type { Entry } from './entries.ts';
import { type Folding, fold } from './fold.ts';
import { type Destination, KeyedStore, type Result } from './keyed-store.ts';
import type { Mode, StoreSettings } from './store-settings.ts';

export interface RowChange<Row> {
  key: Key;
  /** As `read` gave it. Undefined for a new key. */
  before: Row | undefined;
  /** The whole row. */
  after: ValueObject;
}

/** A place that keeps a row for each key. A call that throws a RecordError must have changed nothing. */
export interface Table<Row extends object = ValueObject> extends Omit<Destination, 'open'> {
  /** What lookups call it, so that a write empties their caches. Default: its name. */
  resource?: string;
  /** Called before each batch that has something to write, to create the table, say. It may fail records. */
  prepare?(batch: StepBatch): Promise<void>;
  /** For each key in its place, its row if it has one. */
  read(keys: Key[]): Promise<(Row | undefined)[]>;
  /** Durable on return. It may answer for each change with a refusal, or `again` if its row is no longer `before`. */
  write(changes: RowChange<Row>[]): Promise<(RecordError | 'again' | undefined)[] | undefined>;
  /** A faster way for the keys that have one record each: one statement that tells its counts, or else undefined. */
  upsert?(batch: StepBatch, entries: Entry[]): Promise<{ inserted: number; updated: number } | undefined>;
  /** The row after a record is written to it, or to none, spelled as `read` would give it. Default: `applied`. */
  apply?: Folding['apply'];
}

export function applied(mode: Mode, row: ValueObject | undefined, record: ValueObject): ValueObject {
  if (!row || mode === 'replace') return record;
  return mode === 'deep' ? (deepMerge(row, record) as ValueObject) : new Map([...row, ...record]);
}

/** A keyed store that reads a batch's rows, merges its records into them here, and writes those that change. */
export function tableStore<Row extends object>(
  settings: StoreSettings,
  context: OwnerContext,
  table: Table<Row>,
): OwnedStep {
  const { mode } = settings;
  const apply = table.apply?.bind(table) ?? applied.bind(undefined, mode);
  const folding: Folding = { mode, apply, isSame: (a, b) => valueKey(a) === valueKey(b) };
  const writing = async <Done>(work: Promise<Done>): Promise<Done> => {
    try {
      return await work;
    } finally {
      context.markWritten(table.resource ?? table.name);
    }
  };

  async function write(batch: StepBatch, entries: Entry[]): Promise<Result[]> {
    const rows = await table.read(entries.map(({ key }) => key));
    const changes: RowChange<Row>[] = [];
    const places: number[] = [];
    const results = entries.map(({ key, indexes }, at): Result => {
      const before = rows[at];
      const stored = before instanceof Map ? before : before && (recordValue(before) as ValueObject);
      const { outcomes, after } = fold(
        indexes.map((index) => batch.record(index)),
        stored,
        folding,
      );
      if (after) places[changes.push({ key, before, after }) - 1] = at;
      return outcomes;
    });
    const setbacks = changes.length > 0 ? await writing(table.write(changes)) : undefined;
    for (const [nth, setback] of setbacks?.entries() ?? []) if (setback) results[places[nth] as number] = setback;
    return results;
  }

  return new KeyedStore(settings, context, {
    name: table.name,
    keyOf: table.keyOf?.bind(table),
    idOf: table.idOf?.bind(table),
    keys: table.keys?.bind(table),
    finish: table.finish?.bind(table),
    close: table.close?.bind(table),
    delete: (keys) => writing(table.delete(keys)),
    async open(batch) {
      await table.prepare?.(batch);
      const upsert = table.upsert?.bind(table, batch);
      return { write: (entries) => write(batch, entries), upsert: upsert && ((entries) => writing(upsert(entries))) };
    },
  });
}
