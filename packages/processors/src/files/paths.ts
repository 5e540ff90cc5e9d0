import { statSync } from 'node:fs';
import type { Context } from '@millrace/sdk';

export const PARTIAL = '.partial';

/** A path setting as an absolute path, or `-`. */
export function targetOf(given: string, context: Pick<Context, 'resolvePath'>): string {
  return given === '-' ? given : context.resolvePath(given);
}

/** These may lead to a regular file, but one that the shell has opened, and that is not ours to seek in or replace. */
const DESCRIPTOR = /^\/dev\/(std(in|out|err)|fd\/\d+)$|^\/proc\/[^/]+\/fd\/\d+$/;

/** Whether a path stands for something that is read or written once: `-`, a named pipe or a device. */
export function isStreamPath(path: string): boolean {
  if (path === '-' || DESCRIPTOR.test(path)) return true;
  try {
    const stats = statSync(path);
    return !stats.isFile() && !stats.isDirectory();
  } catch {
    // Opening it will say what is wrong.
    return false;
  }
}

/** There, `A.csv` and `a.csv` are usually one file. */
const IGNORES_CASE = process.platform === 'darwin' || process.platform === 'win32';

export function keyOf(file: string): string {
  return IGNORES_CASE ? file.toLowerCase() : file;
}
