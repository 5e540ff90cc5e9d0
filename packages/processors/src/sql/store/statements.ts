// The statements that write rows. In them `t` is the table, and `s` the new rows, with the columns c0, c1 and so on.
import type { Dialect, TableColumn } from '../dialect.ts';
import type { KeyedTable } from '../keys/by-keys.ts';

const STAGE = 'millrace_rows';
const CHANGES = 'millrace_changes';

export const namesOf = (columns: TableColumn[], { quote }: Dialect): string =>
  columns.map(({ name }) => quote(name)).join(', ');

/** Inserts so many rows. PostgreSQL gets them as the lines of a COPY. */
export function insertion(target: string, columns: TableColumn[], rows: number, dialect: Dialect): string {
  const names = namesOf(columns, dialect);
  if (dialect.name === 'postgres') return `copy ${target} (${names}) from stdin`;
  return `insert into ${target} (${names}) values ${new Array(rows).fill(`(${columns.map(() => '?')})`).join(', ')}`;
}

const overriding = (columns: TableColumn[]): string =>
  columns.some((it) => it.alwaysIdentity) ? ' overriding system value' : '';

/** Byte for byte: a collation would miss a change of letter case, and some types have no equality. */
function differs(stored: string, given: string, { kind, scale }: TableColumn, { name }: Dialect): string {
  if (name === 'sqlite') return `${stored} is not ${given} collate binary`;
  const isText = ['text', 'json', 'array', 'other'].includes(kind);
  if (name === 'mysql')
    return isText ? `not (cast(${stored} as binary) <=> cast(${given} as binary))` : `not (${stored} <=> ${given})`;
  return isText || (kind === 'decimal' && scale === undefined)
    ? `${stored}::text collate "C" is distinct from ${given}::text`
    : `${stored} is distinct from ${given}`;
}

/** The rows go to a temporary table with the same types, where the server compares them with the stored ones. */
export function stagedStatements({ table, key }: KeyedTable, columns: TableColumn[], dialect: Dialect) {
  const [{ name }, isMySql] = [table, dialect.name === 'mysql'];
  const stored = (column: TableColumn): string => `t.${dialect.quote(column.name)}`;
  const given = (column: TableColumn): string => `s.c${columns.findIndex((it) => it.name === column.name)}`;
  const updated = columns.filter((column) => !column.alwaysIdentity && !key.some((it) => it.name === column.name));
  const assignments = updated.map((it) => `${isMySql ? stored(it) : dialect.quote(it.name)} = ${given(it)}`).join(', ');
  const hasChanged = updated.map((it) => differs(stored(it), given(it), it, dialect)).join(' or ') || 'false';
  const matches = key.map((column) => `${stored(column)} = ${given(column)}`).join(' and ');
  const isNew = key.map((column) => `${stored(column)} is null`).join(' and ');
  const temporary = { postgres: 'pg_temp.', sqlite: 'temp.', mysql: '' }[dialect.name];
  const stage = temporary + STAGE;
  // MySQL would lock each stored row that it compared for a second table.
  const changes = isMySql ? stage : temporary + CHANGES;
  const copies = columns.map((column, at) => `${stored(column)} as c${at}`);
  const lifetime = dialect.name === 'postgres' ? ' on commit drop' : '';
  const joined = (rows: string): string => `from ${rows} s left join ${name} t on ${matches}`;
  const remake = (it: string, select: string): string[] => [
    `drop ${isMySql ? 'temporary ' : ''}table if exists ${temporary}${it}`,
    `create temporary table ${it}${lifetime} as select ${select}`,
  ];
  const insert = `insert into ${name} (${namesOf(columns, dialect)})${overriding(columns)} select ${columns.map(given).join(', ')}`;
  const update = isMySql
    ? `update ${stage} s straight_join ${name} t on ${matches} set ${assignments} where ${hasChanged}`
    : `update ${name} as t set ${assignments} from ${changes} s where ${matches} and (${hasChanged})`;
  return {
    stage,
    columns: columns.map((column, at) => ({ ...column, name: `c${at}`, alwaysIdentity: false })),
    // The outer join lets every column take NULL.
    create: remake(STAGE, `${copies.join(', ')} from (select 1) one left join ${name} t on false limit 0`),
    compare: isMySql ? [] : remake(CHANGES, `s.* ${joined(stage)} where ${isNew} or ${hasChanged}`),
    count: `select count(case when ${isNew} then 1 end), count(case when not (${isNew}) and (${hasChanged}) then 1 end) ${joined(changes)}`,
    update: assignments ? update : undefined,
    insertNew: `${insert} ${joined(changes)} where ${isNew}`,
    insertAll: `${insert} from ${stage} s`,
  };
}
