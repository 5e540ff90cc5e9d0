import type { FlowStorage } from '../../storage/flow-storage.ts';
import type { Key, LogRef, Write } from '../../storage/ports.ts';
import type { Run, SourceProgress } from '../runs/run.ts';
import { Serial } from '../serial.ts';
import { release } from '../stage/buffers.ts';
import { type QueueItem, sumTallies, type Tally, type TaskResult } from '../stage/task.ts';
import type { Ledger } from './ledger.ts';
import { partOf } from './queue-items.ts';

export interface QueueEntry {
  queue: string;
  place: number;
  item: QueueItem;
}

/** Commits that build on each other. Once one of them fails, none after it may land. */
export interface Lane {
  broken: Error | undefined;
  /** Makes the outside effects of the commits so far durable. */
  sync(): Promise<void>;
}

/** Lands whole or not at all. */
export interface Commit {
  lane?: Lane;
  result?: TaskResult;
  /** An item that leaves its queue, but for the rows in `rest`. */
  taken?: QueueEntry & { rest?: QueueItem };
  /** The queue that the taken item goes to as it is. */
  movedTo?: string;
  /** The rows of the taken item that its step keeps. */
  kept?: { queue: string; rows: number[]; input: string | undefined } | undefined;
  sources?: [id: string, progress: SourceProgress][];
  /** A new number also clears the tallies. */
  run?: Run;
  /** Runs to remember, or with no value to forget. */
  earlierRuns?: [number: number, run?: Run][];
  writes?: Write[];
}

interface Pending {
  commit: Commit;
  resolve(): void;
  reject(error: unknown): void;
}

function entriesOf(result: TaskResult | undefined): Uint8Array[] {
  if (!result?.trace) return [];
  return [result.trace.entry, ...result.bases.map(({ entry }) => entry), ...result.outputs.map((it) => it.snapshot)];
}

/** Makes new bytes durable in the log, then refers to them in one transaction. Commits that wait go together. */
export class Committer {
  private pending: Pending[] = [];
  private readonly serial = new Serial();

  constructor(
    private readonly storage: FlowStorage,
    private readonly ledger: Ledger,
    private readonly onCommitted: (commits: Commit[], segment: number | undefined) => void,
  ) {}

  commit(commit: Commit): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.pending.push({ commit, resolve, reject }) === 1) void this.serial.run(() => this.commitPending());
    });
  }

  /** Runs a job after the commits so far, and holds later ones back until it is done. */
  between<T>(job: () => Promise<T>): Promise<T> {
    return this.serial.run(job);
  }

  private async commitPending(): Promise<void> {
    const group = this.pending;
    this.pending = [];
    const lanes = new Set(group.flatMap(({ commit }) => commit.lane ?? []));
    let failure: Error | undefined;
    try {
      const synced = Array.from(lanes, (lane) =>
        lane.sync().catch((error) => {
          lane.broken ??= error;
        }),
      );
      const entries = group.map(({ commit }) => entriesOf(commit.result));
      const refs = await this.storage.log.append(entries.flat()).finally(() => Promise.all(synced));
      for (const entry of entries.flat()) release(entry);
      const segment = refs[0]?.[0];
      const logged = group.map(({ commit }, index) => ({ commit, refs: refs.splice(0, entries[index]?.length) }));
      const landing = logged.filter(({ commit }) => !commit.lane?.broken);
      await this.transact(landing);
      for (const { commit, resolve } of group) if (landing.some((it) => it.commit === commit)) resolve();
      this.onCommitted(
        landing.map(({ commit }) => commit),
        segment,
      );
    } catch (error) {
      failure = error as Error;
      for (const lane of lanes) lane.broken ??= failure;
    }
    // Rejecting does nothing to those that have landed.
    for (const { commit, reject } of group) reject(commit.lane?.broken ?? failure);
  }

  private async transact(commits: { commit: Commit; refs: LogRef[] }[]): Promise<void> {
    const { ledger } = this;
    const { store, keys } = this.storage;
    const writes: Write[] = [[keys.revision, ledger.revision + 1]];
    const moves: [queue: string, item: QueueItem, sign: 1 | -1][] = [];
    const tallies = new Map<string, Tally | undefined>();

    for (const { commit, refs } of commits) {
      const { result, taken, sources = [], run } = commit;
      for (const write of commit.writes ?? []) writes.push(write);
      for (const [id, progress] of sources) writes.push([keys.source(id), progress]);
      for (const [number, earlier] of commit.earlierRuns ?? []) writes.push([keys.earlierRun(number), earlier]);
      if (run) writes.push([keys.run, run]);
      if (run && run.number !== ledger.run?.number) for (const id of ledger.tallies.keys()) tallies.set(id, undefined);
      if (taken) {
        const key = keys.queue(taken.queue, taken.place);
        // Expiry may have moved the item's snapshot since it was taken.
        const stored = taken.rest || commit.movedTo || commit.kept ? await store.get<QueueItem>(key) : undefined;
        writes.push([key, taken.rest && { ...taken.rest, snapshot: stored?.snapshot ?? taken.rest.snapshot }]);
        moves.push([taken.queue, taken.item, -1]);
        if (taken.rest) moves.push([taken.queue, taken.rest, 1]);
        if (commit.kept) {
          const { queue, rows, input } = commit.kept;
          writes.push([keys.queue(queue, ledger.nextPlace++), { ...partOf(stored ?? taken.item, rows), input }]);
        }
        if (commit.movedTo) {
          writes.push([keys.queue(commit.movedTo, ledger.nextPlace++), stored]);
          moves.push([commit.movedTo, taken.item, 1]);
        }
      }
      for (const [id, tally] of result?.tallies ?? []) {
        tallies.set(id, sumTallies(tallies.has(id) ? tallies.get(id) : ledger.tallies.get(id), tally));
      }
      if (!result?.trace) continue;
      const trace = refs.shift() as LogRef;
      const indexed: [Key, LogRef][] = [
        ...result.bases.map(({ id }): [Key, LogRef] => [keys.base(id), refs.shift() as LogRef]),
        ...result.trace.bases.map((id): [Key, LogRef] => [keys.trace(id, trace), trace]),
      ];
      for (const write of indexed) writes.push(write);
      writes.push([keys.inSegment(trace[0], trace[1]), indexed.map(([key]) => key)]);
      for (const output of result.outputs) {
        const item = { ...output.item, snapshot: refs.shift() as LogRef };
        writes.push([keys.queue(output.queue, ledger.nextPlace++), item]);
        moves.push([output.queue, item, 1]);
      }
    }
    for (const [id, tally] of tallies) writes.push([keys.tally(id), tally]);
    if (moves.length > 0) writes.push([keys.nextPlace, ledger.nextPlace]);

    await store.commit(writes);

    ledger.revision++;
    for (const move of moves) ledger.count(...move);
    for (const [id, tally] of tallies) {
      if (tally) ledger.tallies.set(id, tally);
      else ledger.tallies.delete(id);
    }
    for (const { commit } of commits) {
      ledger.run = commit.run ?? ledger.run;
      for (const [number, earlier] of commit.earlierRuns ?? []) {
        if (earlier) ledger.earlierRuns.set(number, earlier);
        else ledger.earlierRuns.delete(number);
      }
      for (const [id, progress] of commit.sources ?? []) ledger.sources.set(id, progress);
    }
  }
}
