import type { CollectionFacts } from '../client/collection-facts.ts';
import type { Connection } from '../client/connection.ts';
import type { Found, KeyFinder } from '../client/key-finder.ts';
import type { KeyId } from '../client/keys.ts';

/** A collection is read whole once this many of its keys are wanted, and at least this share of them. */
const LEAST_KEYS = 500;
const LEAST_SHARE = 1 / 16;
/** A table that expires sooner is not used often enough to repay the reading. */
const LEAST_LIFE_MS = 500;
const MOST_DOCUMENTS = 50_000;
const MOST_BYTES = 4_000_000;

type Table = Map<KeyId, Found>;

/** Is told how many more keys are wanted, and gives the whole table once that is the cheaper way. */
export type TableReader = (keys: number, facts: CollectionFacts) => Promise<Table | undefined>;

/** Reads a small collection in one query, where a fast flow would otherwise ask for most of it in a hundred. */
export class SmallTable {
  private isRuledOut: boolean;

  constructor(
    private readonly connection: Connection,
    private readonly finder: KeyFinder,
    lifeMs: number,
  ) {
    this.isRuledOut = lifeMs < LEAST_LIFE_MS;
  }

  /** Each reader reads the table once at most. */
  newReader(): TableReader {
    let wanted = 0;
    let counting: Promise<number> | undefined;
    let reading: Promise<Table | undefined> | undefined;
    return async (keys, { plain, collation }) => {
      wanted += keys;
      if (this.isRuledOut || wanted < LEAST_KEYS || !plain || collation) return undefined;
      counting ??= this.connection.use((collection) => collection.estimatedDocumentCount());
      const count = await counting;
      if (count > MOST_DOCUMENTS || wanted < count * LEAST_SHARE) return undefined;
      reading ??= this.finder.findAll(MOST_BYTES);
      const table = await reading;
      if (!table) this.isRuledOut = true;
      return table;
    };
  }
}
