import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { Base, Batch, NEWLINE } from '@millrace/records/batch';
import type { StreamContext } from '../context.ts';
import { FileSet, type Part } from './file-set.ts';
import { PROGRESS, type Progress } from './file-writer.ts';
import type { OutputSettings, Roll } from './output.ts';
import { ReplacingWriter } from './replacing-writer.ts';

type Rolling = NonNullable<Progress['rolling']>;

/** The last number given under a fixed path. It goes on even if the files are taken away. */
const COUNTER = 'rolled';
const ENDING = /(\.[^.]*)?(\.gz)?$/i;
const NUMBERED = /^(.*)-(\d{6,})((?:\.[^.]*)?(?:\.gz)?)$/i;

const rollingOf = (writer: ReplacingWriter): Rolling => writer.progress.rolling as Rolling;

/**
 * Series of numbered files. One that is full gets its name once its last records are committed. The parts come as JSON
 * Lines, since only here is it known where a file ends.
 */
export class RolledFiles extends FileSet<ReplacingWriter> {
  /** By series, the file that takes its records. */
  private readonly current = new Map<string, ReplacingWriter>();
  private readonly full = new Set<ReplacingWriter>();
  /** By folder and series, the highest number. It is read again after a pause. */
  private readonly numbers = new Map<string, Map<string, number>>();

  constructor(
    settings: OutputSettings,
    context: StreamContext,
    fixed: string | undefined,
    private readonly roll: Roll,
  ) {
    super(settings, context, fixed);
  }

  async write(parts: Part[]): Promise<void> {
    await this.publish();
    for (const [series, own] of await this.byTarget(parts)) {
      for (const { bytes } of own) {
        let rest = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
        while (rest.length > 0) {
          const writer = this.current.get(series) ?? (await this.next(series));
          await this.each([writer], async () => {
            rest = await this.fill(writer, rest);
          });
        }
      }
    }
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

  protected async resume(saved: Progress[]): Promise<void> {
    const { context } = this;
    for (const progress of saved) {
      const isOwn = progress.run === context.run;
      if (progress.isFinished || (!progress.rolling && (!isOwn || progress.extent.length === 0))) {
        context.state.delete(PROGRESS + progress.path);
        continue;
      }
      const output = isOwn ? await this.outputFor(progress) : await this.outputAt(progress.path);
      if (output.spelling !== progress.spelling) {
        context.warn('output_left', `An unfinished run with other settings left ${progress.path}.partial behind.`);
        context.state.delete(PROGRESS + progress.path);
        continue;
      }
      const writer = this.keep(new ReplacingWriter(output, context, progress));
      await writer.recover();
      if (writer.progress.isFinished) this.drop(writer);
      // What an abandoned run has committed is still good, and its source may not bring it again.
      else if (rollingOf(writer).isFull || !isOwn) this.seal(writer);
      else this.current.set(rollingOf(writer).series, writer);
    }
  }

  /** Writes as many lines as the file has room for, and gives the rest. */
  private async fill(writer: ReplacingWriter, lines: Buffer): Promise<Buffer<ArrayBuffer>> {
    const { records = Number.POSITIVE_INFINITY, size = Number.POSITIVE_INFINITY } = this.roll;
    const { format, options } = writer.output;
    const rolling = rollingOf(writer);
    const rows: number[] = [];
    let end = 0;
    // Half the room, since a format may take more bytes than JSON does.
    const room = (size - writer.progress.extent.length) / 2;
    do {
      rows.push(rows.length);
      end = lines.indexOf(NEWLINE, end) + 1;
    } while (end < lines.length && end < room && rolling.records + rows.length < records);
    await writer.write(format.encode(new Batch(new Base(lines.subarray(0, end)), rows), options));
    writer.save({ rolling: { ...rolling, records: rolling.records + rows.length } });
    if (rolling.records + rows.length >= records || writer.progress.extent.length >= size) this.seal(writer);
    return lines.subarray(end) as Buffer<ArrayBuffer>;
  }

  private seal(writer: ReplacingWriter): void {
    const rolling = rollingOf(writer);
    writer.save({ rolling: { ...rolling, isFull: true } });
    if (this.current.get(rolling.series) === writer) this.current.delete(rolling.series);
    this.full.add(writer);
  }

  /** It commits, so it must not run in the middle of a batch. */
  private async publish(): Promise<void> {
    const { every = Number.POSITIVE_INFINITY } = this.roll;
    for (const writer of this.current.values()) if (rollingOf(writer).since + every <= Date.now()) this.seal(writer);
    if (this.full.size === 0) return;
    await this.sync();
    await this.context.commitState();
    for (const writer of this.full) {
      await this.each([writer], () => writer.complete());
      this.drop(writer);
    }
    this.full.clear();
  }

  private async next(series: string): Promise<ReplacingWriter> {
    const { state } = this.context;
    const numbers = await this.numbersIn(path.dirname(series));
    const counter = (await state.get(COUNTER)) as { series: string; last: number } | undefined;
    const name = path.basename(series);
    const last = 1 + Math.max(numbers.get(name) ?? 0, counter?.series === series ? counter.last : 0);
    numbers.set(name, last);
    if (this.fixed !== undefined) state.set(COUNTER, { series, last });
    const numbered = name.replace(ENDING, (ending) => `-${String(last).padStart(6, '0')}${ending}`);
    const output = await this.outputAt(path.join(path.dirname(series), numbered));
    const writer = this.keep(new ReplacingWriter(output, this.context));
    await this.each([writer], () => writer.begin(false));
    writer.save({ rolling: { series, since: Date.now(), records: 0, isFull: false } });
    this.current.set(series, writer);
    return writer;
  }

  private async numbersIn(folder: string): Promise<Map<string, number>> {
    const known = this.numbers.get(folder);
    if (known) return known;
    const numbers = new Map<string, number>();
    const begun = this.writers.map(({ output }) => output.path).filter((file) => path.dirname(file) === folder);
    for (const name of [...(await readdir(folder)), ...begun.map((file) => path.basename(file))]) {
      const [, stem, number, ending] = NUMBERED.exec(name) ?? [];
      if (number) numbers.set(`${stem}${ending}`, Math.max(Number(number), numbers.get(`${stem}${ending}`) ?? 0));
    }
    this.numbers.set(folder, numbers);
    return numbers;
  }
}
