import { readFileSync } from 'node:fs';

/** Names a process in a file that may outlive it. A pid alone is not enough, since the system reuses them. */
export interface ProcessIdentity {
  pid: number;
  /** The boot and the clock tick at which it started, on systems that tell. */
  started?: string;
}

function inspect(pid: number): { started: string; zombie: boolean } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    // The fields from the third on. The second is the program's name, which may hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const [state, threads, tick] = [fields[0], fields[17], fields[19]];
    // While its other threads are still ending, a killed process holds its files and locks.
    return { started: `${boot}/${tick}`, zombie: (state === 'Z' || state === 'X') && Number(threads) <= 1 };
  } catch {
    return undefined;
  }
}

export function identify(pid = process.pid): ProcessIdentity {
  const started = inspect(pid)?.started;
  return started ? { pid, started } : { pid };
}

export function isAlive({ pid, started }: ProcessIdentity): boolean {
  const found = inspect(pid);
  if (found) return !found.zombie && (started === undefined || started === found.started);
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
