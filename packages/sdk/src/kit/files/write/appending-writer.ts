import { rm } from 'node:fs/promises';
import path from 'node:path';
import type { Json } from '@millrace/records';
import { type Encoded, FormatError } from '@millrace/records/formats';
import { isLocal } from '../file-system.ts';
import { syncFolder } from '../sync-folder.ts';
import { type Additions, copyWidened, untracked, withAddition } from './additions.ts';
import { announce, endOf, findAnnounced, type Range } from './announcement.ts';
import { lockFile, type Unlock } from './file-lock.ts';
import { damaged, FileWriter, idOf } from './file-writer.ts';
import { OutputFile } from './output-file.ts';
import { removeRanges, replaceWithCopy, rewriteOf } from './rewriting.ts';
import { isStartedOver, noteWritten, type Written, writtenKey } from './written.ts';

const NO_BYTES = Buffer.of();
const LINE_END = Buffer.from('\n');
/** Enough to tell whether two writers began with the same records. */
const OPENING_BYTES = 4096;

/** A batch that is ready to be added. Its first `headLength` bytes are a header or the like. */
interface Staged {
  bytes: Buffer;
  headLength: number;
  layout: Json | undefined;
  /** Where the file has these bytes already, from before an interruption. */
  foundAt?: number;
}

/** Adds to the file itself, so records show at once. Others may add to it too, so it removes only what it has announced. */
export class AppendingWriter extends FileWriter {
  private unlock: Unlock | undefined;
  private staged: Staged | undefined;
  /** Its own uncommitted bytes, with others' after them. They stay if the same come again, which spares a rewrite. */
  private leftover: Range | undefined;
  /** The file went on after the last commit, perhaps with records that a restored backup makes this run bring again. */
  private mayBeAhead = false;

  async begin(): Promise<void> {
    const { output, context } = this;
    if (!output.format.adopt) throw new FormatError('cannot_append', 'Its format cannot be added to. Roll instead.');
    if (!isLocal(this.files, output.path))
      throw new FormatError('cannot_append', 'Only a local file can be added to. Roll instead.');
    const isNew = (await idOf(output.path)) === undefined;
    const file = await this.open();
    await syncFolder(path.dirname(output.path));
    const { length } = file;
    const layout = await this.layoutOf(file);
    const known = (await context.state.get(writtenKey(this.progress))) as Written | undefined;
    const blank: Additions = { start: length, end: length, spans: [], isNew, isShared: false, layoutBefore: layout };
    // An endless run is never taken back.
    const added = (length > 0 && known?.added) || (context.isEndless ? untracked(blank) : blank);
    this.save({ extent: file.extent, layout, added, announces: true });
  }

  /** Goes on from the last commit, without the bytes of a write that it does not cover. */
  async recover(): Promise<void> {
    const { output, context } = this;
    // A release that announced nothing did not note where its records began either.
    this.progress.added ??= untracked({ start: 0, end: 0, spans: [], isNew: false, isShared: true });
    if ((await idOf(output.path)) === undefined) return this.beginAgain();
    const file = await this.open();
    if (file.id === this.progress.successor) this.save(this.progress.rewritten ?? { extent: file.extent });
    else if (this.progress.successor) await rm(rewriteOf(this.files, output.path), { force: true });
    if (!(await file.holds(this.progress.extent))) return this.beginAgain();
    const { announced, announces, extent, run } = this.progress;
    const found = announced && (await findAnnounced(file, announced, output.isGzip));
    const comesAgain = run >= context.run || isStartedOver(run, context) || context.leftUnfinished?.includes(run);
    if (found && (comesAgain || found.length < announced.length)) {
      const { headLength = 0 } = announced;
      if (endOf(found) === file.length) await file.cutTo(found.at);
      else if (found.length > headLength)
        this.leftover = { at: found.at + headLength, length: found.length - headLength };
    }
    await file.handle.datasync();
    this.mayBeAhead = file.length > extent.length && !(announces && context.isEndless);
    const layout = this.needsRewrite(this.progress.layout) ? await this.layoutOf(file) : this.progress.layout;
    this.save({ layout, announced: this.leftover && announced, successor: undefined, rewritten: undefined });
  }

  /** Works out the bytes that `flush` will add, and notes them in the state, which must be committed in between. */
  async stage(parts: Encoded[]): Promise<void> {
    this.staged = this.leftover || this.mayBeAhead ? await this.findWritten(this.encode(parts)) : undefined;
    if (this.staged) return;
    this.mayBeAhead = false;
    let file = await this.withoutLeftover();
    // Whoever has added to it may have written its header.
    if (file.length !== this.progress.extent.length) this.save({ layout: await this.layoutOf(file) });
    let staged = this.encode(parts);
    if (this.needsRewrite(staged.layout)) {
      await this.widen(file, staged.layout as Json);
      file = await this.fileToWrite();
      staged = this.encode(parts);
    }
    if (!(await this.endsWithLine(file))) {
      const lineEnd = this.output.format.lineEnd ?? LINE_END;
      staged = {
        ...staged,
        bytes: Buffer.concat([lineEnd, staged.bytes]),
        headLength: staged.headLength + lineEnd.length,
      };
    }
    this.staged = staged;
    this.save({
      announced: { ...announce(staged.bytes, file.length), headLength: staged.headLength },
      announces: true,
    });
  }

  async flush(): Promise<void> {
    const { bytes, headLength, layout, foundAt } = this.staged as Staged;
    this.staged = undefined;
    this.leftover = undefined;
    const file = await this.fileToWrite();
    const at = foundAt ?? (await file.addAmongOthers(bytes));
    this.unsynced = file.path;
    const added = withAddition(this.progress.added as Additions, at, bytes, headLength);
    this.save({ extent: await file.extentAt(at + bytes.length), layout, added, announced: undefined });
  }

  /** Lets go of the file, and keeps only what starting over needs. */
  async complete(): Promise<void> {
    if (this.leftover) await this.withoutLeftover();
    await this.sync();
    await this.close();
    this.forget();
    const { added } = this.progress;
    if (added && (added.isUntracked || added.end > added.start || added.isWidened || added.isNew))
      noteWritten(this.progress, this.context);
  }

  override async close(): Promise<void> {
    await super.close();
    const { unlock } = this;
    this.unlock = undefined;
    await unlock?.();
  }

  protected async fileToWrite(): Promise<OutputFile> {
    if (!this.file && (await idOf(this.output.path)) === undefined) throw damaged(this.output.path);
    const file = await this.open();
    await this.checkStillThere(file);
    return file;
  }

  private async open(): Promise<OutputFile> {
    this.unlock ??= await lockFile(this.output.path, this.context);
    this.file ??= await OutputFile.open(this.output.path);
    return this.file;
  }

  /** The file is not the one that was being written. An endless run lets idle files be moved, so it takes what is there. */
  private async beginAgain(): Promise<void> {
    const { context, output, progress } = this;
    if (progress.run !== context.run) return;
    if (progress.extent.length > 0) {
      if (!context.isEndless) throw damaged(output.path);
      const message = `${output.path} was moved or changed while the flow was stopped. Records are added to what is there now.`;
      context.warn('output_changed', message);
    }
    this.progress = this.blank();
    await this.begin();
  }

  private encode(parts: Encoded[]): Staged {
    const { format, options } = this.output;
    let { layout } = this.progress;
    const add = (encoded: Encoded): Uint8Array[] => {
      const added = format.add(encoded, layout, options);
      layout = added.layout;
      return added.parts;
    };
    // A header that was made for the first part alone could be outgrown at once.
    const names = new Set(parts.flatMap(({ detail }) => (detail as string[] | undefined) ?? []));
    const head = Buffer.concat(layout ? [] : add({ bytes: NO_BYTES, detail: [...names] }));
    return { bytes: Buffer.concat([head, ...parts.flatMap(add)]), headLength: head.length, layout };
  }

  /** The batch and its place, if this run has written these very bytes already, without a commit that says so. */
  private async findWritten(staged: Staged): Promise<Staged | undefined> {
    const { leftover } = this;
    const { extent, announces, added } = this.progress;
    const file = await this.fileToWrite();
    if (this.needsRewrite(staged.layout)) return undefined;
    if (leftover) {
      const bytes = staged.bytes.subarray(staged.headLength);
      const isSame = bytes.equals(await file.read(leftover.at, leftover.length));
      return isSame ? { ...staged, bytes, headLength: 0, foundAt: leftover.at } : undefined;
    }
    const { bytes } = staged;
    const found = await file.read(extent.length, bytes.length);
    const isStart = found.equals(bytes.subarray(0, found.length));
    if (!announces && !isStart) {
      const why = `${file.path} goes on after the last commit of an earlier release's run, perhaps with its own records.`;
      this.context.warn('output_kept', `${why} They are kept: check the lines after byte ${extent.length}.`);
    }
    if (!announces && isStart && found.length < bytes.length) await file.cutTo(extent.length);
    if (!isStart || found.length < bytes.length) return undefined;
    // Another flow with the same records would have begun as this run did.
    const [first] = added?.spans ?? [];
    const opening = first && (await file.read(first.at, Math.min(first.length, bytes.length, OPENING_BYTES)));
    const isOwn = !announces || (opening && !opening.equals(bytes.subarray(0, opening.length)));
    return isOwn ? { ...staged, foundAt: extent.length } : undefined;
  }

  private async withoutLeftover(): Promise<OutputFile> {
    if (this.leftover) {
      await removeRanges(this.files, await this.fileToWrite(), [this.leftover]);
      this.file = undefined;
      this.leftover = undefined;
    }
    return this.fileToWrite();
  }

  private async endsWithLine(file: OutputFile): Promise<boolean> {
    const { added, announces } = this.progress;
    const isOwnEnd = announces && added && added.end > added.start && added.end === file.length;
    // A file with only a byte order mark has no line to end.
    return isOwnEnd || this.progress.layout === undefined || (await this.contentOf(file)).isEnded;
  }

  /** Widens the header before the rows that need it come, so that the file is valid at all times. It commits. */
  private async widen(file: OutputFile, layout: Json): Promise<void> {
    await replaceWithCopy(this.files, file, async (copy) => {
      const added = await copyWidened(file, copy, this.output, layout, this.progress.added as Additions);
      const rewritten = { extent: copy.extent, layout: this.output.format.rewriting?.layoutAfter?.(layout), added };
      this.save({ successor: copy.id, rewritten, announced: undefined });
      await this.context.commitState();
    });
    this.file = undefined;
    this.save({ ...this.progress.rewritten, successor: undefined, rewritten: undefined });
  }
}
