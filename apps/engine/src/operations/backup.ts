import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { chmod, copyFile, cp, mkdir, open, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { syncFolder } from '@millrace/sdk/kit/files/sync-folder';
import { z } from 'zod';
import type { Engine } from '../engine.ts';
import { DataFolder, STORE_FILE } from '../storage/data-folder.ts';
import { lockFilesOf } from '../storage/lmdb-file.ts';
import { UserError } from '../user-error.ts';
import { copyFromCluster, copyToCluster } from './cluster-copy.ts';
import { copyDataFolder } from './folder-copy.ts';

const MANIFEST = 'backup.json';
/** The copy of the data folder, inside a backup. */
const CONTENT = 'data';
const KEY_FILES = ['secrets.key', 'token'];

const inner = z.string().refine((name) => !path.isAbsolute(name) && !name.split(/[\\/]/).includes('..'));
const manifestSchema = z.object({
  millraceBackup: z.literal(1),
  time: z.string(),
  files: z.array(z.object({ name: inner, bytes: z.number(), sha256: z.string() })),
});
type Manifest = z.infer<typeof manifestSchema>;

async function digestOf(file: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest('hex');
}

/** Makes all under a folder durable, and answers with its files. */
async function settle(folder: string): Promise<string[]> {
  const files: string[] = [];
  for (const name of (await readdir(folder, { recursive: true })).sort()) {
    const entry = path.join(folder, name);
    if ((await stat(entry)).isDirectory()) await syncFolder(entry);
    else {
      const handle = await open(entry, 'r+');
      await handle.sync().finally(() => handle.close());
      files.push(name.replaceAll(path.sep, '/'));
    }
  }
  await syncFolder(folder);
  return files;
}

/** Has an empty folder filled, and leaves it empty if that fails. */
async function filling<T>(folder: string, advice: string, fill: () => Promise<T>): Promise<T> {
  const failure = (error: unknown): unknown => {
    const { syscall, message } = error as NodeJS.ErrnoException;
    return syscall ? new UserError('failed', 'copy_failed', `Cannot copy to ${folder}: ${message}.`) : error;
  };
  await mkdir(folder, { recursive: true }).catch((error) => Promise.reject(failure(error)));
  if ((await readdir(folder)).length > 0)
    throw new UserError('conflict', 'folder_not_empty', `${folder} is not empty. ${advice}`);
  try {
    await chmod(folder, 0o700);
    return await fill();
  } catch (error) {
    for (const name of await readdir(folder)) await rm(path.join(folder, name), { recursive: true });
    throw failure(error);
  }
}

async function copyKeys(from: string, to: string): Promise<void> {
  for (const name of KEY_FILES)
    if (existsSync(path.join(from, name))) await copyFile(path.join(from, name), path.join(to, name));
}

/** A backup is a data folder and a list of its files. The list is written last, so one that was cut short has none. */
export function makeBackup(
  engine: Engine,
  folder: string,
  { withoutKeys, signal }: { withoutKeys?: boolean; signal: AbortSignal },
): Promise<Manifest> {
  return filling(folder, 'Give each backup a new folder.', async () => {
    const content = new DataFolder(path.join(folder, CONTENT));
    await (engine.cluster ? copyFromCluster : copyDataFolder)(engine, content, signal);
    for (const file of lockFilesOf(path.join(content.path, STORE_FILE))) await rm(file, { force: true });
    if (!withoutKeys) await copyKeys(engine.data.path, content.path);
    const manifest: Manifest = { millraceBackup: 1, time: new Date().toISOString(), files: [] };
    for (const name of await settle(content.path)) {
      const file = path.join(content.path, name);
      manifest.files.push({ name, bytes: (await stat(file)).size, sha256: await digestOf(file) });
    }
    await writeFile(path.join(folder, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`, { flush: true });
    await syncFolder(folder);
    return manifest;
  });
}

async function checked(folder: string): Promise<Manifest> {
  const manifest = await readFile(path.join(folder, MANIFEST), 'utf8')
    .then((text) => manifestSchema.parse(JSON.parse(text)))
    .catch(() => {
      const why = 'It is no backup, was cut short, or is from a newer release';
      throw new UserError('invalid', 'not_a_backup', `${folder} has no ${MANIFEST} that can be read. ${why}.`);
    });
  for (const { name, sha256 } of manifest.files) {
    const file = path.join(folder, CONTENT, name);
    if ((await digestOf(file).catch(() => undefined)) === sha256) continue;
    throw new UserError('invalid', 'backup_damaged', `${file} is missing or has changed. Nothing was restored.`);
  }
  return manifest;
}

/** `withCluster` opens the cluster that is to take the backup. Without it, the data folder does. */
export async function restoreBackup(
  folder: string,
  data: string,
  withCluster?: (use: (engine: Engine) => Promise<void>) => Promise<void>,
): Promise<Manifest> {
  const manifest = await checked(folder);
  await filling(data, 'Move it away, or choose another with --data. Nothing is ever restored over data.', async () => {
    for (const { name } of manifest.files) {
      const target = path.join(data, name);
      await mkdir(path.dirname(target), { recursive: true, mode: 0o700 });
      // History expires by the age of its files.
      await cp(path.join(folder, CONTENT, name), target, { preserveTimestamps: true });
      await chmod(target, 0o600);
    }
    await settle(data);
    await withCluster?.(copyToCluster);
  });
  return manifest;
}
