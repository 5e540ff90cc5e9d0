import { randomUUID } from 'node:crypto';
import { closeSync, fsyncSync, lchownSync, openSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import type { Database, RootDatabase, RootDatabaseOptions, Transaction } from 'lmdb';

const DRAFT = '-draft-';
/** About this much is copied without a pause. */
const SLICE = { entries: 5000, bytes: 4 * 2 ** 20 };

const lockOf = (file: string): string => `${file}-lock`;
const gateOf = (file: string): string => `${file}-gate`;
const inodeOf = (file: string): bigint | undefined => statSync(file, { bigint: true, throwIfNoEntry: false })?.ino;

/** The files beside a store that only keep its users in step, and are made again when they are missing. */
export const lockFilesOf = (file: string): string[] => [lockOf(file), gateOf(file), lockOf(gateOf(file))];

/** A command that is run with sudo must not lock the engine out of its store. */
function leaveToOwner(file: string): void {
  const { uid, gid } = statSync(path.dirname(file));
  if (uid !== 0) for (const each of [file, lockOf(file)]) lchownSync(each, uid, gid);
}

function openDatabase(file: string, options: RootDatabaseOptions): RootDatabase {
  // The CommonJS build is one file, and loads in a fraction of the time.
  const { open } = createRequire(import.meta.url)('lmdb') as typeof import('lmdb');
  // With overlappingSync, a commit would return before it is on disk.
  const database = open({ path: file, noSubdir: true, encoding: 'json', overlappingSync: false, ...options });
  if (process.getuid?.() === 0) leaveToOwner(file);
  return database;
}

function bytesOf(database: RootDatabase): Database<Buffer, Buffer> {
  // The database with no name is the root.
  return database.openDB({ name: null as never, encoding: 'binary', keyEncoding: 'binary' });
}

function sync(file: string, flags: string): void {
  const descriptor = openSync(file, flags);
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * A lock across processes for opening, closing, writing to and replacing a store. Node has no file locks, so an empty
 * database lends its own. The store's lock is not enough. It is in a second file, which cannot be replaced in one step
 * with the first. And opening sets the number of the last transaction without it, which can undo another's commit.
 */
export class Gate {
  private readonly database: RootDatabase;
  private isHeld = false;

  constructor(file: string) {
    this.database = openDatabase(gateOf(file), { noSync: true });
  }

  /** Held until the job returns, which for an asynchronous one is at its first wait. */
  hold<T>(job: () => T): T {
    if (this.isHeld) return job();
    this.isHeld = true;
    try {
      // In a list, since a promise would keep the transaction open.
      return this.database.transactionSync((): [T] => [job()])[0];
    } finally {
      this.isHeld = false;
    }
  }

  close(): Promise<void> {
    return this.database.close();
  }
}

/** An open LMDB file, which any process may replace with a Draft. Open it while holding the Gate. */
export class LmdbFile {
  readonly database: RootDatabase;
  readonly bytes: Database<Buffer, Buffer>;
  private readonly lockInode: bigint | undefined;

  constructor(private readonly file: string) {
    // A map that is outgrown stays mapped, and Linux then counts its pages twice. This reserves addresses only.
    this.database = openDatabase(file, { mapSize: process.platform === 'linux' ? 2 ** 30 : undefined });
    this.bytes = bytesOf(this.database);
    this.lockInode = inodeOf(lockOf(file));
  }

  /** While the Gate is held, the answer does not change. A folder that was moved away has not been replaced. */
  isReplaced(): boolean {
    return inodeOf(lockOf(this.file)) !== this.lockInode && inodeOf(this.file) !== undefined;
  }
}

/**
 * A new file with the entries of another. LMDB leaves deleted data in free pages, in the gaps of used ones and in the
 * keys of its tree, and its own compacting copy takes the last two along. So the entries are copied one by one.
 */
export class Draft {
  readonly database: RootDatabase;
  private readonly path: string;
  private readonly bytes: Database<Buffer, Buffer>;
  private last: Buffer | undefined;

  constructor(private readonly target: string) {
    this.path = target + DRAFT + randomUUID();
    this.database = openDatabase(this.path, { noSync: true });
    this.bytes = bytesOf(this.database);
  }

  /** Copies the next entries, and answers whether there may be more. */
  copySlice(source: LmdbFile, transaction?: Transaction): boolean {
    const range = { start: this.last, exclusiveStart: this.last !== undefined, transaction };
    return this.bytes.transactionSync(() => {
      let [entries, bytes] = [0, 0];
      for (const { key, value } of source.bytes.getRange(range)) {
        this.bytes.putSync(key, value, { append: true });
        bytes += value.length;
        if (++entries < SLICE.entries && bytes < SLICE.bytes) continue;
        this.last = Buffer.from(key);
        return true;
      }
      return false;
    });
  }

  /** Takes the target's place. If that is in use, hold the Gate. */
  publish(): void {
    const folder = path.dirname(this.target);
    sync(this.path, 'r+');
    // First, so that a crash in between has the other processes open the store again, whichever file that then is.
    rmSync(lockOf(this.target), { force: true });
    renameSync(this.path, this.target);
    // Other drafts are out of date now, or were left by a crash.
    for (const name of readdirSync(folder))
      if (name.startsWith(path.basename(this.target) + DRAFT)) rmSync(path.join(folder, name), { force: true });
    if (process.platform !== 'win32') sync(folder, 'r');
  }

  /** Deletes it, unless it has been published. */
  async close(): Promise<void> {
    await this.database.close();
    for (const file of [this.path, lockOf(this.path)]) rmSync(file, { force: true });
  }
}
