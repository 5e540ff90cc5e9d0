import type { Stats } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { type FormatName, formatOfFile } from '@millrace/records/formats';
import { type Context, Fault, PRIVATE_PATH, type SourceContext } from '../../../index.ts';
import { ifAbsent } from '../file-fault.ts';
import { formatFor, unknownFormat } from '../format-settings.ts';
import { isStreamPath, PARTIAL, realPathOf, targetOf } from '../paths.ts';

export interface Input {
  /** Absolute, or `-`. */
  path: string;
  format: FormatName;
  isStream: boolean;
  /** Its size a moment ago, if that is at hand. It only decides how the file is opened. */
  recentSize?: number | undefined;
}

const statOf = (file: string): Promise<Stats | undefined> => stat(file).catch(ifAbsent);

/** Hidden files, the locks of office programs, and output that is not finished. */
const isData = (name: string): boolean => !/^(\.|~\$)/.test(name) && !name.endsWith(PARTIAL);

async function filesIn(folder: string): Promise<string[]> {
  const files: string[] = [];
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (isData(entry.name) && (entry.isFile() || (await statOf(file))?.isFile())) files.push(file);
  }
  return files;
}

function ofKnownFormat(files: string[], given: FormatName | undefined, context: Pick<Context, 'warn'>): Input[] {
  const unknown = given ? [] : files.filter((file) => !formatOfFile(file));
  if (unknown[0]) context.warn('files_skipped', `Skipped ${unknown.length} of the files. ${unknownFormat(unknown[0])}`);
  return files.flatMap((file) => {
    const format = given ?? formatOfFile(file);
    return format ? [{ path: file, format, isStream: false }] : [];
  });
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

/** A pattern does not match the engine's own files. Any other file that is out of bounds is refused when it is read. */
function withoutPrivate(files: string[], context: Pick<Context, 'resolvePath'>): string[] {
  return files.filter((file) => {
    try {
      return context.resolvePath(file);
    } catch (error) {
      return (error as Fault).code !== PRIVATE_PATH;
    }
  });
}

type Listing = Pick<SourceContext, 'resolvePath' | 'warn' | 'isOwnOutput'>;

/** A flow that read what it writes would have more records with each run. */
function withoutOwnOutput(files: string[], { isOwnOutput, warn }: Listing): string[] {
  if (!isOwnOutput) return files;
  const folders = new Map([...new Set(files.map(path.dirname))].map((folder) => [folder, realPathOf(folder)]));
  const own = new Set(
    files.filter((file) => isOwnOutput(path.join(folders.get(path.dirname(file)) ?? '', path.basename(file)))),
  );
  const [first] = own;
  if (first) {
    const advice = 'To read such files, write to another folder.';
    warn('own_output_skipped', `Files at the flow's own output path, such as ${first}, are not read. ${advice}`);
  }
  return files.filter((file) => !own.has(file));
}

/** The names that programs give a file until it is complete. */
const TEMPORARY = /(\.(te?mp|part|filepart|crdownload|download|swp)|~)$/i;

export const isTemporary = (file: string): boolean => !isData(path.basename(file)) || TEMPORARY.test(file);

/** The files that a watched path stands for now, which may be none. */
export async function listArrivals(given: string, format: FormatName | undefined, context: Listing): Promise<Input[]> {
  const target = targetOf(given, context);
  const stats = await statOf(target);
  const files = !stats ? await filesMatching(target) : stats.isDirectory() ? await filesIn(target) : [target];
  const complete = withoutPrivate(
    files.filter((file) => !isTemporary(file)),
    context,
  ).sort();
  return ofKnownFormat(withoutOwnOutput(complete, context), format, context);
}

/** What a path setting stands for, in the order of reading. */
export async function listInputs(given: string, format: FormatName | undefined, context: Listing): Promise<Input[]> {
  const target = targetOf(given, context);
  if (isStreamPath(target)) return [{ path: target, format: formatFor(target, format, true), isStream: true }];
  const stats = await statOf(target);
  let files = [target];
  if (!stats) files = await filesMatching(target);
  else if (stats.isDirectory()) files = await filesIn(target);
  const all = withoutPrivate(files, context).sort();
  // A file that is named by itself may be read and then replaced.
  files = stats?.isFile() ? all : withoutOwnOutput(all, context);
  if (files.length === 0 && all.length > 0) {
    const problem = `Every file of ${target}, such as ${all[0]}, is at the flow's own output path`;
    throw new Fault('reads_own_output', `${problem}. Write to another folder.`);
  }
  if (files.length === 0) {
    const problem = stats ? `The folder ${target} has no files` : `No file matches ${target}`;
    throw new Fault('file_not_found', `${problem}. Check the path.`);
  }
  if (stats?.isDirectory() && files.some(formatOfFile)) return ofKnownFormat(files, format, context);
  return files.map((file) => ({ path: file, format: formatFor(file, format, false), isStream: false }));
}
