import type { StepBatch } from '@millrace/records/batch';
import type { Chunk, OwnedStep, ProcessorContext, SourceContext } from '@millrace/sdk';
import { type Bind, type Bound, binderOf } from './binding.ts';
import { type Database, openDatabase } from './database.ts';
import { isRefusal } from './faults.ts';
import { valuesAlone, valuesFor } from './parameters.ts';
import type { ExecuteConfig } from './sql-execute.ts';
import { parseStatements } from './statement.ts';

async function bindersOf({ statement }: ExecuteConfig, database: Database): Promise<Bind[]> {
  const binders: Bind[] = [];
  for (const each of parseStatements(statement, database.dialect.name)) binders.push(await binderOf(each, database));
  return binders;
}

/** Answers how many rows they affected. */
async function run(statements: Bound[], database: Database): Promise<number> {
  let affected = 0;
  for (const statement of statements) affected += (await database.query(...statement)).affected;
  return affected;
}

export async function* executeOnce(config: ExecuteConfig, context: SourceContext): AsyncIterable<Chunk> {
  if (context.position !== undefined) return;
  if (context.sampling) return yield { bytes: Buffer.from('{"affected":0}\n'), position: null };
  const database = await openDatabase(config, context);
  let affected: number;
  try {
    const values = valuesAlone(config);
    const statements = (await bindersOf(config, database)).map((bind) => bind(values));
    // Some statements, such as VACUUM, refuse to run in a transaction.
    affected = await (statements.length === 1
      ? run(statements, database)
      : database.transaction(() => run(statements, database)));
  } finally {
    await database.close();
  }
  yield { bytes: Buffer.from(`{"affected":${affected}}\n`), position: 'done' };
}

type Outcome = number | { code: string; message: string };

/** One transaction, so that a temporary error repeats nothing. Savepoints cost time, and are used once a row was refused. */
async function runAll(work: Bound[][], database: Database): Promise<Outcome[]> {
  const attempt = (runOne: (statements: Bound[]) => Promise<Outcome>): Promise<Outcome[]> =>
    database.transaction(async () => {
      const outcomes: Outcome[] = [];
      for (const statements of work) outcomes.push(await runOne(statements));
      return outcomes;
    });
  try {
    return await attempt((statements) => run(statements, database));
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
  const isPostgres = database.dialect.name === 'postgres';
  return attempt(async (statements) => {
    await database.query('savepoint record');
    // A deferred constraint would else fail the commit, and with it every record.
    const checks: Bound[] = isPostgres ? [['set constraints all immediate', []]] : [];
    const outcome = await run([...statements, ...checks], database).catch(async (error) => {
      if (!isRefusal(error)) throw error;
      await database.query('rollback to savepoint record');
      return error;
    });
    await database.query('release savepoint record');
    return outcome;
  });
}

export async function startExecuting(config: ExecuteConfig, context: ProcessorContext): Promise<OwnedStep> {
  const database = await openDatabase(config, context);
  let binders: Bind[] | undefined;
  return {
    async onBatch(batch: StepBatch, count) {
      binders ??= await bindersOf(config, database);
      const work = new Map<number, Bound[]>();
      batch.each((index) => {
        const values = valuesFor(config, batch, index);
        work.set(
          index,
          (binders as Bind[]).map((bind) => bind(values)),
        );
      });
      const outcomes = await runAll([...work.values()], database);
      for (const [at, index] of [...work.keys()].entries()) {
        const outcome = outcomes[at] as Outcome;
        if (typeof outcome !== 'number') batch.fail(index, outcome.code, context.conceal(outcome.message));
        else {
          batch.setAttribute(index, 'sql.affected', String(outcome));
          count('affected', outcome);
        }
      }
    },
    close: () => database.close(),
  };
}
