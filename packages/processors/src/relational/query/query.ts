import type { DuckDBListValue, DuckDBResult, DuckDBValue } from '@duckdb/node-api';
import { quoted } from '@millrace/records';
import { type Batch, LISTED_PARENTS, type StepBatch } from '@millrace/records/batch';
import { ABSENT_FIELD, type StatefulContext } from '@millrace/sdk';
import { sqlName } from '@millrace/sdk/kit/sql/duckdb';
import { madeFrom, type Place, type Result } from '../output.ts';
import { groupOf } from '../whole-input.ts';
import type { ColumnType } from './column-type.ts';
import { Database, type Limits, SqlError } from './database.ts';
import { spellerOf } from './result-json.ts';
import { SqlShape } from './sql-shape.ts';
import { Table } from './table.ts';
import { Typing } from './typing.ts';

/** Of each table, for a row that sums records up. */
const MOST_PARENTS = 1000;
const MOST_ABSENT_COLUMNS = 200;
const ABSENT_COLUMN =
  /(?<=(?:Referenced column|does not have a column named|Column) ").+?(?=")|(?<=Referenced column )[^"\s]+(?= not found)/;

/**
 * How a query is run. Its last result columns have the rows of `traced` that each result came from:
 * a number, or a list of how many there are and the first of them.
 */
export interface Plan {
  sql: string;
  traced: Table[];
  isPerRecord: boolean;
}

export async function* rowsOf(result: DuckDBResult): AsyncIterable<DuckDBValue[][]> {
  for (let chunk = await result.fetchChunk(); chunk?.rowCount; chunk = await result.fetchChunk()) yield chunk.getRows();
}

/** A user's query over a step's inputs. */
export class Query {
  readonly tables: Table[];
  private readonly shape: SqlShape;

  constructor(
    sql: string,
    private readonly limits: Limits,
    private readonly context: StatefulContext,
    private readonly folder: string,
  ) {
    this.shape = new SqlShape(sql);
    this.tables = context.inputs.map((name) => new Table(name, this.shape));
  }

  get untraced(): Plan {
    return { sql: this.shape.sql, traced: [], isPerRecord: false };
  }

  async plan(): Promise<Plan> {
    const database = await this.load();
    try {
      await this.settleTypes(database, this.shape.isPerRecord);
      const plan = await this.tracing(database);
      if (plan.isPerRecord || this.strictColumns.length === 0) return plan;
      await this.settleTypes(database, false);
      return await this.tracing(database);
    } finally {
      database.close();
    }
  }

  /** Fields that the query takes for numbers, although some records have other text there. */
  get strictColumns(): ColumnType[] {
    return this.tables.flatMap(({ type }) => type.all).filter(({ kind, isSwitched }) => kind === 'text' && isSwitched);
  }

  /** The caller closes it. */
  async load(batchesOf?: (table: Table) => AsyncIterable<Batch> | Batch[]): Promise<Database> {
    const database = await Database.open(this.shape, this.folder, this.limits, this.context.signal);
    try {
      for (const table of this.tables) {
        await database.createTable(table.name, table.type);
        if (batchesOf) await database.fill(table.name, table.type, batchesOf(table));
      }
      await database.lock();
      return database;
    } catch (error) {
      database.close();
      throw error;
    }
  }

  /** Spells a row as a record. Given the one that it came from, the fields that it passes on keep their bytes. */
  spelling(result: DuckDBResult, { traced }: Plan): (row: DuckDBValue[], parent?: Place) => string {
    const decimals = this.tables.some(({ type }) => type.all.some(({ spelling }) => spelling === 'decimal'))
      ? 'decimal'
      : 'number';
    const columns = result
      .columnNames()
      .slice(0, result.columnCount - traced.length)
      .map((name, at) => {
        const [from, other] = this.shape.passesOn(name)
          ? this.tables.flatMap(({ type }) => type.fields.get(name) ?? [])
          : [];
        const isAlike = !other || other.spelling === from?.spelling;
        return {
          name,
          key: `${quoted(name)}:`,
          from,
          spell: spellerOf(result.columnType(at), isAlike ? from : undefined, decimals),
        };
      });
    return (row, parent) => {
      let text = '';
      for (const [at, { name, key, from, spell }] of columns.entries()) {
        const value = parent && from ? parent[0].fieldText(parent[1], name) : spell(row[at] ?? null);
        if (value !== undefined) text += `${text && ','}${key}${value}`;
      }
      return `{${text}}`;
    };
  }

  /** For a query per record. A record whose values make it fail does so alone. */
  eachOf(plan: Plan, batch: StepBatch, fail: (index: number, error: SqlError) => void): Promise<Result[]> {
    const { strictColumns } = this;
    const fits = (index: number): boolean => {
      const unfit = strictColumns.find((column) => !column.fits(batch.get(index, [column.name])));
      const value = unfit && batch.fieldText(index, unfit.name);
      if (unfit) fail(index, new SqlError('Conversion', `${unfit.name} is ${value}, which is not a number.`, ''));
      return !unfit;
    };
    return this.byHalves(plan, batch, batch.map((index) => index).filter(fits), fail);
  }

  private async byHalves(
    plan: Plan,
    batch: StepBatch,
    indexes: number[],
    fail: (index: number, error: SqlError) => void,
  ): Promise<Result[]> {
    const [table] = plan.traced;
    const database = await this.load((other) => (other === table ? [batch.pick(indexes)] : []));
    try {
      const result = await database.query(plan.sql);
      const spell = this.spelling(result, plan);
      const results: Result[] = [];
      for await (const rows of rowsOf(result)) {
        for (const row of rows) {
          const parent: Place = [batch, indexes[Number(row.at(-1))] as number];
          results.push(madeFrom(spell(row, parent), 'success', parent));
        }
      }
      return results;
    } catch (error) {
      if (!(error instanceof SqlError && error.isOfData)) throw error;
      if (indexes.length === 1) fail(indexes[0] as number, error);
      if (indexes.length === 1) return [];
    } finally {
      database.close();
    }
    const half = indexes.length >> 1;
    return [
      ...(await this.byHalves(plan, batch, indexes.slice(0, half), fail)),
      ...(await this.byHalves(plan, batch, indexes.slice(half), fail)),
    ];
  }

  /** The results with their parents, or with all of the input where the query does not tell. */
  async *across(plan: Plan, result: DuckDBResult): AsyncIterable<Result[]> {
    const spell = this.spelling(result, plan);
    const some = this.tables.flatMap((table) =>
      Array.from({ length: Math.min(table.size, LISTED_PARENTS) }, (_, row) => table.placeOf(row)),
    );
    const all = {
      parents: some,
      group: { id: groupOf(this.context), size: this.tables.reduce((sum, { size }) => sum + size, 0) },
    };
    for await (const rows of rowsOf(result)) {
      yield rows.map((row): Result => {
        const text = spell(row);
        if (plan.traced.length === 0) return { text, ...all };
        const numbers = row.slice(-plan.traced.length);
        let size = 0;
        const parents = plan.traced.flatMap((table, at) => {
          const found = numbers[at] ?? null;
          const [count, ...list] =
            typeof found === 'bigint' ? [1, found] : ((found as DuckDBListValue | null)?.items ?? []);
          size += Number(count ?? 0);
          return list.map((number) => table.placeOf(Number(number)));
        });
        const heirOf = typeof numbers[0] === 'bigint' ? plan.traced[0]?.placeOf(Number(numbers[0])) : undefined;
        return {
          text,
          parents,
          heirOf,
          group: size > parents.length ? { id: `${all.group.id}-part`, size } : undefined,
        };
      });
    }
  }

  private async settleTypes(database: Database, mayFailRecords: boolean, added = 0): Promise<void> {
    const mayFail = (column: ColumnType): boolean =>
      mayFailRecords &&
      column.kind === 'text' &&
      (column.hasNumbers || this.context.isEndless === true) &&
      this.tables.some(({ type }) => type.fields.get(column.name) === column);
    try {
      await new Typing(database, this.shape, this.tables, mayFail).settle();
    } catch (error) {
      // An input with no records has no columns, and an endless one may not have shown them all yet.
      const name = error instanceof SqlError ? ABSENT_COLUMN.exec(error.reason)?.[0] : undefined;
      const named = this.shape.tables.find(({ alias }) =>
        (error as SqlError).reason?.toLowerCase().startsWith(`table "${alias}"`),
      );
      const table = this.tables.find(
        (it) =>
          it.size === 0 &&
          !it.type.fields.has(name ?? '') &&
          (named?.name ?? it.name.toLowerCase()) === it.name.toLowerCase(),
      );
      if (name === undefined) throw error;
      if (!table || added === MOST_ABSENT_COLUMNS) {
        const known = this.tables.map(({ name, names }) => `The fields of ${name} are ${[...names].join(', ')}.`);
        throw (error as SqlError).withAdvice(known.join(' '));
      }
      if (table.type.fields.size > 0 && this.context.isEndless)
        this.context.warn(ABSENT_FIELD, `No record has had the field ${name} yet, so it is NULL.`);
      table.type.field(name);
      await this.settleTypes(database, mayFailRecords, added + 1);
    }
  }

  /** Adds the numbers of each result's rows to the query, if it allows that. */
  private async tracing(database: Database): Promise<Plan> {
    const { shape } = this;
    const traced = shape.tables.flatMap(
      ({ name }) => this.tables.find((table) => table.name.toLowerCase() === name) ?? [],
    );
    const isShadowed = traced.some(({ type }) =>
      [...type.fields.keys()].some((name) => name.toLowerCase() === 'rowid'),
    );
    const rows = shape.tables.map(({ alias }) => `${sqlName(alias)}.rowid`);
    const lists = rows
      .map((row) => `list_distinct(list(${row}))`)
      .map((list) => `list_prepend(len(${list}), list_sort(${list})[:${MOST_PARENTS}])`);
    const candidates =
      traced.length > 0 && traced.length === rows.length && !isShadowed
        ? [...(shape.isGrouped ? [] : [rows]), lists]
        : [];
    for (const columns of candidates) {
      const sql = shape.withColumns(columns.map((column, at) => `${column} AS "parents ${at}"`).join(', '));
      const fits =
        sql !== undefined &&
        (await database.check(sql).then(
          () => true,
          () => false,
        ));
      if (fits) return { sql, traced, isPerRecord: columns === rows && shape.isPerRecord };
    }
    return this.untraced;
  }
}
