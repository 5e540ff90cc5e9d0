import { hash } from 'node:crypto';
import { Fault } from '../../../index.ts';
import { editionOf, type FileInfo } from '../file-system.ts';
import { placeAfterGrowth } from './growth.ts';
import type { Input } from './inputs.ts';
import { displayName, type Place, type Reading } from './read-input.ts';

/** An input as it was when it was opened. It stays small however many files came before. */
export type Mark = {
  path: string;
  isStream: boolean;
  index: number;
  stamp: string;
  /** A digest of the marks of all earlier files. */
  before: string;
};

export type ReadPosition = Mark & Place;

export function markOf(input: Input, previous: Mark | undefined, info: FileInfo | undefined): Mark {
  const { path, format, isStream } = input;
  const stamp = `${format} ${info?.size ?? ''} ${info ? editionOf(info) : ''}`;
  if (!previous) return { path, isStream, index: 0, stamp, before: '' };
  const before = hash('sha256', `${previous.before}\n${previous.path}\n${previous.stamp}`, 'base64url');
  return { path, isStream, index: previous.index + 1, stamp, before };
}

function cannotResume(code: string, why: string): Fault {
  return new Fault(
    code,
    `The run cannot go on where it stopped: ${why}. Start over, with --fresh on the command line.`,
  );
}

/** Where a run goes on, and how far the file then reaches. Throws unless all that has been read is still as it was. */
export async function resumption(
  reading: Reading,
  inputs: Input[],
  position: ReadPosition,
): Promise<{ mark: Mark; place: Place; size: number | undefined }> {
  const { path, isStream, index, stamp, before, cursor, read } = position;
  if (isStream) throw cannotResume('cannot_resume', `${displayName(path)} cannot be read again`);
  const changed = (why: string): Fault => cannotResume('input_changed', why);
  const input = inputs[index];
  if (!inputs.some((it) => it.path === path)) throw changed(`${path} is no longer among the files to read`);
  if (input?.path !== path) throw changed(`files that come before ${path} were added or removed`);
  let previous: Mark | undefined;
  let latest = { path, time: 0 };
  for (const earlier of inputs.slice(0, index)) {
    const info = await reading.files.stat(earlier.path);
    previous = markOf(earlier, previous, info);
    if (info && info.changed > latest.time) latest = { path: earlier.path, time: info.changed };
  }
  const info = await reading.files.stat(path);
  const mark = markOf(input, previous, info);
  const isSameFormat = stamp.startsWith(`${input.format} `);
  const place =
    mark.stamp === stamp ? { cursor, read } : isSameFormat && (await placeAfterGrowth(reading, input, position));
  if (!place) throw changed(`${path}, or the format that it is read as, has changed`);
  if (mark.before !== before) throw changed(`a file that was read has changed, most likely ${latest.path}`);
  return { mark, place, size: info?.size || undefined };
}
