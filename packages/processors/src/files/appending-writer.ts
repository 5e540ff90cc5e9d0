import path from 'node:path';
import { PIECE_BYTES } from '@millrace/records/formats';
import type { Payload } from '../define.ts';
import { cannotContinue, damaged, FileWriter, idOf, type Progress } from './file-writer.ts';
import { OutputFile, syncFolder } from './output-file.ts';

/** Adds to the file itself, so records show at once. After a crash it is cut back to the last commit. */
export class AppendingWriter extends FileWriter {
  override async write(payload: Payload): Promise<void> {
    await super.write(payload);
    if (!this.file) return;
    await this.file.refresh();
    this.save({ extent: this.file.extent });
  }

  async onRunEnd(): Promise<void> {
    const { file } = this;
    if (!file) return;
    await this.checkStillThere(file);
    this.save({ extent: file.extent });
    if (this.needsRewrite(this.progress.layout)) await this.installRewritten(file);
    else await file.handle.datasync();
    await this.close();
    this.save({ isFinished: true });
  }

  protected async resume(saved: Progress | undefined): Promise<void> {
    if (!saved || saved.isFinished) {
      await this.fileToWrite();
      return;
    }
    if (saved.path !== this.output.path) {
      const why = `The path changed after records were added to ${saved.path}. Change it back until the run has ended`;
      throw cannotContinue('output_settings_changed', why);
    }
    if (saved.extent.length > 0 && (await idOf(saved.path)) === undefined) throw damaged(saved.path);
    this.progress = { ...saved, spelling: this.output.spelling };
    this.file = await OutputFile.open(saved.path);
    if (this.file.id === saved.successor) return this.noteRewritten(this.file);
    if (!(await this.file.holds(saved.extent))) throw damaged(saved.path);
    await this.file.cutBack(saved.extent);
  }

  /** Notes how long the file is before anything is added, since a crash may come before the first commit. */
  protected async fileToWrite(): Promise<OutputFile> {
    if (this.file) return this.file;
    const { path: target, format, options } = this.output;
    const file = await OutputFile.open(target);
    this.file = file;
    await syncFolder(path.dirname(target));
    const { buffer, bytesRead } = await file.handle.read(Buffer.alloc(PIECE_BYTES), 0, PIECE_BYTES, 0);
    const head = buffer.subarray(0, bytesRead);
    const layout = head.toString().trim() === '' ? undefined : format.adopt?.(head, options);
    if (layout !== undefined && !file.endsWithLineEnd) await file.add(Buffer.from('\n'));
    this.progress = this.blank();
    await file.handle.datasync();
    this.save({ extent: file.extent, layout });
    await this.context.commitState();
    return file;
  }
}
