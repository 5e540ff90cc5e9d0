import { rm } from 'node:fs/promises';
import type { DuckDBResult } from '@duckdb/node-api';
import type { StepBatch } from '@millrace/records/batch';
import { Fault, INPUT_ATTRIBUTE, type OwnedStep, type StatefulContext } from '@millrace/sdk';
import { madeFrom, type Place, type Result } from '../output.ts';
import { type Input, wholeInputStep } from '../whole-input.ts';
import { type Limits, SqlError, TOO_LARGE } from './database.ts';
import { type Plan, Query, rowsOf } from './query.ts';
import type { Table } from './table.ts';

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
    yield await query.eachOf(plan, records, fail);
  }
  yield failures;
}

async function* queried(query: Query, input: Input): AsyncIterable<Result[]> {
  for (const table of query.tables) {
    for await (const { records, outline } of input.batches(table.name)) {
      table.describe(records);
      table.add(outline);
    }
  }
  let plan = await query.plan();
  if (query.strictColumns.length > 0) return yield* batchByBatch(query, plan, input);
  const database = await query.load(async function* ({ name }) {
    for await (const { records } of input.batches(name)) yield records;
  });
  try {
    const result = await database.query(plan.sql).catch((error) => {
      if (plan.isPerRecord && error instanceof SqlError && error.isOfData) return undefined;
      if (error.code !== TOO_LARGE || plan.traced.length === 0) throw error;
      // It may be the lists of parents that do not fit.
      plan = query.untraced;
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
      table.describe(batch);
      const plan = await query.plan();
      if (!plan.isPerRecord)
        throw new Fault(
          'run_never_ends',
          'The query needs all records, but the source never ends. Use Collect with a window.',
        );
      const fail = (index: number, { code, message }: SqlError): void => batch.fail(index, code, message);
      const results = table === plan.traced[0] ? await query.eachOf(plan, batch, fail) : [];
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
  return wholeInputStep(context, (input) => ({
    async *compute(output) {
      for await (const results of queried(new Query(sql, limits, context, await input.folder()), input)) {
        for (const result of results) {
          output.add(result);
          // The failures come as one list, and must leave in one commit.
          if (output.isFull && result.relationship !== 'failure') yield;
        }
      }
    },
  }));
}
