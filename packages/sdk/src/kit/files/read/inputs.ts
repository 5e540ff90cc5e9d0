import path from 'node:path';
import { type FormatName, formatOfFile } from '@millrace/records/formats';
import { type Context, Fault, PRIVATE_PATH, type SourceContext } from '../../../index.ts';
import { type FileInfo, type FileSystem, isLocal } from '../file-system.ts';
import { formatFor, unknownFormat } from '../format-settings.ts';
import { isStreamPath, PARTIAL, realPathOf, targetOf } from '../paths.ts';
import { filesMatching } from './pattern.ts';

export type InputFormat = FormatName | 'zip';

export interface Input {
  /** Absolute, or `-`. */
  path: string;
  format: InputFormat;
  isStream: boolean;
}

/** Hidden files, the locks of office programs, and output that is not finished. */
export const isData = (name: string): boolean => !/^(\.|~\$)/.test(name) && !name.endsWith(PARTIAL);

export const isZip = (file: string): boolean => /\.zip$/i.test(file);

/** For an archive, the format that is given is that of the files in it. A workbook is an archive itself. */
const formatOf = (file: string, given?: FormatName): InputFormat | undefined =>
  isZip(file) && given !== 'xlsx' ? 'zip' : (given ?? formatOfFile(file));

function ofKnownFormat(files: string[], given: FormatName | undefined, context: Pick<Context, 'warn'>): Input[] {
  const unknown = files.filter((file) => !formatOf(file, given));
  if (unknown[0]) context.warn('files_skipped', `Skipped ${unknown.length} of the files. ${unknownFormat(unknown[0])}`);
  return files.flatMap((file) => {
    const format = formatOf(file, given);
    return format ? [{ path: file, format, isStream: false }] : [];
  });
}

/** A pattern does not match the engine's own files. Any other file that is out of bounds is refused when it is read. */
function isPrivate(files: FileSystem, file: string): boolean {
  try {
    return !files.resolve(file);
  } catch (error) {
    return (error as Fault).code === PRIVATE_PATH;
  }
}

/** The files that a file, a folder or a pattern stands for, in the order of reading. */
async function pathsOf(files: FileSystem, target: string, info: FileInfo | undefined): Promise<string[]> {
  let paths = [target];
  if (!info) {
    paths = (await filesMatching(files, target)).filter((it) => target.endsWith(PARTIAL) || !it.endsWith(PARTIAL));
  } else if (info.kind === 'folder') {
    const entries = (await files.list(target)) ?? [];
    paths = entries.filter((it) => it.kind === 'file' && isData(path.basename(it.path))).map((it) => it.path);
  }
  return paths.filter((file) => !isPrivate(files, file)).sort();
}

type Listing = Pick<SourceContext, 'warn' | 'isOwnOutput'>;
type Wanted = { path: string; format?: FormatName | undefined };

/** A flow that read what it writes would have more records with each run. */
function withoutOwnOutput(files: FileSystem, paths: string[], context: Listing): string[] {
  const { isOwnOutput } = context;
  if (!isOwnOutput) return paths;
  const folders = new Map([...new Set(paths.map(path.dirname))].map((folder) => [folder, realPathOf(folder, files)]));
  const realOf = (file: string): string =>
    isLocal(files, file) ? path.join(folders.get(path.dirname(file)) ?? '', path.basename(file)) : file;
  const own = new Set(paths.filter((file) => isOwnOutput(realOf(file))));
  const [first] = own;
  if (first) {
    const advice = 'To read such files, write to another folder.';
    context.warn(
      'own_output_skipped',
      `Files at the flow's own output path, such as ${first}, are not read. ${advice}`,
    );
  }
  return paths.filter((file) => !own.has(file));
}

/** The names that programs give a file until it is complete. */
const TEMPORARY = /(\.(te?mp|part|filepart|crdownload|download|swp)|~)$/i;

export const isTemporary = (file: string): boolean => !isData(path.basename(file)) || TEMPORARY.test(file);

/** The files that a watched path stands for now, which may be none. */
export async function listArrivals(files: FileSystem, wanted: Wanted, context: Listing): Promise<Input[]> {
  const target = targetOf(wanted.path, files);
  const complete = (await pathsOf(files, target, await files.stat(target))).filter((file) => !isTemporary(file));
  return ofKnownFormat(withoutOwnOutput(files, complete, context), wanted.format, context);
}

/** What a path setting stands for, in the order of reading. */
export async function listInputs(files: FileSystem, wanted: Wanted, context: Listing): Promise<Input[]> {
  const { format } = wanted;
  const target = targetOf(wanted.path, files);
  if (isStreamPath(target)) return [{ path: target, format: formatFor(target, format, true), isStream: true }];
  const info = await files.stat(target);
  const all = await pathsOf(files, target, info);
  // A file that is named by itself may be read and then replaced.
  const paths = info?.kind === 'file' ? all : withoutOwnOutput(files, all, context);
  if (paths.length === 0 && all.length > 0) {
    const problem = `Every file of ${target}, such as ${all[0]}, is at the flow's own output path`;
    throw new Fault('reads_own_output', `${problem}. Write to another folder.`);
  }
  if (paths.length === 0) {
    const problem = info ? `The folder ${target} has no files` : `No file matches ${target}`;
    throw new Fault('file_not_found', `${problem}. Check the path.`);
  }
  if (info?.kind === 'folder' && paths.some((file) => formatOf(file))) return ofKnownFormat(paths, format, context);
  return paths.map((file) => ({
    path: file,
    format: formatOf(file, format) ?? formatFor(file, format, false),
    isStream: false,
  }));
}
