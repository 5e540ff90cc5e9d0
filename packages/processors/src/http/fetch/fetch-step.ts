import { RecordError, stringify } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { Context, Count, OwnedStep } from '@millrace/sdk';
import type { Attributes } from '@millrace/sdk/kit/http/received';
import type { FetchConfig } from '../fetch-settings.ts';
import { allPages, resultOf } from './all-pages.ts';
import { FetchFailure } from './fetch-failure.ts';
import { type Fetched, Fetcher } from './fetcher.ts';
import { WorkLine } from './work-line.ts';

type Outcome = Fetched[] | RecordError;

/** HttpFetch with an input: a request for each record. */
export class FetchStep implements OwnedStep {
  private readonly fetcher: Fetcher;
  private readonly line = new WorkLine<Outcome>(() => this.context.relay?.workers ?? 1);
  /** What has stopped the work. It is thrown once the answers so far have been handed back. */
  private fault: unknown;

  constructor(
    private readonly config: FetchConfig,
    private readonly context: Context,
    reachable: string[],
  ) {
    this.fetcher = new Fetcher(config, context, 'evenly', reachable);
  }

  async ready(batch: StepBatch): Promise<number[]> {
    const ids = batch.map((index) => batch.deliveryId(index));
    const done = await this.line.ready(ids, (index) => this.fetch(batch, index, true).catch(this.windDown));
    if (done.length === 0 && this.fault) throw this.fault;
    return done;
  }

  async onBatch(batch: StepBatch, count: Count): Promise<void> {
    // The preview and tests do not ask what is ready.
    const outcomes = await Promise.all(
      batch.map((index) => this.line.take(batch.deliveryId(index)) ?? this.fetch(batch, index)),
    );
    batch.each((index) => {
      const outcome = outcomes[index] as Outcome;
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

  private fetch(batch: StepBatch, index: number, waitsOutOutages = false): Promise<Outcome> {
    return allPages(this.fetcher, [batch, index], this.config, waitsOutOutages).catch((error) => {
      if (error instanceof RecordError) return error;
      throw error;
    });
  }

  private deliver(batch: StepBatch, index: number, pages: Fetched[], count: Count): void {
    const { resultPath } = this.config;
    const stale = staleAttributes(batch, index);
    count('pages', pages.length);
    if (resultPath || pages.every(({ document }) => document === undefined)) {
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

/** What an earlier request left on a record, which must not pass for facts about this one. */
function staleAttributes(batch: StepBatch, index: number): Record<keyof Attributes, undefined> {
  const names = batch.attributeNames().filter((name) => /^http\.(status$|url$|body$|header\.)/.test(name));
  return Object.fromEntries(
    names.filter((name) => batch.attribute(index, name) !== undefined).map((name) => [name, undefined]),
  );
}
