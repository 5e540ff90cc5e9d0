import { mkdir, open } from 'node:fs/promises';
import path from 'node:path';
import { errorCode } from './file-fault.ts';

/** A new or renamed file survives a power cut only once its folder is synced. */
export async function syncFolder(folder: string): Promise<void> {
  // Windows cannot open a folder, and needs no such step.
  if (process.platform === 'win32') return;
  const handle = await open(folder);
  try {
    await handle.sync();
  } catch (error) {
    // Shared folders, such as SMB's and a virtual machine's, often cannot.
    if (errorCode(error) !== 'EINVAL' && errorCode(error) !== 'ENOTSUP') throw error;
  } finally {
    await handle.close();
  }
}

export async function makeFolder(folder: string): Promise<void> {
  const topmost = await mkdir(folder, { recursive: true });
  if (topmost === undefined) return;
  for (let made = folder; made.length >= topmost.length; made = path.dirname(made))
    await syncFolder(path.dirname(made));
}
