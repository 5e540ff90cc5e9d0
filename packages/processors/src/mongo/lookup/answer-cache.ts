import { RecordError, type Value } from '@millrace/records';
import type { KeyColumn, Match } from '../../lookup/lookup-service.ts';
import { isKeyValue, type Key, type KeyId, keyId, valueId } from '../client/keys.ts';

/** Roughly the bytes that the answers of one cache may take, and what each takes besides its text. */
const CAPACITY = 32_000_000;
const ENTRY_SIZE = 120;

type Answer = Match | null;

export type Ask = (keys: Key[]) => Promise<Answer[]>;

/** A key's place in the cache. It has a `query` until that has answered. */
interface Slot {
  answer: Answer;
  query: Promise<void> | undefined;
}

/** Answers to queries that were all sent after one moment. They expire together, so a hit needs no clock. */
class Generation {
  readonly slots = new Map<KeyId, Slot>();
  readonly since = performance.now();
  size = 0;

  constructor(
    readonly writeCount: number,
    readonly ask: Ask,
  ) {}
}

const NO_KEY: Slot = { answer: null, query: undefined };

function idAt(columns: readonly KeyColumn[], index: number): KeyId | undefined {
  try {
    if (columns.length === 1) {
      const value = columns[0]?.[index];
      return isKeyValue(value) ? valueId(value) : undefined;
    }
    const key = columns.map((column) => column[index]);
    return key.every(isKeyValue) ? keyId(key) : undefined;
  } catch (error) {
    // What MongoDB cannot hold, it does not hold.
    if (error instanceof RecordError) return undefined;
    throw error;
  }
}

/** Remembers answers for a while, and lets batches share the queries that are under way. */
export class AnswerCache {
  private generation: Generation | undefined;

  constructor(
    private readonly maxAge: number,
    private readonly writeCount: () => number,
    /** Called whenever the cache starts anew, so whatever an `Ask` remembers expires with the answers. */
    private readonly newAsk: () => Ask,
  ) {}

  async lookUp(columns: readonly KeyColumn[]): Promise<Answer[]> {
    const generation = this.current();
    const size = columns[0]?.length ?? 0;
    const slots: Slot[] = new Array(size);
    const queries = new Set<Promise<void>>();
    const newKeys: Key[] = [];
    const newSlots: Slot[] = [];
    for (let index = 0; index < size; index++) {
      const id = idAt(columns, index);
      let slot = id === undefined ? NO_KEY : generation.slots.get(id);
      if (slot === undefined) {
        slot = { answer: null, query: undefined };
        generation.slots.set(id as KeyId, slot);
        generation.size += ENTRY_SIZE + (typeof id === 'string' ? id.length : 0);
        newKeys.push(columns.map((column) => column[index] as Value));
        newSlots.push(slot);
      } else if (slot.query) queries.add(slot.query);
      slots[index] = slot;
    }
    if (newKeys.length > 0) {
      const query = this.fill(generation, newKeys, newSlots);
      for (const slot of newSlots) slot.query = query;
      queries.add(query);
    }
    if (queries.size > 0) await Promise.all(queries);
    return slots.map((slot) => slot.answer);
  }

  private current(): Generation {
    const { generation } = this;
    const writeCount = this.writeCount();
    const isFresh = generation?.writeCount === writeCount && performance.now() - generation.since < this.maxAge;
    if (isFresh && generation.size < CAPACITY) return generation;
    this.generation = new Generation(writeCount, this.newAsk());
    return this.generation;
  }

  private async fill(generation: Generation, keys: Key[], slots: Slot[]): Promise<void> {
    try {
      const answers = await generation.ask(keys);
      slots.forEach((slot, at) => {
        slot.answer = answers[at] ?? null;
        slot.query = undefined;
        generation.size += 2 * (slot.answer?.json.length ?? 0);
      });
    } catch (error) {
      if (this.generation === generation) this.generation = undefined;
      throw error;
    }
  }
}
