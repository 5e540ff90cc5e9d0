import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { lstat, opendir, stat } from 'node:fs/promises';
import path from 'node:path';
import { type Cursor, START } from '@millrace/records/formats';
import { type Chunk, Fault, type SourceContext } from '../../../index.ts';
import { CrawlRun } from '../../crawl/crawl-run.ts';
import { deliverRemovals, judgeRemovals } from '../../crawl/removals.ts';
import type { Item } from '../../crawl/rows.ts';
import { fileFault, ifAbsent } from '../file-fault.ts';
import { type Input, listArrivals } from './inputs.ts';
import type { ReadConfig } from './read-settings.ts';

const NOT_MATCHED = 'The path no longer matches it.';
const FOLDER_GONE = 'Its folder is gone.';

type ReadInput = (input: Input, from: Cursor) => AsyncIterable<Omit<Chunk, 'position'> & { cursor: Cursor }>;

/** Where a run is within a file. */
type Place = { file: string; signature: string; cursor: Cursor };

async function signatureOf(file: string, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const bytes of createReadStream(file, { signal })) hash.update(bytes);
  return `sha256:${hash.digest('hex')}`;
}

/** Why a file that was not listed counts as gone. Throws if its folder cannot be looked into. */
async function absenceOf(file: string): Promise<string> {
  try {
    await (await opendir(path.dirname(file))).close();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return FOLDER_GONE;
    throw error;
  }
  return (await lstat(file).catch(ifAbsent))?.isFile() ? NOT_MATCHED : 'It has been deleted.';
}

/** One run over a folder. */
class FolderRun {
  private readonly resumed: Partial<Place>;

  constructor(
    private readonly run: CrawlRun,
    private readonly config: ReadConfig,
    private readonly readInput: ReadInput,
  ) {
    this.resumed = (run.context.position ?? {}) as Partial<Place>;
  }

  async *compare(): AsyncIterable<Chunk> {
    const { run, config } = this;
    const { database, context } = run;
    const target = context.resolvePath(config.path);
    const hasHistory = database.totals.tables.items > 0;
    const inputs = await listArrivals(config.path, config.format, context).catch((error) => {
      if (hasHistory) return [];
      throw error;
    });
    if (inputs.length === 0 && !hasHistory) {
      throw new Fault('file_not_found', `No file matches ${target}. Check the path.`);
    }
    // The file that was under way comes first, while the position still tells where.
    const isResumed = (input: Input): number => Number(input.path === this.resumed.file);
    for (const input of inputs.sort((a, b) => isResumed(b) - isResumed(a))) yield* this.visit(input);

    for await (const [, known] of database.items.entries()) {
      if (this.isDone(known)) continue;
      const item = { ...known, lastRun: run.number };
      const next = await absenceOf(item.id).then(
        (reason) => (reason === NOT_MATCHED ? run.leftOut(item, reason) : run.withdrawn(item, 'excluded', reason)),
        (error) => run.failed(item, { kind: 'file', message: this.faultOf(error, path.dirname(item.id)).message }),
      );
      if (next.status !== 'error') await database.strike('errors', item.id);
      database.save(next, known);
      yield* run.step();
    }
    yield* judgeRemovals(run, { nameOf: () => `files of ${target}`, doubt: () => this.doubt(inputs) });
    const { failed } = run.job.counters;
    const message = `${failed} of the files could not be read. They are listed among the crawl's errors.`;
    run.finish(failed > 0 ? [['files_unreadable', message]] : []);
  }

  private isDone({ lastRun, status }: Item): boolean {
    return lastRun === this.run.number && status !== 'pending';
  }

  private async *visit(input: Input): AsyncIterable<Chunk> {
    const { run } = this;
    const { database } = run;
    const { path: file } = input;
    let saved = await database.item(file);
    if (saved && this.isDone(saved)) return;
    const item: Item = { id: file, status: 'pending', depth: 0, firstSeen: run.now(), ...saved, lastRun: run.number };
    try {
      const { size, mtimeMs, ctimeMs, mtime } = await stat(run.context.resolvePath(file));
      const etag = `${size}-${mtimeMs}-${ctimeMs}`;
      const isTrusted = etag === item.etag && item.nextFetch === undefined;
      const signature = (isTrusted && item.signature) || (await signatureOf(file, run.context.signal));
      const change = item.isDelivered ? (item.owed ?? (signature !== item.signature && 'updated')) : 'new';
      if (change) {
        // From its first record on, something downstream may have it.
        saved = database.save({ ...item, status: 'pending', isDelivered: true, owed: change }, saved);
        const { resumed } = this;
        const from = (resumed.file === file && resumed.signature === signature && resumed.cursor) || START;
        for await (const { cursor, bytes, detail } of this.readInput(input, from)) {
          const { position, counts } = run.chunk();
          const place: Place = { file, signature, cursor };
          yield { bytes, counts, detail: { ...(detail as object), change }, position: { ...position, ...place } };
        }
      }
      await database.strike('errors', file);
      const read = { ...item, etag, signature, lastModified: mtime.toISOString(), lastFetched: run.now() };
      const next = change ? run.sent(read, change) : run.unchanged(read);
      database.save({ ...next, reason: undefined, failures: undefined, nextFetch: undefined }, saved);
    } catch (error) {
      const { code, message } = this.faultOf(error, file);
      const failed = await run.failed({ ...item, ...saved, lastRun: run.number }, { kind: 'file', message });
      database.save(failed, saved);
      // It is one failure, however many runs meet it.
      if (failed.failures === 1) yield { ...run.chunk(), detail: { file, problem: { code, message } } };
    }
    database.totals.ops.processItem++;
    yield* run.step();
  }

  private faultOf(error: unknown, file: string): Fault {
    this.run.context.signal.throwIfAborted();
    const fault = fileFault(error, 'read', file);
    if (fault instanceof Fault && fault.passing) throw fault;
    return fault instanceof Fault ? fault : new Fault('file_error', `Cannot read ${file}: ${error}`);
  }

  private async doubt(inputs: Input[]): Promise<string | undefined> {
    const { database, number } = this.run;
    for await (const [, id] of database.removals.entries()) {
      const { removal } = (await database.items.get(id)) as Item;
      if (removal?.run === number && removal.reason === FOLDER_GONE) return `the folder ${path.dirname(id)} is gone`;
    }
    return inputs.length === 0 ? 'no file at all is there, as when a disk is not mounted' : undefined;
  }
}

/** The records of the files that are new or have changed since the last run, and a record for each that is gone. */
export async function* readChanges(
  config: ReadConfig,
  context: SourceContext,
  readInput: ReadInput,
): AsyncIterable<Chunk> {
  const run = await CrawlRun.open(context, Date.now);
  yield* run.prepare();
  if (!run.hasEnded) yield* new FolderRun(run, config, readInput).compare();
  yield* deliverRemovals(run, 'path');
}
