import pg from 'pg';
import {
  type Dialect,
  doubleQuoted,
  type Kind,
  keysOf,
  namePart,
  qualified,
  type Session,
  type Table,
  type TableColumn,
  type TableName,
  type Trouble,
} from '../dialect.ts';
import { connectClient, PostgresSession } from './session.ts';

const TYPES: Partial<Record<Kind, string>> = {
  boolean: 'boolean',
  integer: 'bigint',
  float: 'double precision',
  decimal: 'numeric',
  instant: 'timestamptz',
  timestamp: 'timestamp',
  date: 'date',
  time: 'time',
  uuid: 'uuid',
  bytes: 'bytea',
  json: 'jsonb',
  array: 'jsonb',
};

/** By SQLSTATE. The first that matches counts. */
const TROUBLES: [RegExp, Trouble][] = [
  [/^(22|23|44|21000|P000|54000)/, 'row'],
  [/^(08(?!P01)|57P0)/, 'unreachable'],
  [/^(40|53|55P03|55006)/, 'busy'],
  [/^28/, 'signIn'],
  [/^(42501|25006)/, 'notAllowed'],
  [/^3D000/, 'noDatabase'],
];

const RELATIONS = `from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
  where relkind in ('r', 'p', 'v', 'm', 'f')`;

/** A name means itself, and else what it would mean without quotes. */
const FIND = `select c.oid, nspname, relname ${RELATIONS} and relname in ($2::text, lower($2))
  and case when $1::text is null then pg_table_is_visible(c.oid) else nspname in ($1, lower($1)) end
  order by relname = $2 desc, nspname = $1 desc limit 1`;

const COLUMNS = `select attname, format_type(atttypid, atttypmod), atttypid, atttypmod, attnotnull, attgenerated, attidentity, atthasdef
  from pg_catalog.pg_attribute where attrelid = $1 and attnum > 0 and not attisdropped order by attnum`;

const KEYS = `select indexrelid, indisprimary::int, attname
  from pg_catalog.pg_index cross join unnest(indkey) with ordinality k(number, place)
  left join pg_catalog.pg_attribute on attrelid = indrelid and attnum = number
  where indrelid = $1 and indisunique and indisvalid and indpred is null and place <= indnkeyatts
  order by indexrelid, place`;

const WRITERS = `select distinct virtualtransaction from pg_catalog.pg_locks
  where mode = 'RowExclusiveLock' and database = (select oid from pg_catalog.pg_database where datname = current_database())
  and ($1::regclass is null or relation = $1::regclass or relation in (select relid from pg_partition_tree($1::regclass)))`;

async function describe(session: Session, name: TableName): Promise<Table | undefined> {
  const [[id, schema, table] = []] = (await session.query(FIND, [name.schema ?? null, name.table])).rows;
  if (id === undefined) return undefined;
  const columns: TableColumn[] = [];
  for (const row of (await session.query(COLUMNS, [id])).rows) {
    const [column, type, typeId, modifier, notNull, generated, identity, hasDefault] = row;
    columns.push({
      name: String(column),
      type: String(type),
      ...(await (session as PostgresSession).types.of(Number(typeId), Number(modifier))),
      nullable: notNull === 'f',
      generated: generated !== '',
      alwaysIdentity: identity === 'a',
      hasDefault: hasDefault === 't' || identity !== '',
    });
  }
  const keys = keysOf((await session.query(KEYS, [id])).rows);
  return { name: qualified({ schema: String(schema), table: String(table) }, doubleQuoted), columns, ...keys };
}

export const postgres: Dialect = {
  name: 'postgres',
  maxParameters: 65_535,
  begin: 'begin',
  quote: doubleQuoted,
  placeholder: (number) => `$${number}`,
  columnType: (kind) => TYPES[kind] ?? 'text',
  describe,

  async connect(address, readOnly) {
    const client = await connectClient(address);
    if (readOnly) await client.query('set default_transaction_read_only = on');
    return new PostgresSession(client);
  },

  async tables(session) {
    const { rows } = await session.query(`select case when not pg_table_is_visible(c.oid) then nspname end, relname
      ${RELATIONS} and nspname !~ '^(pg_|information_schema$)' and not relispartition order by 1 nulls first, 2`);
    return rows.map((parts) => parts.flatMap((part) => (part === null ? [] : namePart(String(part)))).join('.'));
  },

  openWriters: async (session, table) => (await session.query(WRITERS, [table ?? null])).rows.map(String),

  troubleOf(error) {
    if (error instanceof pg.DatabaseError) {
      return TROUBLES.find(([codes]) => codes.test(String(error.code)))?.[1] ?? 'statement';
    }
    // The driver's own errors have no code.
    if (error.message.startsWith('SASL')) return 'signIn';
    return /^Connection terminated|not queryable$|^timeout expired/.test(error.message) ? 'unreachable' : undefined;
  },
};
