import path from 'node:path';
import type { FileSystemAdapter } from 'tinyglobby';
import { errorCode } from '../file-fault.ts';
import type { FileInfo, FileSystem } from '../file-system.ts';

/** The library is shown the pattern's first folder under this path, since it would take a URL apart. */
const ROOT = path.resolve('/top');
const DENIED = new Set<string | undefined>(['EACCES', 'EPERM', 'file_access_denied']);

const between = (from: string, to: string): string => path.relative(from, to).replaceAll(path.sep, '/');

/** The folder in which a pattern starts. Folders that exist are taken as they are spelled, even with brackets in their names. */
export async function topOf(files: FileSystem, pattern: string): Promise<string> {
  let top = path.dirname(pattern);
  while (top !== path.dirname(top) && (await files.stat(top))?.kind !== 'folder') top = path.dirname(top);
  return top;
}

/** The first folder that a path names outright and that is not there. A last step with no extension counts as one. */
export async function missingFolderOf(files: FileSystem, pattern: string): Promise<string | undefined> {
  if (await files.stat(pattern)) return undefined;
  const top = await topOf(files, pattern);
  const [step = '', ...below] = between(top, pattern).split('/');
  const { isDynamicPattern } = await import('tinyglobby');
  if (isDynamicPattern(step) || (below.length === 0 && path.extname(step))) return undefined;
  return pattern.slice(0, pattern.length - ['', ...below].join('/').length);
}

/** The files that match a pattern, in any order. */
export async function filesMatching(files: FileSystem, pattern: string): Promise<string[]> {
  const top = await topOf(files, pattern);
  const paths = new Map([[ROOT, top]]);
  const ids = new Map<string, string | undefined>();
  // In a store, a file and a folder may have one name.
  const listed = new Map<string, FileInfo>();
  const errors: unknown[] = [];

  async function entriesOf(folder: string): Promise<object[]> {
    const real = paths.get(folder) ?? `${top}/${between(ROOT, folder)}`;
    const { kind, id } = listed.get(folder) ?? (await files.stat(real)) ?? {};
    if (kind !== 'folder') return [];
    ids.set(folder, id);
    // A link may lead back to a folder above it.
    for (let above = path.dirname(folder); ids.has(above); above = path.dirname(above))
      if (ids.get(above) === id) return [];
    return ((await files.list(real)) ?? []).map(({ path: file, kind, info }) => {
      // In a store, a folder's name may be empty.
      const name = file.endsWith('/') ? '\0' : path.basename(file);
      paths.set(path.join(folder, name), file);
      if (info?.kind === 'folder') listed.set(path.join(folder, name), info);
      return { name, isFile: () => kind === 'file', isDirectory: () => kind === 'folder', isSymbolicLink: () => false };
    });
  }
  async function readdir(folder: string, _: unknown, answer: (error: null, entries: object[]) => void): Promise<void> {
    // The library would take any error for an empty folder.
    const entries = await entriesOf(path.resolve(folder)).catch((error) => {
      if (!DENIED.has(errorCode(error))) errors.push(error);
      return [];
    });
    answer(null, entries);
  }

  const { glob } = await import('tinyglobby');
  const fs = { readdir } as unknown as FileSystemAdapter;
  const found = await glob(between(top, pattern), { cwd: ROOT, expandDirectories: false, fs });
  if (errors.length > 0) throw errors[0];
  return found.map((file) => paths.get(path.join(ROOT, file)) as string);
}
