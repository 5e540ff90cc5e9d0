import { RecordError, type ValueObject } from '@millrace/records';
import { Batch, RecordCells, type StepBatch } from '@millrace/records/batch';
import { Fault, type OwnerContext } from '@millrace/sdk';
import { checkLease } from '@millrace/sdk/kit/async/lease';
import type { Key, KeyId } from '@millrace/sdk/kit/keys/keys';
import { matchId } from '@millrace/sdk/kit/keys/spellings';
import type { Entry } from '@millrace/sdk/kit/store/entries';
import { type Folding, fold } from '@millrace/sdk/kit/store/fold';
import type { BatchWriter, Deletion, Destination, Result } from '@millrace/sdk/kit/store/keyed-store';
import { applied } from '@millrace/sdk/kit/store/table-store';
import type { Database } from '../database.ts';
import { deleteRows, findRows, type KeyedTable, keyOfRow } from '../keys/by-keys.ts';
import { blameRecord, idIn, keyIdIn, looseId, mayBeCollated } from '../keys/columns.ts';
import { place } from '../place.ts';
import type { StoreConfig } from '../sql-store.ts';
import { cellValue } from '../values/from-cell.ts';
import { Receipts } from './receipts.ts';
import { byColumns, type Row, RowEncoder } from './rows.ts';
import { Schema } from './schema.ts';
import { namesOf } from './statements.ts';
import { type Counts, hasUniqueKey, insertByStage, insertRows, upsertRows } from './write-rows.ts';

/** One batch, with a row for each record that fits the table. */
interface Job extends KeyedTable {
  batch: StepBatch;
  encoder: RowEncoder;
  rows: Row[];
}

const rowsOf = ({ rows }: Job, entries: Entry[]): Row[] =>
  entries.map(({ indexes }) => rows[indexes[0] as number] as Row);

function encodeInto({ rows, encoder }: Job, records: RecordCells, removals: ReadonlySet<number>, index: number): void {
  if (!removals.has(index)) rows[index] = encoder.encode(records, index);
}

/** A table as the destination of a keyed store. Batches are encoded side by side, and written one by one. */
export class SqlTable implements Destination {
  readonly name: string;
  readonly keyOf: Destination['keyOf'];
  private readonly schema: Schema;
  private readonly receipts: Receipts | undefined;
  private queue: Promise<unknown> = Promise.resolve();
  /** All of the last batch's keys were new, so the next are inserted unread. The unique index catches any that are not. */
  private expectsNew = true;
  private mayCopy = true;
  /** Entries that were refused as duplicates once. Another writer may have been quicker, so they get one more try. */
  private readonly clashed = new WeakSet<Entry>();

  constructor(
    private readonly database: Database,
    private readonly config: StoreConfig,
    private readonly context: OwnerContext,
  ) {
    this.name = config.table;
    this.schema = new Schema(database, config, context);
    if (config.key.length > 0) return;
    this.receipts = new Receipts(database, config.table, context);
    this.keyOf = (batch) => (index) => [batch.deliveryId(index)];
  }

  readonly idOf = (key: Key): KeyId => {
    const columns = this.schema.known?.key ?? [];
    try {
      return columns.length > 0 ? keyIdIn(columns, key, this.database.dialect) : matchId(key);
    } catch (error) {
      if (error instanceof RecordError) return `\0unfit ${matchId(key)}`;
      throw error;
    }
  };

  async open(batch: StepBatch, _: Entry[], removals: ReadonlySet<number>): Promise<BatchWriter> {
    const { schema, receipts, idOf } = this;
    const kept = (): ValueObject[] =>
      batch.records().filter((_, index) => !removals.has(index) && !batch.hasFailed(index));
    const known = schema.fitting(batch.fieldNames());
    const target = known ?? (await this.inTurn(() => schema.fit(kept())));
    if (!target) {
      const error = new RecordError('sql_no_column', `The record has no field to make the table ${this.name} from.`);
      return { idOf, write: async (entries) => entries.map(() => error) };
    }
    const encoder = new RowEncoder(
      target.table,
      this.database.dialect,
      this.config.mode === 'replace',
      this.config.ignoreOtherFields,
    );
    const job: Job = { ...target, batch, encoder, rows: [] };
    batch.each(encodeInto.bind(undefined, job, new RecordCells(batch), removals));
    // Keys were grouped by the types of their columns, unless those were not known yet.
    const order = { isSerial: true, idOf: known ? undefined : idOf };
    if (receipts) return { ...order, write: (entries) => this.append(job, entries, receipts) };
    return { ...order, upsert: (entries) => this.upsert(job, entries), write: (entries) => this.write(job, entries) };
  }

  async delete(keys: Key[]): Promise<Deletion> {
    const target = this.schema.known;
    return { deleted: target ? await this.transaction(() => deleteRows(this.database, target, keys)) : 0 };
  }

  async *keys(): AsyncIterable<Key[]> {
    const { database } = this;
    const { table, key = [] } = (await this.schema.describe()) ?? {};
    if (!table) return;
    for await (const { rows } of database.stream(`select ${namesOf(key, database.dialect)} from ${table.name}`)) {
      yield rows
        .filter((row) => !row.includes(null))
        .map((row) => key.map((column, at) => cellValue(row[at] ?? null, column, database.dialect)));
    }
  }

  async finish(): Promise<void> {
    await this.receipts?.clear();
  }

  close(): Promise<void> {
    return this.database.close();
  }

  private async append(job: Job, entries: Entry[], receipts: Receipts): Promise<Result[]> {
    await this.inTurn(() => receipts.prepare());
    const isNew = await this.inserting(async () => {
      const isNew = await receipts.add(entries.map(({ key }) => key[0] as string));
      await this.insert(
        job,
        rowsOf(job, entries).filter((_, at) => isNew[at]),
        true,
      );
      return isNew;
    });
    return isNew.map((it) => [it ? 'inserted' : 'unchanged']);
  }

  private async upsert(job: Job, entries: Entry[]): Promise<Counts | undefined> {
    const rows = rowsOf(job, entries);
    if (this.expectsNew && hasUniqueKey(job)) {
      try {
        await this.inserting(() => this.insert(job, rows, false));
        return { inserted: rows.length, updated: 0 };
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
      }
    }
    this.expectsNew = false;
    const { mode, mirror } = this.config;
    if (mode === 'insert' || mode === 'deep') return undefined;
    const counts = await this.transaction(async () => {
      this.checkApart(job, entries);
      const counts = await this.upsertAll(job, rows);
      if (mirror && mayBeCollated(job.key, this.database.dialect)) await this.read(job, entries, job.key);
      return counts;
    });
    this.expectsNew = counts.inserted === rows.length;
    return counts;
  }

  /** The slower way, which tells what became of each record. */
  private async write(job: Job, entries: Entry[]): Promise<Result[]> {
    const { batch, encoder, table } = job;
    try {
      return await this.transaction(async () => {
        this.checkApart(job, entries);
        const stored = await this.read(job, entries, table.columns);
        const folding = this.folding(job);
        const changed: ValueObject[] = [];
        const results = entries.map(({ indexes }, at) => {
          const records = indexes.map((index) => encoder.byColumn(batch.record(index)));
          const { outcomes, after } = fold(records, stored[at], folding);
          const isBrought = (name: string): boolean => records.some((record) => record.has(name));
          if (after) changed.push(new Map([...after].filter(([name]) => isBrought(name))));
          return outcomes;
        });
        const cells = new RecordCells(Batch.of(changed));
        await this.upsertAll(
          job,
          changed.map((_, at) => encoder.encode(cells, at)),
        );
        this.expectsNew = stored.every((row) => !row);
        return results;
      });
    } catch (error) {
      const [only, another] = entries;
      const isClash = error instanceof RecordError && error.code === 'duplicate_key';
      if (!isClash || !only || another || this.clashed.has(only)) throw error;
      this.clashed.add(only);
      return ['again'];
    }
  }

  /** A value that its column holds as it holds the stored one changes nothing. A stored key keeps its spelling. */
  private folding({ table, key }: Job): Folding {
    const { mode } = this.config;
    const { dialect } = this.database;
    const compared = table.columns.filter((column) => !key.includes(column));
    return {
      mode,
      apply: (row, record) => applied(mode === 'deep' ? mode : 'merge', row, record),
      isSame: (a, b) =>
        compared.every((column) => {
          const [before, after] = [a.get(column.name), b.get(column.name)];
          return (
            before === after || (before !== undefined && idIn(column, before, dialect) === idIn(column, after, dialect))
          );
        }),
    };
  }

  /** Locks and gives each entry's row. The entry takes the stored spelling of its key, which a mirror must keep. */
  private async read(job: Job, entries: Entry[], columns: Job['key']): Promise<(ValueObject | undefined)[]> {
    const found = await findRows(
      this.database,
      job,
      entries.map(({ key }) => key),
      columns,
      { lock: true },
    );
    return found.map(([row], at) => {
      if (row) (entries[at] as Entry).key = keyOfRow(job.key, row);
      return row;
    });
  }

  /** Keys that may be one key to the server cannot share a statement. The error has them written in halves. */
  private checkApart({ key }: Job, entries: Entry[]): void {
    if (!mayBeCollated(key, this.database.dialect)) return;
    if (new Set(entries.map((entry) => looseId(this.idOf(entry.key)))).size < entries.length)
      throw new RecordError('keys_alike', 'Some keys differ only in letter case, accents or spaces.');
  }

  private async upsertAll(job: Job, rows: Row[]): Promise<Counts> {
    const counts = { inserted: 0, updated: 0 };
    for (const [columns, cells] of byColumns(rows)) {
      const { inserted, updated } = await upsertRows(this.database, job, columns, cells);
      counts.inserted += inserted;
      // Where no index is unique, one record may update several rows.
      counts.updated += Math.min(updated, cells.length - inserted);
    }
    return counts;
  }

  private async insert(job: Job, rows: Row[], keepOrder: boolean): Promise<void> {
    const { database } = this;
    for (const [columns, cells] of byColumns(rows, keepOrder)) {
      if (this.mayCopy) await insertRows(database, job.table.name, columns, cells);
      else await insertByStage(database, job, columns, cells);
    }
  }

  /** A transaction that inserts, and is done again by way of a temporary table if a view or row security rules out COPY. */
  private async inserting<Answer>(work: () => Promise<Answer>): Promise<Answer> {
    try {
      return await this.transaction(work);
    } catch (error) {
      if (!this.mayCopy || !(error instanceof Fault) || error.code !== 'sql_refused') throw error;
      this.mayCopy = false;
      return this.transaction(work);
    }
  }

  private transaction<Answer>(work: () => Promise<Answer>): Promise<Answer> {
    const { context, database } = this;
    const checked = async (): Promise<Answer> => {
      const answer = await work();
      checkLease(context);
      return answer;
    };
    return this.inTurn(() => database.transaction(checked))
      .catch(blameRecord)
      .finally(() => context.markWritten(place(this.config, context)));
  }

  /** There is one connection, and nothing may come between the statements of a transaction. */
  private inTurn<Answer>(work: () => Promise<Answer>): Promise<Answer> {
    const done = this.queue.then(work);
    this.queue = done.catch(() => {});
    return done;
  }
}
