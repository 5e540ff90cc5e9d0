import type { Match } from '@millrace/sdk/kit/lookup/lookup-service';
import type { CollectionFacts } from '@millrace/sdk/kit/mongo/collection-facts';
import type { Connection } from '@millrace/sdk/kit/mongo/connection';
import type { StoredDocument } from '../bson/index.ts';
import type { KeyFinder } from '../client/key-finder.ts';
import { type KeyId, keyId } from '../client/keys.ts';

/** A collection is read whole once this many of its keys are wanted, and at least this share of them. */
const LEAST_KEYS = 500;
const LEAST_SHARE = 1 / 16;
/** A table that expires sooner is not used often enough to repay the reading. */
const LEAST_LIFE_MS = 500;
const MOST_DOCUMENTS = 50_000;
const MOST_BYTES = 4_000_000;

/** Every stored key. One with several documents, or with no result, needs a query of its own and has null. */
export type Table = Map<KeyId, Match | null>;

/** Is told how many more keys are wanted, and gives the whole table once that is the cheaper way. */
export type TableReader = (keys: number, facts: CollectionFacts) => Promise<Table | undefined>;

/** Reads a small collection in one query, where a fast flow would otherwise ask for most of it in a hundred. */
export class SmallTable {
  private isRuledOut: boolean;
  /** A table is mostly unchanged when it is read again, and then need not be decoded. */
  private last: { bytes: Buffer; table: Table } | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly finder: KeyFinder,
    private readonly resultOf: (stored: StoredDocument) => string | undefined,
    lifeMs: number,
  ) {
    this.isRuledOut = lifeMs < LEAST_LIFE_MS;
  }

  /** Each reader reads the table once at most, and then has its matches remembered. */
  newReader(remember: (id: KeyId, match: Match) => void): TableReader {
    let wanted = 0;
    let counting: Promise<number> | undefined;
    let reading: Promise<Table | undefined> | undefined;
    return async (keys, { plain, collation }) => {
      wanted += keys;
      if (this.isRuledOut || wanted < LEAST_KEYS || !plain || collation) return undefined;
      counting ??= this.connection.use((collection) => collection.estimatedDocumentCount());
      const count = await counting;
      if (count > MOST_DOCUMENTS || wanted < count * LEAST_SHARE) return undefined;
      reading ??= this.read(count, remember);
      return reading;
    };
  }

  private async read(count: number, remember: (id: KeyId, match: Match) => void): Promise<Table | undefined> {
    const documents = await this.finder.readAll(count, MOST_BYTES);
    if (!documents) {
      this.isRuledOut = true;
      return undefined;
    }
    const bytes = Buffer.concat(documents);
    if (!this.last?.bytes.equals(bytes)) this.last = { bytes, table: this.tableOf(documents) };
    const { table } = this.last;
    for (const [id, match] of table) if (match) remember(id, match);
    return table;
  }

  private tableOf(documents: Buffer[]): Table {
    const table: Table = new Map();
    // Many keys tend to share a result, and a few objects stay in the CPU's cache.
    const matches = new Map<string, Match>();
    for (const bytes of documents) {
      const { stored, keys } = this.finder.read(bytes);
      for (const id of keys.map(keyId)) {
        const json = table.has(id) ? undefined : this.resultOf(stored);
        if (json !== undefined && !matches.has(json)) matches.set(json, { json, several: false });
        table.set(id, json === undefined ? null : (matches.get(json) as Match));
      }
    }
    return table;
  }
}
