import { isHeldQueue } from '@millrace/flow';
import type { Json } from '@millrace/records';
import type { FlowStorage } from '../storage/flow-storage.ts';
import { scan } from '../storage/ports.ts';
import type { QueueItem, Tally } from './task.ts';

/** How a run was asked for, so that its failures can be retried in the same way. */
export interface Invocation {
  given: Record<string, string>;
  /** Variables that give parameters, where this process's own environment does not. */
  environment: Record<string, string>;
  workingDirectory: string;
}

/** A flow has one run at a time. Retrying or replaying records after its end reopens it. */
export interface Run {
  number: number;
  state: 'open' | 'reopened' | 'ended';
  /** The parameters that are not secret, as text that can be compared. */
  parameters: string;
  invocation?: Invocation;
}

export interface SourceProgress {
  /** The run that it last fired in, and when. */
  run: number;
  firedAt: number;
  done: boolean;
  position?: Json;
  previousPosition?: Json;
}

export interface QueueTotal {
  count: number;
  bytes: number;
}

const EMPTY: QueueTotal = { count: 0, bytes: 0 };

/** What is committed about a flow, summed up in memory. Only the Committer changes it. */
export class Ledger {
  revision = 0;
  run: Run | undefined;
  readonly sources = new Map<string, SourceProgress>();
  /** Of the latest run. */
  readonly tallies = new Map<string, Tally>();
  /** The queues that have records. */
  readonly queues = new Map<string, QueueTotal>();
  /** Above the place of every queued item. */
  nextPlace = 1;
  private readonly heldByRun = new Map<number, number>();

  static async load({ store, keys }: FlowStorage): Promise<Ledger> {
    const ledger = new Ledger();
    ledger.revision = (await store.get<number>(keys.revision)) ?? 0;
    ledger.run = await store.get<Run>(keys.run);
    for await (const { key, value } of scan<SourceProgress>(store, keys.source())) {
      ledger.sources.set(key.at(-1) as string, value);
    }
    for await (const { key, value } of scan<Tally>(store, keys.tally()))
      ledger.tallies.set(key.at(-1) as string, value);
    for await (const { key, value } of scan<QueueItem>(store, keys.queue())) {
      ledger.count(key.at(-2) as string, value, 1);
      ledger.nextPlace = Math.max(ledger.nextPlace, (key.at(-1) as number) + 1);
    }
    return ledger;
  }

  total(queue: string): QueueTotal {
    return this.queues.get(queue) ?? EMPTY;
  }

  /** The queues with records that wait for a processor, as opposed to held failures. */
  waiting(): string[] {
    return [...this.queues.keys()].filter((queue) => !isHeldQueue(queue));
  }

  heldIn(run: number): number {
    return this.heldByRun.get(run) ?? 0;
  }

  count(queue: string, item: QueueItem, sign: 1 | -1): void {
    const { count, bytes } = this.total(queue);
    if (count + sign * item.count === 0) this.queues.delete(queue);
    else this.queues.set(queue, { count: count + sign * item.count, bytes: bytes + sign * item.bytes });
    if (isHeldQueue(queue)) this.heldByRun.set(item.run, this.heldIn(item.run) + sign * item.count);
  }
}
