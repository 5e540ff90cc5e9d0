import { RecordError, type Value } from '@millrace/records';
import type { KeyColumn, Match } from '@millrace/sdk/kit/lookup/lookup-service';
import { isKeyValue, type Key, type KeyId, keyId, valueId } from '../client/keys.ts';

/** Roughly the bytes that the answers of one cache may take, and what each takes besides its text. */
const CAPACITY = 32_000_000;
const ENTRY_SIZE = 120;

type Answer = Match | null;

export interface Asker {
  /** Is told how many keys will be asked for, and may have answers remembered before they are. */
  expect(keys: number): Promise<unknown>;
  ask(keys: Key[]): Promise<Answer[]>;
}

/** Called whenever the cache starts anew. */
export type NewAsker = (remember: (id: KeyId, answer: Answer) => void) => Asker;

/** Answers to queries that were all sent after one moment. They expire together, so a hit needs no clock. */
class Generation {
  readonly answers = new Map<KeyId, Answer>();
  readonly since = performance.now();
  size = 0;
  hasFailed = false;
  private readonly underWay = new Map<KeyId, Promise<void>>();
  readonly asker: Asker;

  constructor(
    readonly writeCount: number,
    newAsker: NewAsker,
  ) {
    this.asker = newAsker((id, answer) => this.remember(id, answer));
  }

  /** Gets answers for these keys, asking only for those that no query under way covers. */
  async fetch(wanted: Map<KeyId, number>, keyAt: (index: number) => Key): Promise<void> {
    const queries = new Set<Promise<void>>();
    const unasked = new Map<KeyId, Key>();
    for (const [id, index] of wanted) {
      const query = this.underWay.get(id);
      if (query) queries.add(query);
      else unasked.set(id, keyAt(index));
    }
    if (unasked.size > 0) {
      const query = this.query(unasked);
      for (const id of unasked.keys()) this.underWay.set(id, query);
      queries.add(query);
    }
    await Promise.all(queries);
  }

  private async query(keys: Map<KeyId, Key>): Promise<void> {
    const answers = await this.asker.ask([...keys.values()]);
    [...keys.keys()].forEach((id, at) => {
      this.remember(id, answers[at] ?? null);
      this.underWay.delete(id);
    });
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

/** Puts each known answer in its place, and gives the keys that have none. */
function answerFrom(known: Map<KeyId, Answer>, columns: readonly KeyColumn[], answers: Answer[]): Map<KeyId, number> {
  const missed = new Map<KeyId, number>();
  for (let index = 0; index < answers.length; index++) {
    if (answers[index]) continue;
    const id = idAt(columns, index);
    const answer = id === undefined ? null : known.get(id);
    if (answer === undefined) missed.set(id as KeyId, index);
    else answers[index] = answer;
  }
  return missed;
}

/** Remembers answers for a while, and lets batches share the queries that are under way. */
export class AnswerCache {
  private generation: Generation | undefined;

  constructor(
    private readonly maxAge: number,
    private readonly writeCount: () => number,
    private readonly newAsker: NewAsker,
  ) {}

  async lookUp(columns: readonly KeyColumn[]): Promise<Answer[]> {
    const generation = this.current();
    const answers = new Array<Answer>(columns[0]?.length ?? 0).fill(null);
    const { size } = answerFrom(generation.answers, columns, answers);
    if (size === 0) return answers;
    try {
      await generation.asker.expect(size);
      const missed = answerFrom(generation.answers, columns, answers);
      await generation.fetch(missed, (index) => columns.map((column) => column[index] as Value));
    } catch (error) {
      generation.hasFailed = true;
      throw error;
    }
    answerFrom(generation.answers, columns, answers);
    return answers;
  }

  private current(): Generation {
    const { generation } = this;
    const writeCount = this.writeCount();
    const isFresh = generation?.writeCount === writeCount && performance.now() - generation.since < this.maxAge;
    if (isFresh && !generation.hasFailed && generation.size < CAPACITY) return generation;
    this.generation = new Generation(writeCount, this.newAsker);
    return this.generation;
  }
}
