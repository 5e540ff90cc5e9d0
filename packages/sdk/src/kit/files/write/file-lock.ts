import { hash } from 'node:crypto';
import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Fault, type StreamContext } from '../../../index.ts';
import { errorCode } from '../file-fault.ts';
import { keyOf } from '../paths.ts';

export type Unlock = () => Promise<void>;

/** The flag with which macOS and the BSDs lock a file as they open it. Node has no name for it. */
const O_EXLOCK = 0x20;

/** The locks that this process holds. One processor's instance may take its own again. */
const held = new Map<string, { owner: Owner; count: number; release: Unlock }>();

type Owner = Pick<StreamContext, 'processorId'>;

/** Node cannot lock a file on Linux or Windows. A socket's name has one owner too, and is freed when that dies. */
async function takeName(name: string): Promise<Unlock> {
  if (process.platform !== 'linux' && process.platform !== 'win32') {
    const handle = await open(path.join(tmpdir(), name), constants.O_CREAT | constants.O_NONBLOCK | O_EXLOCK);
    return () => handle.close();
  }
  const address = process.platform === 'linux' ? `\0${name}` : `\\\\?\\pipe\\${name}`;
  const server = createServer((socket) => socket.destroy()).unref();
  await new Promise<void>((resolve, reject) =>
    server.on('error', reject).listen({ path: address, exclusive: true }, resolve),
  );
  return () => new Promise((resolve) => server.close(() => resolve()));
}

/** Keeps every other WriteFile on this machine from adding to a file, whatever its data folder. Give the real path. */
export async function lockFile(file: string, owner: Owner): Promise<Unlock> {
  const name = `millrace-${hash('sha256', keyOf(file), 'base64url')}`;
  const refuse = (error: unknown): never => {
    if (errorCode(error) !== 'EADDRINUSE' && errorCode(error) !== 'EAGAIN') throw error;
    const other = held.get(name)?.owner.processorId;
    const who = other === undefined ? 'another Millrace process' : `"${other}"`;
    const advice = 'Wait for its end, give each its own files, or connect both inputs to one WriteFile.';
    throw new Fault('file_in_use', `Cannot add to ${file}: ${who} is adding to it. ${advice}`);
  };
  const known = held.get(name);
  const lock = known?.owner === owner ? known : { owner, count: 0, release: await takeName(name).catch(refuse) };
  lock.count++;
  held.set(name, lock);
  return async () => {
    if (--lock.count > 0) return;
    held.delete(name);
    await lock.release();
  };
}
