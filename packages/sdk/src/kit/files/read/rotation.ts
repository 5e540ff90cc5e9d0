import path from 'node:path';
import { isGzipName } from '@millrace/records/formats';
import type { FileSystem } from '../file-system.ts';
import { isRemote } from '../remote/addresses.ts';
import { isTemporary } from './inputs.ts';
import { type Digests, type ReadState, type Snapshot, snapshotOf, unlessTemporary } from './watched-file.ts';

export interface Sibling extends Snapshot {
  path: string;
}

const NUMBER = String.raw`[._-]\d[\d._:T-]*`;
const AFTER_NAME = new RegExp(`^${NUMBER}$`);
const literal = (text: string): string => text.replace(/\W/g, '\\$&');
const unpackedName = (file: string): string => path.basename(file).replace(/\.gz$/i, '');

/** As `app.log.1` and `app.log-20250423.gz` are for `app.log`. No other file would have such a name. */
export function isGenerationOf(origin: string, file: string): boolean {
  return file.startsWith(origin) && AFTER_NAME.test(unpackedName(file).slice(path.basename(origin).length));
}

/** Also as in `app-2025-04-23.log`, which may just as well be another file. */
function isNumberedAfter(origin: string, file: string): boolean {
  const { name, ext } = path.parse(origin);
  return (
    isGenerationOf(origin, file) || new RegExp(`^${literal(name)}${NUMBER}${literal(ext)}$`).test(unpackedName(file))
  );
}

/** Finds where the content of watched files has gone. It lists each folder once, so it serves one look. */
export class Rotations {
  private readonly folders = new Map<string, Promise<Sibling[]>>();

  constructor(
    private readonly files: FileSystem,
    private readonly digests: Digests,
  ) {}

  /** The file itself under another name, or a copy that was made of it, among those that `isFree` allows. */
  async successorOf(
    origin: string,
    taken: ReadState,
    isFree: (sibling: Sibling) => boolean,
  ): Promise<Sibling | undefined> {
    const siblings = await this.siblingsOf(origin);
    // A new file may be given the id of one that was removed, so content decides wherever there was any.
    const isSame = (it: Sibling): boolean =>
      it.id === taken.id || (isRemote(origin) && it.size === taken.size && it.modified === taken.modified);
    const isRenamed = (it: Sibling): boolean =>
      isSame(it) && (taken.size > 0 || it.path.startsWith(origin) || isNumberedAfter(origin, it.path));
    // Some programs keep only a time's whole seconds when they compress.
    const since = Math.floor((taken.modified ?? 0) / 1000) * 1000;
    const mayBeCopy = (it: Sibling): boolean =>
      taken.size > 0 && it.modified >= since && isNumberedAfter(origin, it.path);
    for (const sibling of [...siblings.filter(isRenamed), ...siblings.filter(mayBeCopy)].filter(isFree)) {
      const isPacked = !isSame(sibling) && isGzipName(sibling.path);
      if (await this.digests.isCopy(sibling.path, taken, isPacked)) return sibling;
    }
    return undefined;
  }

  /** The files that were rotated away from a path after a time, the oldest first. */
  async generationsOf(origin: string, since: number): Promise<Sibling[]> {
    return (await this.siblingsOf(origin)).filter((it) => it.modified > since && isGenerationOf(origin, it.path));
  }

  private siblingsOf(file: string): Promise<Sibling[]> {
    const folder = path.dirname(file);
    const siblings = this.folders.get(folder) ?? filesByAge(this.files, folder);
    this.folders.set(folder, siblings);
    return siblings;
  }
}

async function filesByAge(files: FileSystem, folder: string): Promise<Sibling[]> {
  const siblings: Sibling[] = [];
  for (const { path: file, kind } of (await files.list(folder).catch(unlessTemporary)) ?? []) {
    const snapshot = kind === 'file' && !isTemporary(file) && (await snapshotOf(files, file));
    if (snapshot) siblings.push({ ...snapshot, path: file });
  }
  return siblings.sort((a, b) => a.modified - b.modified);
}
