import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Dialect,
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
import { MySqlSession } from './session.ts';

const TYPES: Partial<Record<Kind, string>> = {
  boolean: 'boolean',
  integer: 'bigint',
  float: 'double',
  decimal: 'decimal(65,30)',
  // `timestamp` ends in 2038. This holds the time in UTC.
  instant: 'datetime(6)',
  timestamp: 'datetime(6)',
  date: 'date',
  time: 'time(6)',
  uuid: 'char(36)',
  json: 'json',
  array: 'json',
};

const BY_TROUBLE: [Trouble, ...numbers: number[]][] = [
  ['row', 1153, 1242, 1264, 1265, 1292, 1364, 1366, 1367, 1411, 1416, 1526, 1644, 3140, 3819, 3854, 3988, 4025],
  ['busy', 1021, 1040, 1114, 1203, 1205, 1213, 1226, 1412, 1615],
  ['unreachable', 1053, 1152, 1158, 1159, 1160, 1161, 1927, 4031],
  ['signIn', 1045, 1130, 1251, 1698, 3159],
  ['notAllowed', 1044, 1142, 1143, 1227, 1290, 1792],
  ['noDatabase', 1046, 1049],
];
const TROUBLES = new Map(BY_TROUBLE.flatMap(([trouble, ...numbers]) => numbers.map((number) => [number, trouble])));
const NO_SUCH_TABLE = 1146;
const NEEDS_PROCESS_RIGHT = 1227;
const AMBIGUOUS_COLUMN = 1052;

const OF_TABLE = 'where table_schema = coalesce(?, database()) and table_name = ?';

const COLUMNS = `select column_name, column_type, is_nullable, extra, column_default, character_maximum_length, numeric_precision
  from information_schema.columns ${OF_TABLE} order by ordinal_position`;

const KEYS = `select index_name, index_name = 'PRIMARY', column_name
  from information_schema.statistics ${OF_TABLE} and non_unique = 0 order by index_name, seq_in_index`;

const quote = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

async function describe(session: Session, tableName: TableName): Promise<Table | undefined> {
  const name = qualified(tableName, quote);
  const place = [tableName.schema ?? null, tableName.table];
  const { rows } = await session.query(COLUMNS, place);
  // Only a result tells that MariaDB's text column holds JSON.
  const list = rows.map(([column]) => quote(String(column))).join(', ') || '*';
  const empty = await session.query(`select ${list} from ${name} limit 0`).catch((error) => {
    if (error.errno !== NO_SUCH_TABLE) throw error;
  });
  if (!empty) return undefined;
  const columns = empty.columns.map((column, at): TableColumn => {
    const [, type, nullable, extra, fallback, length, precision] = rows[at] ?? [];
    return {
      ...column,
      type: String(type),
      ...(/^(enum|set)\(/.test(String(type)) && { kind: 'other' }),
      ...(/^(var)?char/.test(String(type)) && { length: Number(length) }),
      ...(column.kind === 'decimal' && { precision: Number(precision) }),
      nullable: nullable === 'YES',
      generated: /(VIRTUAL|STORED) GENERATED/.test(String(extra)),
      hasDefault: (fallback !== null && fallback !== 'NULL') || /auto_increment/.test(String(extra)),
    };
  });
  return { name, columns, ...keysOf((await session.query(KEYS, place)).rows) };
}

export const mysql: Dialect = {
  name: 'mysql',
  maxParameters: 65_535,
  begin: 'start transaction',
  quote,
  placeholder: () => '?',
  connect: MySqlSession.open,
  describe,

  columnType(kind, { key = false } = {}) {
    if (kind === 'bytes') return key ? 'varbinary(255)' : 'longblob';
    // In the default collation, keys that differ in case or accents would be one key.
    return TYPES[kind] ?? (key ? 'varchar(255) collate utf8mb4_bin' : 'longtext character set utf8mb4');
  },

  async tables(session) {
    const sql = 'select table_name from information_schema.tables where table_schema = database() order by 1';
    return (await session.query(sql)).rows.map(([name]) => namePart(String(name)));
  },

  async openWriters(session) {
    // The server renews this list only after 100 ms in which no one has read it.
    await sleep(120);
    const sql = 'select trx_id from information_schema.innodb_trx where trx_rows_modified > 0';
    const answer = await session.query(sql).catch((error) => {
      if (error.errno !== NEEDS_PROCESS_RIGHT) throw error;
    });
    return answer?.rows.map(String) ?? [];
  },

  troubleOf(error) {
    const { errno = 0, sqlState, fatal } = error as { errno?: number; sqlState?: string; fatal?: boolean };
    if (TROUBLES.has(errno)) return TROUBLES.get(errno);
    if (fatal || /closed state/.test(error.message)) return 'unreachable';
    if (sqlState === undefined) return undefined;
    return /^(22|23|45)/.test(sqlState) && errno !== AMBIGUOUS_COLUMN ? 'row' : 'statement';
  },
};
