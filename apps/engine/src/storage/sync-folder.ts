import { open } from 'node:fs/promises';

/** A new or renamed file survives a power cut only once its folder is synced. Windows cannot, and need not. */
export async function syncFolder(folder: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
}
