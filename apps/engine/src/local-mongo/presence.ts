import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { identify, isAlive } from '../storage/process-identity.ts';

/** An empty file in a shared folder, whose name says which process is there. It counts only while that one lives. */
export class Presence {
  private readonly name: string;

  constructor(private readonly folder: string) {
    const { pid, started = '' } = identify();
    this.name = [pid, encodeURIComponent(started), randomUUID()].join('_');
  }

  enter(): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(path.join(this.folder, this.name), '');
  }

  leave(): void {
    rmSync(path.join(this.folder, this.name), { force: true });
  }

  /** Also clears away the files of processes that have died. */
  isAlone(): boolean {
    return readdirSync(this.folder).every((name) => {
      if (name === this.name) return true;
      const [pid, started] = name.split('_');
      if (isAlive({ pid: Number(pid), started: started ? decodeURIComponent(started) : undefined })) return false;
      rmSync(path.join(this.folder, name), { force: true });
      return true;
    });
  }
}

/** Runs `work` while no other process does. Each contender has its own file, so no stale lock is ever fought over. */
export async function exclusively<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
  const presence = new Presence(folder);
  try {
    for (presence.enter(); !presence.isAlone(); presence.enter()) {
      presence.leave();
      await sleep(20 + Math.random() * 80);
    }
    return await work();
  } finally {
    presence.leave();
  }
}
