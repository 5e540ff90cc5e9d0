import { didYouMean, RecordError, type Value, type ValueObject } from '@millrace/records';
import type { CellSource, RecordCells } from '@millrace/records/batch';
import type { Dialect, Table, TableColumn } from '../dialect.ts';
import { columnFor } from '../keys/columns.ts';
import { copyCell } from '../postgres/copy-text.ts';
import { shortcutFor } from '../values/plain-cells.ts';
import { taggedCell } from '../values/tagged-lines.js';
import { toCell } from '../values/to-cell.ts';

/** How records with the same names, in the same order, become rows. */
interface Shape {
  /** The same list for all shapes that write these columns. Such rows go in one statement. */
  columns: TableColumn[];
  sources: CellSource[];
}

/** A span of the records' `lines`. */
export type Row = { columns: TableColumn[]; records: RecordCells; start: number; end: number };

/** Turns records into the cells of a table's columns. */
export class RowEncoder {
  private readonly shapes = new Map<string, Shape>();
  private readonly columnLists = new Map<string, TableColumn[]>();
  private readonly makers = new Map<TableColumn, Omit<CellSource, 'place'>>();
  private latest: { names: string[]; shape: Shape } | undefined;

  constructor(
    private readonly table: Table,
    private readonly dialect: Dialect,
    /** A column that a record lacks becomes NULL, unless it has a default or needs a value. */
    private readonly replaces: boolean,
    private readonly ignoresOtherFields = false,
  ) {}

  /** Throws a RecordError for a field that has no column, or a value that would not be kept whole. */
  encode(records: RecordCells, index: number): Row {
    const { columns, sources } = this.shapeOf(records.names(index));
    const start = records.addLine(index, sources);
    return { columns, records, start, end: records.linesEnd };
  }

  /** The values that a record writes, by the names of their columns. */
  byColumn(record: ValueObject): ValueObject {
    const { columns, sources } = this.shapeOf([...record.keys()]);
    const values = [...record.values()];
    return new Map(columns.map(({ name }, at): [string, Value] => [name, values[sources[at]?.place ?? -1] ?? null]));
  }

  private shapeOf(names: string[]): Shape {
    if (this.latest?.names === names) return this.latest.shape;
    const id = JSON.stringify(names);
    const shape = this.shapes.get(id) ?? this.newShape(names);
    this.shapes.set(id, shape);
    this.latest = { names, shape };
    return shape;
  }

  private newShape(names: string[]): Shape {
    const { table, columnLists } = this;
    const places = this.placesOf(names);
    const isCleared = ({ nullable, hasDefault }: TableColumn): boolean => this.replaces && nullable && !hasDefault;
    // The server computes a generated column, also for a record that was read with its value.
    const written = table.columns.filter((column) => !column.generated && (places.has(column) || isCleared(column)));
    if (written.length === 0)
      throw new RecordError('sql_no_column', `The record has no field that ${table.name} could keep.`);
    const id = written.map(({ name }) => name).join('\0');
    const columns = columnLists.get(id) ?? written;
    columnLists.set(id, columns);
    return {
      columns,
      sources: columns.map((column) => ({ place: places.get(column) ?? -1, ...this.makerOf(column) })),
    };
  }

  /** Of a name that is repeated, the last counts. */
  private placesOf(names: string[]): Map<TableColumn, number> {
    const { table } = this;
    const places = new Map<TableColumn, number>();
    for (const [place, name] of names.entries()) {
      const column = columnFor(table, name);
      if (!column && this.ignoresOtherFields) continue;
      if (!column) {
        const advice = didYouMean(
          name,
          table.columns.map((it) => it.name),
          'Remove the field, add the column, or turn on addColumns.',
        );
        const message = `The table ${table.name} has no column for the field "${name}". ${advice}`;
        throw new RecordError('sql_no_column', message);
      }
      const other = names[places.get(column) ?? place];
      if (other !== name) {
        const message = `The fields "${other}" and "${name}" both go to the column "${column.name}". Rename or remove one.`;
        throw new RecordError('sql_column_twice', message);
      }
      places.set(column, place);
    }
    return places;
  }

  private makerOf(column: TableColumn): Omit<CellSource, 'place'> {
    const { dialect, makers } = this;
    const textOf = dialect.name === 'postgres' ? copyCell : taggedCell;
    const maker = makers.get(column) ?? {
      plain: shortcutFor(column, dialect.name).plain,
      ofValue: (value) => textOf(toCell(value, column, dialect)),
    };
    makers.set(column, maker);
    return maker;
  }
}

/** Groups the rows that write the same columns. With `keepOrder` only neighbours share a group. */
export function byColumns(rows: Row[], keepOrder = false): [columns: TableColumn[], rows: Row[]][] {
  const groups: [TableColumn[], Row[]][] = [];
  const open = new Map<TableColumn[], Row[]>();
  for (const row of rows) {
    if (open.get(row.columns)?.push(row)) continue;
    if (keepOrder) open.clear();
    const group = [row];
    open.set(row.columns, group);
    groups.push([row.columns, group]);
  }
  return groups;
}

/** Neighbours are taken in one piece. */
export function linesOf(rows: Row[]): Buffer {
  const pieces: Buffer[] = [];
  let first = 0;
  for (let at = 0; at < rows.length; at++) {
    const { records, end } = rows[at] as Row;
    const next = rows[at + 1];
    if (next?.records === records && next.start === end) continue;
    pieces.push(records.lines.subarray((rows[first] as Row).start, end));
    first = at + 1;
  }
  return pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
}
