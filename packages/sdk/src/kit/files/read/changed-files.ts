import { createHash } from 'node:crypto';
import path from 'node:path';
import { type Chunk, Fault, type SourceContext } from '../../../index.ts';
import { CrawlRun } from '../../crawl/crawl-run.ts';
import { deliverRemovals, judgeRemovals } from '../../crawl/removals.ts';
import type { Item } from '../../crawl/rows.ts';
import { concernsAllFiles, fileFault } from '../file-fault.ts';
import { bytesOf, type Entry, stampPartsOf, trustingListings } from '../file-system.ts';
import { placeAfterGrowth } from './growth.ts';
import { type Input, listArrivals } from './inputs.ts';
import { type Place, type Reading, readInput } from './read-input.ts';
import { unlessTemporary } from './watched-file.ts';

const NOT_MATCHED = 'The path no longer matches it.';
const FOLDER_GONE = 'Its folder is gone.';

/** Where a run is within a file. */
type Position = Place & { file: string; signature: string };

async function signatureOf({ files, context }: Reading, file: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const bytes of bytesOf(files, file, { signal: context.signal })) hash.update(bytes);
  return `sha256:${hash.digest('hex')}`;
}

/** One run over a folder. */
class FolderRun {
  private readonly resumed: Position | undefined;
  private readonly folders = new Map<string, Promise<Set<string> | undefined>>();

  constructor(
    private readonly run: CrawlRun,
    private readonly reading: Reading,
  ) {
    this.resumed = (run.context.position ?? undefined) as Position | undefined;
  }

  async *compare(): AsyncIterable<Chunk> {
    const { run } = this;
    const { files, config } = this.reading;
    const { database, context } = run;
    const target = files.resolve(config.path);
    const hasHistory = database.totals.tables.items > 0;
    const inputs = await listArrivals(files, config, context).catch((error) => {
      if (hasHistory) return unlessTemporary(error) ?? [];
      throw error;
    });
    if (inputs.length === 0 && !hasHistory) {
      throw new Fault('file_not_found', `No file matches ${target}. Check the path.`);
    }
    // The file that was under way comes first, while the position still tells where.
    const isResumed = (input: Input): number => Number(input.path === this.resumed?.file);
    for (const input of inputs.sort((a, b) => isResumed(b) - isResumed(a))) yield* this.visit(input);

    for await (const [, known] of database.items.entries()) {
      if (this.isDone(known)) continue;
      const item = { ...known, lastRun: run.number };
      const next = await this.absenceOf(item.id).then(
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

  /** Why a file that was not listed counts as gone. Throws if its folder cannot be looked into. */
  private async absenceOf(file: string): Promise<string> {
    const folder = path.dirname(file);
    const pathsOf = (entries?: Entry[]) =>
      entries && new Set(entries.flatMap((it) => (it.kind === 'file' ? it.path : [])));
    if (!this.folders.has(folder)) this.folders.set(folder, this.reading.files.list(folder).then(pathsOf));
    const present = await this.folders.get(folder);
    return !present ? FOLDER_GONE : present.has(file) ? NOT_MATCHED : 'It has been deleted.';
  }

  /** Where the run was interrupted in a file, if it can go on from there. */
  private async placeIn(input: Input, signature: string): Promise<Place | undefined> {
    const { resumed } = this;
    if (resumed?.file !== input.path) return undefined;
    return resumed.signature === signature ? resumed : placeAfterGrowth(this.reading, input, resumed);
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
      const { files } = this.reading;
      // If it has gone since it was listed, opening it says so.
      const info = await files.stat(files.resolve(file));
      const [etag, modified = 0] = [info && stampPartsOf(info).join('-'), info?.modified];
      const isTrusted = info && etag === item.etag && item.nextFetch === undefined;
      const signature = (isTrusted && item.signature) || (await signatureOf(this.reading, file));
      const change = item.isDelivered ? (item.owed ?? (signature !== item.signature && 'updated')) : 'new';
      if (change) {
        // From its first record on, something downstream may have it.
        saved = database.save({ ...item, status: 'pending', isDelivered: true, owed: change }, saved);
        for await (const { place, bytes, detail } of readInput(
          this.reading,
          input,
          await this.placeIn(input, signature),
        )) {
          const { position, counts } = run.chunk();
          yield { bytes, counts, detail: { ...detail, change }, position: { ...position, file, signature, ...place } };
        }
      }
      await database.strike('errors', file);
      const read = {
        ...item,
        etag,
        signature,
        lastModified: new Date(Math.round(modified)).toISOString(),
        lastFetched: run.now(),
      };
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
    if (concernsAllFiles(fault)) throw fault;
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
export async function* readChanges(reading: Reading, context: SourceContext): AsyncIterable<Chunk> {
  const run = await CrawlRun.open(context, Date.now);
  yield* run.prepare();
  if (!run.hasEnded) yield* new FolderRun(run, { ...reading, files: trustingListings(reading.files) }).compare();
  yield* deliverRemovals(run, 'path');
}
