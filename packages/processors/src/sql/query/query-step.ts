import { RecordError } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { Fault, type OwnedStep, type ProcessorContext } from '@millrace/sdk';
import { type Bind, binderOf } from '../binding.ts';
import { type Database, openDatabase } from '../database.ts';
import { isRefusal } from '../faults.ts';
import { valuesFor } from '../parameters.ts';
import type { QueryConfig } from '../sql-query.ts';
import { parseStatements, type Statement } from '../statement.ts';
import { resultSpeller } from './records.ts';

/** The records that are done are committed once their rows are this large. */
const PART_CHARACTERS = 2 ** 20;
/** The rows of one record are committed together, and so are all in memory. */
const MOST_CHARACTERS = 64 * 2 ** 20;

type Answer = { texts: string[]; size: number; error?: RecordError | Fault };

class QueryStep implements OwnedStep {
  private bind: Bind | undefined;
  /** For the records that `ready` has named, in their order. */
  private answers: Answer[] = [];

  constructor(
    private readonly config: QueryConfig,
    private readonly database: Database,
    private readonly context: ProcessorContext,
  ) {}

  async ready(batch: StepBatch): Promise<number[]> {
    this.answers = [];
    for (let size = 0; this.answers.length < batch.size && size < PART_CHARACTERS; ) {
      const answer = await this.answer(batch, this.answers.length);
      this.answers.push(answer);
      size += answer.size;
    }
    return [...this.answers.keys()];
  }

  async onBatch(batch: StepBatch): Promise<void> {
    const answers = this.answers.splice(0);
    for (let index = 0; index < batch.size; index++) {
      const { texts, error } = answers[index] ?? (await this.answer(batch, index));
      if (error) batch.fail(index, error.code, this.context.conceal(error.message));
      else if (texts.length === 0 && this.config.onEmpty === 'route') batch.route(index, 'empty');
      else {
        if (texts.length > 0) batch.emitted.addTexts(texts, { parents: [batch.id(index)], heirOf: [batch, index] });
        batch.useUp(index);
      }
    }
  }

  close(): Promise<void> {
    return this.database.close();
  }

  private async binder(): Promise<Bind> {
    const { config, database } = this;
    if (config.table === undefined) {
      return binderOf(parseStatements(config.query as string, database.dialect.name)[0] as Statement, database);
    }
    const { name } = await database.table(config.table);
    return () => [`select * from ${name}`, []];
  }

  private async answer(batch: StepBatch, index: number): Promise<Answer> {
    const { database } = this;
    this.bind ??= await this.binder();
    const answer: Answer = { texts: [], size: 0 };
    try {
      for await (const { columns, rows } of database.stream(...this.bind(valuesFor(this.config, batch, index)))) {
        for (const text of rows.map(resultSpeller(columns, database.dialect))) {
          answer.texts.push(text);
          answer.size += text.length;
        }
        if (answer.size <= MOST_CHARACTERS) continue;
        const advice = 'Narrow the query, or give SqlQuery no input: it then streams any amount.';
        throw new RecordError('sql_result_too_large', `The rows for this record are more than 64 MB. ${advice}`);
      }
      return answer;
    } catch (error) {
      if (error instanceof RecordError || isRefusal(error)) return { texts: [], size: 0, error };
      throw error;
    }
  }
}

export async function startQueryStep(config: QueryConfig, context: ProcessorContext): Promise<OwnedStep> {
  if (config.onlyNewBy) {
    throw new Fault(
      'only_new_with_input',
      'With an input it reads all that the query matches. Remove onlyNewBy, or the input.',
    );
  }
  return new QueryStep(config, await openDatabase(config, context, { readOnly: true }), context);
}
