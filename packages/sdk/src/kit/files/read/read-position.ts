import { hash } from 'node:crypto';
import { type Stats, statSync } from 'node:fs';
import type { Cursor } from '@millrace/records/formats';
import { Fault } from '../../../index.ts';
import type { Input } from './inputs.ts';

/** An input as it was when it was opened. It stays small however many files came before. */
export type Mark = {
  path: string;
  isStream: boolean;
  index: number;
  stamp: string;
  /** A digest of the marks of all earlier files. */
  before: string;
};

export type ReadPosition = Mark & { cursor: Cursor };

export const displayName = (path: string): string => (path === '-' ? 'standard input' : path);

export const statsOf = ({ path, isStream }: Input): Stats | undefined => (isStream ? undefined : statSync(path));

export function markOf(input: Input, previous: Mark | undefined, stats = statsOf(input)): Mark {
  const { path, format, isStream } = input;
  const stamp = `${format} ${stats?.size ?? ''} ${stats?.mtimeMs ?? ''}`;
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

/** Throws unless all that has been read is still as it was. */
export function checkResumable(inputs: Input[], { path, isStream, index, stamp, before }: Mark): void {
  if (isStream) throw cannotResume('cannot_resume', `${displayName(path)} cannot be read again`);
  const changed = (why: string): Fault => cannotResume('input_changed', why);
  if (!inputs.some((input) => input.path === path)) throw changed(`${path} is no longer among the files to read`);
  if (inputs[index]?.path !== path) throw changed(`files that come before ${path} were added or removed`);
  let now: Mark | undefined;
  for (const input of inputs.slice(0, index + 1)) now = markOf(input, now);
  if (now?.stamp !== stamp) throw changed(`${path}, or the format that it is read as, has changed`);
  if (now.before === before) return;
  let latest = { path, time: 0 };
  for (const input of inputs.slice(0, index)) {
    const time = statSync(input.path).ctimeMs;
    if (time > latest.time) latest = { path: input.path, time };
  }
  throw changed(`a file that was read has changed, most likely ${latest.path}`);
}
