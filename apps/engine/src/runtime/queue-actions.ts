import { heldQueue, queueOwner, retryQueue } from '@millrace/flow';
import { type Edit, outputOf, StepBatch, unpackRows } from '@millrace/records/batch';
import type { Arrivals } from '../provenance/arrivals.ts';
import { type Destination, type StepKind, takeSnapshot } from '../provenance/trace.ts';
import { DamagedEntry } from '../storage/ports.ts';
import type { Commit, QueueEntry } from './committer.ts';
import type { StageEnvironment } from './pipeline.ts';
import { openItem } from './program.ts';
import { holdingDamaged, loadItem, partOf, queueEntries } from './queue-items.ts';
import { type Parcel, Recorder } from './recorder.ts';
import { type LoadedItem, newTaskId, type QueueItem, type TaskResult } from './task.ts';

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

function failing(processor: string, code: string, message: string): Action {
  return {
    kind: 'step',
    edit: (batch) => batch.each((index) => batch.fail(index, code, message)),
    to: { queue: heldQueue(processor), relationship: 'failure', destination: 'held' },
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

/** Holds queued records as a processor's failures, without giving them to it. */
export function holding(loaded: LoadedItem, processor: string, version: number, code: string, why: string): TaskResult {
  const { snapshot, run, count } = loaded.item;
  const recorder = new Recorder(newTaskId(), version, run, snapshot);
  record(recorder, openItem(loaded), processor, failing(processor, code, why), run);
  const tally = recorder.tally(processor);
  tally.in = count;
  tally.out.failure = count;
  return recorder.finish();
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
    return this.take(queue, EVERY_ROW, failing(queueOwner(queue), 'run_abandoned', message));
  }

  async replay(processor: string, { base, batch, origin }: Arrivals): Promise<void> {
    const { deployment, ledger } = this.environment;
    const recorder = new Recorder(
      newTaskId(),
      deployment.version,
      ledger.run?.number ?? 0,
      takeSnapshot(batch, base, origin),
    );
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
      const rest = partOf(
        entry.item,
        rows.filter((row) => !chosen.has(row)),
      );
      const loaded = await loadItem(storage, { ...entry, item: part });
      if (loaded instanceof DamagedEntry) {
        if (action.kind === 'retried') continue;
        commits.push(action.to ? holdingDamaged(entry) : { taken: { ...entry, rest } });
      } else {
        const recorder = new Recorder(newTaskId(), deployment.version, part.run, loaded.item.snapshot);
        record(recorder, openItem(loaded), queueOwner(queue), action, part.run);
        commits.push({ result: recorder.finish(), taken: { ...entry, rest } });
      }
      count += chosen.size;
      if (commits.length >= COMMITS_AT_ONCE) await flush();
    }
    await flush();
    return count;
  }
}
