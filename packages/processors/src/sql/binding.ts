import type { Database } from './database.ts';
import type { Cell, ColumnType, Dialect } from './dialect.ts';
import type { Values } from './parameters.ts';
import type { PostgresSession } from './postgres/session.ts';
import { namesIn, type Statement } from './statement.ts';
import { toCell } from './values/to-cell.ts';

export type Bound = [sql: string, parameters: Cell[]];
export type Bind = (values: Values) => Bound;

/** Turns `:name` into the dialect's placeholders. Call it outside a transaction. */
export async function binderOf(statement: Statement, database: Database): Promise<Bind> {
  const { dialect } = database;
  const { sql, names } = withPlaceholders(statement, dialect);
  // A list is an array for `= any(:ids)` and JSON for a jsonb column, and only the server knows which is meant.
  const types: ColumnType[] =
    dialect.name === 'postgres' && names.length > 0
      ? await database.use((session) => (session as PostgresSession).parameterTypes(sql))
      : [];
  const cellOf = (values: Values, name: string, at: number): Cell =>
    toCell(values.get(name), types[at]?.kind === 'array' ? types[at] : undefined, dialect);
  return (values) => [sql, names.map((name, at) => cellOf(values, name, at))];
}

function withPlaceholders(statement: Statement, dialect: Dialect): { sql: string; names: string[] } {
  const distinct = namesIn([statement]);
  const inOrder: string[] = [];
  const texts = statement.parts.map((part) => {
    if (typeof part === 'string') return part;
    inOrder.push(part.name);
    return dialect.placeholder(distinct.indexOf(part.name) + 1);
  });
  return { sql: texts.join(''), names: dialect.name === 'mysql' ? inOrder : distinct };
}
