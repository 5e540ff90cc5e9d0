/** Wakes one waiting loop. A ring while nobody waits is kept, so none is missed. */
export class Bell {
  private rung = false;
  private waiter: (() => void) | undefined;

  ring(): void {
    this.rung = true;
    this.waiter?.();
  }

  async wait(timeoutMs?: number): Promise<void> {
    if (!this.rung) {
      const timer = timeoutMs === undefined ? undefined : setTimeout(() => this.ring(), timeoutMs);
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
  const bell = new Bell();
  promise.then(
    () => bell.ring(),
    () => bell.ring(),
  );
  await bell.wait(ms);
}
