// The statements that write rows. In them `t` is the table, and `s` the new rows, with the columns c0, c1 and so on.
import type { Dialect, TableColumn } from '../dialect.ts';
import type { KeyedTable } from '../keys/by-keys.ts';

const STAGE = 'millrace_rows';

export const namesOf = (columns: TableColumn[], { quote }: Dialect): string =>
  columns.map(({ name }) => quote(name)).join(', ');

/** A plain insert of so many rows. */
export function insertion(target: string, columns: TableColumn[], rows: number, dialect: Dialect): string {
  const { length } = columns;
  const mark = (row: number, at: number): string => (dialect.name === 'postgres' ? `$${row * length + at + 1}` : '?');
  const values = Array.from({ length: rows }, (_, row) => `(${columns.map((_, at) => mark(row, at)).join(', ')})`);
  return `insert into ${target} (${namesOf(columns, dialect)})${overriding(columns)} values ${values.join(', ')}`;
}

const overriding = (columns: TableColumn[]): string =>
  columns.some((it) => it.alwaysIdentity) ? ' overriding system value' : '';

/** Byte for byte: a collation would miss a change of letter case, and some types have no equality. */
function differs(stored: string, given: string, { kind }: TableColumn, { name }: Dialect): string {
  if (name === 'sqlite') return `${stored} is not ${given} collate binary`;
  const isText = ['text', 'json', 'array', 'other'].includes(kind);
  if (name === 'mysql')
    return isText ? `not (cast(${stored} as binary) <=> cast(${given} as binary))` : `not (${stored} <=> ${given})`;
  return isText || kind === 'decimal'
    ? `${stored}::text collate "C" is distinct from ${given}::text`
    : `${stored} is distinct from ${given}`;
}

function partsOf({ table, key }: KeyedTable, columns: TableColumn[], dialect: Dialect) {
  const stored = ({ name }: TableColumn): string => `t.${dialect.quote(name)}`;
  const given = ({ name }: TableColumn): string => `s.c${columns.findIndex((it) => it.name === name)}`;
  const updated = columns.filter((column) => !column.alwaysIdentity && !key.some(({ name }) => name === column.name));
  const target = (column: TableColumn): string =>
    dialect.name === 'mysql' ? stored(column) : dialect.quote(column.name);
  return {
    matches: key.map((column) => `${stored(column)} = ${given(column)}`).join(' and '),
    isNew: `${stored(key[0] as TableColumn)} is null`,
    hasChanged:
      updated.map((column) => differs(stored(column), given(column), column, dialect)).join(' or ') || 'false',
    assignments: updated.map((column) => `${target(column)} = ${given(column)}`).join(', '),
    insert: `insert into ${table.name} (${namesOf(columns, dialect)})${overriding(columns)} select ${columns.map(given).join(', ')}`,
  };
}

/** PostgreSQL: one statement, which takes an array for each column and answers how many it inserted and updated. */
export function upsertOfArrays(target: KeyedTable, columns: TableColumn[], dialect: Dialect): string {
  const { matches, isNew, hasChanged, assignments, insert } = partsOf(target, columns, dialect);
  const { name } = target.table;
  // A cast to a type with a length would cut the value, where the assignment refuses it.
  const typeOf = ({ type }: TableColumn): string => type.replace(/^bit( varying)?\(\d+\)/, 'varbit');
  const casts = columns.map((column, at) => `c${at}::${typeOf(column)} as c${at}`);
  const arrays = columns.map((_, at) => `unnest($${at + 1}::text[]) as c${at}`);
  const update = assignments
    ? `update ${name} t set ${assignments} from work s where not s.is_new and ${matches} returning 1`
    : 'select 1 where false';
  return `with work as (
  select s.*, ${isNew} as is_new from (select ${casts.join(', ')} from (select ${arrays.join(', ')}) given) s
  left join ${name} t on ${matches} where ${isNew} or ${hasChanged}
), updated as (${update}
), inserted as (${insert} from work s where s.is_new returning 1
) select (select count(*) from inserted), (select count(*) from updated)`;
}

/** MySQL and SQLite: the rows go to a temporary table with the same types, where the server compares them. */
export function upsertByStage(target: KeyedTable, columns: TableColumn[], dialect: Dialect) {
  const { matches, isNew, hasChanged, assignments, insert } = partsOf(target, columns, dialect);
  const [{ name }, isMySql] = [target.table, dialect.name === 'mysql'];
  const stage = isMySql ? STAGE : `temp.${STAGE}`;
  const copies = columns.map((column, at) => `t.${dialect.quote(column.name)} as c${at}`);
  const joined = `from ${stage} s left join ${name} t on ${matches}`;
  return {
    stage,
    columns: columns.map((column, at) => ({ ...column, name: `c${at}` })),
    drop: `drop ${isMySql ? 'temporary ' : ''}table if exists ${stage}`,
    // The outer join lets every column take NULL.
    create: `create temporary table ${STAGE} as select ${copies.join(', ')} from (select 1) one left join ${name} t on false limit 0`,
    count: `select count(case when ${isNew} then 1 end), count(case when not (${isNew}) and (${hasChanged}) then 1 end) ${joined}`,
    update: isMySql
      ? `update ${stage} s straight_join ${name} t on ${matches} set ${assignments} where ${hasChanged}`
      : `update ${name} as t set ${assignments} from ${stage} s where ${matches} and (${hasChanged})`,
    insert: `${insert} ${joined} where ${isNew}`,
  };
}
