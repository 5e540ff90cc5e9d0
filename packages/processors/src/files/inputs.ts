import type { Stats } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { type FormatName, formatOfFile } from '@millrace/records/formats';
import type { Context } from '../context.ts';
import { Fault } from '../fault.ts';
import { ifAbsent } from './file-fault.ts';
import { formatFor, unknownFormat } from './format-settings.ts';
import { isStreamPath, PARTIAL, targetOf } from './paths.ts';

export interface Input {
  /** Absolute, or `-`. */
  path: string;
  format: FormatName;
  isStream: boolean;
}

const statOf = (file: string): Promise<Stats | undefined> => stat(file).catch(ifAbsent);

/** Hidden files, the locks of office programs, and output that is not finished. */
const isData = (name: string): boolean => !/^(\.|~\$)/.test(name) && !name.endsWith(PARTIAL);

async function filesIn(folder: string, format: FormatName | undefined, context: Context): Promise<string[]> {
  const files: string[] = [];
  for (const name of (await readdir(folder)).filter(isData)) {
    const file = path.join(folder, name);
    if ((await statOf(file))?.isFile()) files.push(file);
  }
  const known = files.filter((file) => format ?? formatOfFile(file));
  const unknown = files.filter((file) => !format && !formatOfFile(file));
  if (known.length > 0 && unknown[0]) {
    context.warn('files_skipped', `Skipped ${unknown.length} of the files in ${folder}. ${unknownFormat(unknown[0])}`);
  }
  return known.length > 0 ? known : files;
}

async function filesMatching(pattern: string): Promise<string[]> {
  // Folders that exist are taken as they are spelled, even with brackets in their names.
  let cwd = path.dirname(pattern);
  while (cwd !== path.dirname(cwd) && !(await statOf(cwd))?.isDirectory()) cwd = path.dirname(cwd);
  const { glob } = await import('tinyglobby');
  const relative = path.relative(cwd, pattern).replaceAll(path.sep, '/');
  const files = await glob(relative, { cwd, absolute: true, expandDirectories: false });
  return files.filter((file) => relative.endsWith(PARTIAL) || !file.endsWith(PARTIAL)).map(path.normalize);
}

/** What a path setting stands for, in the order of reading. */
export async function listInputs(given: string, format: FormatName | undefined, context: Context): Promise<Input[]> {
  const target = targetOf(given, context);
  if (isStreamPath(target)) return [{ path: target, format: formatFor(target, format, true), isStream: true }];
  const stats = await statOf(target);
  let files = [target];
  if (!stats) files = await filesMatching(target);
  else if (stats.isDirectory()) files = await filesIn(target, format, context);
  if (files.length === 0) {
    const problem = stats ? `The folder ${target} has no files` : `No file matches ${target}`;
    throw new Fault('file_not_found', `${problem}. Check the path.`);
  }
  return files.sort().map((file) => ({ path: file, format: formatFor(file, format, false), isStream: false }));
}
