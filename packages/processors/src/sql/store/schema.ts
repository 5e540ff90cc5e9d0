import type { ValueObject } from '@millrace/records';
import { type Context, Fault } from '@millrace/sdk';
import type { Database } from '../database.ts';
import type { Table } from '../dialect.ts';
import type { KeyedTable } from '../keys/by-keys.ts';
import { columnFor, neededColumn } from '../keys/columns.ts';
import type { StoreConfig } from '../sql-store.ts';
import { addition, creation, newColumns, tableFor } from './new-columns.ts';

/** People alter tables while a flow runs. */
const DESCRIPTION_LASTS_MS = 2000;

/** What a store knows of its table. It creates the table, and adds columns if it may. */
export class Schema {
  known: KeyedTable | undefined;
  private describedAt = 0;
  private readonly keyFields: string[];

  constructor(
    private readonly database: Database,
    private readonly config: StoreConfig,
    private readonly context: Context,
  ) {
    this.keyFields = config.key.map(([name]) => name);
  }

  /** The table as it is known, if that is recent and has a column for each of these fields. */
  fitting(fields: string[]): KeyedTable | undefined {
    const { known } = this;
    const isRecent = performance.now() - this.describedAt < DESCRIPTION_LASTS_MS;
    const needsNone = this.config.ignoreOtherFields && !this.config.addColumns;
    return known && isRecent && (needsNone || fields.every((field) => columnFor(known.table, field)))
      ? known
      : undefined;
  }

  async describe(): Promise<KeyedTable | undefined> {
    const found = await this.database.describe(this.config.table);
    const table = found && { ...found, ignoresUnderscores: this.config.ignoreUnderscores };
    this.known = table && { table, key: this.keyFields.map((field) => neededColumn(table, field)) };
    this.describedAt = performance.now();
    const generated = this.known?.key.find((column) => column.generated);
    if (generated)
      throw new Fault(
        'sql_key_generated',
        `The key column "${generated.name}" is generated, so it cannot be written. Choose another key.`,
      );
    return this.known;
  }

  /** Undefined if there is no table, and nothing to make one from. */
  async fit(records: ValueObject[]): Promise<KeyedTable | undefined> {
    const { database, config, keyFields } = this;
    const { dialect } = database;
    const table = (await this.describe())?.table;
    if (!table) {
      const wanted = tableFor(database.quoteTable(config.table), records, keyFields, dialect);
      if (wanted.columns.length > 0) await this.change(creation(wanted, dialect), () => true);
    } else if (config.addColumns) {
      for (const column of newColumns(records, table, [], dialect))
        await this.change(addition(table, column, dialect), (now) => columnFor(now, column.name) !== undefined);
    }
    return this.known;
  }

  private async change(sql: string, isDone: (table: Table) => boolean): Promise<void> {
    const error = await this.database.query(sql).then(
      () => this.context.inform(`Ran: ${sql}`),
      (it: unknown) => it,
    );
    const now = await this.describe();
    // Another writer may have been quicker.
    if (error && !(now && isDone(now.table))) throw error;
  }
}
