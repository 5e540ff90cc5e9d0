import {
  type Cell,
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
import { SqliteError, SqliteSession } from './session.ts';
import { typeOf } from './types.ts';

/** `text` in a type's name keeps SQLite from turning what looks like a number into a float. */
const TYPES: Partial<Record<Kind, string>> = {
  boolean: 'boolean',
  integer: 'integer',
  float: 'real',
  decimal: 'decimal text',
  instant: 'timestamptz',
  uuid: 'uuid',
  bytes: 'blob',
  json: 'json text',
  array: 'json text',
};

const TROUBLES: [RegExp, Trouble][] = [
  [/CONSTRAINT|MISMATCH|TOOBIG/, 'row'],
  [/BUSY|LOCKED|FULL|PROTOCOL/, 'busy'],
  [/ENDED/, 'unreachable'],
  [/READONLY|PERM/, 'notAllowed'],
  [/CANTOPEN|NOTADB|CORRUPT/, 'noDatabase'],
];

const COLUMNS =
  'select name, type, "notnull", dflt_value, pk, hidden from pragma_table_xinfo(?1, ?2) where hidden != 1';

const KEYS = `select list.name, 0, info.name from pragma_index_list(?1, ?2) list, pragma_index_info(list.name, ?2) info
  where list."unique" and not list.partial and list.origin != 'pk' order by list.seq, info.seqno`;

async function describe(session: Session, name: TableName): Promise<Table | undefined> {
  const place = [name.table, name.schema ?? 'main'];
  const { rows } = await session.query(COLUMNS, place);
  if (rows.length === 0) return undefined;
  const primary = rows.filter((row) => row[4]).sort((a, b) => Number(a[4]) - Number(b[4]));
  const columns = rows.map(([column, type, notNull, fallback, inKey, hidden]): TableColumn => {
    const isRowId = primary.length === 1 && Boolean(inKey) && /^integer$/i.test(String(type));
    return {
      name: String(column),
      type: String(type),
      ...typeOf(String(type)),
      nullable: !notNull && !isRowId,
      generated: Boolean(hidden),
      hasDefault: fallback !== null || isRowId,
    };
  });
  const primaryRows = primary.map(([column = null]): Cell[] => ['', 1, column]);
  const keys = keysOf([...primaryRows, ...(await session.query(KEYS, place)).rows]);
  return { name: qualified(name, doubleQuoted), columns, ...keys };
}

export const sqlite: Dialect = {
  name: 'sqlite',
  maxParameters: 32_766,
  // A transaction that only later asks to write fails at once if another has written meanwhile.
  begin: 'begin immediate',
  quote: doubleQuoted,
  placeholder: (number) => `?${number}`,
  columnType: (kind) => TYPES[kind] ?? 'text',
  connect: SqliteSession.open,
  describe,
  // There is one writer at a time, so none is overtaken.
  openWriters: async () => [],

  async tables(session) {
    const sql =
      "select name from sqlite_schema where type in ('table', 'view') and name not glob 'sqlite_*' order by 1";
    return (await session.query(sql)).rows.map(([name]) => namePart(String(name)));
  },

  troubleOf(error) {
    if (!(error instanceof SqliteError)) return undefined;
    return TROUBLES.find(([codes]) => codes.test(error.code))?.[1] ?? 'statement';
  },
};
