import { quote } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { RecordPath } from '@millrace/records/languages';
import { type OwnedStep, originOf, type StatefulContext } from '@millrace/sdk';
import { columnOf } from '@millrace/sdk/kit/values/path-access';
import { cellOf, RowFile, rowsOf, SEPARATOR } from './row-files.ts';
import { originKey, sortKey } from './sort-key.ts';
import { NUMBER_AS_TEXT, readIsoTime, writtenKind } from './typed-text.ts';
import { type Input, madeFrom, type Result, wholeInputStep } from './whole-input.ts';

type Ordering = { field: RecordPath; order: 'asc' | 'desc' };

/** As text, 4,50 would come after 10,00, and 12/01/2027 before 30/12/2026. */
function failUnclear(batch: StepBatch, { field }: Ordering): void {
  for (const [index, value] of columnOf(batch, field).entries()) {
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

async function* sorted(input: Input, orderings: Ordering[]): AsyncIterable<Result[]> {
  const keys = orderings.map((_, at) => `key${at}`);
  const columns = Object.fromEntries([...keys, 'origin', 'record'].map((name) => [name, 'VARCHAR']));
  const outlines: StepBatch[] = [];
  let table: RowFile | undefined;
  for await (const { records, outline } of input.batches()) {
    const number = outlines.push(outline) - 1;
    const values = orderings.map(({ field }) => columnOf(records, field));
    const lineOf = (text: string, index: number): string => {
      let line = '';
      for (const column of values) line += sortKey(column[index]) + SEPARATOR;
      return `${line}${originKey(originOf(records, index))}${SEPARATOR}${number} ${index}${cellOf(text)}`;
    };
    table ??= await RowFile.create(input, 'records', columns);
    await table.add(records.texts().map(lineOf));
  }
  if (!table) return;
  const order = orderings.map(({ order }, at) => `${keys[at]} ${order} NULLS LAST`);
  const query = `SELECT record FROM ${table.source} ORDER BY ${order}, origin, record`;
  for await (const lines of rowsOf(input, query, [table])) {
    yield lines.map((line) => {
      const [space, start] = [line.indexOf(' '), line.indexOf('{')];
      const outline = outlines[Number(line.slice(0, space))] as StepBatch;
      return madeFrom(line.slice(start), 'success', [outline, Number(line.slice(space + 1, start))]);
    });
  }
}

export function startSorting(orderings: Ordering[], context: StatefulContext): OwnedStep {
  return wholeInputStep(
    context,
    (input) => sorted(input, orderings),
    (batch) => {
      for (const ordering of orderings) failUnclear(batch, ordering);
    },
  );
}
