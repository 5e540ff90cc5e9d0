/** Wakes one waiting loop. A ring while nobody waits is kept, so none is missed. */
export class Signal {
  private rung = false;
  private waiter: (() => void) | undefined;

  notify(): void {
    this.rung = true;
    this.waiter?.();
  }

  async wait(timeoutMs?: number): Promise<void> {
    if (!this.rung) {
      const timer = timeoutMs === undefined ? undefined : setTimeout(() => this.notify(), timeoutMs);
      await new Promise<void>((resolve) => {
        this.waiter = resolve;
      });
      clearTimeout(timer);
    }
    this.rung = false;
    this.waiter = undefined;
  }
}

/** Waits for a promise, but no longer than this. */
export async function atMost(ms: number, promise: Promise<unknown>): Promise<void> {
  const wakeUp = new Signal();
  promise.then(
    () => wakeUp.notify(),
    () => wakeUp.notify(),
  );
  await wakeUp.wait(ms);
}
