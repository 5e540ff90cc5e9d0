import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Fault } from '@millrace/sdk';
import { type Holder, type Key, type KeyValueStore, type Presence, UnknownOutcome } from './ports.ts';
import { identify, isAlive } from './process-identity.ts';

const ASK_AGAIN_MS = 250;

/** On one machine the system knows who lives, and a process that was killed holds nothing. */
export function machinePresence(): Presence {
  return { self: identify(), lapseMs: 0, standingOf: async (holder) => (isAlive(holder) ? 'alive' : 'gone') };
}

export function describeHolder({ pid, host }: Holder): string {
  return `process ${pid}${host ? ` on ${host}` : ''}`;
}

export interface Lease {
  /** Commits through it land only while the lease is held, and throw once it is lost. */
  store: KeyValueStore;
  /** Whether its last holder died with it. */
  followsDeath: boolean;
  isHeld(): Promise<boolean>;
  release(): Promise<void>;
}

/** Gives each key to one living process at a time. The store names the holder, so a commit can check it. */
export class Leases {
  /** Keys that still name this process only because releasing them failed. */
  private readonly leftBehind = new Set<string>();

  constructor(
    private readonly store: KeyValueStore,
    private readonly presence: Presence,
  ) {}

  /** The living process that holds a key, unless that is this one. */
  async otherHolder(key: Key): Promise<Holder | undefined> {
    const holder = await this.store.get<Holder>(key);
    if (!holder || isDeepStrictEqual(holder, this.presence.self)) return undefined;
    return (await this.presence.standingOf(holder)) === 'gone' ? undefined : holder;
  }

  /** Answers with the lease, or with who has it. It waits for the lease of a holder that may just have died. */
  async take(key: Key, onLost: (fault: Fault) => void = () => {}): Promise<Lease | { holder: Holder }> {
    const { store, presence } = this;
    const deadline = performance.now() + presence.lapseMs;
    for (;;) {
      const holder = await store.get<Holder>(key);
      const isLeft = isDeepStrictEqual(holder, presence.self) && this.leftBehind.has(String(key));
      const standing = holder && !isLeft ? await presence.standingOf(holder) : 'gone';
      if (standing === 'gone') {
        if (holder) await presence.cutOff?.(holder);
        const isTaken = await store.commit([[key, presence.self]], [[key, holder]]);
        if (isTaken) return { ...this.held(key, onLost), followsDeath: holder !== undefined && !isLeft };
      } else if (standing === 'alive' || performance.now() >= deadline) return { holder: holder as Holder };
      else await sleep(ASK_AGAIN_MS);
    }
  }

  private held(key: Key, onLost: (fault: Fault) => void): Omit<Lease, 'followsDeath'> {
    const { store, leftBehind } = this;
    const { self } = this.presence;
    leftBehind.delete(String(key));
    let loss: Fault | undefined;
    const lose = (why: string): never => {
      if (!loss) {
        loss = new Fault('lease_lost', why);
        onLost(loss);
      }
      throw loss;
    };
    const isHeld = async (): Promise<boolean> => isDeepStrictEqual(await store.get(key), self);
    return {
      isHeld,
      store: {
        get: (wanted) => store.get(wanted),
        range: (prefix, options) => store.range(prefix, options),
        scrub: store.scrub?.bind(store),
        close: async () => {},
        async commit(writes, expected = []) {
          if (loss) throw loss;
          try {
            if (await store.commit(writes, [[key, self], ...expected])) return true;
          } catch (error) {
            // What the holder keeps in memory may no longer match the store, so it has to start from there again.
            if (error instanceof UnknownOutcome) lose(error.message);
            throw error;
          }
          if (expected.length > 0 && (await isHeld())) return false;
          return lose('This process was silent for too long, and another has taken over.');
        },
      },
      async release() {
        leftBehind.add(String(key));
        await store.commit([[key]], [[key, self]]);
      },
    };
  }
}
