import { RecordError } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { formatOfFile } from '@millrace/records/formats';
import type { Template } from '@millrace/records/languages';
import { unknownFormat } from '../format-settings.ts';
import { PARTIAL } from '../paths.ts';
import { isRemote } from '../remote/addresses.ts';

/** Most file systems allow 255 bytes, and the names of unfinished and rolled files are longer. */
const MAX_NAME_BYTES = 230;

/** What would leave the folder or hide a file, what Windows refuses, and the sign of the escape itself. */
const UNSAFE = /[/\\:*?"<>|%\p{Cc}]|^\.|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))./giu;

function escapeForPath(value: string): string {
  if (value === '') {
    const fix = "Give it a default, as in ${city:replaceEmpty('unknown')}";
    throw new RecordError('empty_path_value', `A value in the path is empty or absent. ${fix}.`);
  }
  const escaped = (character: string): string =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&');
  return value.replace(UNSAFE, escaped);
}

function check(file: string, { source }: Template, hasFormat: boolean): void {
  if (isRemote(file) && !isRemote(source)) throw new RecordError('invalid_path', 'A record cannot choose a server.');
  if (file.split(/[/\\]/).some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)) {
    throw new RecordError(
      'path_too_long',
      `A name in the path is longer than ${MAX_NAME_BYTES} bytes. Shorten its value.`,
    );
  }
  if (file.endsWith(PARTIAL))
    throw new RecordError('invalid_path', `${file} ends as unfinished files do. Add an extension.`);
  if (!hasFormat && !formatOfFile(file)) throw new RecordError('unknown_format', unknownFormat(file));
}

/** The indexes of the records by the path that each gives. One that gives none fails. */
export function indexesByPath(batch: StepBatch, path: Template, hasFormat: boolean): Map<string, number[]> {
  const { constant } = path;
  const groups = new Map<string, number[]>();
  batch.each((index) => {
    const file = constant ?? path.text(batch, index, escapeForPath);
    const group = groups.get(file);
    if (group) group.push(index);
    else {
      if (constant === undefined) check(file, path, hasFormat);
      groups.set(file, [index]);
    }
  });
  return groups;
}
