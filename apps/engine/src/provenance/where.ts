import { type Batch, type Columns, leafColumns, type PackedColumns } from '@millrace/records/layout';
import { Criterion } from './criterion.ts';
import { readingsOf, type Term } from './where-syntax.ts';

type ColumnSets = (Columns | PackedColumns)[];

function common(lists: number[][]): number[] {
  return lists.reduce((rows, other) => {
    const kept = new Set(other);
    return rows.filter((row) => kept.has(row));
  });
}

/** What must hold of a record at one moment: a value, or all comparisons of one field, so that they make a range. */
export class Condition {
  constructor(private readonly criteria: Criterion[]) {}

  /** False only if neither this JSON text nor these columns can make it hold. */
  mayBeIn(json: Buffer | undefined, sets: ColumnSets): boolean {
    return this.criteria.every((it) => (json && it.mayBeIn(json)) || mayBeInColumns(it, sets));
  }

  rowsOf(batch: Batch): number[] {
    const isAtPath = this.criteria.some(({ path }) => path);
    if (!isAtPath && !this.mayBeIn(batch.base.bytes, [batch.fields, batch.attributes])) return [];
    return common(this.criteria.map((it) => it.rowsOf(batch)));
  }
}

function mayBeInColumns(criterion: Criterion, sets: ColumnSets): boolean {
  return sets
    .flatMap((columns) => [...leafColumns(columns)])
    .some((column) =>
      typeof column === 'number'
        ? criterion.path?.at(-1) === 'line'
        : criterion.mayBeIn(Buffer.from(typeof column === 'string' ? column : column.join('\n'))),
    );
}

function conditionsOf(terms: Term[]): Condition[] {
  const groups = new Map<string | number, Criterion[]>();
  for (const [at, term] of terms.entries()) {
    const key = term.operator === '=' ? at : JSON.stringify(term.path);
    groups.set(key, [...(groups.get(key) ?? []), new Criterion(term)]);
  }
  return Array.from(groups.values(), (criteria) => new Condition(criteria));
}

/** A search, such as `42` or `total > 100 and city = Paris`. Of several searches, all must hold. */
export class Where {
  /** For each search its readings, and for each reading its conditions. */
  private readonly searches: Condition[][][];

  /** Undefined if nothing is asked. */
  static of(queries: string | readonly string[] = []): Where | undefined {
    const asked = [queries].flat().filter((query) => query.trim());
    return asked.length > 0 ? new Where(asked) : undefined;
  }

  constructor(queries: string | readonly string[]) {
    this.searches = [queries].flat().map((query) => readingsOf(query).map(conditionsOf));
  }

  /** False only if no record of the batch can match. */
  mayBeIn({ base, fields, attributes }: Batch): boolean {
    return this.mayBeAmong(base.bytes, [fields, attributes]);
  }

  mayBeAmong(json: Buffer, sets: ColumnSets): boolean {
    return this.searches.every((readings) =>
      readings.some((conditions) => conditions.every((it) => it.mayBeIn(json, sets))),
    );
  }

  /** The matching rows, perhaps with repeats. */
  rowsOf(batch: Batch): number[] {
    return this.rowsBy((condition) => condition.rowsOf(batch));
  }

  /** The same, for a caller that knows which rows meet each condition. */
  rowsBy(rowsMeeting: (condition: Condition) => number[]): number[] {
    return common(
      this.searches.map((readings) => readings.flatMap((conditions) => common(conditions.map(rowsMeeting)))),
    );
  }
}
