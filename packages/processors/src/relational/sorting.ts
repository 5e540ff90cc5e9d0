import { quote, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { RecordPath } from '@millrace/records/languages';
import type { OwnedStep, StatefulContext } from '@millrace/sdk';
import { columnOf } from '@millrace/sdk/kit/values/path-access';
import type { Output } from './output.ts';
import { type Numbered, Reordering } from './reordering.ts';
import { BY_ORIGIN, ORIGIN_COLUMNS, originCells, RowFile, SEPARATOR, withTables } from './row-files.ts';
import { sortKey } from './sort-key.ts';
import { NUMBER_AS_TEXT, readIsoTime, writtenKind } from './typed-text.ts';
import { type Computation, type Input, wholeInputStep } from './whole-input.ts';

type Ordering = { field: RecordPath; order: 'asc' | 'desc' };
type Column = (Value | undefined)[];

/** As text, 4,50 would come after 10,00, and 12/01/2027 before 30/12/2026. */
function failUnclear(batch: StepBatch, field: RecordPath, values: Column): void {
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    const isPlain = typeof value !== 'string' || NUMBER_AS_TEXT.test(value) || readIsoTime(value);
    const kind = isPlain ? undefined : writtenKind(value);
    // Phone numbers and codes have signs, spaces and dots too.
    if (!kind || (kind === 'number' && !/[,\p{Sc}]/u.test(value as string))) continue;
    const advice = `Give the field the type ${kind === 'date' ? 'date' : 'number or decimal'} where it is read.`;
    batch.fail(
      index,
      `not_a_${kind}`,
      `Cannot sort by ${field.source}: ${quote(value as string)} looks like a ${kind}, but is text. ${advice}`,
    );
  }
}

/** DuckDB gets each record's keys and number, and gives the numbers in order. */
class Sorting implements Computation {
  private readonly numbered: Numbered[] = [];
  private table: RowFile | undefined;
  private count = 0;

  constructor(
    private readonly input: Input,
    private readonly orderings: Ordering[],
  ) {}

  async take(batch: StepBatch): Promise<void> {
    const columns = this.columnsOf(batch);
    for (const [at, { field }] of this.orderings.entries()) failUnclear(batch, field, columns[at] as Column);
    if (!batch.some((index) => batch.hasFailed(index))) await this.addKeys(batch, columns);
  }

  async *compute(output: Output): AsyncGenerator<void> {
    const { input } = this;
    if (this.count !== (await input.count())) {
      this.table = undefined;
      this.count = this.numbered.length = 0;
      for await (const { records } of input.batches()) await this.addKeys(records, this.columnsOf(records));
    }
    if (this.table) yield* new Reordering(input, this.numbered, await this.orderOf(this.table)).writeTo(output);
  }

  private columnsOf(batch: StepBatch): Column[] {
    return this.orderings.map(({ field }) => columnOf(batch, field));
  }

  private async addKeys(batch: StepBatch, columns: Column[]): Promise<void> {
    const first = this.count;
    this.count += batch.size;
    this.numbered.push({ first, size: batch.size, bytes: batch.byteSize() });
    this.table ??= await RowFile.create(this.input, 'keys', {
      ...Object.fromEntries(columns.map((_, at) => [`key${at}`, 'VARCHAR'])),
      ...ORIGIN_COLUMNS,
      number: 'UINTEGER',
    });
    const originAt = originCells(batch);
    await this.table.add(
      batch.map((index) => {
        let line = '';
        for (const column of columns) line += sortKey(column[index]) + SEPARATOR;
        return `${line}${originAt(index)}${SEPARATOR}${first + index}`;
      }),
    );
  }

  private orderOf(table: RowFile): Promise<Uint32Array> {
    const keys = this.orderings.map(({ order }, at) => `key${at} ${order} NULLS LAST`);
    return withTables(this.input, [table], async (connection) => {
      const order = new Uint32Array(this.count);
      const result = await connection.stream(
        `SELECT number FROM ${table.source} ORDER BY ${keys}, ${BY_ORIGIN}, number`,
      );
      let rank = 0;
      for await (const chunk of result) {
        order.set(chunk.getColumnValues(0) as number[], rank);
        rank += chunk.rowCount;
      }
      // A stream that is interrupted just ends.
      if (rank < order.length) throw new Error(`The sort stopped after ${rank} of ${order.length} records.`);
      return order;
    });
  }
}

export function startSorting(orderings: Ordering[], context: StatefulContext): OwnedStep {
  return wholeInputStep(context, (input) => new Sorting(input, orderings));
}
