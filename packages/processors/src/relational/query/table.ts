import { quote } from '@millrace/records';
import type { Batch, StepBatch } from '@millrace/records/batch';
import { Fault } from '@millrace/sdk';
import type { Place } from '../output.ts';
import { ColumnType } from './column-type.ts';
import type { SqlShape } from './sql-shape.ts';

const MOST_NAMES = 40;

/** An input as SQL sees it. */
export class Table {
  /** Has only the fields that the query may read. */
  readonly type: ColumnType;
  /** Its first fields, read or not. */
  readonly names = new Set<string>();
  size = 0;
  /** Its batches, each with the number of its first row. */
  private readonly parts: [first: number, outline: StepBatch][] = [];

  constructor(
    readonly name: string,
    private readonly shape: SqlShape,
  ) {
    this.type = new ColumnType(name);
  }

  describe(records: Batch): void {
    for (const field of records.fieldNames()) {
      if (this.names.size < MOST_NAMES) this.names.add(field);
      const values = this.shape.mayRead(field, this.name) ? records.column([field]) : [];
      // A batch may know a name that none of its records has any longer.
      if (values.every((value) => value === undefined)) continue;
      const type = this.type.fields.get(field) ?? this.addField(field);
      for (const cursor = { records, index: 0 }; cursor.index < values.length; cursor.index++)
        type.add(values[cursor.index], cursor);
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

  private addField(name: string): ColumnType {
    const twin = [...this.type.fields.keys()].find((other) => other.toLowerCase() === name.toLowerCase());
    if (twin === undefined) return this.type.field(name);
    const both = `The input ${this.name} has the fields ${quote(twin)} and ${quote(name)}`;
    throw new Fault('sql_error', `${both}, which SQL cannot tell apart. Rename one before the query.`);
  }
}
