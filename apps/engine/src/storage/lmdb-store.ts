import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Key as LmdbKey, RootDatabase } from 'lmdb';
import { writeFault } from './disk-space.ts';
import { Draft, Gate, LmdbFile } from './lmdb-file.ts';
import type { Entry, Key, KeyValueStore, RangeOptions, Write } from './ports.ts';

/** Sorts after every key part. */
const END = Buffer.of(0xff);
/** Less than another process takes to replace the file, open the new one and commit to it. */
const LOOK_EVERY_MS = 0.5;

interface Pending {
  writes: readonly Write[];
  expected: readonly Write[];
  resolve(hasLanded: boolean): void;
  reject(error: unknown): void;
}

/** What this process has committed since a copy began. */
interface Changes {
  keys: Key[];
  /** The id that the next transaction has if no other process has committed. */
  nextId: number;
}

export class LmdbStore implements KeyValueStore {
  private readonly gate: Gate;
  private opened: LmdbFile;
  private lookedAt = 0;
  private readonly pending: Pending[] = [];
  /** Copying and closing take turns, so that no file is closed while it is being copied. */
  private chores: Promise<unknown> = Promise.resolve();
  private changes: Changes | undefined;
  private closing: Promise<void> | undefined;

  constructor(private readonly file: string) {
    this.gate = new Gate(file);
    this.opened = this.gate.hold(() => new LmdbFile(file));
  }

  async get<Value>(key: Key): Promise<Value | undefined> {
    return this.latest().get(key as LmdbKey);
  }

  async range<Value>(prefix: Key, { after, reverse = false, limit }: RangeOptions = {}): Promise<Entry<Value>[]> {
    const [low, high] = [prefix, [...prefix, END]] as LmdbKey[];
    const range = this.latest().getRange({
      start: (after as LmdbKey | undefined) ?? (reverse ? high : low),
      end: reverse ? low : high,
      exclusiveStart: after !== undefined,
      inclusiveEnd: reverse,
      reverse,
      limit,
    });
    return Array.from(range, ({ key, value }) => ({ key: [key].flat() as Key, value }));
  }

  /** A transaction holds up this thread until the disk has it, so the commits of one turn share one, whatever their flow. */
  commit(writes: readonly Write[], expected: readonly Write[] = []): Promise<boolean> {
    return new Promise((resolve, reject) => {
      if (this.pending.push({ writes, expected, resolve, reject }) === 1) setImmediate(() => this.flush());
    });
  }

  /** Writes the store as of one moment to a new file, with nothing that was deleted. Commits go on meanwhile. */
  copyTo(file: string): Promise<void> {
    return this.inTurn(() => withDraft(file, (draft) => this.fill(draft).then(() => draft.publish())));
  }

  /** Puts a copy in the file's place. Commits go on meanwhile, but if other processes make any, all wait for a second copy. */
  scrub(): Promise<void> {
    const catchingUp = async (draft: Draft): Promise<boolean> => {
      const changes: Changes = { keys: [], nextId: this.transact((database) => database.getWriteTxnId()) };
      this.changes = changes;
      await this.fill(draft);
      return this.transact((database) => {
        if (this.changes !== changes || database.getWriteTxnId() !== changes.nextId) return false;
        draft.database.transactionSync(() => {
          for (const key of changes.keys) write(draft.database, [key, database.get(key as LmdbKey)]);
        });
        draft.publish();
        return true;
      });
    };
    return this.inTurn(async () => {
      // Drafts are begun behind the gate, since whoever replaces the file deletes those that there are.
      const isDone = await this.gate
        .hold(() => withDraft(this.file, catchingUp))
        .finally(() => {
          this.changes = undefined;
        });
      if (!isDone) await this.gate.hold(() => withDraft(this.file, async (draft) => this.replaceAtOnce(draft)));
      this.gate.hold(() => this.current());
    });
  }

  close(): Promise<void> {
    this.flush();
    this.closing ??= this.inTurn(() => this.gate.hold(() => this.opened.database.close())).then(() =>
      this.gate.close(),
    );
    return this.closing;
  }

  private inTurn(chore: () => Promise<void>): Promise<void> {
    const done = this.chores.then(chore);
    this.chores = done.catch(() => {});
    return done;
  }

  private async fill(draft: Draft): Promise<void> {
    const snapshot = this.latest().useReadTransaction();
    const source = this.opened;
    try {
      while (draft.copySlice(source, snapshot)) await nextTurn();
    } finally {
      snapshot.done();
    }
  }

  private replaceAtOnce(draft: Draft): void {
    this.current().resetReadTxn();
    while (draft.copySlice(this.opened));
    draft.publish();
  }

  /** The file that is the store now. Call it while holding the gate. */
  private current(): RootDatabase {
    const { opened } = this;
    if (!opened.isReplaced()) return opened.database;
    this.opened = new LmdbFile(this.file);
    this.changes = undefined;
    void this.inTurn(() => opened.database.close());
    return this.opened.database;
  }

  /** Another process may have committed, or replaced the file, since this one last read. */
  private latest(): RootDatabase {
    const now = performance.now();
    if (now - this.lookedAt > LOOK_EVERY_MS) {
      this.lookedAt = now;
      if (this.opened.isReplaced()) this.gate.hold(() => this.current());
    }
    this.opened.database.resetReadTxn();
    return this.opened.database;
  }

  private transact<T>(job: (database: RootDatabase) => T): T {
    return this.gate.hold(() => {
      const database = this.current();
      // Unlike `transaction`, `transactionSync` rolls back on a throw and reports a failed write.
      return database.transactionSync(() => job(database));
    });
  }

  private flush(group = this.pending.splice(0)): void {
    if (group.length === 0) return;
    try {
      const landed = this.transact((database) => group.map((commit) => this.apply(database, commit)));
      for (const [at, { resolve }] of group.entries()) resolve(landed[at] as boolean);
    } catch (error) {
      this.changes = undefined;
      // One flow's bad commit must not fail the others'.
      if (group.length > 1) for (const commit of group) this.flush([commit]);
      else group[0]?.reject(writeFault(error, this.file));
    }
  }

  private apply(database: RootDatabase, { writes, expected }: Pending): boolean {
    if (!expected.every(([key, value]) => isDeepStrictEqual(database.get(key as LmdbKey), value))) return false;
    const { changes } = this;
    for (const each of writes) {
      if (!write(database, each) || !changes) continue;
      changes.keys.push(each[0]);
      // Only a transaction that changes something uses up an id.
      if (database.getWriteTxnId() === changes.nextId) changes.nextId++;
    }
    return true;
  }
}

/** Answers whether that changed the file. */
function write(database: RootDatabase, [key, value]: Write): boolean {
  if (value === undefined) return database.removeSync(key as LmdbKey);
  database.putSync(key as LmdbKey, value);
  return true;
}

async function withDraft<T>(target: string, use: (draft: Draft) => Promise<T>): Promise<T> {
  const draft = new Draft(target);
  try {
    return await use(draft);
  } catch (error) {
    throw writeFault(error, target);
  } finally {
    await draft.close();
  }
}
