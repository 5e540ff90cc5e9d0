import { RecordError, type Value } from '@millrace/records';
import type { KeyColumn, Match } from '../../lookup/lookup-service.ts';
import { isKeyValue, type Key, type KeyId, keyId, valueId } from '../client/keys.ts';

/** Roughly the bytes that the answers of one cache may take, and what each takes besides its text. */
const CAPACITY = 32_000_000;
const ENTRY_SIZE = 120;

type Answer = Match | null;

export type Ask = (keys: Key[]) => Promise<Answer[]>;

/** Called whenever the cache starts anew. Its `Ask` may have answers remembered that were not asked for yet. */
export type NewAsk = (remember: (id: KeyId, answer: Answer) => void) => Ask;

/** Answers to queries that were all sent after one moment. They expire together, so a hit needs no clock. */
class Generation {
  readonly answers = new Map<KeyId, Answer>();
  readonly since = performance.now();
  size = 0;
  hasFailed = false;
  private readonly underWay = new Map<KeyId, Promise<void>>();
  private readonly ask: Ask;

  constructor(
    readonly writeCount: number,
    newAsk: NewAsk,
  ) {
    this.ask = newAsk((id, answer) => this.remember(id, answer));
  }

  /** Gets answers for these keys, asking only for those that no query under way covers. */
  async fetch(keys: Map<KeyId, Key>): Promise<void> {
    const queries = new Set<Promise<void>>();
    const unasked = new Map<KeyId, Key>();
    for (const [id, key] of keys) {
      const query = this.underWay.get(id);
      if (query) queries.add(query);
      else unasked.set(id, key);
    }
    if (unasked.size > 0) {
      const query = this.query(unasked);
      for (const id of unasked.keys()) this.underWay.set(id, query);
      queries.add(query);
    }
    await Promise.all(queries);
  }

  private async query(keys: Map<KeyId, Key>): Promise<void> {
    try {
      const answers = await this.ask([...keys.values()]);
      [...keys.keys()].forEach((id, at) => {
        this.remember(id, answers[at] ?? null);
        this.underWay.delete(id);
      });
    } catch (error) {
      this.hasFailed = true;
      throw error;
    }
  }

  private remember(id: KeyId, answer: Answer): void {
    if (this.answers.has(id)) return;
    this.answers.set(id, answer);
    this.size += ENTRY_SIZE + 2 * ((typeof id === 'string' ? id.length : 0) + (answer?.json.length ?? 0));
  }
}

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
    private readonly newAsk: NewAsk,
  ) {}

  async lookUp(columns: readonly KeyColumn[]): Promise<Answer[]> {
    const generation = this.current();
    const size = columns[0]?.length ?? 0;
    const answers: Answer[] = new Array(size);
    const missed: [index: number, id: KeyId][] = [];
    for (let index = 0; index < size; index++) {
      const id = idAt(columns, index);
      const answer = id === undefined ? null : generation.answers.get(id);
      if (answer === undefined) missed.push([index, id as KeyId]);
      else answers[index] = answer;
    }
    if (missed.length === 0) return answers;
    await generation.fetch(new Map(missed.map(([index, id]) => [id, columns.map((column) => column[index] as Value)])));
    for (const [index, id] of missed) answers[index] = generation.answers.get(id) ?? null;
    return answers;
  }

  private current(): Generation {
    const { generation } = this;
    const writeCount = this.writeCount();
    const isFresh = generation?.writeCount === writeCount && performance.now() - generation.since < this.maxAge;
    if (isFresh && !generation.hasFailed && generation.size < CAPACITY) return generation;
    this.generation = new Generation(writeCount, this.newAsk);
    return this.generation;
  }
}
