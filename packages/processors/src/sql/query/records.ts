import { Fault } from '@millrace/sdk';
import type { Cell, Column, Dialect } from '../dialect.ts';
import { rowSpeller } from '../values/from-cell.ts';

/** As `rowSpeller`, for the result of a user's query. */
export function resultSpeller(columns: Column[], dialect: Dialect): (row: Cell[]) => string {
  const twice = columns.find(({ name }, at) => columns.findIndex((other) => other.name === name) < at);
  if (!twice) return rowSpeller(columns, dialect);
  const message = `The query gives two columns named "${twice.name}", and a record can keep only one. Rename one with AS.`;
  throw new Fault('sql_duplicate_column', message);
}
