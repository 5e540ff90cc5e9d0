import { createReadStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import path from 'node:path';
import type { Json } from '@millrace/records';
import { type Encoded, explainUnreadable, FormatError, START } from '@millrace/records/formats';
import { errorCode, ifAbsent } from '../file-fault.ts';
import { bytesOf, isLocal } from '../file-system.ts';
import { openInput } from '../read/open-input.ts';
import { syncFolder } from '../sync-folder.ts';
import { cannotContinue, damaged, FileWriter, idOf } from './file-writer.ts';
import { OutputFile } from './output-file.ts';
import { createFor, install, partialOf, rewriteOf } from './rewriting.ts';

/** Writes NAME.partial, which takes the place of NAME once it is complete. */
export class ReplacingWriter extends FileWriter {
  readonly partial = partialOf(this.files, this.output.path);
  protected readonly rewrite = rewriteOf(this.files, this.output.path);

  /** Starts the partial file: empty, or with the records of the finished one if it is to be added to. */
  async begin(addsToFinished: boolean): Promise<void> {
    const { format, path: target } = this.output;
    await rm(this.rewrite, { force: true });
    this.progress = this.blank();
    const file = await this.createPartial();
    if (!addsToFinished || !(await this.files.stat(target))) return;
    if (!format.adopt) return this.readBack(file);
    await this.copyFinished(file);
    await this.adopt(file);
  }

  async write(encoded: Encoded): Promise<void> {
    await this.add(await this.fileToWrite(), encoded);
  }

  /** Removes the partial file, if it is still the one that was written. */
  async discard(): Promise<void> {
    const { extent, successor } = this.progress;
    if ((await idOf(this.partial)) === undefined) return;
    const isOwn = async (file: OutputFile): Promise<boolean> =>
      extent.length > 0 ? file.holds(extent) : file.id === successor;
    if (await OutputFile.using(this.partial, isOwn)) await this.remove();
  }

  /** Notes it if the process died between the rename and the commit that would have recorded it. */
  async recover(): Promise<void> {
    const { isFinished, isComplete, announces, rolling, layout } = this.progress;
    if (isFinished || !(await this.wasInstalled())) return;
    if (isComplete || rolling || !announces) return this.finish();
    // A restored backup knows nothing of the run's end, and the rest of the records come again.
    if (this.needsRewrite(layout)) return;
    await this.copyFinished(await this.createPartial());
    // It is checked, and cut back, when it is opened again.
    await this.close();
  }

  /** The path was edited during the run: what has been written moves along. */
  async follow(): Promise<void> {
    const old = this.progress.path;
    await rename(partialOf(this.files, old), this.partial).catch((error) => {
      if (errorCode(error) !== 'EXDEV') return ifAbsent(error);
      const why = `The path changed after ${partialOf(this.files, old)} was begun on another disk. Move that to ${this.partial}`;
      throw cannotContinue('output_settings_changed', why);
    });
    await rm(rewriteOf(this.files, old), { force: true });
    await syncFolder(path.dirname(this.partial));
    this.forget();
    this.save({ path: this.output.path });
    if (this.needsRewrite(this.progress.layout)) this.save({ successor: await this.reserveRewrite() });
  }

  /** Goes on from a copy of another's partial file, which must stay until this is committed. */
  async takeOver(old: ReplacingWriter): Promise<void> {
    const file = await this.createPartial();
    for await (const bytes of createReadStream(old.partial)) await file.add(bytes);
    await file.handle.datasync();
    // It is checked, and cut back, when it is opened again.
    await this.close();
    if (this.needsRewrite(this.progress.layout)) this.save({ successor: await this.reserveRewrite() });
    await syncFolder(path.dirname(this.partial));
  }

  async complete(): Promise<void> {
    const file = await this.fileToWrite();
    await this.checkStillThere(file);
    if (file.extent.length !== this.progress.extent.length) throw damaged(this.partial);
    const { format, options } = this.output;
    if (this.progress.layout === undefined && format.empty) await this.add(file, format.empty());
    if (this.needsRewrite(this.progress.layout)) await this.installRewritten(file);
    else {
      await file.add(Buffer.from(format.end?.(this.progress.layout, options) ?? ''));
      await this.install(file);
    }
    await this.finish();
  }

  protected async fileToWrite(): Promise<OutputFile> {
    if (this.file) return this.file;
    const { extent, layout, successor } = this.progress;
    if (extent.length > 0 && (await idOf(this.partial)) === undefined) throw damaged(this.partial);
    const file = await OutputFile.open(this.partial);
    this.file = file;
    if (!(await file.holds(extent))) throw damaged(this.partial);
    if (file.length > extent.length) await file.cutTo(extent.length);
    if (!this.needsRewrite(layout) && successor !== file.id) this.save({ successor: file.id });
    return file;
  }

  protected async createPartial(): Promise<OutputFile> {
    this.file = await createFor(this.files, this.output.path, this.partial);
    this.save({ successor: this.file.id });
    return this.file;
  }

  protected async addParts(file: OutputFile, parts: Uint8Array[], layout: Json | undefined): Promise<void> {
    for (const part of parts) await file.add(part);
    this.unsynced = file.path;
    const isNewlyOutgrown = this.needsRewrite(layout) && !this.needsRewrite(this.progress.layout);
    const successor = isNewlyOutgrown ? await this.reserveRewrite() : this.progress.successor;
    this.save({ extent: file.extent, layout, successor, isComplete: undefined });
  }

  protected async remove(): Promise<void> {
    for (const file of [this.rewrite, this.partial]) await rm(file, { force: true });
  }

  private async add(file: OutputFile, encoded: Encoded): Promise<void> {
    const { parts, layout } = this.output.format.add(encoded, this.progress.layout, this.output.options);
    await this.addParts(file, parts, layout);
  }

  private async copyFinished(file: OutputFile): Promise<void> {
    for await (const bytes of bytesOf(this.files, this.output.path)) await file.add(bytes);
  }

  /** Learns the layout of a file that has content already, and ends its last line. */
  private async adopt(file: OutputFile): Promise<void> {
    const layout = await this.layoutOf(file);
    if (layout !== undefined && !(await this.contentOf(file)).isEnded)
      await file.add(this.output.format.lineEnd ?? Buffer.from('\n'));
    await file.handle.datasync();
    this.save({ extent: file.extent, layout, successor: file.id });
  }

  /** The file is made long before it is filled, so that its id is committed by the time it is renamed. */
  private async reserveRewrite(): Promise<string> {
    const reserved = await createFor(this.files, this.output.path, this.rewrite);
    await reserved.handle.close();
    return reserved.id;
  }

  private install(file: OutputFile): Promise<void> {
    return install(this.files, file, this.output.path, { isNew: this.progress.rolling !== undefined });
  }

  /** Installs a copy of the file in which the start fits all records. */
  private installRewritten(file: OutputFile): Promise<void> {
    const { format, options } = this.output;
    const { extent, layout = null } = this.progress;
    return OutputFile.using(this.rewrite, async (copy) => {
      await copy.cutTo(0);
      const source = file.source({ at: 0, length: extent.length });
      for await (const bytes of format.rewriting?.rewrite(source, layout, options) ?? []) await copy.add(bytes);
      await this.install(copy);
    });
  }

  /** A format that cannot be added to is written anew, starting with the finished file's records. */
  private async readBack(file: OutputFile): Promise<void> {
    const { path: target, name, format, options } = this.output;
    const input = { path: target, format: name, isStream: false };
    const reading = { recordElement: options.recordElement ?? 'record', headerLine: 1 };
    const { source, guard, close } = await openInput(this.files, input);
    try {
      for await (const piece of format.read(source, START, reading)) {
        const { records, unreadable } = format.decode(piece, reading);
        if (unreadable[0]) {
          const why = explainUnreadable(unreadable[0], 'it');
          throw new FormatError('output_changed', `More records came for it. ${why} Fix it or move it away.`);
        }
        if (records.size > 0) await this.add(file, format.encode(records, options));
      }
    } catch (error) {
      await guard?.check();
      throw error;
    } finally {
      await close();
    }
  }

  private async finish(): Promise<void> {
    await this.close();
    await this.remove();
    this.save({ isFinished: true, successor: undefined, layout: undefined });
  }

  private async wasInstalled(): Promise<boolean> {
    const { path: target, successor, extent, layout, rolling, isComplete } = this.progress;
    const isDraftGone = (await idOf(this.needsRewrite(layout) ? this.rewrite : this.partial)) === undefined;
    // Whoever takes rolled files may have taken this one already.
    if (rolling?.isFull && isDraftGone) return true;
    // Elsewhere the file is a copy of the draft, which is removed only after that.
    if (!isLocal(this.files, target)) return isComplete === true && isDraftGone && !!(await this.files.stat(target));
    if (successor === undefined || (await idOf(target)) !== successor) return false;
    const file = await OutputFile.open(target);
    try {
      await syncFolder(path.dirname(target));
      return this.needsRewrite(layout) || (await file.holds(extent));
    } finally {
      await file.handle.close();
    }
  }
}
