import { createReadStream } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import type { Json } from '@millrace/records';
import { gunzip, PIECE_BYTES } from '@millrace/records/formats';
import { Fault, type StreamContext } from '../../../index.ts';
import { ifAbsent } from '../file-fault.ts';
import type { FileSystem } from '../file-system.ts';
import { PARTIAL } from '../paths.ts';
import type { Additions } from './additions.ts';
import type { Announcement } from './announcement.ts';
import type { Output } from './output.ts';
import { EMPTY, type Extent, type OutputFile } from './output-file.ts';
import { REWRITE } from './rewriting.ts';

/** The start of the state's key for each file's progress. */
export const PROGRESS = 'file:';

/** All that is kept of one file. It is committed with the records that it covers. */
export type Progress = {
  /** The run whose end completes the file. */
  run: number;
  path: string;
  spelling: string;
  mode: Output['options']['mode'];
  /** The records so far, without what ends the file. */
  extent: Extent;
  layout?: Json;
  /** The id of the file that will be renamed to `path`. If `path` has that id, the rename has happened. */
  successor?: string;
  isFinished: boolean;
  /** Its run has ended, so the partial file may be renamed at any moment. */
  isComplete?: boolean;
  /** The write that may be under way. */
  announced?: Announcement | undefined;
  /** Absent from what an earlier release wrote, which announced nothing. */
  announces?: boolean;
  /** For a file that is appended to: what the run has added, and what holds once `successor` has taken its place. */
  added?: Additions;
  rewritten?: Pick<Progress, 'extent' | 'layout' | 'added'> | undefined;
  /** For a file of a rolling series: the path that it is numbered after, and how far it has come. */
  rolling?: { series: string; since: number; records: number; isFull: boolean };
};

export function cannotContinue(code: string, why: string): Fault {
  return new Fault(code, `${why}, or start over (--fresh on the command line).`);
}

export function checkSameSettings(saved: Progress, output: Output): void {
  if (output.spelling === saved.spelling) return;
  const why =
    saved.mode === output.options.mode
      ? `The format changed after a part of ${saved.path} was written. Change it back`
      : `A part of ${saved.path} was written in another mode. Set mode to "${saved.mode}" until the run has ended`;
  throw cannotContinue('output_settings_changed', why);
}

export async function idOf(file: string): Promise<string | undefined> {
  return (await stat(file, { bigint: true }).catch(ifAbsent))?.ino.toString();
}

interface Content {
  head: Buffer;
  isEnded: boolean;
}

/** Writes one file. It holds it open only from a write to the next `close`, and takes it up again from its progress. */
export abstract class FileWriter {
  progress: Progress;
  protected readonly files: FileSystem;
  protected file: OutputFile | undefined;
  /** The file that was written to since the last sync. */
  protected unsynced: string | undefined;
  /** Unpacking all of a file is costly, so what was learnt is kept until it grows. */
  private content: (Content & { of: string }) | undefined;

  constructor(
    readonly output: Output,
    protected readonly context: StreamContext,
    saved?: Progress,
  ) {
    this.files = output.files;
    // A link may be waiting under a name that the writer makes up.
    for (const ending of ['', PARTIAL, REWRITE]) this.files.resolve(output.path + ending);
    this.progress = saved ?? this.blank();
  }

  async sync(): Promise<void> {
    const { file, unsynced } = this;
    this.unsynced = undefined;
    if (unsynced === undefined) return;
    if (file) return file.handle.datasync();
    // One that is gone was synced before it was renamed.
    const handle = await open(unsynced, 'r+').catch(ifAbsent);
    await handle?.datasync().finally(() => handle.close());
  }

  async close(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.handle.close();
  }

  save(changes: Partial<Progress>): void {
    this.progress = { ...this.progress, ...changes };
    this.context.state.set(PROGRESS + this.progress.path, this.progress);
  }

  forget(): void {
    this.context.state.delete(PROGRESS + this.progress.path);
  }

  /** Leaves the file whole, under its own name. All that was written must have been committed. */
  abstract complete(): Promise<void>;
  /** The open file, without whatever the progress does not cover. */
  protected abstract fileToWrite(): Promise<OutputFile>;

  protected blank(): Progress {
    const { path, spelling, options } = this.output;
    return {
      run: this.context.run,
      path,
      spelling,
      mode: options.mode,
      extent: EMPTY,
      isFinished: false,
      announces: true,
    };
  }

  /** How a file that has content already starts, and whether its last line has an end. */
  protected async contentOf(file: OutputFile): Promise<Content> {
    if (!this.output.isGzip || file.length === 0)
      return { head: await file.read(0, PIECE_BYTES), isEnded: file.length === 0 || file.endsWithLineEnd };
    const of = `${file.id} ${file.length}`;
    if (this.content?.of === of) return this.content;
    let head: Buffer = Buffer.of();
    let isEnded = true;
    for await (const bytes of gunzip(createReadStream(file.path))) {
      if (head.length < PIECE_BYTES) head = Buffer.concat([head, bytes]);
      isEnded = bytes.at(-1) === 0x0a;
    }
    this.content = { of, head, isEnded };
    return this.content;
  }

  protected async layoutOf(file: OutputFile): Promise<Json | undefined> {
    const { head } = await this.contentOf(file);
    return head.toString().trim() === '' ? undefined : this.output.format.adopt?.(head, this.output.options);
  }

  protected needsRewrite(layout: Json | undefined): boolean {
    return layout !== undefined && (this.output.format.rewriting?.isNeeded(layout) ?? false);
  }

  /** Throws if the open file is no longer at its path, or has not all that was written. */
  protected async checkStillThere(file: OutputFile): Promise<void> {
    await file.refresh();
    if ((await idOf(file.path)) !== file.id || !(await file.holds(this.progress.extent))) throw damaged(file.path);
  }
}

export function damaged(file: string): Fault {
  const why = `${file} was removed or changed while it was being written, so records would be missing`;
  return cannotContinue('output_damaged', `${why}. See that no other step or program writes there, then restore it`);
}
