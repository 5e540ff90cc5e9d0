import { heldQueue, queueOwner, retryQueue } from '@millrace/flow';
import { type Edit, outputOf, StepBatch, unpackRows } from '@millrace/records/batch';
import type { Arrivals } from '../provenance/arrivals.ts';
import { type Destination, type StepKind, takeSnapshot } from '../provenance/trace.ts';
import type { Commit, QueueEntry } from './committer.ts';
import type { StageEnvironment } from './pipeline.ts';
import { openItem } from './program.ts';
import { loadItem, partOf, queueEntries } from './queue-items.ts';
import { type Parcel, Recorder } from './recorder.ts';
import { newTaskId, type QueueItem } from './task.ts';

/** Which of an item's rows an action is for. */
export type Choice = (entry: QueueEntry, rows: number[]) => number[];

export const EVERY_ROW: Choice = (_, rows) => rows;

const COMMITS_AT_ONCE = 64;

interface Action {
  kind: StepKind;
  edit(batch: StepBatch): void;
  /** Where the records go. Without it they end. */
  to?: { queue: string; relationship: string; destination: Destination };
}

function again(kind: 'retried' | 'replayed', processor: string): Action {
  return {
    kind,
    edit: (batch) => {
      for (const name of batch.attributes.keys()) if (name.startsWith('error.')) batch.setAttributeAll(name, undefined);
    },
    to: { queue: retryQueue(processor), relationship: 'success', destination: [processor] },
  };
}

function record(recorder: Recorder, parcel: Parcel, processor: string, action: Action, run: number): void {
  const { kind, to } = action;
  const batch = new StepBatch(parcel.batch, { base: parcel.base, delivery: '' });
  action.edit(batch);
  const edit: Edit = to ? batch.toEdit() : { ...batch.toEdit(), routes: new Map() };
  const destinations: [string, Destination][] = to ? [[to.relationship, to.destination]] : [];
  const from = recorder.step(parcel, edit, { processor, kind, ms: 0, destinations });
  if (to) recorder.enqueue(to.queue, { ...parcel, from, batch: outputOf(parcel.batch, edit, to.relationship) }, run);
}

/** What people do to queued records. Each is a step in provenance. No stage may be reading the queue meanwhile. */
export class QueueActions {
  constructor(private readonly environment: StageEnvironment) {}

  retry(queue: string, choice: Choice): Promise<number> {
    return this.take(queue, choice, again('retried', queueOwner(queue)));
  }

  drop(queue: string, choice: Choice): Promise<number> {
    return this.take(queue, choice, { kind: 'dropped', edit: () => {} });
  }

  /** Turns the records that an abandoned run left in a queue into held failures. */
  setAside(queue: string): Promise<number> {
    const message = 'Its run was left unfinished, and another was started. Retry the record or drop it.';
    return this.take(queue, EVERY_ROW, {
      kind: 'step',
      edit: (batch) => batch.each((index) => batch.fail(index, 'run_abandoned', message)),
      to: { queue: heldQueue(queueOwner(queue)), relationship: 'failure', destination: 'held' },
    });
  }

  async replay(processor: string, { base, batch, origin }: Arrivals): Promise<void> {
    const { deployment, ledger } = this.environment;
    const recorder = new Recorder(newTaskId(), deployment.version, takeSnapshot(batch, base, origin));
    record(recorder, { batch, base, attempts: 0 }, processor, again('replayed', processor), ledger.run?.number ?? 0);
    await this.commit({ result: recorder.finish() });
  }

  /** Has the latest run's end come round again, so that outputs which wait for it are finished. */
  private commit(commit: Commit): Promise<void> {
    const { run } = this.environment.ledger;
    const reopened = run?.state === 'ended' ? { run: { ...run, state: 'reopened' as const } } : {};
    return this.environment.committer.commit({ ...commit, ...reopened });
  }

  private async take(queue: string, choice: Choice, action: Action): Promise<number> {
    const { storage, deployment } = this.environment;
    let commits: Commit[] = [];
    let count = 0;
    const flush = async (): Promise<void> => {
      await Promise.all(commits.map((commit) => this.commit(commit)));
      commits = [];
    };
    for await (const entry of queueEntries(storage, queue)) {
      const rows = unpackRows(entry.item.rows);
      const chosen = new Set(choice(entry, rows));
      if (chosen.size === 0) continue;
      const part = partOf(entry.item, [...chosen]) as QueueItem;
      const recorder = new Recorder(newTaskId(), deployment.version, part.snapshot);
      record(recorder, openItem(await loadItem(storage, part)), queueOwner(queue), action, part.run);
      const rest = partOf(
        entry.item,
        rows.filter((row) => !chosen.has(row)),
      );
      count += chosen.size;
      if (commits.push({ result: recorder.finish(), taken: { ...entry, rest } }) >= COMMITS_AT_ONCE) await flush();
    }
    await flush();
    return count;
  }
}
