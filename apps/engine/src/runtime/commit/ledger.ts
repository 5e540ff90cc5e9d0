import { deferredRun, isHeldQueue, isKeptQueue, queueOwner } from '@millrace/flow';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import { scan } from '../../storage/ports.ts';
import type { Run, SourceProgress } from '../runs/run.ts';
import type { QueueItem, Tally } from '../stage/task.ts';

export interface QueueTotal {
  count: number;
  bytes: number;
}

const EMPTY: QueueTotal = { count: 0, bytes: 0 };

/** What is committed about a flow, summed up in memory. Only the Committer changes it. */
export class Ledger {
  revision = 0;
  run: Run | undefined;
  /** The runs before it whose failures are still held. */
  readonly earlierRuns = new Map<number, Run>();
  readonly sources = new Map<string, SourceProgress>();
  /** Of the latest run. */
  readonly tallies = new Map<string, Tally>();
  /** The queues that have records. */
  readonly queues = new Map<string, QueueTotal>();
  /** Above the place of every item that was ever queued, so that a place never names another. */
  nextPlace = 1;
  /** How many retried or replayed records are on their way. */
  late = 0;
  /** By run and processor. */
  private readonly held = new Map<number, Map<string, number>>();

  static async load({ store, keys }: FlowStorage): Promise<Ledger> {
    const ledger = new Ledger();
    ledger.revision = (await store.get<number>(keys.revision)) ?? 0;
    ledger.nextPlace = (await store.get<number>(keys.nextPlace)) ?? 1;
    ledger.run = await store.get<Run>(keys.run);
    for await (const { value } of scan<Run>(store, keys.earlierRun())) ledger.earlierRuns.set(value.number, value);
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
    return [...this.queues.keys()].filter((queue) => !isHeldQueue(queue) && deferredRun(queue) === undefined);
  }

  /** The queues with records that wait for the flow to return to a run, or with none to any. */
  deferred(run?: number): string[] {
    return [...this.queues.keys()].filter(
      (queue) => deferredRun(queue) !== undefined && (run ?? deferredRun(queue)) === deferredRun(queue),
    );
  }

  runNumbered(number: number): Run | undefined {
    return this.run?.number === number ? this.run : this.earlierRuns.get(number);
  }

  /** The processors that hold failures of a run. */
  holdersIn(run: number): string[] {
    return [...(this.held.get(run)?.keys() ?? [])];
  }

  waitingFor(processor: string): string[] {
    return this.waiting().filter((queue) => queueOwner(queue) === processor);
  }

  heldIn(run: number): number {
    return [...(this.held.get(run)?.values() ?? [])].reduce((sum, count) => sum + count, 0);
  }

  /** The current run first, then the newest. */
  runsWithFailures(): Run[] {
    const earlier = [...this.earlierRuns.values()].sort((a, b) => b.number - a.number);
    return [...(this.run ? [this.run] : []), ...earlier].filter(({ number }) => this.heldIn(number) > 0);
  }

  count(queue: string, item: QueueItem, sign: 1 | -1): void {
    if (isKeptQueue(queue)) return;
    const { count, bytes } = this.total(queue);
    if (count + sign * item.count === 0) this.queues.delete(queue);
    else this.queues.set(queue, { count: count + sign * item.count, bytes: bytes + sign * item.bytes });
    if (isHeldQueue(queue)) this.countHeld(queueOwner(queue), item.run, sign * item.count);
    else if (item.late) this.late += sign * item.count;
  }

  private countHeld(processor: string, run: number, change: number): void {
    const counts = this.held.get(run) ?? new Map<string, number>();
    const count = (counts.get(processor) ?? 0) + change;
    if (count === 0) counts.delete(processor);
    else counts.set(processor, count);
    if (counts.size === 0) this.held.delete(run);
    else this.held.set(run, counts);
  }
}
