import { setTimeout as sleep } from 'node:timers/promises';
import { decodeValue } from '@millrace/records';
import { Fault, type SourceContext } from '@millrace/sdk';
import type { Change } from '@millrace/sdk/kit/changes/changes';
import type { ChangedRecord } from '@millrace/sdk/kit/changes/follow-changes';
import type { Database } from '../database.ts';
import type { Cell, Column, Table } from '../dialect.ts';
import type { PostgresSession } from '../postgres/session.ts';
import { rowSpeller } from '../values/from-cell.ts';
import type { LoggedColumn, RowMessage, Tuple } from './pgoutput.ts';
import { START_OVER } from './slot.ts';

type Row = (Cell | undefined)[];

interface Relation {
  /** Those of the log, and then the generated ones that it lacks. */
  columns: Column[];
  /** Where the primary key's columns are. */
  key: number[];
  spell(row: Row): string;
}

const IS_UNDER_WAY = "select 1 from pg_locks where locktype = 'transactionid' and transactionid = $1::xid";

/** Turns the log's rows into whole records. */
export class RowChanges {
  private readonly relations = new Map<number, Relation>();
  private visibleXid: number | undefined;

  constructor(
    private readonly database: Database,
    private readonly table: Table,
    private readonly context: SourceContext,
  ) {}

  /** The log says what columns a table had before the first row that has them. */
  async learn(id: number, logged: LoggedColumn[]): Promise<void> {
    const { database, table } = this;
    const key = table.primaryKey.map((name) => logged.findIndex((it) => it.name === name && it.isIdentity));
    if (key.includes(-1)) {
      const message = `The log lacks the primary key of ${table.name}: that, or its replica identity, was changed. ${START_OVER}`;
      throw new Fault('sql_replica_identity', message);
    }
    const columns: Column[] = [];
    for (const { name, typeId, modifier } of logged) {
      columns.push({ name, ...(await database.use((it) => (it as PostgresSession).types.of(typeId, modifier))) });
    }
    columns.push(...table.columns.filter(({ name, generated }) => generated && !logged.some((it) => it.name === name)));
    this.relations.set(id, { columns, key, spell: rowSpeller(columns, database.dialect) });
  }

  async of({ kind, relation: id, before, isBeforeWhole, after }: RowMessage, xid: number): Promise<ChangedRecord[]> {
    const relation = this.relations.get(id) as Relation;
    const { columns, key, spell } = relation;
    const changed = (change: Change, row: Row): ChangedRecord => [change, decodeValue(spell(row))];
    const removal = (old: Tuple): ChangedRecord =>
      changed(
        'removed',
        old.map((cell, at) => (key.includes(at) ? cell : undefined)),
      );
    if (!after) return [removal(before as Tuple)];
    const row: Row = columns.map((_, at) => {
      return after[at] === undefined && (isBeforeWhole || key.includes(at)) ? (before?.[at] ?? undefined) : after[at];
    });
    if (row.includes(undefined)) await this.fill(row, relation, xid);
    if (before && key.some((at) => before[at] !== row[at])) return [removal(before), changed('new', row)];
    return [changed(kind === 'insert' ? 'new' : 'updated', row)];
  }

  /** Reads from the table what the log leaves out. If a later change has replaced a value, that change is still to come. */
  private async fill(row: Row, { columns, key }: Relation, xid: number): Promise<void> {
    const { database, table, context } = this;
    // A commit is in the log a moment before other sessions see it.
    while (this.visibleXid !== xid && (await database.query(IS_UNDER_WAY, [xid])).rows.length > 0) await sleep(10);
    this.visibleXid = xid;
    const tests = table.primaryKey.map((name, at) => `${database.dialect.quote(name)} = $${at + 1}`);
    const sql = `select * from ${table.name} where ${tests.join(' and ')}`;
    const now = await database.query(
      sql,
      key.map((at) => row[at] ?? null),
    );
    for (const [at, { name, kind }] of columns.entries()) {
      if (row[at] !== undefined) continue;
      row[at] = now.rows[0]?.[now.columns.findIndex((it) => it.name === name && it.kind === kind)];
      if (row[at] !== undefined) continue;
      const advice = `With ALTER TABLE ${table.name} REPLICA IDENTITY FULL, the log has every large value.`;
      context.warn(
        'sql_value_gone',
        `A change lacks "${name}": the log leaves it out, and the row has been removed since. ${advice}`,
      );
    }
  }
}
