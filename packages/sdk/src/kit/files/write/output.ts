import { realpath, stat } from 'node:fs/promises';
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
import { ifAbsent } from '../file-fault.ts';
import { formatFor } from '../format-settings.ts';
import { makeFolder } from './output-file.ts';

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
  path: string;
  name: FormatName;
  format: Format;
  isGzip: boolean;
  options: OutputSettings;
  /** The settings that one file cannot have two of. */
  spelling: string;
}

export async function outputAt(file: string, options: OutputSettings, isStream = false): Promise<Output> {
  const { mode, delimiter, decimalMark, rootElement } = options;
  const name = formatFor(file, options.format, isStream);
  const isGzip = isGzipName(file);
  const plain = await loadFormat(name);
  const spelling = JSON.stringify([name, isGzip, mode, delimiter, decimalMark, rootElement]);
  return { path: file, name, format: isGzip ? gzipped(plain) : plain, isGzip, options, spelling };
}

/** The output that a file was begun as, whatever the settings are now. */
export function outputSpelled(file: string, spelling: string): Promise<Output> {
  const [format, , mode, delimiter, decimalMark, rootElement] = JSON.parse(spelling).map(
    (it: unknown) => it ?? undefined,
  );
  return outputAt(file, { format, mode, delimiter, decimalMark, rootElement });
}

/** Makes the file's folder, and follows links: a link stays a link, and the file that it leads to is written. */
export async function realTarget(file: string): Promise<string> {
  const stats = await stat(file).catch(ifAbsent);
  if (stats && !stats.isFile()) throw notAFile(file);
  if (stats) return realpath(file);
  await makeFolder(path.dirname(file));
  return path.join(await realpath(path.dirname(file)), path.basename(file));
}

export function notAFile(file: string): Fault {
  return new Fault('not_a_file', `Cannot write ${file}: it is a folder. Add a file name to the path.`);
}
