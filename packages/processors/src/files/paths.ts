import { statSync } from 'node:fs';

export const PARTIAL = '.partial';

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
