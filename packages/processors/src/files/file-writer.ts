import { rename, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import type { Json } from '@millrace/records';
import type { Format, WriteOptions } from '@millrace/records/formats';
import type { StreamContext } from '../context.ts';
import type { Payload, RunEnd, StreamWriter } from '../define.ts';
import { Fault } from '../fault.ts';
import { ifAbsent } from './file-fault.ts';
import { fileSource } from './open-input.ts';
import { EMPTY, type Extent, OutputFile, syncFolder } from './output-file.ts';
import { PARTIAL } from './paths.ts';

export const PROGRESS = 'progress';

/** All that a writer keeps. It is committed with the records that it vouches for. */
export type Progress = {
  run: number;
  path: string;
  /** The settings that one file cannot have two of. */
  spelling: string;
  /** The records so far, without what ends the file. */
  extent: Extent;
  layout?: Json;
  /** The id of the file that will be renamed to `path`. If `path` has that id, the rename has happened. */
  successor?: string;
  isFinished: boolean;
};

export interface Output {
  path: string;
  format: Format;
  options: WriteOptions;
  spelling: string;
}

export function cannotContinue(code: string, why: string): Fault {
  return new Fault(code, `${why}, or start over (--fresh on the command line).`);
}

export async function idOf(file: string): Promise<string | undefined> {
  return (await stat(file, { bigint: true }).catch(ifAbsent))?.ino.toString();
}

/** What replacing a file and appending to one have in common. */
export abstract class FileWriter implements StreamWriter {
  protected progress: Progress;
  protected file: OutputFile | undefined;

  constructor(
    protected readonly output: Output,
    protected readonly context: StreamContext,
  ) {
    this.progress = this.blank();
  }

  /** Undoes whatever the committed progress does not vouch for. */
  async recover(): Promise<void> {
    const { output, context } = this;
    const saved = (await context.state.get(PROGRESS)) as Progress | undefined;
    if (saved?.run !== context.run) return this.resume(undefined);
    if (saved.isFinished) return this.resume(saved);
    // Until something is written, any setting may change.
    if (saved.extent.length === 0) return this.resume(saved.path === output.path ? saved : undefined);
    if (saved.spelling === output.spelling) return this.resume(saved);
    const why = `The format or mode changed after a part of ${saved.path} was written. Change it back`;
    throw cannotContinue('output_settings_changed', why);
  }

  async write(payload: Payload): Promise<void> {
    if (payload.bytes.length === 0) return;
    const file = await this.fileToWrite();
    const { format, options } = this.output;
    const { parts, layout } = format.add(payload, this.progress.layout, options);
    for (const part of parts) await file.add(part);
    const isNewlyOutgrown = this.needsRewrite(layout) && !this.needsRewrite(this.progress.layout);
    const successor = isNewlyOutgrown ? await this.reserveRewrite() : this.progress.successor;
    this.save({ extent: file.extent, layout, successor, isFinished: false });
  }

  async sync(): Promise<void> {
    await this.file?.handle.datasync();
  }

  async close(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.handle.close();
  }

  abstract onRunEnd(end: RunEnd): Promise<void>;
  protected abstract resume(saved: Progress | undefined): Promise<void>;
  protected abstract fileToWrite(): Promise<OutputFile>;

  protected blank(): Progress {
    const { path, spelling } = this.output;
    return { run: this.context.run, path, spelling, extent: EMPTY, isFinished: false };
  }

  protected save(changes: Partial<Progress>): void {
    this.progress = { ...this.progress, ...changes };
    this.context.state.set(PROGRESS, this.progress);
  }

  /** An empty file that is no more widely readable than the one it will replace. */
  protected async create(file: string): Promise<OutputFile> {
    await rm(file, { force: true });
    const mode = (await stat(this.output.path).catch(ifAbsent))?.mode;
    const created = await OutputFile.open(file, mode === undefined ? undefined : mode | 0o600);
    await syncFolder(path.dirname(file));
    return created;
  }

  /** Puts a complete file in the output's place, durably. */
  protected async install(file: OutputFile): Promise<void> {
    const mode = (await stat(this.output.path).catch(ifAbsent))?.mode;
    if (mode !== undefined) await file.handle.chmod(mode);
    await file.handle.sync();
    await rename(file.path, this.output.path);
    await syncFolder(path.dirname(file.path));
  }

  protected needsRewrite(layout: Json | undefined): boolean {
    return layout !== undefined && (this.output.format.rewriting?.isNeeded(layout) ?? false);
  }

  /** The file is made long before it is filled, so that its id is committed by the time it is renamed. */
  protected async reserveRewrite(): Promise<string> {
    const reserved = await this.create(rewritePath(this.output.path));
    await reserved.handle.close();
    return reserved.id;
  }

  /** Installs a copy of the file in which the start fits all records. */
  protected async installRewritten(file: OutputFile): Promise<void> {
    const { format, options } = this.output;
    const { extent, layout = null } = this.progress;
    const copy = await OutputFile.open(rewritePath(this.output.path));
    try {
      await copy.cutBack(EMPTY);
      const source = fileSource(file.handle, 0, extent.length);
      for await (const bytes of format.rewriting?.rewrite(source, layout, options) ?? []) await copy.add(bytes);
      await this.install(copy);
      this.noteRewritten(copy);
    } finally {
      await copy.handle.close();
    }
  }

  protected noteRewritten(file: OutputFile): void {
    const layout = this.output.format.rewriting?.layoutAfter(this.progress.layout ?? null);
    this.save({ extent: file.extent, layout, successor: undefined });
  }

  /** Throws if the open file is no longer at its path, or has not all that was written. */
  protected async checkStillThere(file: OutputFile): Promise<void> {
    await file.refresh();
    if ((await idOf(file.path)) !== file.id || !(await file.holds(this.progress.extent))) throw damaged(file.path);
  }
}

export function rewritePath(file: string): string {
  return `${file}.rewrite${PARTIAL}`;
}

export function damaged(file: string): Fault {
  const why = `${file} was removed or changed while it was being written, so records would be missing`;
  return cannotContinue('output_damaged', `${why}. See that nothing else writes there, then restore it`);
}
