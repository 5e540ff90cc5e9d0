import type { Encoded } from '@millrace/records/formats';
import type { RunEnd, StreamContext } from '../../../index.ts';
import { naming } from '../file-fault.ts';
import type { FileSystem } from '../file-system.ts';
import { keyOf } from '../paths.ts';
import { checkSameSettings, type FileWriter, idOf, PROGRESS, type Progress } from './file-writer.ts';
import { type Output, type OutputSettings, outputAt, realTarget } from './output.ts';
import { partialOf } from './rewriting.ts';

/** How many files are worked on at once. */
const AT_ONCE = 16;

/** Records for one file. */
export interface Part extends Encoded {
  path: string;
}

/** The files of one WriteFile, each with its own progress. A subclass for each mode says when they begin and end. */
export abstract class FileSet<Writer extends FileWriter> {
  /** How many files stay open between writes. */
  protected readonly keptOpen: number = 48;
  private readonly byPath = new Map<string, Writer>();
  /** In the order of their last use. */
  private readonly opened = new Set<Writer>();
  private readonly unsynced = new Set<Writer>();
  private readonly targets = new Map<string, string>();

  constructor(
    protected readonly files: FileSystem,
    protected readonly settings: OutputSettings,
    protected readonly context: StreamContext,
    /** The one path, unless records choose theirs. */
    protected readonly fixed: string | undefined,
  ) {}

  /** Takes up the files that the committed state names, and drops what is no longer needed of it. */
  async recover(): Promise<void> {
    const saved: Progress[] = [];
    for await (const [, progress] of this.context.state.entries(PROGRESS)) saved.push(progress as Progress);
    await this.resume(saved, this.fixed === undefined ? undefined : await this.targetOf(this.fixed));
  }

  abstract write(parts: Part[]): Promise<void>;
  abstract onRunEnd(end: RunEnd): Promise<void>;
  async onTimer(): Promise<void> {}

  async sync(): Promise<void> {
    const writers = [...this.unsynced];
    this.unsynced.clear();
    await inGroups(writers, (writer) => naming('write', writer.output.path, () => writer.sync()));
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.opened, (writer) => writer.close()));
    this.opened.clear();
  }

  protected abstract resume(saved: Progress[], fixed: string | undefined): Promise<void>;

  protected get writers(): Writer[] {
    return [...this.byPath.values()];
  }

  protected find(file: string): Writer | undefined {
    return this.byPath.get(keyOf(file));
  }

  protected keep(writer: Writer): Writer {
    this.byPath.set(keyOf(writer.output.path), writer);
    return writer;
  }

  protected drop(writer: Writer): void {
    writer.forget();
    this.byPath.delete(keyOf(writer.output.path));
    this.targets.clear();
  }

  protected async targetOf(file: string): Promise<string> {
    const target = this.targets.get(file) ?? (await naming('write', file, () => realTarget(this.files, file)));
    this.targets.set(file, target);
    return target;
  }

  /** The parts by the file that they go to. Two paths may lead to one. */
  protected async byTarget(parts: Part[]): Promise<[target: string, parts: Part[]][]> {
    const groups = new Map<string, [string, Part[]]>();
    for (const part of parts) {
      const target = await this.targetOf(part.path);
      const group = groups.get(keyOf(target)) ?? [target, []];
      group[1].push(part);
      groups.set(keyOf(target), group);
    }
    return [...groups.values()];
  }

  /** Forgets a file that this mode does not go on with. */
  protected async leave({ path, mode, isFinished, extent }: Progress): Promise<void> {
    this.context.state.delete(PROGRESS + path);
    const partial = partialOf(this.files, path);
    if (mode !== 'append' && !isFinished && extent.length > 0 && (await idOf(partial)))
      this.context.warn('output_left', `A run with other settings left records in ${partial}. They stay there.`);
  }

  protected outputAt(file: string): Promise<Output> {
    return outputAt(this.files, file, this.settings);
  }

  /** The output for a file that was begun earlier, which must still have the same settings. */
  protected async outputFor(saved: Progress, file = saved.path): Promise<Output> {
    const output = await this.outputAt(file);
    checkSameSettings(saved, output);
    return output;
  }

  /** Works on each writer, and closes those that have waited longest. */
  protected async each(writers: Writer[], work: (writer: Writer) => Promise<unknown>): Promise<void> {
    const use = async (writer: Writer): Promise<void> => {
      this.opened.delete(writer);
      try {
        await naming('write', writer.output.path, () => work(writer));
      } finally {
        this.opened.add(writer);
        this.unsynced.add(writer);
      }
      const [oldest] = this.opened;
      if (!oldest || this.opened.size <= this.keptOpen) return;
      this.opened.delete(oldest);
      await oldest.close();
    };
    await inGroups(writers, use);
  }
}

/** After an error it still waits for the rest of the group, so that nothing writes behind the next writer's back. */
async function inGroups<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  for (let at = 0; at < items.length; at += AT_ONCE) {
    const results = await Promise.allSettled(items.slice(at, at + AT_ONCE).map(work));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }
}
