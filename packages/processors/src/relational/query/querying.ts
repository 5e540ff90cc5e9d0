import { rm } from 'node:fs/promises';
import type { DuckDBListValue, DuckDBResult, DuckDBValue } from '@duckdb/node-api';
import { quoted } from '@millrace/records';
import { type Batch, LISTED_PARENTS, type StepBatch } from '@millrace/records/batch';
import { ABSENT_FIELD, Fault, INPUT_ATTRIBUTE, type OwnedStep, type StatefulContext } from '@millrace/sdk';
import { sqlName } from '@millrace/sdk/kit/sql/duckdb';
import { groupOf, type Input, madeFrom, type Place, type Result, wholeInputStep } from '../whole-input.ts';
import { ColumnType } from './column-type.ts';
import { Database, type Limits, SqlError, TOO_LARGE } from './database.ts';
import { spellerOf } from './result-json.ts';
import { SqlShape } from './sql-shape.ts';

/** Of each table, for a row that sums records up. */
const MOST_PARENTS = 1000;
const MOST_ABSENT_COLUMNS = 200;
const ABSENT_COLUMN =
  /(?<=(?:Referenced column|does not have a column named|Column) ").+?(?=")|(?<=Referenced column )[^"\s]+(?= not found)/;

/** An input as SQL sees it. */
class Table {
  readonly type = new ColumnType();
  size = 0;
  /** Its batches, each with the number of its first row. */
  private readonly parts: [first: number, outline: StepBatch][] = [];

  constructor(readonly name: string) {}

  describe(records: Batch, shape: SqlShape): void {
    for (const field of records.fieldNames().filter((name) => shape.mayRead(name, this.name))) {
      const values = records.column([field]);
      // A batch may know a name that none of its records has any longer.
      const type = values.some((value) => value !== undefined) ? this.type.field(field) : undefined;
      for (const value of values) type?.add(value);
    }
  }

  add(outline: StepBatch): void {
    this.parts.push([this.size, outline]);
    this.size += outline.size;
  }

  placeOf(row: number): Place {
    let low = 0;
    for (let high = this.parts.length - 1; low < high; ) {
      const middle = (low + high + 1) >> 1;
      if ((this.parts[middle] as [number, StepBatch])[0] <= row) low = middle;
      else high = middle - 1;
    }
    const [first, outline] = this.parts[low] as [number, StepBatch];
    return [outline, row - first];
  }
}

/**
 * How a query is run. Its last result columns have the rows of `traced` that each result came from:
 * a number, or a list of how many there are and the first of them.
 */
interface Plan {
  sql: string;
  keepsText: boolean;
  traced: Table[];
  isPerRecord: boolean;
}

async function* rowsOf(result: DuckDBResult): AsyncIterable<DuckDBValue[][]> {
  for (let chunk = await result.fetchChunk(); chunk?.rowCount; chunk = await result.fetchChunk()) yield chunk.getRows();
}

class Query {
  readonly tables: Table[];
  private readonly shape: SqlShape;

  constructor(
    sql: string,
    private readonly limits: Limits,
    private readonly context: StatefulContext,
    private readonly folder: string,
  ) {
    this.shape = new SqlShape(sql);
    this.tables = context.inputs.map((name) => new Table(name));
  }

  get untraced(): Omit<Plan, 'keepsText'> {
    return { sql: this.shape.sql, traced: [], isPerRecord: false };
  }

  describe(table: Table, records: Batch): void {
    table.describe(records, this.shape);
  }

  /** Text that spells numbers is taken for numbers, unless the query only works with it as text. */
  async plan(): Promise<Plan> {
    return this.planWith(false).catch((error) => {
      const mayHelp = error instanceof SqlError && this.tables.some(({ type }) => type.hasNumbersAsText);
      return mayHelp ? this.planWith(true).catch(() => Promise.reject(error)) : Promise.reject(error);
    });
  }

  /** The caller closes it. */
  async load(
    { keepsText }: Pick<Plan, 'keepsText'>,
    batchesOf?: (table: Table) => AsyncIterable<Batch> | Batch[],
  ): Promise<Database> {
    const database = await Database.open(this.shape, this.folder, this.limits, this.context.signal);
    try {
      for (const table of this.tables) {
        await database.createTable(table.name, table.type, keepsText);
        if (batchesOf) await database.fill(table.name, table.type, keepsText, batchesOf(table));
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
    const decimals = this.tables.some(({ type }) => type.hasDecimals) ? 'decimal' : 'number';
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

  /** For a query per record. A record whose values make it fail is found by halving, and fails alone. */
  async eachOf(
    plan: Plan,
    batch: StepBatch,
    indexes: number[],
    fail: (index: number, error: SqlError) => void,
  ): Promise<Result[]> {
    const [table] = plan.traced;
    const database = await this.load(plan, (other) => (other === table ? [batch.pick(indexes)] : []));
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
      ...(await this.eachOf(plan, batch, indexes.slice(0, half), fail)),
      ...(await this.eachOf(plan, batch, indexes.slice(half), fail)),
    ];
  }

  /** The results with their parents, or with all of the input where the query does not tell. */
  async *across(plan: Plan, result: DuckDBResult): AsyncIterable<Result[]> {
    const spell = this.spelling(result, plan);
    const idOf = (table: Table, row: DuckDBValue): string => {
      const [batch, index] = table.placeOf(Number(row));
      return batch.id(index);
    };
    const some = this.tables.flatMap((table) =>
      Array.from({ length: Math.min(table.size, LISTED_PARENTS) }, (_, row) => idOf(table, row)),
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
          return list.map((number) => idOf(table, number));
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

  private async planWith(keepsText: boolean, added = 0): Promise<Plan> {
    const database = await this.load({ keepsText });
    try {
      await database.check(this.shape.sql);
      return { ...(await this.tracing(database)), keepsText };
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
      if (name === undefined || !table || added === MOST_ABSENT_COLUMNS) throw error;
      if (table.type.fields.size > 0 && this.context.isEndless)
        this.context.warn(ABSENT_FIELD, `No record has had the field ${name} yet, so it is NULL.`);
      table.type.field(name);
    } finally {
      database.close();
    }
    return this.planWith(keepsText, added + 1);
  }

  /** Adds the numbers of each result's rows to the query, if it allows that. */
  private async tracing(database: Database): Promise<Omit<Plan, 'keepsText'>> {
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

/** The rows of a query per record come in the input's order, so they can be read beside it. */
async function* beside(query: Query, plan: Plan, result: DuckDBResult, input: Input): AsyncIterable<Result[]> {
  const spell = query.spelling(result, plan);
  const batches = input.batches(plan.traced[0]?.name)[Symbol.asyncIterator]();
  let [first, batch] = [0, undefined as StepBatch | undefined];
  for await (const rows of rowsOf(result)) {
    const results: Result[] = [];
    for (const row of rows) {
      const number = Number(row.at(-1));
      while (!batch || number >= first + batch.size) {
        first += batch?.size ?? 0;
        batch = (await batches.next()).value.records as StepBatch;
      }
      const parent: Place = [batch, number - first];
      results.push(madeFrom(spell(row, parent), 'success', parent));
    }
    yield results;
  }
}

/** Failures leave last, since the first that is held makes the step wait. */
async function* batchByBatch(query: Query, plan: Plan, input: Input): AsyncIterable<Result[]> {
  const failures: Result[] = [];
  for await (const { records, outline } of input.batches(plan.traced[0]?.name)) {
    const fail = (index: number, { code, message }: SqlError): void => {
      failures.push({
        ...madeFrom(records.text(index), 'failure', [outline, index]),
        attributes: { 'error.code': code, 'error.message': message },
      });
    };
    yield await query.eachOf(
      plan,
      records,
      records.map((index) => index),
      fail,
    );
  }
  yield failures;
}

async function* queried(query: Query, input: Input): AsyncIterable<Result[]> {
  for (const table of query.tables) {
    for await (const { records, outline } of input.batches(table.name)) {
      query.describe(table, records);
      table.add(outline);
    }
  }
  let plan = await query.plan();
  const database = await query.load(plan, async function* ({ name }) {
    for await (const { records } of input.batches(name)) yield records;
  });
  try {
    const result = await database.query(plan.sql).catch((error) => {
      if (plan.isPerRecord && error instanceof SqlError && error.isOfData) return undefined;
      if (error.code !== TOO_LARGE || plan.traced.length === 0) throw error;
      // It may be the lists of parents that do not fit.
      plan = { ...plan, ...query.untraced };
      return database.query(plan.sql);
    });
    if (!result) yield* batchByBatch(query, plan, input);
    else yield* plan.isPerRecord ? beside(query, plan, result, input) : query.across(plan, result);
  } finally {
    database.close();
  }
}

/** Behind an endless source, the types are those of the records so far. */
async function streaming(sql: string, limits: Limits, context: StatefulContext): Promise<OwnedStep> {
  const folder = await context.scratchFolder();
  const query = new Query(sql, limits, context, folder);
  return {
    async onBatch(batch) {
      const table =
        query.tables.find(({ name }) => name === batch.attribute(0, INPUT_ATTRIBUTE)) ?? (query.tables[0] as Table);
      query.describe(table, batch);
      const plan = await query.plan();
      if (!plan.isPerRecord)
        throw new Fault(
          'run_never_ends',
          'The query needs all records, but the source never ends. Use Collect with a window.',
        );
      const fail = (index: number, { code, message }: SqlError): void => batch.fail(index, code, message);
      const results =
        table === plan.traced[0]
          ? await query.eachOf(
              plan,
              batch,
              batch.map((index) => index),
              fail,
            )
          : [];
      for (const result of results) batch.emitted.addText(result.text, result);
      batch.each((index) => batch.useUp(index));
    },
    close: () => rm(folder, { recursive: true, force: true }),
  };
}

export function startQuerying(
  { sql, ...limits }: Limits & { sql: string },
  context: StatefulContext,
): OwnedStep | Promise<OwnedStep> {
  if (context.isEndless) return streaming(sql, limits, context);
  return wholeInputStep(context, async function* (input) {
    yield* queried(new Query(sql, limits, context, await input.folder()), input);
  });
}
