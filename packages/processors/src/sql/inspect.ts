// What the editor and `millrace slots` ask of a database.

import { sizeText } from '@millrace/flow';
import type { TableListing } from '@millrace/flow/api';
import { type CheckStages, Fault, type SubscriptionContext, type SubscriptionDefinition } from '@millrace/sdk';
import type { ConnectionConfig } from './address.ts';
import { type Database, type DatabaseContext, openDatabase } from './database.ts';
import type { Table } from './dialect.ts';
import { dropSlot, SLOT_KEY, START_OVER, slotsOf } from './watch/slot.ts';

export interface TableUse {
  /** A missing table, or SQLite file, will be made. */
  creates?: boolean;
  /** Throws a Fault if the table will not do. */
  verify?(database: Database, table: Table, settings: object): Promise<unknown>;
}

async function withDatabase<Answer>(
  settings: ConnectionConfig,
  context: DatabaseContext,
  work: (database: Database) => Promise<Answer>,
  readOnly = true,
): Promise<Answer> {
  const database = await openDatabase(settings, context, { readOnly });
  return work(database).finally(() => database.close());
}

const isMissingFile = (error: unknown): boolean => String(error).includes('there is no such file');

async function aboutTable(
  database: Database,
  name: string,
  { creates, verify }: TableUse,
  settings: object,
): Promise<string> {
  if (creates && !(await database.describe(name))) return `"${name}" will be created.`;
  const table = await database.table(name);
  if (!creates) await database.query(`select * from ${table.name} limit 0`);
  await verify?.(database, table, settings);
  const key = table.primaryKey.length > 0 ? `Primary key: ${table.primaryKey.join(', ')}.` : 'It has no primary key.';
  return `Columns: ${table.columns.map((column) => column.name).join(', ')}. ${key}`;
}

/** Reads no row, and makes no SQLite file. */
export async function checkDatabase(
  settings: ConnectionConfig & { table?: string | undefined },
  context: DatabaseContext,
  use: TableUse,
): Promise<CheckStages> {
  const stages: CheckStages = [];
  try {
    await withDatabase(settings, context, async (database) => {
      const { length } = await database.tables();
      const message = `${database.address.label} has ${length} ${length === 1 ? 'table' : 'tables'}.`;
      stages.push({ name: 'Connect', ok: true, message });
      if (settings.table)
        stages.push({ name: 'Table', ok: true, message: await aboutTable(database, settings.table, use, settings) });
    });
    return stages;
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    if (use.creates && isMissingFile(error))
      return [{ name: 'Connect', ok: true, message: 'The file will be created.' }];
    return [...stages, { name: stages.length === 0 ? 'Connect' : 'Table', ok: false, message: error.message }];
  }
}

export function listTables(
  settings: ConnectionConfig,
  context: DatabaseContext,
  columnsOf: string[],
): Promise<TableListing[]> {
  const wanted = new Set(columnsOf.map((name) => name.toLowerCase()));
  return withDatabase(settings, context, async (database) => {
    const tables: TableListing[] = [];
    for (const name of await database.tables()) {
      // A table that the user may not read is still offered.
      const table = wanted.has(name.toLowerCase()) ? await database.describe(name).catch(() => undefined) : undefined;
      const columns = table?.columns.map(({ name, type }) => ({ name, quoted: database.dialect.quote(name), type }));
      tables.push({ name, quoted: database.quoteTable(name), columns });
    }
    return tables;
  }).catch((error) => (isMissingFile(error) ? [] : Promise.reject(error)));
}

export async function describeSlot(
  config: ConnectionConfig,
  context: SubscriptionContext,
): ReturnType<SubscriptionDefinition<unknown>['describe']> {
  const name = await context.state.get(SLOT_KEY);
  if (typeof name !== 'string') return undefined;
  return withDatabase(config, context, async (database) => {
    const slot = (await slotsOf(database)).find((it) => it.name === name);
    if (!slot) return undefined;
    if (slot.isLost) return { name, problem: `The server has dropped log that it needed. ${START_OVER}` };
    const note = `${database.address.label} keeps ${sizeText(slot.keptBytes)} of log for it.`;
    return { name, isActive: slot.isActive, lag: { amount: slot.lagBytes, unit: 'bytes' }, note };
  });
}

export async function dropOwnSlot(config: ConnectionConfig, context: SubscriptionContext): Promise<void> {
  const name = String(await context.state.get(SLOT_KEY));
  await withDatabase(config, context, (database) => dropSlot(database, name), false).catch((error) => {
    throw error.code === 'sql_busy' ? new Fault(error.code, `${error.message} Stop the flow first.`) : error;
  });
}
