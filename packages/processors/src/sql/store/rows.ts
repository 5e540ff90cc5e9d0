import { didYouMean, RecordError, type Value, type ValueObject } from '@millrace/records';
import type { Cell, Dialect, Table, TableColumn } from '../dialect.ts';
import { columnFor } from '../keys/columns.ts';
import { toCell } from '../values/to-cell.ts';

/** The columns that records with the same fields write. Such rows go in one statement. */
export interface Shape {
  columns: TableColumn[];
  /** For each column, the field that it gets, or undefined for NULL. */
  fields: (string | undefined)[];
}

/** For PostgreSQL, a line for COPY: one text is much cheaper to hold than many. */
export type Cells = Cell[] | string;

export interface Row {
  shape: Shape;
  cells: Cells;
}

const COPY_ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

function forCopy(cell: Cell): string {
  if (typeof cell !== 'string') return '\\N';
  return /[\\\t\n\r]/.test(cell) ? cell.replace(/[\\\t\n\r]/g, (it) => COPY_ESCAPES[it] as string) : cell;
}

function hasNames(record: ValueObject, names: string[]): boolean {
  if (record.size !== names.length) return false;
  for (const name of names) if (!record.has(name)) return false;
  return true;
}

/** Turns records into the cells of a table's columns. */
export class RowEncoder {
  private readonly shapes = new Map<string, Shape>();
  private latest: { names: string[]; shape: Shape } | undefined;

  constructor(
    private readonly table: Table,
    private readonly dialect: Dialect,
    /** A column that a record lacks becomes NULL, unless it has a default or needs a value. */
    private readonly replaces: boolean,
  ) {}

  /** Throws a RecordError for a field that has no column, or a value that would not be kept whole. */
  encode(record: ValueObject): Row {
    const shape = this.shapeOf(record);
    const { columns, fields } = shape;
    const cells = new Array<Cell>(columns.length);
    for (let at = 0; at < cells.length; at++)
      cells[at] = toCell(record.get(fields[at] as string), columns[at], this.dialect);
    return { shape, cells: this.dialect.name === 'postgres' ? cells.map(forCopy).join('\t') : cells };
  }

  /** The values that a record writes, by the names of their columns. */
  byColumn(record: ValueObject): ValueObject {
    const { columns, fields } = this.shapeOf(record);
    return new Map(columns.map(({ name }, at): [string, Value] => [name, record.get(fields[at] as string) ?? null]));
  }

  private shapeOf(record: ValueObject): Shape {
    if (this.latest && hasNames(record, this.latest.names)) return this.latest.shape;
    const names = [...record.keys()].sort();
    const id = JSON.stringify(names);
    const shape = this.shapes.get(id) ?? this.newShape(names);
    this.shapes.set(id, shape);
    this.latest = { names, shape };
    return shape;
  }

  private newShape(names: string[]): Shape {
    const { table } = this;
    const fields = new Map<TableColumn, string>();
    for (const name of names) {
      const column = columnFor(table, name);
      if (!column) {
        const advice = didYouMean(
          name,
          table.columns.map((it) => it.name),
          'Remove the field, add the column, or turn on addColumns.',
        );
        throw new RecordError(
          'sql_no_column',
          `The table ${table.name} has no column for the field "${name}". ${advice}`,
        );
      }
      if (fields.has(column)) {
        const message = `The fields "${fields.get(column)}" and "${name}" both go to the column "${column.name}". Rename or remove one.`;
        throw new RecordError('sql_column_twice', message);
      }
      fields.set(column, name);
    }
    const isCleared = ({ nullable, hasDefault }: TableColumn): boolean => this.replaces && nullable && !hasDefault;
    // The server computes a generated column, also for a record that was read with its value.
    const columns = table.columns.filter((column) => !column.generated && (fields.has(column) || isCleared(column)));
    if (columns.length === 0)
      throw new RecordError('sql_no_column', `The record has no field that ${table.name} could keep.`);
    return { columns, fields: columns.map((column) => fields.get(column)) };
  }
}

/** With `keepOrder` only neighbours share a group, so that the rows are inserted in their order. */
export function byShape(rows: Row[], keepOrder = false): [columns: TableColumn[], rows: Cells[]][] {
  const groups: [TableColumn[], Cells[]][] = [];
  const open = new Map<Shape, Cells[]>();
  for (const { shape, cells } of rows) {
    if (open.get(shape)?.push(cells)) continue;
    if (keepOrder) open.clear();
    const group = [cells];
    open.set(shape, group);
    groups.push([shape.columns, group]);
  }
  return groups;
}
