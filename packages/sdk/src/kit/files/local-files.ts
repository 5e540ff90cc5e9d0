import { readFileSync, type Stats, statSync } from 'node:fs';
import { cp, open, readdir, rename, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import type { Context } from '../../index.ts';
import { errorCode, ifAbsent } from './file-fault.ts';
import { type Entry, type FileInfo, type FileSystem, fileInMemory, type OpenFile } from './file-system.ts';
import { PARTIAL } from './paths.ts';
import { makeFolder, syncFolder } from './sync-folder.ts';

/** Handing each call to another thread would take ten times as long as reading a file of this size at once. */
export const SMALL_FILE_BYTES = 64 * 1024;

const kindOf = (it: Pick<Stats, 'isFile' | 'isDirectory'>): FileInfo['kind'] =>
  it.isFile() ? 'file' : it.isDirectory() ? 'folder' : 'other';

function infoOf(stats: Stats): FileInfo {
  return { kind: kindOf(stats), size: stats.size, modified: stats.mtimeMs, changed: stats.ctimeMs, id: `${stats.ino}` };
}

/** A link whose target cannot be looked at counts as a file, so that it is not skipped in silence: opening it says why. */
function kindBehind(link: string): Promise<FileInfo['kind']> {
  return stat(link).then(kindOf, (error) =>
    /^(ENOENT|ENOTDIR|ELOOP)$/.test(`${errorCode(error)}`) ? 'other' : 'file',
  );
}

async function list(folder: string): Promise<Entry[] | undefined> {
  const found = await readdir(folder, { withFileTypes: true }).catch((error) => {
    if (errorCode(error) !== 'ENOENT') throw error;
  });
  const entries: Entry[] = [];
  for (const entry of found ?? []) {
    const file = path.join(folder, entry.name);
    entries.push({ path: file, kind: kindOf(entry) === 'other' ? await kindBehind(file) : kindOf(entry) });
  }
  return found ? entries : undefined;
}

async function openFile(file: string): Promise<OpenFile> {
  const stats = statSync(file);
  if (stats.size > 0 && stats.size <= SMALL_FILE_BYTES) {
    const bytes = readFileSync(file);
    return fileInMemory({ ...infoOf(stats), size: bytes.length }, bytes);
  }
  const handle = await open(file);
  return {
    info: infoOf(await handle.stat()),
    read: async (target, at) => (await handle.read(target, 0, target.length, at)).bytesRead,
    stat: async () => infoOf(await handle.stat()),
    close: () => handle.close(),
  };
}

const finish = (draft: string, file: string): Promise<void> =>
  rename(draft, file).then(() => syncFolder(path.dirname(file)));

const remove = (file: string): Promise<void> => rm(file).then(() => syncFolder(path.dirname(file)));

async function move(file: string, to: string): Promise<void> {
  await makeFolder(path.dirname(to));
  try {
    await finish(file, to);
    await syncFolder(path.dirname(file));
  } catch (error) {
    if (errorCode(error) !== 'EXDEV') throw error;
    await cp(file, to + PARTIAL, { preserveTimestamps: true, dereference: true });
    const copy = await open(to + PARTIAL);
    await copy.sync().finally(() => copy.close());
    await finish(to + PARTIAL, to);
    await remove(file);
  }
}

/** The files of this machine, as far as the flow may touch them. */
export function localFiles(context: Pick<Context, 'resolvePath'>): FileSystem {
  return {
    resolve: (given) => context.resolvePath(given),
    stat: (file) => stat(file).then(infoOf, ifAbsent),
    list,
    open: openFile,
    draftOf: (file) => file,
    finish,
    remove,
    move,
    recover: async () => {},
    close: async () => {},
  };
}
