import { open } from 'node:fs/promises';
import path from 'node:path/posix';
import { fileExists } from '../../file-fault.ts';
import { inPieces } from '../pieces.ts';
import type { NoteStep, Upload } from '../server.ts';
import { ifAbsent, makeFolder, nameOf, PACKET_BYTES, STATUS, statsOf, statusOf } from './paths.ts';
import type { Session } from './session.ts';

const PACKETS_AT_ONCE = 64;
/** The step at which the hidden file is whole. If it is gone after that, it has been renamed. */
const SENT = 'sent';

const hiddenOf = ({ file, token }: Upload): string => path.join(path.dirname(nameOf(file)), `.${token}.partial`);

function ifUnsupported(error: unknown): false {
  if (statusOf(error) !== STATUS.unsupported) throw error;
  return false;
}

async function send(session: Session, draft: string, name: string, mode?: number, signal?: AbortSignal): Promise<void> {
  const local = await open(draft);
  try {
    const handle = await session.ask<Buffer>((sftp, done) => sftp.open(name, 'wx', { mode }, done));
    // The server's umask has narrowed it. Not every server lets a user set it.
    if (mode !== undefined) await session.ask((sftp, done) => sftp.fchmod(handle, mode, done)).catch(() => {});
    await inPieces(local, PACKET_BYTES, PACKETS_AT_ONCE, (bytes, at) => {
      signal?.throwIfAborted();
      return session.ask((sftp, done) => sftp.write(handle, bytes, 0, bytes.length, at, done));
    });
    await session.ask((sftp, done) => sftp.ext_openssh_fsync(handle, done)).catch(ifUnsupported);
    await session.ask((sftp, done) => sftp.close(handle, done));
  } finally {
    await local.close();
  }
}

/** The protocol's own renaming takes no file's place. */
export async function renameToNew(session: Session, from: string, to: string): Promise<void> {
  if (await statsOf(session, nameOf(to))) throw fileExists(to);
  await session.ask((sftp, done) => sftp.rename(from, nameOf(to), done));
}

export async function uploadFile(
  session: Session,
  draft: string,
  upload: Upload,
  note: NoteStep,
  signal?: AbortSignal,
): Promise<void> {
  const [name, hidden] = [nameOf(upload.file), hiddenOf(upload)];
  await makeFolder(session, path.dirname(name));
  const old = upload.isNew ? undefined : await statsOf(session, name);
  await send(session, draft, hidden, old && old.mode & 0o777, signal);
  await note(SENT);
  if (old) {
    const replacing = session.ask((sftp, done) => sftp.ext_openssh_rename(hidden, name, done));
    if (await replacing.then(() => true, ifUnsupported)) return;
    await session.ask((sftp, done) => sftp.unlink(name, done)).catch(ifAbsent);
  }
  await renameToNew(session, hidden, upload.file);
}

export async function settleFile(session: Session, upload: Upload, note: NoteStep): Promise<boolean> {
  const hidden = hiddenOf(upload);
  if (!(await statsOf(session, hidden))) return upload.step === SENT;
  await note('given up');
  await session.ask((sftp, done) => sftp.unlink(hidden, done));
  return false;
}
