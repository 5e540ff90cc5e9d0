import { randomBytes } from 'node:crypto';
import { appendFile, readdir, readFile, rm } from 'node:fs/promises';
import path from 'node:path';
import { ifAbsent } from '../file-fault.ts';
import { syncFolder } from '../sync-folder.ts';
import type { NoteStep, Server, Upload } from './server.ts';

// An upload is noted beside its draft, so that after a crash it is neither repeated nor left half done. The draft goes
// once the file has appeared, which is how a writer knows.

const NOTE = '.upload';

/** A note only grows, so a crash cannot spoil what it has said. */
const addToNote = (draft: string, more: Partial<Upload>): Promise<void> =>
  appendFile(draft + NOTE, `${JSON.stringify(more)}\n`, { flush: true });

function noteStepOf(draft: string, upload: Upload): NoteStep {
  return (step) => {
    upload.step = step;
    return addToNote(draft, { step });
  };
}

async function endUpload(draft: string, hasAppeared: boolean): Promise<void> {
  for (const file of hasAppeared ? [draft, draft + NOTE] : [draft + NOTE]) {
    await rm(file, { force: true });
    await syncFolder(path.dirname(draft));
  }
}

export async function uploadDraft(server: Server, draft: string, file: string, isNew: boolean): Promise<void> {
  const upload: Upload = { file, token: randomBytes(12).toString('hex'), isNew };
  await addToNote(draft, upload);
  await syncFolder(path.dirname(draft));
  const note = noteStepOf(draft, upload);
  try {
    await server.upload(draft, upload, note);
  } catch (error) {
    // It may be only the answer that was lost.
    const hasAppeared = await server.settle(upload, note).catch(() => Promise.reject(error));
    if (!hasAppeared) return endUpload(draft, false).then(() => Promise.reject(error));
  }
  await endUpload(draft, true);
}

/** Settles the uploads that were under way when a process ended. */
export async function settleUploads(folder: string, settle: Server['settle']): Promise<void> {
  for (const name of (await readdir(folder).catch(ifAbsent)) ?? []) {
    if (!name.endsWith(NOTE)) continue;
    const draft = path.join(folder, name.slice(0, -NOTE.length));
    const lines = (await readFile(draft + NOTE, 'utf8')).split('\n').slice(0, -1);
    const upload: Upload = Object.assign({}, ...lines.map((line) => JSON.parse(line)));
    await endUpload(draft, lines.length > 0 && (await settle(upload, noteStepOf(draft, upload))));
  }
}
