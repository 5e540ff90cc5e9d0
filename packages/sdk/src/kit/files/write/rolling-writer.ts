import type { Json } from '@millrace/records';
import type { Encoded } from '@millrace/records/formats';
import { Fault } from '../../../index.ts';
import { announce, findAnnounced } from './announcement.ts';
import { cannotContinue, idOf, type Progress } from './file-writer.ts';
import { OutputFile } from './output-file.ts';
import { ReplacingWriter } from './replacing-writer.ts';

export type Rolling = NonNullable<Progress['rolling']>;

/** One file of a rolling series. A batch is staged first, so that it can be announced before it is written. */
export class RollingWriter extends ReplacingWriter {
  /** These two count what is staged. */
  rolling = this.progress.rolling as Rolling;
  size = this.progress.extent.length;
  private staged: Uint8Array[] = [];
  private layout: Json | undefined = this.progress.layout;

  get isNew(): boolean {
    return this.progress.extent.length === 0;
  }

  stage(encoded: Encoded, records: number): void {
    const { parts, layout } = this.output.format.add(encoded, this.layout, this.output.options);
    this.staged.push(...parts);
    this.layout = layout;
    this.size += parts.reduce((sum, part) => sum + part.length, 0);
    this.rolling = { ...this.rolling, records: this.rolling.records + records };
  }

  announce(): void {
    const { extent, rolling = { ...this.rolling, records: 0, isFull: false } } = this.progress;
    this.save({ announced: announce(Buffer.concat(this.staged), extent.length), announces: true, rolling });
  }

  async flush(): Promise<void> {
    if (this.progress.successor === undefined) {
      if ((await idOf(this.partial)) ?? (await this.files.stat(this.output.path))) {
        throw new Fault('file_busy', `Something else has just made ${this.output.path}.`, { passing: true });
      }
      await this.createPartial();
    }
    await this.addParts(await this.fileToWrite(), this.staged.splice(0), this.layout);
    this.save({ rolling: this.rolling, announced: undefined });
  }

  seal(): void {
    this.rolling = { ...this.rolling, isFull: true };
    this.save({ rolling: this.rolling });
  }

  /** Gives false if there is nothing to go on with, and then leaves behind only what is not its own. */
  async reopen(): Promise<boolean> {
    const { context, partial } = this;
    const { extent, announced, announces, run, path: target } = this.progress;
    const hasPartial = (await idOf(partial)) !== undefined;
    if (this.isNew) {
      if (hasPartial && (await this.hasOnlyAnnounced())) await this.remove();
      return false;
    }
    if (!hasPartial && !this.rolling.isFull && (await this.files.stat(target))) {
      if (context.isEndless || run !== context.run) return false;
      const why = `${target} was completed later than the data folder knows, as when a backup is restored, so its records would come twice`;
      throw cannotContinue('output_ahead', `${why}. Remove it and the files after it, then use the later data folder`);
    }
    await this.recover();
    if (!hasPartial || !context.isEndless || !announces || this.rolling.isFull) return true;
    // What is beyond the last announcement came after a backup that was restored, and an endless source does not repeat it.
    const actual = await OutputFile.using(partial, async (file) => ((await file.holds(extent)) ? file.extent : extent));
    if (actual.length <= extent.length + (announced?.length ?? 0)) return true;
    // The columns that it has gained since are not known.
    if (await idOf(this.rewrite)) return false;
    this.save({ extent: actual, announced: undefined });
    this.seal();
    return true;
  }

  private hasOnlyAnnounced(): Promise<boolean> {
    const { announced } = this.progress;
    return OutputFile.using(this.partial, async (file) => {
      const found = announced && (await findAnnounced(file, announced, this.output.isGzip));
      return file.length === (found?.length ?? 0);
    });
  }
}
