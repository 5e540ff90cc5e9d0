import type { Value } from '@millrace/records';
import type { Place, Range } from '@millrace/sdk/kit/incremental/read-in-order';
import type { Bound } from '../binding.ts';
import type { Cell, Column, Dialect, Table } from '../dialect.ts';
import { cellValue } from '../values/from-cell.ts';
import { toCell } from '../values/to-cell.ts';

export type SortColumn = Column & { nullable?: boolean };

/** Whether comparing with a value that was read agrees with the order. MySQL sorts an enum by number and compares it as text. */
export function isSortable({ kind, precision, isBits }: Column, dialect: Dialect): boolean {
  if (kind === 'json') return false;
  return dialect.name !== 'mysql' || !(kind === 'other' || isBits || (kind === 'float' && precision === 24));
}

/** The primary key, or else a unique key that takes no NULL. */
export function keyOf({ columns, primaryKey, uniqueKeys }: Table, dialect: Dialect): SortColumn[] | undefined {
  const named = (key: string[]): SortColumn[] => key.flatMap((name) => columns.filter((it) => it.name === name));
  const others = uniqueKeys.map(named).filter((key) => !key.some(({ nullable }) => nullable));
  return [named(primaryKey), ...others].find((key) => key.length > 0 && key.every((it) => isSortable(it, dialect)));
}

/** Selects rows by their places in the order of some columns, in which NULL comes first. */
export class OrderedSelect {
  constructor(
    private readonly dialect: Dialect,
    /** A table, or a query in brackets. */
    private readonly from: Bound,
    readonly order: SortColumn[],
  ) {}

  /** `what` lists the columns. `parameter` names the place of a value, if that is not to be a placeholder. */
  rows({ after, upTo }: Range, what = '*', parameter?: (number: number, column: SortColumn) => string): Bound {
    const [from, cells] = [this.from[0], [...this.from[1]]];
    const bind = (value: Value, column: SortColumn): string => {
      const number = cells.push(toCell(value, column, this.dialect));
      if (parameter) return parameter(number, column);
      // MySQL would compare a decimal with text as floats.
      const isDecimal = this.dialect.name === 'mysql' && column.kind === 'decimal';
      return isDecimal ? `cast(? as decimal(65, ${column.scale ?? 30}))` : this.dialect.placeholder(number);
    };
    const bounds = [after && this.beyond(after, '>', bind), upTo && this.beyond(upTo, '<', bind)].filter(Boolean);
    const where = bounds.length > 0 ? ` where ${bounds.join(' and ')}` : '';
    return [`select ${what} from ${from}${where} order by ${this.sorting('asc')}`, cells];
  }

  /** The sort columns of the last row. */
  last(): Bound {
    const names = this.order.map(({ name }) => this.dialect.quote(name));
    const [from, cells] = this.from;
    return [
      `select ${names} from ${from} where ${names[0]} is not null order by ${this.sorting('desc')} limit 1`,
      cells,
    ];
  }

  /** Gives the places of rows that have these columns. */
  placer(columns: Column[]): (row: Cell[]) => Place {
    const places = this.order.map(({ name }) => columns.findIndex((column) => column.name === name));
    return (row) => places.map((at) => cellValue(row[at] ?? null, columns[at] as Column, this.dialect));
  }

  private sorting(direction: 'asc' | 'desc'): string {
    const terms = this.order.map(({ name, nullable }) => {
      const nullsFirst = this.dialect.name === 'postgres' && direction === 'asc' && nullable !== false;
      return `${this.dialect.quote(name)} ${direction}${nullsFirst ? ' nulls first' : ''}`;
    });
    return terms.join(', ');
  }

  /** Rows after a place, or up to and with it. Each column's own bound comes first, so that an index is used. */
  private beyond(place: Place, side: '>' | '<', bind: (value: Value, column: SortColumn) => string, at = 0): string {
    const [column, value] = [this.order[at] as SortColumn, place[at] ?? null];
    const name = this.dialect.quote(column.name);
    const compare = (operator: string): string => {
      if (value === null)
        return { '>': `${name} is not null`, '>=': '1 = 1', '<': '1 = 0' }[operator] ?? `${name} is null`;
      const test = `${name} ${operator} ${bind(value, column)}`;
      return side === '<' && column.nullable !== false ? `(${test} or ${name} is null)` : test;
    };
    if (at === this.order.length - 1) return compare(side === '>' ? '>' : '<=');
    return `${compare(`${side}=`)} and (${compare(side)} or ${this.beyond(place, side, bind, at + 1)})`;
  }
}
