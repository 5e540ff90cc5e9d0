import path from 'node:path/posix';
import type { FileEntryWithStats, Stats } from 'ssh2';
import type { Verb } from '../../file-fault.ts';
import type { Entry, FileInfo, OpenFile } from '../../file-system.ts';
import type { SftpSettings } from '../remote-settings.ts';
import type { Server, ServerContext } from '../server.ts';
import { ifAbsent, infoOf, makeFolder, nameOf, PACKET_BYTES, sftpFault, statsOf } from './paths.ts';
import { Session } from './session.ts';
import { renameToNew, settleFile, uploadFile } from './upload.ts';

/** How much is asked for before any answer is awaited. */
const WINDOW_BYTES = 64 * PACKET_BYTES;
/** After a stop, an upload has this long to remove what it has sent. */
const STOPPING_MS = 3000;

async function stat(session: Session, file: string): Promise<FileInfo | undefined> {
  const stats = await statsOf(session, nameOf(file));
  if (!stats?.isDirectory()) return stats && infoOf(stats, file);
  // A link may lead back to a folder above it.
  return infoOf(stats, await session.ask<string>((sftp, done) => sftp.realpath(nameOf(file), done)));
}

async function list(session: Session, folder: string): Promise<Entry[] | undefined> {
  const asked = session.ask<FileEntryWithStats[]>((sftp, done) => sftp.readdir(nameOf(folder), done));
  // A server could name a file in another folder.
  const found = (await asked.catch(ifAbsent))?.filter(({ filename }) => !filename.includes('/'));
  const entries: Entry[] = [];
  for (const { filename, attrs } of found ?? []) {
    const file = `${folder}/${filename}`;
    if (attrs.isDirectory()) entries.push({ path: file, kind: 'folder' });
    else if (attrs.isFile()) entries.push({ path: file, kind: 'file', info: infoOf(attrs, file) });
    else {
      // A link whose target cannot be looked at counts as a file: opening it says why.
      const kind = await stat(session, file).then(
        (info) => info?.kind ?? 'other',
        (): Entry['kind'] => 'file',
      );
      entries.push({ path: file, kind });
    }
  }
  return found && entries;
}

async function open(session: Session, file: string): Promise<OpenFile> {
  const failing = (error: unknown): Promise<never> => Promise.reject(sftpFault(error, 'read', file));
  const handle = await session.ask<Buffer>((sftp, done) => sftp.open(nameOf(file), 'r', done));
  const statOpen = (): Promise<FileInfo> =>
    session.ask<Stats>((sftp, done) => sftp.fstat(handle, done)).then((stats) => infoOf(stats, file), failing);
  const info = await statOpen();

  /** A server may give less than it was asked for. */
  async function fill(bytes: Buffer, position: number): Promise<number> {
    const length = await session.ask<number>((sftp, done) => sftp.read(handle, bytes, 0, bytes.length, position, done));
    return length && length < bytes.length ? length + (await fill(bytes.subarray(length), position + length)) : length;
  }

  async function read(target: Uint8Array, position: number): Promise<number> {
    const bytes = Buffer.from(target.buffer, target.byteOffset, target.length);
    let filled = 0;
    while (filled < bytes.length) {
      const span = Math.min(bytes.length - filled, WINDOW_BYTES, Math.max(1, info.size - position - filled));
      const starts = Array.from({ length: Math.ceil(span / PACKET_BYTES) }, (_, at) => filled + at * PACKET_BYTES);
      const lengths = starts.map((at) => fill(bytes.subarray(at, at + PACKET_BYTES), position + at));
      for (const length of await Promise.all(lengths).catch(failing)) {
        filled += length;
        if (length < PACKET_BYTES) return filled;
      }
    }
    return filled;
  }

  // Nothing is lost if a file that was only read cannot be closed.
  const close = (): Promise<void> => session.ask((sftp, done) => sftp.close(handle, done)).catch(() => {});
  return { info, read, stat: statOpen, close };
}

/** The files of one user on an SFTP server. It connects again when it has been cut off. */
export function sftpServer(address: string, settings: SftpSettings, context: ServerContext): Server {
  const { signal } = context;
  let current: Promise<Session> | undefined;
  let uploads = 0;
  const end = (): void => void current?.then((session) => session.end(signal?.reason)).catch(() => {});
  const stop = (): unknown => (uploads > 0 ? setTimeout(end, STOPPING_MS).unref() : end());
  signal?.addEventListener('abort', stop);

  async function trying<Result>(verb: Verb, file: string, work: (it: Session) => Promise<Result>): Promise<Result> {
    const connect = (): Promise<Session> => Session.open(address, settings, context);
    current = current?.then((session) => (session.isClosed ? connect() : session), connect) ?? connect();
    return current.then(work).catch((error) => Promise.reject(sftpFault(error, verb, file)));
  }

  return {
    stat: (file) => trying('read', file, (session) => stat(session, file)),
    list: (folder) => trying('list', folder, (session) => list(session, folder)),
    open: (file) => trying('read', file, (session) => open(session, file)),
    remove: (file) => trying('delete', file, (session) => session.ask((sftp, done) => sftp.unlink(nameOf(file), done))),
    move: (file, to) =>
      trying('move', file, async (session) => {
        await makeFolder(session, path.dirname(nameOf(to)));
        await renameToNew(session, nameOf(file), to);
      }),
    upload(draft, upload, note) {
      uploads++;
      const sending = trying('write', upload.file, (session) => uploadFile(session, draft, upload, note, signal));
      return sending.finally(() => uploads--);
    },
    settle: (upload, note) => trying('write', upload.file, (session) => settleFile(session, upload, note)),
    close() {
      signal?.removeEventListener('abort', stop);
      end();
    },
  };
}
