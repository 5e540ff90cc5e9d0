import { withinTimerLimit } from '../async/timer-limit.ts';

/** Idle hosts are forgotten once there are this many. */
const TIDY_ABOVE = 1000;

export interface Pace {
  /** Requests to one host at a time. */
  concurrency: number;
  /** The least time between two requests to a host. With one at a time, it counts from the end of the first. */
  delayMs: number;
}

interface Host {
  pace: Pace;
  active: number;
  nextAt: number;
  waiting: (() => void)[];
  timer?: NodeJS.Timeout;
  /** Requests that have their turn, but cannot be sent yet. */
  preparing: number;
}

/** Hands out turns per host, first come first served. One host never holds up another. */
export class Pacer {
  private readonly hosts = new Map<string, Host>();
  private readonly slower = new Map<string, Pace>();
  private tidyAt = TIDY_ABOVE;
  private isClosed = false;

  constructor(private readonly pace: Pace) {}

  /** Resolves to the function that ends the turn. */
  turn(name: string): Promise<() => void> {
    const host = this.host(name);
    return new Promise((resolve) => {
      host.waiting.push(() =>
        resolve(() => {
          host.active--;
          if (host.pace.concurrency === 1) this.pause(name, host.pace.delayMs);
          this.admit(host);
        }),
      );
      this.admit(host);
    });
  }

  /** For a request that has its turn. No other gets one until it is ready, and the delay counts from then. */
  async prepare<T>(name: string, getReady: () => Promise<T>): Promise<T> {
    const host = this.host(name);
    host.preparing++;
    try {
      return await getReady();
    } finally {
      host.preparing--;
      this.pause(name, host.pace.delayMs);
      this.admit(host);
    }
  }

  /** From now on a host gets one request at a time, this far apart. */
  slowDown(name: string, delayMs: number): void {
    const pace = { concurrency: 1, delayMs };
    this.slower.set(name, pace);
    this.host(name).pace = pace;
    this.pause(name, delayMs);
  }

  pause(name: string, ms: number): void {
    if (ms <= 0) return;
    const host = this.host(name);
    host.nextAt = Math.max(host.nextAt, performance.now() + ms);
  }

  /** Lets all that wait go, so that they can see that the client is closed. */
  close(): void {
    this.isClosed = true;
    for (const host of this.hosts.values()) this.admit(host);
  }

  private admit(host: Host): void {
    clearTimeout(host.timer);
    while (host.waiting.length > 0 && (this.isClosed || (host.active < host.pace.concurrency && !host.preparing))) {
      const now = performance.now();
      if (now < host.nextAt && !this.isClosed) {
        host.timer = setTimeout(() => this.admit(host), withinTimerLimit(Math.ceil(host.nextAt - now)));
        return;
      }
      host.active++;
      host.nextAt = now + host.pace.delayMs;
      host.waiting.shift()?.();
    }
  }

  private host(name: string): Host {
    let host = this.hosts.get(name);
    if (host) return host;
    if (this.hosts.size >= this.tidyAt) this.tidy();
    host = { pace: this.slower.get(name) ?? this.pace, active: 0, nextAt: 0, waiting: [], preparing: 0 };
    this.hosts.set(name, host);
    return host;
  }

  private tidy(): void {
    const now = performance.now();
    for (const [name, { active, waiting, nextAt }] of this.hosts)
      if (active === 0 && waiting.length === 0 && nextAt <= now) this.hosts.delete(name);
    this.tidyAt = Math.max(TIDY_ABOVE, 2 * this.hosts.size);
  }
}
