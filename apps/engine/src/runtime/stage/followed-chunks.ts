import { isHeldQueue } from '@millrace/flow';
import type { Chunk } from '@millrace/sdk';
import type { Commit } from '../commit/committer.ts';

export type OnHandled = NonNullable<Chunk['onHandled']>;

interface Followed {
  onHandled: OnHandled;
  /** How many queue items have its records, or records made from them. */
  items: number;
  failed: number;
}

/** Follows a chunk's records from queue to queue, for a source that waits for their end. It is in memory, as is the waiting. */
export class FollowedChunks {
  private readonly byItem = new Map<string, Followed>();

  /** Takes note of a commit that has landed. `onHandled` comes with a chunk's first. With `isLast`, what it queues is not followed. */
  note({ taken, result }: Commit, onHandled: OnHandled | undefined, isLast: boolean): void {
    const followed = onHandled ? { onHandled, items: 0, failed: 0 } : taken && this.byItem.get(taken.item.id);
    if (!followed) return;
    if (taken && !taken.rest && this.byItem.delete(taken.item.id)) followed.items--;
    for (const { queue, item } of result?.outputs ?? []) {
      if (isHeldQueue(queue)) followed.failed += item.count;
      else if (!isLast || item.attempts > (taken?.item.attempts ?? 0)) {
        this.byItem.set(item.id, followed);
        followed.items++;
      }
    }
    if (followed.items === 0) followed.onHandled({ failed: followed.failed });
  }
}
