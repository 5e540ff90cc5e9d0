import path from 'node:path';
import {
  type Format,
  type FormatName,
  gzipped,
  isGzipName,
  loadFormat,
  type WriteOptions,
} from '@millrace/records/formats';
import { Fault } from '../../../index.ts';
import type { FileSystem } from '../file-system.ts';
import { formatFor } from '../format-settings.ts';
import { realPathOf } from '../paths.ts';
import { makeFolder } from '../sync-folder.ts';

export interface Roll {
  records?: number | undefined;
  size?: number | undefined;
  every?: number | undefined;
}

export interface OutputSettings extends WriteOptions {
  format?: FormatName | undefined;
  mode: 'replace' | 'append' | 'roll';
}

/** One file to write, and how. */
export interface Output {
  files: FileSystem;
  path: string;
  name: FormatName;
  format: Format;
  isGzip: boolean;
  options: OutputSettings;
  /** The settings that one file cannot have two of. */
  spelling: string;
}

export async function outputAt(
  files: FileSystem,
  file: string,
  options: OutputSettings,
  isStream = false,
): Promise<Output> {
  const { mode, delimiter, decimalMark, rootElement } = options;
  const name = formatFor(file, options.format, isStream);
  const isGzip = isGzipName(file);
  const plain = await loadFormat(name);
  const spelling = JSON.stringify([name, isGzip, mode, delimiter, decimalMark, rootElement]);
  return { files, path: file, name, format: isGzip ? gzipped(plain) : plain, isGzip, options, spelling };
}

/** The output that a file was begun as, whatever the settings are now. */
export function outputAsBegun(files: FileSystem, file: string, spelling: string): Promise<Output> {
  const [format, , mode, delimiter, decimalMark, rootElement] = JSON.parse(spelling).map(
    (it: unknown) => it ?? undefined,
  );
  return outputAt(files, file, { format, mode, delimiter, decimalMark, rootElement });
}

/** Makes the file's folder, and follows links: a link stays a link, and the file that it leads to is written. */
export async function realTarget(files: FileSystem, file: string): Promise<string> {
  const { kind = 'file' } = (await files.stat(file)) ?? {};
  if (kind !== 'file') throw notAFile(file);
  await makeFolder(path.dirname(files.draftOf(file)));
  return realPathOf(file, files);
}

export function notAFile(file: string): Fault {
  return new Fault('not_a_file', `Cannot write ${file}: it is a folder. Add a file name to the path.`);
}
