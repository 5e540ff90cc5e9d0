import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { identify, isAlive } from './process-identity.ts';

const linux = process.platform === 'linux';

test('a process is alive until it ends', async () => {
  const child = spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)']);
  const identity = identify(child.pid);
  expect(isAlive(identity)).toBe(true);
  child.kill('SIGKILL');
  await once(child, 'exit');
  expect(isAlive(identity)).toBe(false);
});

test.runIf(linux)('a reused pid is not the same process', () => {
  expect(isAlive(identify())).toBe(true);
  expect(isAlive({ pid: process.pid, started: 'another boot/1' })).toBe(false);
});

test.runIf(linux)('a process that its parent has not reaped is dead', async () => {
  const parent = spawn('sh', ['-c', 'sleep 0.2 & echo $!; exec sleep 30']);
  const [pid] = await once(parent.stdout, 'data');
  const identity = identify(Number(pid));
  await expect.poll(() => isAlive(identity), { timeout: 10_000 }).toBe(false);
  parent.kill();
});
