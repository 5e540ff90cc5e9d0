import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { UserError } from '../user-error.ts';
import { DiskSpace } from './disk-space.ts';
import { LmdbStore } from './lmdb-store.ts';
import type { KeyValueStore, Log } from './ports.ts';
import { SegmentLog } from './segment-log.ts';

const FORMAT = 2;
/** What these hold is valid in today's format, which has only gained shapes. */
const EARLIER_FORMATS = ['1'];
export const STORE_FILE = 'state.mdb';

function unusable(folder: string, error: unknown): UserError {
  if (error instanceof UserError) return error;
  const message = `Cannot use ${folder} as the data folder: ${(error as Error).message}. Choose another with --data.`;
  return new UserError('invalid', 'data_folder', message);
}

/** Everything that an engine keeps besides the flow files. */
export class DataFolder {
  readonly path: string;

  constructor(folder: string) {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      this.path = realpathSync(folder);
      this.checkFormat();
    } catch (error) {
      throw unusable(folder, error);
    }
  }

  openStore(): KeyValueStore {
    try {
      return new LmdbStore(path.join(this.path, STORE_FILE));
    } catch (error) {
      throw unusable(this.path, error);
    }
  }

  /** Nothing on a cluster, whose store is elsewhere. */
  storeBytes(): number {
    return statSync(path.join(this.path, STORE_FILE), { throwIfNoEntry: false })?.size ?? 0;
  }

  /** Relative, so that a project keeps its history when it is moved together with its data folder. */
  nameOf(flowFile: string): string {
    const absolute = path.resolve(flowFile);
    const real = existsSync(absolute)
      ? realpathSync(absolute)
      : path.join(realpathSync(path.dirname(absolute)), path.basename(absolute));
    return path.relative(this.path, real).replaceAll(path.sep, '/');
  }

  log(flowKey: string, segmentBytes: number): Log {
    return new SegmentLog(path.join(this.path, 'log', flowKey), segmentBytes, new DiskSpace(this.path));
  }

  private checkFormat(): void {
    const file = path.join(this.path, 'format');
    // An empty file is a first start that was cut short.
    const found = existsSync(file) ? readFileSync(file, 'utf8').trim() : '';
    if (found === String(FORMAT)) return;
    if (found !== '' && !EARLIER_FORMATS.includes(found)) {
      const message = `${this.path} has format ${found}, and this release reads format ${FORMAT}. Upgrade Millrace.`;
      throw new UserError('invalid', 'newer_data_folder', message);
    }
    // A folder with other things in it is not ours to close off or to hide from git.
    if (readdirSync(this.path).length === 0) {
      chmodSync(this.path, 0o700);
      writeFileSync(path.join(this.path, '.gitignore'), '*\n');
    }
    // Were the file emptied by a crash, an earlier release would take the folder for its own.
    const draft = `${file}.${process.pid}`;
    writeFileSync(draft, `${FORMAT}\n`, { flush: true });
    renameSync(draft, file);
  }
}
