type Keys = ReadonlyMap<unknown, unknown>;

interface Claim {
  keys: Keys;
  done: Promise<void>;
}

/** Waits for the earlier batches that share a key with this one, or with `all` for every one. Throws if one threw. */
export type Turn = (all: boolean) => Promise<unknown>;

function overlap(some: Keys, others: Keys): boolean {
  for (const key of some.keys()) if (others.has(key)) return true;
  return false;
}

/** Lets batches be written side by side, yet each key in order. */
export class KeyOrder {
  /** In order of first arrival. A batch that threw keeps its place, so that none overtakes it before its retry. */
  private readonly claims = new Map<string, Claim>();

  async run(batchId: string, keys: Keys, write: (turn: Turn) => Promise<void>): Promise<void> {
    const earlier: Claim[] = [];
    for (const [id, claim] of this.claims) {
      if (id === batchId) break;
      earlier.push(claim);
    }
    const done = write((all) => {
      // Emptied, so that a batch does not keep the chain of all before it alive.
      const awaited = earlier.splice(0).filter((claim) => all || overlap(keys, claim.keys));
      return Promise.all(awaited.map((claim) => claim.done));
    });
    this.claims.set(batchId, { keys, done });
    await done;
    this.claims.delete(batchId);
  }
}
