import { setTimeout as sleep } from 'node:timers/promises';
import { type PackedRows, packRows, unpackRows } from '@millrace/records/layout';
import { Fault } from '@millrace/sdk';
import type { Key } from '../../storage/ports.ts';
import { holding } from '../commit/actions.ts';
import { oldestEntry } from '../commit/queue-items.ts';
import { nodesOf, type StagePlan } from '../plan/plan.ts';
import type { StageEnvironment, Work } from './pipeline.ts';
import { OVERLOADS, type StageFault, WORKER_STOPPED } from './stage-fault.ts';
import type { LoadedItem, QueueItem, TaskResult } from './task.ts';

/** After a crash this many batches are watched, which is more than one thread has under way. */
const WATCHED_BATCHES = 16;
/**
 * A worker that crashes was brought down by its work, but a process may just have been killed. So a crash of the one
 * counts threefold, and it takes this many strikes in a row to split a batch, and to blame a record.
 */
const STRIKES = { worker: 3, process: 1, toSplit: 2, toBlame: 6 };
const PARTS = 64;
/**
 * Before a lone record is tried again the stage waits this long, and twice as long each time. A process that dies in
 * that wait is being killed from outside, which clears the record.
 */
const FIRST_WAIT_MS = 400;
/** How long one stage's work keeps the others waiting. */
const LONGEST_TURN_MS = 10_000;

/** Work that is under way: some rows of a queued item, or a source's next chunk. */
interface Trial {
  item?: string | undefined;
  rows: PackedRows;
  /** Those of the crashes that exactly this work has been in before. */
  strikes: number;
}

/** What a stage leaves in the store for the next process. */
interface Note {
  /** Where it began after the last process had died. */
  place?: string;
  trial?: Trial;
  /** The trial has not begun. */
  isWaiting?: boolean;
}

/** Watched work takes turns across all flows, or a crash of the process would cast doubt on all of it. */
let turn: { holder: Isolation; until: number } | undefined;
const waiting = new Set<Isolation>();

/**
 * Finds the record that crashes a stage's worker, or the whole process. After a crash the stage takes one batch at a
 * time, in a thread of its own if it can, and notes each in the store beforehand. What was noted in a crash is taken
 * in ever smaller parts.
 */
export class Isolation {
  private toWatch = 0;
  private trial: Trial | undefined;
  private suspect: Trial | undefined;
  private hasRecalled = false;
  /** The latest strike was the death of a process. */
  private mayBeKilled = false;
  private readonly key: Key;

  constructor(
    private readonly plan: StagePlan,
    private readonly environment: StageEnvironment,
  ) {
    this.key = environment.storage.keys.trial(plan.head.id);
  }

  get isOn(): boolean {
    return this.toWatch > 0;
  }

  /** Learns what the last process was doing if it died. One that was merely killed has mostly got somewhere first. */
  async recall(): Promise<void> {
    if (this.hasRecalled || !this.environment.followsDeath) return;
    const [note, place] = await Promise.all([this.environment.storage.store.get<Note>(this.key), this.place()]);
    if (note?.trial && note.isWaiting) this.crashedIn({ ...note.trial, strikes: 0 }, 0);
    else if (note?.trial || (place !== undefined && note?.place === place)) {
      this.crashedIn(note?.trial, STRIKES.process);
      this.mayBeKilled = true;
    } else if (place !== note?.place) await this.write({ place });
    this.hasRecalled = true;
  }

  takeTurn(): boolean {
    waiting.add(this);
    const isTaken = turn && turn.holder !== this && performance.now() < turn.until;
    if (isTaken || waiting.values().next().value !== this) return false;
    waiting.delete(this);
    turn = { holder: this, until: performance.now() + LONGEST_TURN_MS };
    return true;
  }

  /** Lets others go ahead. Unless `isWaiting`, it also gives up its place in the line. */
  endTurn(isWaiting = false): void {
    if (turn?.holder === this) turn = undefined;
    if (!isWaiting) waiting.delete(this);
  }

  /** How many of an item's first records to take. */
  portionOf(item: QueueItem): number {
    const suspects = this.suspectsAtFrontOf(item);
    if (suspects === 0) return item.count;
    return (this.suspect?.strikes ?? 0) < STRIKES.toSplit ? suspects : Math.ceil(suspects / PARTS);
  }

  /** Holds a record as a failure, if it has been found to be the cause. */
  verdictOn(loaded: LoadedItem): TaskResult | undefined {
    if (this.suspectsAtFrontOf(loaded.item) !== 1 || (this.suspect?.strikes ?? 0) < STRIKES.toBlame) return undefined;
    const { deployment } = this.environment;
    const where = nodesOf(this.plan.head).map(({ id }) => deployment.label(id));
    const cause = 'It may take too much memory, or meet a fault in a plug-in. Mend that and retry it, or drop it.';
    const message = `Work on this record alone crashed again and again, in ${where.join(' or ')}. ${cause}`;
    return holding(loaded, this.plan.head.id, deployment.version, { code: 'record_crashed', message });
  }

  /** Notes that work on queued records begins. Its commit takes the note away. */
  async watch(work: Work): Promise<Work> {
    const { input } = work;
    const item = input && 'queued' in input ? input.queued.item : undefined;
    const rows = item?.rows ?? packRows([]);
    const { suspect } = this;
    const isAgain = suspect && suspect.item === item?.id && String(suspect.rows) === String(rows);
    if (isAgain && !item && suspect.strikes >= STRIKES.toBlame) {
      this.suspect = undefined;
      const advice = 'It may have a record that is too large for the memory. Mend the input, or give Node more.';
      throw new Fault('input_crashed', `Decoding the next part of the input crashed again and again. ${advice}`);
    }
    const trial = { item: item?.id, rows, strikes: isAgain ? suspect.strikes : 0 };
    // A chunk may have been long in coming, and must not be lost while it waits for a turn or a note.
    if (item?.count === 1 && this.mayBeKilled && trial.strikes >= STRIKES.toSplit) {
      await this.write({ trial, isWaiting: true });
      await sleep(FIRST_WAIT_MS * 2 ** (trial.strikes - STRIKES.toSplit));
    }
    this.mayBeKilled = false;
    if (item) await this.write({ trial });
    this.trial = trial;
    return {
      ...work,
      isApart: true,
      // Queued, a chunk's records can be told apart.
      input: input && 'chunk' in input ? { ...input, isOnlyQueued: true } : input,
      writes: [...(work.writes ?? []), [this.key]],
      onCommitted: (result) => {
        if (this.trial && (isAgain || !item || this.suspectsAtFrontOf(item) === 0)) this.toWatch--;
        if (!item) this.suspect = undefined;
        this.trial = undefined;
        work.onCommitted?.(result);
      },
    };
  }

  /** The stage has stopped, or met this fault. */
  async ended(fault: StageFault | undefined): Promise<void> {
    const { trial } = this;
    this.trial = undefined;
    this.endTurn();
    const code = fault?.report.code ?? '';
    if (code === WORKER_STOPPED || OVERLOADS.has(code)) this.crashedIn(trial, STRIKES.worker);
    // A note that cannot be taken away now is replaced by the next.
    else if (trial) await this.write(undefined).catch(() => {});
  }

  private crashedIn(trial: Trial | undefined, strikes: number): void {
    this.suspect = trial && { ...trial, strikes: trial.strikes + strikes };
    // Work that gets through at the next try was not the cause, and kills must not keep the stage slow.
    this.toWatch = this.suspect && this.suspect.strikes < STRIKES.toSplit ? 1 : WATCHED_BATCHES;
  }

  private suspectsAtFrontOf({ id, rows }: QueueItem): number {
    const suspects = this.suspect?.item === id ? unpackRows(this.suspect.rows) : [];
    return suspects.includes(unpackRows(rows)[0] as number) ? suspects.length : 0;
  }

  /** What the stage would take next, if anything. */
  private async place(): Promise<string | undefined> {
    const { ledger, storage } = this.environment;
    const { id } = this.plan.head;
    const oldest = await oldestEntry(storage, ledger.waitingFor(id));
    if (oldest) return JSON.stringify([oldest.item.id, oldest.item.count]);
    const source = ledger.sources.get(id);
    return source?.done === false ? JSON.stringify([source.run, source.position]) : undefined;
  }

  private write(note: Note | undefined): Promise<void> {
    return this.environment.committer.commit({ writes: [[this.key, note]] });
  }
}
