import { isGzipName, isRaw, START } from '@millrace/records/formats';
import { type Chunk, Fault } from '../../../index.ts';
import { concernsAllFiles, fileFault } from '../file-fault.ts';
import { sliceOf } from '../file-system.ts';
import { inputChanged } from './change-guard.ts';
import type { Input } from './inputs.ts';
import { type FilePiece, GROWING_FORMATS, type Reading, readInput } from './read-input.ts';
import { type ReadState, type Snapshot, snapshotOf } from './watched-file.ts';

/** How long a last line with no end waits for the rest, in a file that has never been added to. */
export const OPEN_LINE_MS = 15_000;
const HEAD_BYTES = 4096;

/** The detail of a chunk with no records, which tells that a file has ended, or why it could not be read. */
export interface FileEnd {
  file: string;
  problem?: { code: string; message: string } | undefined;
}

/** Whether its whole records can be read while it is still being written. */
export const canFollow = ({ path, format }: Input): boolean => GROWING_FORMATS.has(format) && !isGzipName(path);

export const canGrow = ({ format }: Input): boolean => format !== 'zip' && !isRaw(format);

function isWholeJson(text: string): boolean {
  try {
    return typeof JSON.parse(text) === 'object';
  } catch {
    return false;
  }
}

/** Reads what a watched file has beyond its cursor. */
export class Follower {
  constructor(
    private readonly input: Input,
    private readonly snapshot: Snapshot,
    private taken: ReadState,
    private readonly reading: Reading,
    private readonly note: (taken: ReadState) => void,
  ) {}

  /** `quietMs` is for how long the file has not changed, and `isSettled` whether that is the settle time. It ends with what went wrong, if anything. */
  async *chunks(quietMs: number, isSettled: boolean): AsyncGenerator<Chunk, FileEnd['problem']> {
    const file = this.input.path;
    let problem: FileEnd['problem'];
    let isDone = true;
    let isWhole = false;
    try {
      this.reading.files.resolve(file);
      if (canFollow(this.input)) {
        problem = await this.findStart();
        yield* this.pieces(true);
        isDone = isSettled && (await this.isAtEnd(quietMs));
      }
      if (isDone) yield* this.pieces(false);
      isWhole = isDone;
    } catch (error) {
      const fault = fileFault(error, 'read', file);
      if (this.reading.context.signal.aborted || concernsAllFiles(fault)) throw fault;
      // The next look finds out what has become of it.
      isDone = !(fault instanceof Fault && ['input_changed', 'file_not_found'].includes(fault.code));
      const { code, message } =
        fault instanceof Fault ? fault : { code: 'file_error', message: `Cannot read ${file}: ${error}` };
      if (isDone) problem = { code, message };
    }
    this.save({ isDone, isWhole, hasRested: this.taken.hasRested || isSettled });
    return problem;
  }

  private save(changes: Partial<ReadState>): void {
    this.taken = { ...this.taken, ...changes };
    this.note(this.taken);
  }

  /** Sees to where reading starts. A line that was delivered with no end and has gone on since is read again, whole. */
  private async findStart(): Promise<FileEnd['problem']> {
    const { path: file } = this.input;
    const { table, openLine, cursor } = this.taken;
    if (table) {
      const head = await sliceOf(this.reading.files, file, 0, HEAD_BYTES);
      const [name = ''] = (table as { names: string[] }).names;
      const [firstLine = '', more] = head.toString().split('\n');
      if (!firstLine.includes(name) && cursor.offset === 0) this.save({ cursor: { ...START, state: table } });
      if (more !== undefined) this.save({ table: undefined, ...(firstLine.includes(name) && { cursor: START }) });
    }
    if (!openLine || openLine.size >= this.snapshot.size) return undefined;
    const lineEnd = /^\r?\n/.exec(
      (await sliceOf(this.reading.files, file, openLine.size, openLine.size + 2)).toString(),
    );
    this.save({ openLine: undefined, isLive: !lineEnd });
    if (lineEnd) {
      if (cursor.offset === openLine.size)
        this.save({ cursor: { ...cursor, offset: cursor.offset + lineEnd[0].length } });
      return undefined;
    }
    this.save({ cursor: openLine.from });
    const why = `Line ${openLine.from.line} of ${file} had no end for a long time, and was taken for complete`;
    return {
      code: 'line_cut_short',
      message: `${why}. It has gone on since, and is read again. Discard what it gave the first time.`,
    };
  }

  private async *pieces(isGrowing: boolean): AsyncIterable<Chunk> {
    const { input, snapshot } = this;
    for await (const { place, ...chunk } of this.read(isGrowing)) {
      // It may have been rotated between the look and the opening.
      const now = await snapshotOf(this.reading.files, input.path);
      if (now?.id !== snapshot.id || now.size < snapshot.size) throw inputChanged(input.path, 'was replaced');
      const isOpenLine = !isGrowing && canFollow(input) && !(await this.endsWithLine());
      const openLine = isOpenLine ? { from: this.taken.cursor, size: snapshot.size } : this.taken.openLine;
      this.save({
        cursor: place.cursor,
        openLine: isOpenLine && this.isJson && isWholeJson(`${Buffer.from(chunk.bytes)}`) ? undefined : openLine,
      });
      yield { ...chunk, position: null };
    }
  }

  private read(isGrowing: boolean): AsyncIterable<FilePiece> {
    const { reading, input, taken, snapshot } = this;
    return readInput(
      reading,
      input,
      { cursor: taken.cursor },
      { size: snapshot.size, isGrowing, mayBeEmpty: canFollow(input) },
    );
  }

  private get isJson(): boolean {
    return this.input.format.startsWith('json');
  }

  private async endsWithLine(): Promise<boolean> {
    const { size } = this.snapshot;
    // The zero is for UTF-16.
    return /[\r\n]\0?$/.test((await sliceOf(this.reading.files, this.input.path, size - 2, size)).toString('latin1'));
  }

  /** Whether what is left after the whole records, if anything, is all that will come of it. */
  private async isAtEnd(quietMs: number): Promise<boolean> {
    const { input, snapshot, taken } = this;
    let rest: FilePiece | undefined;
    for await (rest of this.read(false)) break;
    if (!rest) return true;
    const text = Buffer.from(rest.bytes).toString();
    const hasLineEnd = await this.endsWithLine();
    if (this.isJson ? isWholeJson(text) : hasLineEnd && !text.includes('"')) return true;
    const isClosed = taken.rotatedFrom || hasLineEnd || !taken.isLive;
    const isComplete = snapshot.isHandedOver && !taken.isLive && !taken.rotatedFrom;
    if (isComplete || (isClosed && Math.max(quietMs, Date.now() - snapshot.modified) >= OPEN_LINE_MS)) return true;
    if (!isClosed && quietMs >= OPEN_LINE_MS && !taken.isWarned) {
      this.reading.context.warn(
        'line_unfinished',
        `Line ${taken.cursor.line} of ${input.path} has no end yet. It is read once it has one.`,
      );
      this.save({ isWarned: true });
    }
    return false;
  }
}
