import { realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { type FileSystem, isLocal } from './file-system.ts';
import { isRemote } from './remote/addresses.ts';

export const PARTIAL = '.partial';

/** A path setting as an absolute path, or `-`. */
export function targetOf(given: string, files: FileSystem): string {
  return given === '-' ? given : files.resolve(given);
}

/** A path up to the first name that has a pattern or an expression in it. */
export function fixedPartOf(file: string): string {
  const start = /^\w+:\/\/[^/]*/.exec(file)?.[0].length ?? 0;
  const at = file.slice(start).search(/[*?[{(]/);
  return at < 0 ? file : path.dirname(`${file.slice(0, start + at)}*`);
}

/** Another name in a file's folder. `path.join` would spoil a URL. */
export const siblingOf = (file: string, name: string): string => file.slice(0, -path.basename(file).length) + name;

/** These may lead to a regular file, but one that the shell has opened, and that is not ours to seek in or replace. */
const DESCRIPTOR = /^\/dev\/(std(in|out|err)|fd\/\d+)$|^\/proc\/[^/]+\/fd\/\d+$/;

/** Whether a path stands for something that is read or written once: `-`, a named pipe or a device. */
export function isStreamPath(file: string): boolean {
  if (file === '-' || DESCRIPTOR.test(file)) return true;
  try {
    const stats = statSync(file);
    return !stats.isFile() && !stats.isDirectory();
  } catch {
    // Opening it will say what is wrong.
    return false;
  }
}

/** There, `A.csv` and `a.csv` are usually one file. */
const IGNORES_CASE = process.platform === 'darwin' || process.platform === 'win32';

export function keyOf(file: string): string {
  return IGNORES_CASE && !isRemote(file) ? file.toLowerCase() : file;
}

/** Where a path leads, even if its end has yet to be made. */
export function realPathOf(file: string, files: FileSystem): string {
  if (!isLocal(files, file) || file === path.dirname(file)) return file;
  try {
    return realpathSync.native(file);
  } catch {
    return path.join(realPathOf(path.dirname(file), files), path.basename(file));
  }
}
