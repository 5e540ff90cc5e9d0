import type { Address, DialectName } from './address.ts';

/** A value as a driver gives and takes it. From a server it is text in a session whose zone is UTC, or bytes. */
export type Cell = string | number | bigint | Buffer | null;

/** `instant` has a zone and `timestamp` has none. `any` is decided by each value, and `other` is carried as text. */
export type Kind =
  | 'boolean'
  | 'integer'
  | 'float'
  | 'decimal'
  | 'text'
  | 'instant'
  | 'timestamp'
  | 'date'
  | 'time'
  | 'uuid'
  | 'bytes'
  | 'json'
  | 'array'
  | 'any'
  | 'other';

export interface ColumnType {
  kind: Kind;
  /** What an array holds. */
  element?: ColumnType | undefined;
  /** A decimal's digits, or a float's bits: 24 or 53. */
  precision?: number | undefined;
  /** The digits after the point of a number, or of a time's seconds. */
  scale?: number | undefined;
  /** An integer that is stored as bits, for which MySQL would take the bytes of its text. */
  isBits?: boolean;
  /** The most characters of a text. */
  length?: number | undefined;
}

export interface Column extends ColumnType {
  name: string;
}

export interface TableColumn extends Column {
  /** As the server spells it, such as `numeric(10,2)`. */
  type: string;
  nullable: boolean;
  /** It is computed from other columns, and cannot be written. */
  generated: boolean;
  /** It is an identity column that takes a value only with OVERRIDING SYSTEM VALUE. */
  alwaysIdentity?: boolean;
  hasDefault: boolean;
}

export interface Table {
  /** Quoted, for use in a statement. */
  name: string;
  columns: TableColumn[];
  primaryKey: string[];
  /** The primary key too, but no index on an expression or on some of the rows. */
  uniqueKeys: string[][];
  /** A field also finds the column whose name differs in its underscores. */
  ignoresUnderscores?: boolean;
}

export interface Page {
  columns: Column[];
  rows: Cell[][];
}

export interface Result extends Page {
  /** The rows that were inserted, matched by an update, or deleted. */
  affected: number;
}

/** What a column's cells are in a line, unless they say otherwise. A `moment` may end in a Z, which MySQL cannot read. */
export type Content = 'text' | 'number' | 'float' | 'moment';

/** A statement that gives no rows, and any that it inserts as lines: for PostgreSQL those of COPY, and else those of tagged-lines.js. */
export type Step = [sql: string, lines?: Buffer];

/** One open connection. It throws the driver's own errors. */
export interface Session {
  query(sql: string, parameters?: readonly Cell[]): Promise<Result>;
  /** Gives at least one page. A session whose stream was left before its end can only be closed. */
  stream(sql: string, parameters: readonly Cell[]): AsyncIterable<Page>;
  /** Runs them in order, up to the first that fails, and as far as it can without waiting for this thread. */
  runAll(steps: Step[], contents: Content[]): Promise<void>;
  /** Ends whatever is under way, and never fails. */
  close(): Promise<void>;
}

/** `row` means that the values of a row were refused, and `statement` that the same would happen to any row. */
export type Trouble = 'row' | 'statement' | 'busy' | 'unreachable' | 'signIn' | 'notAllowed' | 'noDatabase';

export interface Dialect {
  name: DialectName;
  maxParameters: number;
  /** The statement that begins a transaction that will write. */
  begin: string;
  quote(name: string): string;
  /** Counted from 1. MySQL's are all alike, so give the parameters in the order of the text. */
  placeholder(number: number): string;
  /** The type for a new column that keeps any value of this kind. */
  columnType(kind: Kind, options?: { key?: boolean }): string;
  connect(address: Address, readOnly: boolean): Promise<Session>;
  describe(session: Session, name: TableName): Promise<Table | undefined>;
  /** Tables and views, as the setting `table` names them. */
  tables(session: Session): Promise<string[]>;
  /** Ids of others' open transactions that have written to a table, which is quoted, or with none to any. */
  openWriters(session: Session, table: string | undefined): Promise<string[]>;
  /** Undefined for an error that is not the database's. */
  troubleOf(error: Error): Trouble | undefined;
}

export interface TableName {
  schema: string | undefined;
  table: string;
}

const NAME_PART = /"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([^."`][^.]*)/;
const TABLE_NAME = new RegExp(`^(?:(?:${NAME_PART.source})\\.)?(?:${NAME_PART.source})$`);

/** Reads `table` or `schema.table`. A part that has a dot in it is written in double quotes. */
export function parseTableName(text: string): TableName | undefined {
  const match = text.includes('\0') ? null : TABLE_NAME.exec(text);
  const partAt = (at: number): string | undefined =>
    match?.[at]?.replaceAll('""', '"') ?? match?.[at + 1]?.replaceAll('``', '`') ?? match?.[at + 2];
  const table = partAt(4);
  return table === undefined ? undefined : { schema: partAt(1), table };
}

export const doubleQuoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** A part of the setting `table`. */
export const namePart = (name: string): string => (/[."`]/.test(name) ? doubleQuoted(name) : name);

export function qualified({ schema, table }: TableName, quote: Dialect['quote']): string {
  return schema === undefined ? quote(table) : `${quote(schema)}.${quote(table)}`;
}

/** From rows of an index's name, whether it is the primary key, and one of its columns or null for an expression. */
export function keysOf(rows: Cell[][]): Pick<Table, 'primaryKey' | 'uniqueKeys'> {
  const keys = new Map<string, Cell[]>();
  for (const [index, , column = null] of rows) keys.set(String(index), [...(keys.get(String(index)) ?? []), column]);
  return {
    primaryKey: rows.filter(([, isPrimary]) => Number(isPrimary) === 1).map(([, , column]) => String(column)),
    uniqueKeys: [...keys.values()].filter((key) => !key.includes(null)).map((key) => key.map(String)),
  };
}

export const PAGE_ROWS = 5000;
export const PAGE_BYTES = 2 ** 20;

export function sizeOfRow(row: readonly Cell[]): number {
  let size = 0;
  for (const cell of row) size += typeof cell === 'string' || Buffer.isBuffer(cell) ? cell.length + 4 : 8;
  return size;
}
