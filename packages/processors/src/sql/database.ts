import { didYouMean } from '@millrace/records';
import { type Context, Fault } from '@millrace/sdk';
import { type Address, addressOf, type ConnectionConfig, type DialectName } from './address.ts';
import {
  type Cell,
  type Dialect,
  type Page,
  parseTableName,
  qualified,
  type Result,
  type Session,
  type Table,
  type TableName,
} from './dialect.ts';
import { isCutOff, toFault } from './faults.ts';

export type DatabaseContext = Pick<Context, 'resolvePath' | 'signal'>;

const DIALECTS: Record<DialectName, () => Promise<Dialect>> = {
  postgres: async () => (await import('./postgres/dialect.ts')).postgres,
  mysql: async () => (await import('./mysql/dialect.ts')).mysql,
  sqlite: async () => (await import('./sqlite/dialect.ts')).sqlite,
};

/**
 * One connection, which is made on first use and again after it was lost. All that it throws are Faults. Its user
 * must not begin other work during a stream or a transaction.
 */
export class Database {
  private session: Promise<Session> | undefined;
  private wasReached = false;
  private isInTransaction = false;
  private readonly onAbort = (): void => void this.disconnect();

  constructor(
    readonly dialect: Dialect,
    readonly address: Address,
    private readonly context: DatabaseContext,
    private readonly readOnly: boolean,
  ) {
    context.signal.addEventListener('abort', this.onAbort);
  }

  query(sql: string, parameters: readonly Cell[] = []): Promise<Result> {
    return this.use((session) => session.query(sql, parameters));
  }

  /** The rows of a query in pages of about a megabyte, all as of one moment. There is at least one page. */
  stream(sql: string, parameters: readonly Cell[] = []): AsyncIterable<Page> {
    return this.follow((session) => session.stream(sql, parameters));
  }

  /** Commits if `work` returns, and else rolls back. */
  async transaction<Answer>(work: () => Promise<Answer>, begin = this.dialect.begin): Promise<Answer> {
    await this.query(begin);
    this.isInTransaction = true;
    try {
      const answer = await work();
      await this.query('commit');
      return answer;
    } catch (error) {
      await this.query('rollback').catch(() => this.disconnect());
      throw error;
    } finally {
      this.isInTransaction = false;
    }
  }

  /** The setting `table`, quoted. For a table that exists take its description's name, whose case may differ. */
  quoteTable(table: string): string {
    return qualified(parseTableName(table) as TableName, this.dialect.quote);
  }

  describe(table: string): Promise<Table | undefined> {
    return this.use((session) => this.dialect.describe(session, parseTableName(table) as TableName));
  }

  /** Describes a table that has to be there. */
  async table(name: string): Promise<Table> {
    const table = await this.describe(name);
    if (table) return table;
    const advice = didYouMean(name, await this.tables(), 'Check its name, its schema and the rights of the user.');
    throw new Fault('sql_no_table', `${this.address.label} has no table "${name}". ${advice}`);
  }

  tables(): Promise<string[]> {
    return this.use((session) => this.dialect.tables(session));
  }

  async use<Answer>(work: (session: Session) => Promise<Answer>): Promise<Answer> {
    try {
      return await work(await this.connected());
    } catch (error) {
      const fault = this.faultOf(error);
      if (isCutOff(fault)) await this.disconnect();
      throw fault;
    }
  }

  async *follow<Item>(work: (session: Session) => AsyncIterable<Item>): AsyncIterable<Item> {
    let isWhole = false;
    try {
      yield* work(await this.connected());
      isWhole = true;
    } catch (error) {
      throw this.faultOf(error);
    } finally {
      if (!isWhole) await this.disconnect();
    }
  }

  faultOf(error: unknown): unknown {
    const { signal } = this.context;
    return signal.aborted ? signal.reason : toFault(error, this.dialect, this.address, this.wasReached);
  }

  async close(): Promise<void> {
    this.context.signal.removeEventListener('abort', this.onAbort);
    await this.disconnect();
  }

  private async connected(): Promise<Session> {
    const { signal } = this.context;
    signal.throwIfAborted();
    // On a new connection, the rest of a transaction would be committed statement by statement.
    if (!this.session && this.isInTransaction) {
      throw new Fault('sql_unreachable', `${this.address.label} was lost during a transaction.`, { passing: true });
    }
    this.session ??= this.dialect.connect(this.address, this.readOnly).catch((error) => {
      this.session = undefined;
      throw error;
    });
    const session = await this.session;
    this.wasReached = true;
    return session;
  }

  private async disconnect(): Promise<void> {
    const { session } = this;
    this.session = undefined;
    await session?.then((it) => it.close()).catch(() => {});
  }
}

/** Loads the driver, and connects only on first use. With `readOnly` the database itself refuses every write. */
export async function openDatabase(
  config: ConnectionConfig,
  context: DatabaseContext,
  { readOnly = false }: { readOnly?: boolean } = {},
): Promise<Database> {
  const address = addressOf(config, context);
  return new Database(await DIALECTS[address.dialect](), address, context, readOnly);
}
