import { statfsSync } from 'node:fs';
import { constants } from 'node:os';
import { Fault } from '@millrace/sdk';

const MEGABYTE = 2 ** 20;
/** Room for the records that are already queued to move on. */
const RESERVE_BYTES = 256 * MEGABYTE;
const RESERVE_SHARE = 0.05;
const LOOK_EVERY_MS = 100;
const ADVICE = 'Free some space, or lower --history-size.';

const FULL = ['ENOSPC', 'EDQUOT', 'EFBIG'] as const;

export function diskFull(file: string, cause?: unknown): Fault {
  return new Fault('disk_full', `Cannot write ${file}: the disk is full. ${ADVICE}`, { passing: true, cause });
}

/** An error of a write to the data folder, as a Fault if space has run out. LMDB gives the system's errors by number. */
export function writeFault(error: unknown, file: string): unknown {
  const { code } = error as { code?: unknown };
  if (FULL.some((name) => code === name || code === constants.errno[name])) return diskFull(file, error);
  if (code !== constants.errno.EIO) return error;
  // LMDB says this of a write that was cut short, too.
  const message = `Cannot write ${file}: the disk is full or failing. ${ADVICE}`;
  return new Fault('disk_full', message, { passing: true, cause: error });
}

/** Watches the disk that a folder is on. */
export class DiskSpace {
  private lookedAt = Number.NEGATIVE_INFINITY;
  private found: Fault | undefined;

  constructor(private readonly folder: string) {}

  /** Given while the disk is nearly full. */
  shortage(): Fault | undefined {
    if (performance.now() - this.lookedAt < LOOK_EVERY_MS) return this.found;
    const { bavail, blocks, bsize } = statfsSync(this.folder);
    const [free, reserve] = [bavail * bsize, Math.min(RESERVE_BYTES, blocks * bsize * RESERVE_SHARE)];
    const left = `The disk of ${this.folder} has ${Math.floor(free / MEGABYTE)} MB left`;
    const message = `${left}, so sources pause until it has ${Math.ceil(reserve / MEGABYTE)} MB. ${ADVICE}`;
    this.lookedAt = performance.now();
    this.found = free < reserve ? new Fault('disk_nearly_full', message, { passing: true }) : undefined;
    return this.found;
  }
}
