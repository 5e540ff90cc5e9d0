import type { OwnerContext } from '@millrace/sdk';
import { digest } from '@millrace/sdk/kit/values/value-key';
import type { Database } from '../database.ts';
import { parseTableName, qualified } from '../dialect.ts';

const TABLE = 'millrace_receipts';
/** A batch this far back has long been committed by the engine, and will not come again. */
const KEPT_BATCHES = 200;

const partsOf = (deliveryId: string): [batch: string, row: number] => {
  const dot = deliveryId.lastIndexOf('.');
  return [deliveryId.slice(0, dot), Number(deliveryId.slice(dot + 1))];
};

/**
 * Records with no key cannot be found again. So a receipt for them is written in the same transaction, and a batch
 * that is repeated after a crash adds only those that have none.
 */
export class Receipts {
  private readonly setting: string;
  private readonly name: string;
  private readonly run: string;
  private readonly recent = new Set<string>();
  private exists = false;

  constructor(
    private readonly database: Database,
    private readonly table: string,
    private readonly context: OwnerContext,
  ) {
    const name = { schema: parseTableName(table)?.schema, table: TABLE };
    this.setting = qualified(name, (part) => `"${part.replaceAll('"', '""')}"`);
    this.name = qualified(name, database.dialect.quote);
    this.run = digest(`${context.runStamp.id} ${context.processorId}`);
  }

  async prepare(): Promise<void> {
    const { database, name } = this;
    if (this.exists) return;
    const text = database.dialect.columnType('text');
    const id = database.dialect.columnType('text', { key: true });
    if (!(await database.describe(this.setting))) {
      await database
        .query(
          `create table if not exists ${name} (batch ${id} not null, first_row integer not null, row_list ${text}, run ${id}, primary key (batch, first_row))`,
        )
        .catch(async (error) => {
          if (!(await database.describe(this.setting))) throw error;
        });
    }
    this.exists = true;
  }

  /** Inside a transaction: notes these records of one batch, and tells for each whether it is new. */
  async add(deliveryIds: string[]): Promise<boolean[]> {
    const { database, name, recent } = this;
    const mark = database.dialect.placeholder;
    const batch = digest(`${this.table} ${this.context.processorId} ${partsOf(deliveryIds[0] as string)[0]}`);
    const earlier = await database.query(`select row_list from ${name} where batch = ${mark(1)}`, [batch]);
    const stored = new Set(earlier.rows.flatMap(([list]) => String(list).split(',').map(Number)));
    const rows = deliveryIds.map((id) => partsOf(id)[1]);
    const fresh = rows.filter((row) => !stored.has(row));
    if (fresh.length > 0) {
      const marks = [1, 2, 3, 4].map(mark).join(', ');
      await database.query(`insert into ${name} (batch, first_row, row_list, run) values (${marks})`, [
        batch,
        `${fresh[0]}`,
        fresh.join(),
        this.run,
      ]);
    }
    const [oldest = ''] = recent.add(batch);
    if (recent.size > KEPT_BATCHES && recent.delete(oldest))
      await database.query(`delete from ${name} where batch = ${mark(1)}`, [oldest]);
    return rows.map((row) => !stored.has(row));
  }

  /** At a run's end, all of its batches are committed. */
  async clear(): Promise<void> {
    const { database, name } = this;
    if (this.exists || (await database.describe(this.setting)))
      await database.query(`delete from ${name} where run = ${database.dialect.placeholder(1)}`, [this.run]);
  }
}
