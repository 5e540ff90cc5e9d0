import path from 'node:path/posix';
import type { Stats } from 'ssh2';
import { Fault } from '../../../../index.ts';
import type { Verb } from '../../file-fault.ts';
import type { FileInfo } from '../../file-system.ts';
import { addressOf } from '../addresses.ts';
import type { Session } from './session.ts';

/** The protocol's status codes. */
export const STATUS = { absent: 2, denied: 3, unsupported: 8 };
/** Every server takes reads and writes of this size. */
export const PACKET_BYTES = 32 * 1024;

export const statusOf = (error: unknown): unknown => (error as { code?: unknown }).code;

/** The server's own name for a path. `/~` is the folder that a user starts in. */
export function nameOf(file: string): string {
  const { key } = addressOf(file);
  return /^~(\/|$)/.test(key) ? `.${key.slice(1)}` : `/${key}`;
}

export function infoOf(stats: Stats, id: string): FileInfo {
  const kind = stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'other';
  return { kind, size: stats.size, modified: stats.mtime * 1000, changed: stats.mtime * 1000, id };
}

export function ifAbsent(error: unknown): undefined {
  if (statusOf(error) !== STATUS.absent) throw error;
}

export const statsOf = (session: Session, name: string): Promise<Stats | undefined> =>
  session.ask<Stats>((sftp, done) => sftp.stat(name, done)).catch(ifAbsent);

export async function makeFolder(session: Session, name: string): Promise<void> {
  if (name === path.dirname(name) || (await statsOf(session, name))) return;
  await makeFolder(session, path.dirname(name));
  await session
    .ask((sftp, done) => sftp.mkdir(name, done))
    // Another upload may have made it meanwhile.
    .catch(async (error) => (await statsOf(session, name)) ?? Promise.reject(error));
}

export function sftpFault(error: unknown, verb: Verb, file: string): unknown {
  const status = statusOf(error);
  if (typeof status !== 'number' || (error as Error).name === 'AbortError') return error;
  const fault = (code: string, why: string): Fault =>
    new Fault(code, `Cannot ${verb} ${file}: ${why}.`, { cause: error });
  if (status === STATUS.absent) return fault('file_not_found', 'it does not exist. Check the path');
  if (status === STATUS.denied) return fault('file_access_denied', 'permission is denied on the server');
  const advice = verb === 'write' ? '. Its disk may be full' : '';
  return fault('file_error', `the server says "${(error as Error).message}"${advice}`);
}
