import { setTimeout as sleep } from 'node:timers/promises';
import {
  CRAWL_TABLES,
  type CrawlExplanation,
  type CrawlItem,
  type CrawlItemChange,
  type CrawlJob,
  type CrawlRowQuery,
  type CrawlRows,
  type CrawlSummary,
  type CrawlTable,
} from '@millrace/flow/api';
import {
  type Addresses,
  CRAWL_DATABASE,
  CrawlDatabase,
  CrawlEdits,
  type DatasourceDeclaration,
  describeItem,
  explain,
  type Item,
  type Job,
  listRows,
  REMOVALS_HELD,
} from '@millrace/sdk/kit/crawl/index';
import { pathResolver } from '../access/confinement.ts';
import type { FlowController } from '../runtime/control/flow-controller.ts';
import { startable } from '../runtime/control/starting.ts';
import type { StateEditor } from '../runtime/control/state-editing.ts';
import type { Deployment } from '../runtime/plan/deployment.ts';
import { UserError } from '../user-error.ts';

const FIRST_COMMIT_MS = 5000;

function declarationOf(deployment: Deployment, processor: string): DatasourceDeclaration | undefined {
  const definition = deployment.definition(processor);
  if (!definition?.offers) return undefined;
  const { success, data } = definition.config.safeParse(deployment.processor(processor).config);
  return success ? CRAWL_DATABASE.among(definition.offers(data)) : undefined;
}

/** All that the API and the command line do with one processor's crawl database. */
export class CrawlSource {
  /** What it is called in answers. */
  id: string;

  static allOf(controller: FlowController): CrawlSource[] {
    return controller.deployment.graph.ids.flatMap((processor) => {
      const declared = declarationOf(controller.deployment, processor);
      return declared ? new CrawlSource(controller, processor, declared) : [];
    });
  }

  private constructor(
    readonly controller: FlowController,
    readonly processor: string,
    readonly declared: DatasourceDeclaration,
  ) {
    this.id = processor;
  }

  async summary(): Promise<CrawlSummary> {
    const { counters, ops, tables, statuses, heldRemovals } = (await this.database()).totals;
    return { counters, ops, tables, statuses, heldRemovals };
  }

  async rows(name: string, query: CrawlRowQuery): Promise<CrawlRows> {
    const table = this.tableOf(name);
    if (query.status && table !== 'items')
      throw new UserError('invalid', 'invalid_request', 'Only items have a status.');
    const cursor = query.cursor && Buffer.from(query.cursor, 'base64url').toString();
    if (cursor !== undefined && Buffer.from(cursor).toString('base64url') !== query.cursor) {
      throw new UserError('invalid', 'invalid_request', 'The cursor is not the "next" of an earlier page.');
    }
    const page = await listRows(await this.database(), table, { ...query, cursor });
    return { ...page, next: page.next && Buffer.from(page.next).toString('base64url') };
  }

  async item(url: string): Promise<CrawlItem> {
    return describeItem(await this.find(await this.database(), url));
  }

  async explain(url: string): Promise<CrawlExplanation> {
    return explain(await this.database(), await this.addresses(), url);
  }

  async history(): Promise<CrawlJob[]> {
    return Promise.all((await (await this.database()).history()).map((job) => this.describeJob(job)));
  }

  async job(): Promise<CrawlJob> {
    const job = await (await this.database()).job();
    if (!job) throw new UserError('not_found', 'not_found', `Datasource "${this.id}" has not run yet.`);
    return this.describeJob(job);
  }

  /** Answers once the run has begun. */
  async start(): Promise<CrawlJob> {
    await this.refuseDuringRun();
    const { controller, processor } = this;
    await controller.fire(processor);
    const hasBegun = async (): Promise<boolean> => {
      const progress = (await controller.ledger()).sources.get(processor);
      return progress?.position !== undefined || progress?.done === true;
    };
    const deadline = Date.now() + FIRST_COMMIT_MS;
    while (!(await hasBegun()) && Date.now() < deadline) await sleep(10);
    return this.job();
  }

  async stop(): Promise<CrawlJob> {
    const { controller, processor } = this;
    await controller.stop(controller.deployment.sources().length > 1 ? [processor] : undefined);
    return this.job();
  }

  change(url: string, change: CrawlItemChange): Promise<CrawlItem> {
    return this.edit(async (edits, database) =>
      describeItem(await edits.change(await this.find(database, url), change, Date.now())),
    );
  }

  forget(url: string): Promise<void> {
    return this.editBetweenRuns(async (edits, database) => edits.forget(await this.find(database, url)));
  }

  /** Empties one table, or all. */
  async clear(name?: string): Promise<void> {
    const table = name === undefined ? undefined : this.tableOf(name);
    await this.editBetweenRuns((edits) => (table ? edits.drop(table) : edits.clear()));
  }

  /** Answers how many removals were held. Confirmed ones are on their way when it returns. */
  settle(action: 'confirm' | 'discard'): Promise<number> {
    return this.editBetweenRuns(async (edits, database, editor) => {
      if (action === 'confirm' && database.totals.heldRemovals > 0) {
        startable(this.controller.deployment, [this.processor]);
        await editor.readAgain();
      }
      this.controller.remarks.withdraw(this.processor, REMOVALS_HELD);
      return edits.settleHeld(action);
    });
  }

  private database(): Promise<CrawlDatabase> {
    return CrawlDatabase.open(this.controller.stateOf(this.processor));
  }

  private addresses(): Promise<Addresses> {
    const { folder, prepared } = this.controller.deployment;
    return this.declared.addresses({ resolvePath: pathResolver(folder, prepared.confinement) });
  }

  private async find(database: CrawlDatabase, url: string): Promise<Item> {
    const addresses = await this.addresses();
    const item = await database.items.get(addresses.idOf(url));
    if (item) return item;
    const { id, message } = await explain(database, addresses, url);
    throw new UserError('not_found', 'not_found', `Datasource "${this.id}" has no item ${id}. ${message}`);
  }

  private tableOf(name: string): CrawlTable {
    const table = CRAWL_TABLES.find((known) => known === name);
    if (table) return table;
    const message = `Datasource "${this.id}" has no table "${name}". Tables: ${CRAWL_TABLES.join(', ')}.`;
    throw new UserError('not_found', 'not_found', message);
  }

  /** The database cannot know that its run was stopped or killed. */
  private async describeJob({ requests: _, hold, ...stored }: Job): Promise<CrawlJob> {
    const job = { ...stored, message: [stored.message, hold].filter(Boolean).join(' ') || null };
    const trouble = job.state === 'RUNNING' && (await this.controller.readingOf(this.processor));
    if (trouble === false || trouble === 'reading') return { id: this.id, ...job };
    if (trouble !== 'stopped') return { id: this.id, ...job, state: 'FAILED', message: trouble.message };
    return { id: this.id, ...job, state: 'STOPPED', message: 'It was stopped, and goes on when it is started again.' };
  }

  private busy(): UserError {
    return new UserError('conflict', 'conflict', `Datasource "${this.id}" is running. Stop it, or wait for its end.`);
  }

  private async refuseDuringRun(): Promise<void> {
    if ((await this.controller.readingOf(this.processor)) === 'reading') throw this.busy();
  }

  private edit<T>(job: (edits: CrawlEdits, database: CrawlDatabase, editor: StateEditor) => Promise<T>): Promise<T> {
    return this.controller.editState(this.processor, async (editor) => {
      const database = await CrawlDatabase.open(editor.state);
      const result = await job(new CrawlEdits(database, editor.commit), database, editor);
      database.flush();
      return result;
    });
  }

  private async editBetweenRuns<T>(job: Parameters<typeof this.edit<T>>[0]): Promise<T> {
    // Asked first, since an edit interrupts the requests under way, and again once no run can begin.
    await this.refuseDuringRun();
    return this.edit((edits, database, editor) => {
      if (editor.wasReading) throw this.busy();
      return job(edits, database, editor);
    });
  }
}
