import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatOfFile, isGzipName, START } from '@millrace/records/formats';
import type { Chunk, SourceContext } from '../../../index.ts';
import { abortable } from '../../async/abortable.ts';
import { type FileSystem, trustingListings } from '../file-system.ts';
import { addressOf, isRemote } from '../remote/addresses.ts';
import { Clearing } from './clearing.ts';
import { canFollow, canGrow, type FileEnd, Follower, OPEN_LINE_MS } from './follow.ts';
import { type Input, type InputFormat, listArrivals } from './inputs.ts';
import { missingFolderOf } from './pattern.ts';
import type { Reading } from './read-input.ts';
import { isGenerationOf, Rotations, type Sibling } from './rotation.ts';
import { Digests, EMPTY_DIGEST, type ReadState, type Snapshot, snapshotOf, unlessTemporary } from './watched-file.ts';

const TAKEN = 'taken:';
const SHORTEST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 500;
/** A folder that is gone may be a disk that will be back, so its files are remembered for a while. */
const FORGET_FOLDER_MS = 7 * 86_400_000;

/** A file as it is now, and for how long it has been watched. */
interface Seen extends Snapshot {
  input: Input;
  /** When it last changed, and when it first did since it was last read. */
  since: number;
  changingSince: number;
  /** Its size then. */
  sizeBefore: number;
  /** Whether it still starts with what was taken of it, and its digest, once they have been worked out. */
  content?: { digest?: string; continues: boolean };
}

/** What is known of a file of which nothing has been read. */
function untaken({ id, modified }: Snapshot, format: InputFormat): ReadState {
  return { stamp: '', id, size: 0, modified, digest: EMPTY_DIGEST, cursor: START, isDone: false, format };
}

/**
 * Polls, since events are lost on network folders and tell nothing of whether a file is complete. It also serves a run
 * that ends but clears its files away, since that too must take only complete files, and each of them once.
 */
export class Watcher {
  private readonly taken = new Map<string, ReadState>();
  private seen = new Map<string, Seen>();
  private readonly files: FileSystem;
  private readonly digests: Digests;
  private readonly clearing: Clearing | undefined;
  private lookedAt = 0;
  /** The state has changed, and no chunk has gone out with it yet. */
  private isUnsaved = false;

  constructor(
    private readonly reading: Reading,
    private readonly context: SourceContext,
  ) {
    this.files = reading.files;
    this.digests = new Digests(reading.files, context.signal);
    if (reading.config.afterReading !== 'keep') this.clearing = new Clearing(reading.files, reading.config);
  }

  async *chunks(): AsyncIterable<Chunk> {
    const { context } = this;
    const settings = this.reading.config;
    for await (const [key, saved] of context.state.entries(TAKEN)) {
      const taken = saved as ReadState;
      // Each run tries again what could not be read, since the settings may have been at fault.
      this.taken.set(key.slice(TAKEN.length), settings.watch || taken.isWhole ? taken : { ...taken, isDone: false });
    }
    const said = new Map<string, string>();
    const warn = (code: string, message: string): void => {
      if (message !== said.get(code)) context.warn(code, message);
      said.set(code, message);
    };
    let first: Seen[] | undefined;
    for (;;) {
      this.lookedAt = Date.now();
      const files = trustingListings(this.files);
      const arrivals = await listArrivals(files, settings, { isOwnOutput: context.isOwnOutput, warn });
      const listed = (await this.clearing?.withoutMoved(arrivals)) ?? arrivals;
      await this.look(listed, files);
      if (!first && arrivals.length === 0) await this.reportMissingFolder();
      first ??= settings.watch ? [] : [...this.seen.values()];
      const lookMs = Date.now() - this.lookedAt;
      if (await this.followMoves(new Set(listed.map((input) => input.path)))) await this.look(listed);
      yield* this.end({ file: settings.path });
      for (const seen of [...this.seen.values()]) if (await this.isDue(seen)) yield* this.take(seen);
      if (this.clearing) yield* this.clear(this.clearing);
      if (!settings.watch && !first.some((seen) => this.isAwaited(seen))) return this.reportLeft();
      // A store charges for each listing.
      const wanted = isRemote(settings.path)
        ? settings.settleTime
        : Math.min(LONGEST_PAUSE_MS, settings.settleTime / 4);
      const pause = Math.max(SHORTEST_PAUSE_MS, wanted);
      // A folder with very many files is looked at less often.
      await sleep(Math.max(pause, 10 * lookMs), undefined, { signal: context.signal });
    }
  }

  private isDone({ input, stamp }: Seen): boolean {
    const taken = this.taken.get(input.path);
    return taken?.stamp === stamp && taken.isDone;
  }

  /** A run that ends waits for a file that was there at its start, unless that goes on changing. */
  private isAwaited(seen: Seen): boolean {
    const hasTime = this.lookedAt <= seen.since + this.reading.config.settleTime + OPEN_LINE_MS;
    return hasTime && this.seen.get(seen.input.path) === seen && !this.isDone(seen);
  }

  /** No match is no error here, so a misspelt path would look like a night without deliveries. */
  private async reportMissingFolder(): Promise<void> {
    const { path: given } = this.reading.config;
    // In a store, a folder is gone with its last object.
    if (isRemote(given) && addressOf(given).scheme === 's3') return;
    const missing = await missingFolderOf(this.files, this.files.resolve(given));
    if (missing) this.context.warn('folder_missing', `There is no folder ${missing}. Check the path.`);
  }

  private reportLeft(): void {
    const [left, ...more] = [...this.seen.values()].filter((seen) => !this.isDone(seen));
    const which = `${left?.input.path}${more.length > 0 ? ` and ${more.length} more` : ''}`;
    if (left) this.context.warn('files_left', `What is still being written is left for the next run: ${which}.`);
  }

  private async *clear(clearing: Clearing): AsyncIterable<Chunk> {
    const read = [...this.seen.values()].filter(
      (seen) => this.isDone(seen) && this.taken.get(seen.input.path)?.isWhole,
    );
    if (read.length === 0) return;
    const detail: FileEnd = { file: this.reading.config.path };
    let onCommitted = (): void => {};
    const committed = new Promise<void>((resolve) => {
      onCommitted = resolve;
    });
    yield { bytes: new Uint8Array(), detail, position: null, onCommitted };
    await abortable(committed, this.context.signal);
    for (const { input, stamp, id } of read) {
      this.context.signal.throwIfAborted();
      if (!(await clearing.clear(input.path, stamp))) continue;
      this.digests.forget(id);
      this.forget(input.path);
      yield* this.end(detail);
    }
  }

  private forget(file: string): void {
    this.taken.delete(file);
    this.seen.delete(file);
    this.context.state.delete(TAKEN + file);
    this.isUnsaved = true;
  }

  /** Rotated files come first, the oldest before the others, since their lines were written first. */
  private async look(listed: Input[], files = this.files): Promise<void> {
    const rotated = [...this.taken]
      .filter(([, taken]) => taken.rotatedFrom)
      .sort(([, a], [, b]) => (a.modified ?? 0) - (b.modified ?? 0))
      .map(([file, { format }]): Input => ({ path: file, format: format as InputFormat, isStream: false }));
    const all = new Map<string, Seen>();
    for (const input of [...rotated, ...listed]) {
      const now = !all.has(input.path) && (await snapshotOf(files, input.path));
      if (!now) continue;
      const before = this.seen.get(input.path);
      const taken = this.taken.get(input.path);
      const isPending = before && before.stamp !== taken?.stamp;
      const { changingSince, sizeBefore } = isPending ? before : { changingSince: Date.now(), sizeBefore: now.size };
      const isSame = before?.stamp === now.stamp && before.id === now.id;
      all.set(input.path, isSame ? before : { ...now, input, since: Date.now(), changingSince, sizeBefore });
      // It may be rotated before its turn has come.
      if (!taken && canFollow(input)) this.taken.set(input.path, untaken(now, input.format));
    }
    this.seen = all;
  }

  private isSettled({ since, isComplete }: Seen): boolean {
    return isComplete || since + this.reading.config.settleTime <= this.lookedAt;
  }

  private async contentOf(seen: Seen): Promise<NonNullable<Seen['content']>> {
    const { path: file } = seen.input;
    const taken = this.taken.get(file);
    if (taken?.stamp === seen.stamp && taken.digest) return { digest: taken.digest, continues: true };
    // Reading it will say what is wrong.
    seen.content ??= await this.digests.compare(file, seen, taken).catch((error) => {
      unlessTemporary(error);
      return { continues: true };
    });
    return seen.content;
  }

  /** Whether a file's path may no longer hold what it did. */
  private async mayHaveMoved(file: string, taken: ReadState): Promise<boolean> {
    const seen = this.seen.get(file);
    if (!seen) return !(await snapshotOf(this.files, file));
    if (seen.id !== (taken.id ?? seen.id)) return true;
    if (seen.stamp === taken.stamp || !canFollow(seen.input)) return false;
    return taken.size === 0 ? seen.modified !== taken.modified : !(await this.contentOf(seen)).continues;
  }

  /** Lets what is known of a file go along when it is renamed, or copied and emptied. Answers whether any has. */
  private async followMoves(listed: Set<string>): Promise<boolean> {
    const lost = new Map<string, ReadState>();
    for (const [file, taken] of this.taken) if (await this.mayHaveMoved(file, taken)) lost.set(file, taken);
    const rotations = new Rotations(trustingListings(this.files), this.digests);
    const successors = new Map<string, ReadState>();
    const isFree = ({ path: file }: Sibling): boolean =>
      !successors.has(file) && (lost.has(file) || !this.taken.get(file)?.size) && !this.context.isOwnOutput?.(file);
    const emptied = new Map<string, ReadState>();
    for (const [file, taken] of lost) {
      const origin = taken.rotatedFrom ?? file;
      const seen = this.seen.get(file);
      const successor = await rotations.successorOf(origin, taken, (it) => it.path !== file && isFree(it));
      // An editor may keep the old file as a backup, and go on in a new one.
      const isBackup =
        successor && seen && successor.size === taken.size && taken.size > 0 && (await this.contentOf(seen)).continues;
      if (!successor || isBackup) continue;
      const isPacked = successor.id !== taken.id && isGzipName(successor.path) && !isGzipName(file);
      const format = taken.format ?? seen?.input.format ?? this.reading.config.format ?? formatOfFile(file);
      const isPlainRename = listed.has(successor.path) && !seen;
      const moved = { ...taken, stamp: '', id: successor.id, format, rotatedFrom: isPlainRename ? undefined : origin };
      successors.set(successor.path, isPacked ? { ...moved, size: 0, digest: EMPTY_DIGEST } : moved);
      emptied.set(file, taken);
    }
    for (const [file, { rotatedFrom, modified, format }] of lost) {
      if (rotatedFrom || modified === undefined || !format) continue;
      for (const missed of (await rotations.generationsOf(file, modified)).filter(isFree))
        successors.set(missed.path, { ...untaken(missed, format), rotatedFrom: file });
    }
    for (const [file, taken] of lost) await this.leave(file, taken, emptied.has(file));
    for (const [file, taken] of successors) this.note(file, taken);
    for (const file of [...successors.keys(), ...emptied.keys()]) this.seen.delete(file);
    return successors.size > 0;
  }

  /** Settles what is known of a path whose content has moved, or has not been found. */
  private async leave(file: string, taken: ReadState, hasMoved: boolean): Promise<void> {
    const seen = this.seen.get(file);
    if (seen && !taken.rotatedFrom) {
      const table = seen.id === taken.id && /^[ct]sv$/.test(seen.input.format) ? taken.cursor.state : undefined;
      if (hasMoved) this.note(file, { ...untaken(seen, seen.input.format), isLive: true, table });
      else if (taken.size === 0) this.taken.set(file, { ...taken, id: seen.id, modified: seen.modified });
      return;
    }
    const isLong = (taken.goneSince ?? Date.now()) + FORGET_FOLDER_MS < Date.now();
    const isCleared = this.clearing && taken.isWhole;
    if (hasMoved || isLong || isCleared || (await snapshotOf(this.files, path.dirname(file)))) {
      if (seen && !hasMoved && seen.id === taken.id && taken.size === 0) return;
      this.digests.forget(hasMoved ? undefined : taken.id);
      this.forget(file);
    } else if (!taken.goneSince) this.note(file, { ...taken, goneSince: Date.now() });
  }

  private async isDue(seen: Seen): Promise<boolean> {
    const { input } = seen;
    const taken = this.taken.get(input.path);
    if (taken?.stamp === seen.stamp) return !taken.isDone && this.isSettled(seen);
    if (canFollow(input) && taken) {
      const { continues } = await this.contentOf(seen);
      if (continues && (taken.size > 0 || taken.isLive || taken.rotatedFrom)) return true;
      // The copy that a rotation makes of a large log grows too, for a while.
      const isCopy = (): boolean => [...this.taken.keys()].some((origin) => isGenerationOf(origin, input.path));
      const keepsGrowing =
        seen.changingSince + this.reading.config.settleTime <= this.lookedAt && seen.size > seen.sizeBefore;
      if (keepsGrowing && !isCopy()) return true;
    }
    // Reading the files before it may have taken long.
    const isStill = async (): Promise<boolean> => (await snapshotOf(this.files, input.path))?.stamp === seen.stamp;
    return (this.isSettled(seen) || taken?.rotatedFrom !== undefined) && isStill();
  }

  /** A file that was only touched gives nothing, one that has grown gives what is new, and any other is a new file. */
  private async *take(seen: Seen): AsyncIterable<Chunk> {
    const { input, stamp, id, size, modified } = seen;
    const file = input.path;
    const before = this.taken.get(file);
    const { digest, continues } = await this.contentOf(seen);
    const goesOn = before && continues && (size === before.size || before.size === 0 || canGrow(input));
    if (before?.digest && before.size > 0 && size > 0 && !goesOn)
      this.context.warn(
        'file_taken_again',
        `${file} has other content than when it was taken, so it is read as a new file.`,
      );
    const known = goesOn ? before : untaken(seen, input.format);
    const isLive = known.isLive || (known.hasRested && size > known.size);
    const content = digest ? { digest, size } : {};
    const taken = { ...known, ...content, stamp, id, modified, format: input.format, isLive, goneSince: undefined };
    seen.content = undefined;
    if (known.isDone && size === known.size) {
      this.note(file, taken);
      return yield* this.end({ file });
    }
    const follower = new Follower(input, seen, { ...taken, isDone: false }, this.reading, (now) =>
      this.note(file, now),
    );
    const problem = yield* follower.chunks(this.lookedAt - seen.since, this.isSettled(seen));
    yield* this.end({ file, problem });
  }

  /** A chunk with no records, if there is anything to commit with it. */
  private *end(detail: FileEnd): Iterable<Chunk> {
    if (this.isUnsaved || detail.problem) yield { bytes: new Uint8Array(), detail, position: null };
    this.isUnsaved = false;
  }

  private note(file: string, taken: ReadState): void {
    if (JSON.stringify(taken) === JSON.stringify(this.taken.get(file))) return;
    this.taken.set(file, taken);
    this.context.state.set(TAKEN + file, taken);
    this.isUnsaved = true;
  }
}
