import { RecordError, stringify } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { Context, Count, OwnedStep } from '@millrace/sdk';
import type { Attributes } from '@millrace/sdk/kit/http/received';
import { isIdempotent } from '@millrace/sdk/kit/http/retry';
import type { FetchConfig } from '../fetch-settings.ts';
import { allPages, resultOf } from './all-pages.ts';
import { groupsOf, ofBatch, sharesOf } from './batches.ts';
import { FetchFailure } from './fetch-failure.ts';
import { cookiesFor, type Fetched, Fetcher } from './fetcher.ts';
import { WorkLine } from './work-line.ts';

type Outcome = Fetched[] | RecordError;

/** The records of one request. */
interface Group {
  id: string;
  /** Makes the request, and answers with each record's outcome by its delivery id. */
  send(waitsOutOutages: boolean): Promise<Map<string, Outcome>>;
}

/** A batch that gets one of these may have a single bad record, or just too many. */
const ABOUT_CONTENT = ['400', '413', '422'];

/** HttpFetch with an input: a request for each record, or for each group of them. */
class FetchStep implements OwnedStep {
  private readonly line = new WorkLine<Map<string, Outcome>>(() => this.context.relay?.workers ?? 1);
  /** By delivery id. A group stays as it is while other parts of its batch are committed. */
  private readonly groups = new Map<string, Group>();
  /** What has stopped the work. It is thrown once the answers so far have been handed back. */
  private fault: unknown;

  constructor(
    private readonly config: FetchConfig,
    private readonly context: Context,
    private readonly fetcher: Fetcher,
  ) {}

  async ready(batch: StepBatch): Promise<number[]> {
    const groupOf = this.group(batch);
    const groups = [...new Set(groupOf)];
    const ids = groups.map(({ id }) => id);
    const done = await this.line.ready(ids, (at) => (groups[at] as Group).send(true).catch(this.windDown));
    if (done.length === 0 && this.fault) throw this.fault;
    const answered = new Set(done.map((at) => groups[at]));
    return groupOf.flatMap((group, index) => (answered.has(group) ? index : []));
  }

  async onBatch(batch: StepBatch, count: Count): Promise<void> {
    // The preview and tests do not ask what is ready.
    const answers = await Promise.all(
      Array.from(new Set(this.group(batch)), (group) => this.line.take(group.id) ?? group.send(false)),
    );
    const outcomes = new Map(answers.flatMap((answer) => [...answer]));
    for (const id of outcomes.keys()) this.groups.delete(id);
    batch.each((index) => {
      const outcome = outcomes.get(batch.deliveryId(index)) as Outcome;
      if (Array.isArray(outcome)) return this.deliver(batch, index, outcome, count);
      const attributes = outcome instanceof FetchFailure ? outcome.attributes : {};
      batch.fail(index, outcome.code, this.context.conceal(outcome.message), {
        ...staleAttributes(batch, index),
        ...attributes,
      });
    });
  }

  onStopping(): void {
    this.line.stop();
    this.fetcher.client.stopSending();
  }

  close(): Promise<void> {
    this.line.stop(0);
    return this.fetcher.close();
  }

  /** The engine will try again, and must not repeat the requests that have been answered or are about to be. */
  private readonly windDown = (error: unknown): never => {
    const { client } = this.fetcher;
    if (client.stopped.aborted) throw error;
    this.fault = error;
    this.line.stop(this.config.timeout);
    client.stopSending();
    throw error;
  };

  /** Each record's group. */
  private group(batch: StepBatch): Group[] {
    const ids = batch.map((index) => batch.deliveryId(index));
    const unseen = ids.flatMap((id, index) => (this.groups.has(id) ? [] : index));
    for (const indexes of groupsOf(this.config, batch, unseen)) {
      const members = indexes.map((index) => ids[index] as string);
      const send: Group['send'] = async (waitsOutOutages) => {
        const outcomes = await this.fetch(batch, indexes, waitsOutOutages);
        return new Map(members.map((id, at) => [id, outcomes[at] as Outcome]));
      };
      const group = { id: members[0] as string, send };
      for (const id of members) this.groups.set(id, group);
    }
    return ids.map((id) => this.groups.get(id) as Group);
  }

  private async fetch(batch: StepBatch, indexes: number[], waitsOutOutages: boolean): Promise<Outcome[]> {
    const { config } = this;
    try {
      const pages = await allPages(this.fetcher, [batch, indexes], config, waitsOutOutages);
      return config.batch ? sharesOf(pages[0] as Fetched, indexes.length, config).map((share) => [share]) : [pages];
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      const isAboutContent =
        error instanceof FetchFailure && ABOUT_CONTENT.includes(`${error.attributes['http.status']}`);
      // The server may have taken the records before the bad one. Halves have other idempotency keys, so those are no help.
      const isRepeatable = config.safeToRepeat || isIdempotent(config.method, {});
      if (indexes.length === 1 || !isAboutContent || !isRepeatable)
        return Array(indexes.length).fill(config.batch ? ofBatch(error, indexes.length) : error);
      const middle = indexes.length >> 1;
      const first = await this.fetch(batch, indexes.slice(0, middle), waitsOutOutages);
      return [...first, ...(await this.fetch(batch, indexes.slice(middle), waitsOutOutages))];
    }
  }

  private deliver(batch: StepBatch, index: number, pages: Fetched[], count: Count): void {
    const { resultPath } = this.config;
    const stale = staleAttributes(batch, index);
    count('pages', pages.filter(({ isShared }) => !isShared).length);
    if (resultPath || this.config.batch || pages.every(({ document }) => document === undefined)) {
      if (resultPath) batch.set(index, resultPath, resultOf(pages, this.config) ?? null);
      for (const [name, value] of Object.entries({ ...stale, ...pages.at(-1)?.attributes }))
        batch.setAttribute(index, name, value);
      return;
    }
    for (const { records, attributes } of pages) {
      const options = {
        parents: [batch.id(index)],
        heirOf: [batch, index] as [StepBatch, number],
        attributes: { ...stale, ...attributes },
      };
      for (const record of records) batch.emitted.addText(stringify(record), options);
    }
    if (pages.every(({ records }) => records.length === 0)) count('empty', 1);
    batch.useUp(index);
  }
}

export async function startFetchStep(config: FetchConfig, context: Context, reachable: string[]): Promise<OwnedStep> {
  return new FetchStep(config, context, new Fetcher(config, context, await cookiesFor(config), 'evenly', reachable));
}

/** What an earlier request left on a record, which must not pass for facts about this one. */
function staleAttributes(batch: StepBatch, index: number): Record<keyof Attributes, undefined> {
  const names = batch.attributeNames().filter((name) => /^http\.(status$|url$|body$|header\.|batch\.)/.test(name));
  return Object.fromEntries(
    names.filter((name) => batch.attribute(index, name) !== undefined).map((name) => [name, undefined]),
  );
}
