import { createHash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import type { Cursor } from '@millrace/records/formats';
import { Fault } from '../fault.ts';
import type { Input } from './inputs.ts';

export type ReadPosition = {
  path: string;
  isStream: boolean;
  /** A digest of this file and of all before it, as they were when they were opened. */
  digest: string;
  /** When the reading began. */
  since: number;
  cursor: Cursor;
};

export const displayName = (path: string): string => (path === '-' ? 'standard input' : path);

/** Positions stay small however many files there are, since each digest takes in the one before. */
export async function digestWith(before: string, { path, format, isStream }: Input): Promise<string> {
  if (isStream) return before;
  const { size, mtimeMs } = await stat(path);
  return createHash('sha256').update([before, path, format, size, mtimeMs].join('\n')).digest('base64url');
}

export function cannotResume(code: string, why: string): Fault {
  return new Fault(
    code,
    `The run cannot go on where it stopped: ${why}. Start over, with --fresh on the command line.`,
  );
}

/** The index of the input to go on with. Throws unless all that has been read is still as it was. */
export async function resumeIndex(inputs: Input[], { path, digest, since }: ReadPosition): Promise<number> {
  const index = inputs.findIndex((input) => input.path === path);
  if (index < 0) throw cannotResume('input_changed', `${path} is no longer among the files to read`);
  const read = inputs.slice(0, index + 1);
  let now = '';
  for (const input of read) now = await digestWith(now, input);
  if (now === digest) return index;
  for (const input of read) {
    if ((await stat(input.path)).ctimeMs >= since) throw cannotResume('input_changed', `${input.path} has changed`);
  }
  throw cannotResume('input_changed', `${path}, its format or the files before it have changed`);
}
