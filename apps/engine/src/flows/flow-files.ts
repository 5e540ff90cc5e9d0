import { randomBytes } from 'node:crypto';
import { open, readdir, readFile, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type FlowReading, MAX_FLOW_BYTES, oversizedFlow, readFlow } from '@millrace/flow';
import { syncFolder } from '@millrace/sdk/kit/files/sync-folder';

const FLOW_KEY = /"millrace"\s*:/;
const PEEK_BYTES = 256 * 1024;

export interface JsonFile {
  /** Its name without `.json`. */
  id: string;
  path: string;
  size: number;
  editedAt: Date;
  /** Changes whenever the file does. */
  stamp: string;
}

export async function jsonFileAt(path: string): Promise<JsonFile | undefined> {
  // It may be gone already, or be a link to nothing.
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile()) return undefined;
  const stamp = [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join();
  return { id: basename(path, '.json'), path, size: stats.size, editedAt: stats.mtime, stamp };
}

export async function jsonFiles(folder: string): Promise<JsonFile[]> {
  const names = (await readdir(folder)).filter((name) => name.endsWith('.json') && !name.startsWith('.')).sort();
  const files = await Promise.all(names.map((name) => jsonFileAt(join(folder, name))));
  return files.filter((file) => file !== undefined);
}

/** Looks only at the two ends of a file, since data files of any size sit beside the flows. */
export async function mentionsFlowKey({ path, size }: JsonFile): Promise<boolean> {
  const handle = await open(path);
  try {
    for (const position of new Set([0, Math.max(0, size - PEEK_BYTES)])) {
      const { buffer, bytesRead } = await handle.read({ buffer: Buffer.alloc(Math.min(size, PEEK_BYTES)), position });
      if (FLOW_KEY.test(buffer.toString('latin1', 0, bytesRead))) return true;
    }
    return false;
  } finally {
    await handle.close();
  }
}

export async function readFlowFile({ path, size }: JsonFile): Promise<FlowReading> {
  return size > MAX_FLOW_BYTES ? oversizedFlow() : readFlow(await readFile(path, 'utf8'));
}

/** After a crash the file has its old text or its new, whole. A link stays a link, and permissions stay. */
export async function replaceFile(path: string, text: string): Promise<void> {
  const target = await realpath(path).catch(() => path);
  const mode = (await stat(target).catch(() => undefined))?.mode;
  const draft = join(dirname(target), `.${randomBytes(6).toString('hex')}.partial`);
  try {
    const handle = await open(draft, 'wx');
    try {
      if (mode !== undefined) await handle.chmod(mode);
      await handle.writeFile(text);
      await handle.sync();
    } finally {
      await handle.close();
    }
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
  await syncFolder(dirname(target));
}
