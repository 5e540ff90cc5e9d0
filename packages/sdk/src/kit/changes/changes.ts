import { Base, Batch, type StepBatch } from '@millrace/records/batch';

export type Change = 'new' | 'updated' | 'removed';

export const CRAWL_COUNTERS = ['new', 'updated', 'unchanged', 'removed', 'duplicate', 'failed', 'skipped'] as const;

/** The records of a chunk that a CrawlRun made, each with its attribute `change`. */
export function decodeChanges(bytes: Uint8Array, changes: Change[]): Batch {
  const base = new Base(bytes);
  const column = changes.map((change) => `"${change}"`);
  return new Batch(base, base.index.records, undefined, new Map([['change', column]]));
}

export function routeByChange(batch: StepBatch): void {
  batch.each((index) => {
    const change = batch.attribute(index, 'change');
    if (change) batch.route(index, change);
  });
}
