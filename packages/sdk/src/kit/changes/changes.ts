import { Batch, type StepBatch } from '@millrace/records/batch';

export type Change = 'new' | 'updated' | 'removed';

export const CRAWL_COUNTERS = ['new', 'updated', 'unchanged', 'removed', 'duplicate', 'failed', 'skipped'] as const;

/** JSON Lines as records, each with its attribute `change`. */
export function decodeChanges(bytes: Uint8Array, changes: Change[]): Batch {
  return Batch.ofLines(bytes).withAttributes({ change: changes });
}

export function routeByChange(batch: StepBatch): void {
  batch.each((index) => {
    const change = batch.attribute(index, 'change');
    if (change) batch.route(index, change);
  });
}
