import { deferredQueue, queueOwner, retryQueue } from '@millrace/flow';
import { unpackRows } from '@millrace/records/layout';
import type { Arrivals } from '../../provenance/arrivals.ts';
import { takeSnapshot } from '../../provenance/trace.ts';
import { DamagedEntry } from '../../storage/ports.ts';
import type { StageEnvironment } from '../stage/pipeline.ts';
import { Recorder } from '../stage/recorder.ts';
import { type Marks, newTaskId, type QueueItem } from '../stage/task.ts';
import { type Action, DROP, hold, recordAction, sendAgain } from './actions.ts';
import type { Commit, QueueEntry } from './committer.ts';
import { holdingDamaged, loadItem, openItem, partOf, queueEntries } from './queue-items.ts';

/** Which of an item's rows an action is for. */
export type Choice = (entry: QueueEntry, rows: number[]) => number[] | Promise<number[]>;

const EVERY_ROW: Choice = (_, rows) => rows;

const COMMITS_AT_ONCE = 64;

/** What people do to queued records. No stage may be reading the queue meanwhile. */
export class QueueActions {
  constructor(private readonly environment: StageEnvironment) {}

  retry(queue: string, choice: Choice): Promise<number> {
    return this.take(queue, choice, ({ run }) => sendAgain('retried', this.queueFor(queueOwner(queue), run)));
  }

  drop(queue: string, choice: Choice, action = DROP): Promise<number> {
    return this.take(queue, choice, () => action);
  }

  /** Turns the records that an abandoned run left in a queue into held failures. */
  setAside(queue: string): Promise<number> {
    const message = 'Its run was left unfinished, and another was started. Retry the record or drop it.';
    return this.take(queue, EVERY_ROW, () => hold(queueOwner(queue), { code: 'run_abandoned', message }));
  }

  /** Sends records to a processor, and in the same transaction drops the copies that they take the place of. */
  async replay(processor: string, sent: (Arrivals & Marks)[], copies: [QueueEntry, rows: number[]][]): Promise<void> {
    const { deployment, ledger } = this.environment;
    const replays = sent.map(({ base, batch, origin, run = ledger.run?.number ?? 0, source, late }): Commit => {
      const recorder = new Recorder(newTaskId(), deployment.version, run, takeSnapshot(batch, base, origin));
      const action = sendAgain('replayed', this.queueFor(processor, run));
      recordAction(recorder, { batch, base, attempts: 0, source, late }, processor, action, run);
      return { result: recorder.finish() };
    });
    const drops = await Promise.all(copies.map(([entry, rows]) => this.taking(entry, rows, DROP)));
    await this.commit([...replays, ...drops.flatMap((commit) => commit ?? [])]);
  }

  /**
   * An earlier run's records must not enter the current run's totals or files, or be taken back with it if it starts
   * over. An endless run has neither, and no end to wait for.
   */
  private queueFor(processor: string, run: number): string {
    const { deployment, ledger } = this.environment;
    const mustBeApart = ledger.run?.state === 'open' || deployment.having('hasRunState', 'replacesOutput').length > 0;
    const isEarlier = run !== ledger.run?.number && ledger.earlierRuns.has(run);
    return isEarlier && mustBeApart && !deployment.isEndless ? deferredQueue(processor, run) : retryQueue(processor);
  }

  /** Has the latest run's end come round again, so that outputs which wait for it are finished. */
  private async commit(commits: Commit[]): Promise<void> {
    const { ledger, committer } = this.environment;
    const reopened = ledger.run?.state === 'ended' ? { run: { ...ledger.run, state: 'reopened' as const } } : {};
    await Promise.all(commits.map((commit) => committer.commit({ ...commit, ...reopened })));
  }

  private async take(queue: string, choice: Choice, actionFor: (item: QueueItem) => Action): Promise<number> {
    const commits: Commit[] = [];
    let count = 0;
    for await (const entry of queueEntries(this.environment.storage, queue)) {
      const rows = await choice(entry, unpackRows(entry.item.rows));
      const commit = rows.length > 0 && (await this.taking(entry, rows, actionFor(entry.item)));
      if (!commit) continue;
      count += rows.length;
      if (commits.push(commit) >= COMMITS_AT_ONCE) await this.commit(commits.splice(0));
    }
    await this.commit(commits);
    return count;
  }

  /** Undefined for damaged records that were to be retried. */
  private async taking(entry: QueueEntry, rows: number[], action: Action): Promise<Commit | undefined> {
    const { storage, deployment } = this.environment;
    const chosen = new Set(rows);
    const part = partOf(entry.item, rows) as QueueItem;
    const others = unpackRows(entry.item.rows).filter((row) => !chosen.has(row));
    const taken = { ...entry, rest: partOf(entry.item, others) };
    const loaded = await loadItem(storage, { ...entry, item: part });
    if (loaded instanceof DamagedEntry) {
      if (action.kind === 'retried') return undefined;
      return action.to ? holdingDamaged(entry) : { taken };
    }
    const recorder = new Recorder(newTaskId(), deployment.version, part.run, loaded.item.snapshot);
    recordAction(recorder, openItem(loaded), queueOwner(entry.queue), action, part.run);
    return { result: recorder.finish(), taken };
  }
}
