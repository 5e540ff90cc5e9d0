import path from 'node:path';
import { Batch } from '@millrace/records/batch';
import type { StreamContext } from '../../../index.ts';
import { type FileSystem, isLocal } from '../file-system.ts';
import { PARTIAL, siblingOf } from '../paths.ts';
import { FileSet, type Part } from './file-set.ts';
import { idOf, type Progress } from './file-writer.ts';
import type { Output, OutputSettings, Roll } from './output.ts';
import { COUNTER, type Counter, numberedName, seriesOf } from './roll-names.ts';
import { RollingWriter } from './rolling-writer.ts';
import { notePublished } from './written.ts';

/**
 * Series of numbered files. One that is full gets its name once its last records are committed. The parts come as JSON
 * Lines, since only here is it known where a file ends.
 */
export class RolledFiles extends FileSet<RollingWriter> {
  /** By series, the file that takes its records. */
  private readonly current = new Map<string, RollingWriter>();
  private readonly full = new Set<RollingWriter>();
  /** By folder and series, the highest number. It is read again after a pause. */
  private readonly numbers = new Map<string, Map<string, number>>();
  private counter: Counter | undefined;

  constructor(
    files: FileSystem,
    settings: OutputSettings,
    context: StreamContext,
    fixed: string | undefined,
    private readonly roll: Roll,
  ) {
    super(files, settings, context, fixed);
  }

  async write(parts: Part[]): Promise<void> {
    const { context } = this;
    await this.publish();
    const staged = new Set<RollingWriter>();
    for (const [series, own] of await this.byTarget(parts)) {
      for (const { bytes } of own) {
        let rest: Buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
        while (rest.length > 0) {
          const writer = this.current.get(series) ?? (await this.next(series));
          rest = this.fill(writer, rest);
          staged.add(writer);
        }
      }
    }
    // Any other run brings again whatever is cut from its own file, so it need only claim new names.
    const announcing = [...staged].filter((writer) => context.isEndless || writer.isNew);
    for (const writer of announcing) writer.announce();
    if (announcing.length > 0) await context.commitState();
    await this.each([...staged], (writer) => writer.flush());
    if (announcing.length > 0 && this.counter && this.fixed !== undefined) context.state.set(COUNTER, this.counter);
  }

  override async onTimer(): Promise<void> {
    await this.publish();
    this.numbers.clear();
  }

  /** A rolled file replaces nothing, so it does not wait for held failures. */
  async onRunEnd(): Promise<void> {
    for (const writer of this.current.values()) this.seal(writer);
    await this.publish();
  }

  protected async resume(saved: Progress[], fixed: string | undefined): Promise<void> {
    const { context } = this;
    this.counter = (await context.state.get(COUNTER)) as Counter | undefined;
    const unfinished: RollingWriter[] = [];
    for (const progress of saved) {
      const isOwn = progress.run === context.run;
      if (progress.isFinished || (!progress.rolling && (!isOwn || progress.extent.length === 0))) {
        await this.leave(progress);
        continue;
      }
      const isBegun = progress.extent.length > 0;
      const output = isOwn && isBegun ? await this.outputFor(progress) : await this.outputAt(progress.path);
      if (isBegun && output.spelling !== progress.spelling) {
        await this.leave(progress);
        continue;
      }
      const writer = this.keep(new RollingWriter(output, context, progress));
      if (!(await writer.reopen())) this.drop(writer);
      else if (writer.progress.isFinished) await this.retire(writer);
      else unfinished.push(writer);
    }
    for (const begun of unfinished) {
      const writer = fixed === undefined ? begun : await this.movedAlong(begun, await this.targetOf(fixed));
      // What an abandoned run has committed is still good, and its source may not bring it again.
      if (writer.rolling.isFull || writer.progress.run !== context.run || writer !== begun) this.seal(writer);
      else this.current.set(writer.rolling.series, writer);
    }
    if (fixed !== undefined) await this.numbersIn(path.dirname(fixed));
  }

  /** A draft follows an edited path, since the place that it was begun for may never take it. */
  private async movedAlong(old: RollingWriter, series: string): Promise<RollingWriter> {
    const { context } = this;
    if (old.rolling.series === series || isLocal(this.files, old.output.path)) return old;
    if ((await this.outputAt(series)).spelling !== old.output.spelling || !(await idOf(old.partial))) return old;
    const output = await this.nextOutput(series);
    const progress = { ...old.progress, path: output.path, rolling: { ...old.rolling, series } };
    const writer = this.keep(new RollingWriter(output, context, progress));
    await writer.takeOver(old);
    this.drop(old);
    if (this.counter) context.state.set(COUNTER, this.counter);
    await context.commitState();
    await old.discard();
    return writer;
  }

  /** Stages as many lines as the file has room for, and gives the rest. */
  private fill(writer: RollingWriter, lines: Buffer): Buffer {
    const { records = Number.POSITIVE_INFINITY, size = Number.POSITIVE_INFINITY } = this.roll;
    const { format, options } = writer.output;
    let count = 0;
    let end = 0;
    // Half the room, since a format may take more bytes than JSON does.
    const room = (size - writer.size) / 2;
    do {
      count++;
      end = lines.indexOf(0x0a, end) + 1;
    } while (end < lines.length && end < room && writer.rolling.records + count < records);
    writer.stage(format.encode(Batch.ofLines(lines.subarray(0, end)), options), count);
    if (writer.rolling.records >= records || writer.size >= size) {
      writer.rolling.isFull = true;
      this.setAside(writer);
    }
    return lines.subarray(end);
  }

  private seal(writer: RollingWriter): void {
    writer.seal();
    this.setAside(writer);
  }

  private setAside(writer: RollingWriter): void {
    if (this.current.get(writer.rolling.series) === writer) this.current.delete(writer.rolling.series);
    this.full.add(writer);
  }

  /** It commits, so it must not run in the middle of a batch. */
  private async publish(): Promise<void> {
    const { every = Number.POSITIVE_INFINITY } = this.roll;
    for (const writer of this.current.values()) if (writer.rolling.since + every <= Date.now()) this.seal(writer);
    if (this.full.size === 0) return;
    await this.sync();
    await this.context.commitState();
    for (const writer of this.full) {
      await this.each([writer], () => writer.complete());
      await this.retire(writer);
    }
    this.full.clear();
  }

  private async retire(writer: RollingWriter): Promise<void> {
    await notePublished(this.files, writer.progress, this.context);
    this.drop(writer);
  }

  private async nextOutput(series: string): Promise<Output> {
    const numbers = await this.numbersIn(path.dirname(series));
    const name = path.basename(series);
    const last = 1 + Math.max(numbers.get(name) ?? 0, this.counter?.series === series ? this.counter.last : 0);
    numbers.set(name, last);
    this.counter = { series, last };
    return this.outputAt(siblingOf(series, numberedName(name, last)));
  }

  private async next(series: string): Promise<RollingWriter> {
    const writer = this.keep(new RollingWriter(await this.nextOutput(series), this.context));
    writer.rolling = { series, since: Date.now(), records: 0, isFull: false };
    this.current.set(series, writer);
    return writer;
  }

  /** Unfinished files count, since one that is not among the writers is not ours to overwrite. */
  private async numbersIn(folder: string): Promise<Map<string, number>> {
    const known = this.numbers.get(folder);
    if (known) return known;
    const numbers = new Map<string, number>();
    const begun = this.writers.map(({ output }) => output.path).filter((file) => path.dirname(file) === folder);
    for (const file of [...((await this.files.list(folder)) ?? []).map((it) => it.path), ...begun]) {
      const whole = file.endsWith(PARTIAL) ? file.slice(0, -PARTIAL.length) : file;
      const { series, number = 0 } = seriesOf(path.basename(whole)) ?? {};
      if (series === undefined) continue;
      numbers.set(series, Math.max(number, numbers.get(series) ?? 0));
      if (whole !== file && series === path.basename(this.fixed ?? '') && !this.find(whole)) {
        const whose = 'is from another flow, or from after a backup that was restored';
        this.context.warn('output_left', `${file} ${whose}. It is left as it is, with its records.`);
      }
    }
    this.numbers.set(folder, numbers);
    return numbers;
  }
}
