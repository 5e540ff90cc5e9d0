// What the engine's routes and commands ask of a flow's databases.

import type { DatabaseCheck, ReplicationSlot } from '@millrace/flow/api';
import { Fault, type State } from '@millrace/sdk';
import { z } from 'zod';
import { type Database, type DatabaseContext, openDatabase } from './database.ts';
import { sqlAccess, sqlUri, tableName } from './settings.ts';
import { dropSlot, SLOT_KEY, slotsOf } from './watch/slot.ts';

export { sizeText } from './watch/slot.ts';

const DESCRIBED_TABLES = 40;

/** Only what connecting needs, since the other settings may not be filled in yet. */
const connection = z.object({ uri: sqlUri(), ...sqlAccess });

type Settings = Record<string, unknown>;

async function withDatabase<Answer>(
  settings: Settings,
  context: DatabaseContext,
  readOnly: boolean,
  work: (database: Database) => Promise<Answer>,
): Promise<Answer> {
  const { data, error } = connection.safeParse(settings);
  if (!data) throw new Fault('sql_bad_uri', settings.uri ? String(error.issues[0]?.message) : 'Give a URI first.');
  const database = await openDatabase(data, context, { readOnly });
  return work(database).finally(() => database.close());
}

/** Reads nothing but the catalogue, and makes no SQLite file. */
export async function checkDatabase(
  settings: Settings,
  isWritten: boolean,
  context: DatabaseContext,
): Promise<DatabaseCheck> {
  const check: DatabaseCheck = { ok: true, stages: [], tables: [] };
  const pass = (name: string, message: string): void => void check.stages.push({ name, ok: true, message });
  const table = tableName().safeParse(settings.table).data;
  try {
    await withDatabase(settings, context, true, async (database) => {
      const names = await database.tables();
      pass('Connect', `${database.address.label} has ${names.length} ${names.length === 1 ? 'table' : 'tables'}.`);
      const words = new Set([table, ...String(settings.query ?? settings.statement).split(/[^\p{L}\d_.]+/u)]);
      for (const [at, name] of names.entries()) {
        const isWanted = at < DESCRIBED_TABLES || words.has(name);
        // A table that the user may not read is still offered.
        const described = isWanted ? await database.describe(name).catch(() => undefined) : undefined;
        check.tables.push({ name, columns: described?.columns.map(({ name, type }) => ({ name, type })) ?? [] });
      }
      if (table === undefined) return;
      if (isWritten && !(await database.describe(table))) return pass('Table', `"${table}" will be created.`);
      const { name, columns, primaryKey } = await database.table(table);
      if (!isWritten) await database.query(`select * from ${name} limit 0`);
      pass(
        'Table',
        `It has ${columns.length} columns, and ${primaryKey.length > 0 ? `the key ${primaryKey.join(', ')}` : 'no primary key'}.`,
      );
    });
  } catch (error) {
    const { message } = error as Error;
    if (isWritten && message.includes('there is no such file')) pass('Connect', 'The file will be created.');
    else {
      check.ok = false;
      check.stages.push({ name: check.stages.length === 0 ? 'Connect' : 'Table', ok: false, message });
    }
  }
  return check;
}

export interface OwnSlot {
  /** Undefined if the server no longer has it. */
  describe(): Promise<Omit<ReplicationSlot, 'processor'> | undefined>;
  drop(): Promise<void>;
}

/** The slot that a processor has made, if it is a SqlWatch that has run. */
export async function slotOf(
  { type, config }: { type: string; config: Settings },
  state: Pick<State, 'get'>,
  context: DatabaseContext,
): Promise<OwnSlot | undefined> {
  const name = type === 'SqlWatch' && (await state.get(SLOT_KEY));
  if (typeof name !== 'string') return undefined;
  return {
    describe: () =>
      withDatabase(config, context, true, async (database) => {
        const slot = (await slotsOf(database)).find((it) => it.name === name);
        if (!slot) return undefined;
        const { name: _name, ...status } = slot;
        return { name, server: database.address.label, status };
      }).catch(({ message }) => ({ name, server: 'PostgreSQL', problem: message })),
    drop: () => withDatabase(config, context, false, (database) => dropSlot(database, name)),
  };
}
