import { getIn, RecordError, type Value, type ValueObject } from '@millrace/records';
import { isKeyValue, type Key, type KeyId, keyId } from '@millrace/sdk/kit/keys/keys';
import { matchId } from '@millrace/sdk/kit/keys/spellings';
import type { CollectionFacts } from '@millrace/sdk/kit/mongo/collection-facts';
import type { Connection } from '@millrace/sdk/kit/mongo/connection';
import { isPlainName } from '@millrace/sdk/kit/mongo/settings';
import type { Entry } from '@millrace/sdk/kit/store/entries';
import { type Folded, fold, type Outcome } from '@millrace/sdk/kit/store/fold';
import type { Result } from '@millrace/sdk/kit/store/keyed-store';
import type { Mode } from '@millrace/sdk/kit/store/store-settings';
import type { Rules } from '@millrace/sdk/kit/units/rules';
import { type StoredDocument, toBson, toDocument } from '../bson/index.ts';
import type { Found, KeyFinder } from '../client/key-finder.ts';
import { applied, foldingBy, storesAlike } from './change.ts';
import { idOfKey } from './derived-ids.ts';
import type { Incoming } from './incoming.ts';
import { type Identity, Replacement, revision } from './revision.ts';
import { insertion, insertionIfAbsent, modification, type Statement, send, update } from './statements.ts';

/** More than the names and operators that an update adds to the fields that it sets and matches. */
const UPDATE_BYTES = 200;

export interface Target {
  connection: Connection;
  finder: KeyFinder;
  mode: Mode;
  /** An index makes sure that no two documents have the same key. */
  unique: boolean;
  facts: CollectionFacts;
  /** Given for a deep merge. */
  rules: Rules | undefined;
}

export interface Plan {
  outcomes: Outcome[];
  statements: Statement[];
}

const statementsOf = (plan: Plan | RecordError): Statement[] => (plan instanceof RecordError ? [] : plan.statements);

/** Writes one batch: inserts the new, and updates the changed. */
export class BatchWrite {
  /** Some of the keys were stored already. */
  metStored = false;
  /** Those that were refused as duplicates once. Another writer may have been quicker, so they get one more try. */
  private readonly clashed = new Set<Entry>();
  /** The outcomes of updates that may have landed. Read again, those would seem to be unchanged. */
  private readonly meant = new Map<Entry, Outcome[]>();

  constructor(
    protected readonly target: Target,
    protected readonly incoming: Incoming,
  ) {}

  /** If `isBlind`, it inserts without reading first. */
  async write(entries: Entry[], isBlind: boolean): Promise<Result[]> {
    const plans = await this.plans(entries, isBlind);
    const { refusals, doubtful } = await send(this.target.connection, plans.flatMap(statementsOf));
    return plans.map((plan, at): Result => {
      if (plan instanceof RecordError) return plan;
      const entry = entries[at] as Entry;
      for (const statement of plan.statements) {
        const refusal = refusals.get(statement);
        if (refusal) return this.mayHaveLostRace(entry, refusal) ? 'again' : refusal;
      }
      const unsure = doubtful.size > 0 && plan.statements.find((statement) => doubtful.has(statement));
      if (!unsure) return this.meant.get(entry) ?? plan.outcomes;
      if (unsure.expects === 'match') this.meant.set(entry, plan.outcomes);
      return 'again';
    });
  }

  protected async plans(entries: Entry[], isBlind: boolean, everyCopy?: boolean): Promise<(Plan | RecordError)[]> {
    const { finder, facts } = this.target;
    const found = isBlind
      ? undefined
      : await finder.find(
          entries.map(({ key }) => key),
          facts.collation,
          everyCopy,
        );
    return entries.map(this.planOrRefusal.bind(this, found));
  }

  private planOrRefusal(read: Map<KeyId, Found> | undefined, entry: Entry): Plan | RecordError {
    const id = keyId(entry.key);
    const found = read?.get(id);
    if (found) this.metStored = true;
    // A key that is stored in another spelling stays as it is.
    const isRespelled = found !== undefined && keyId(found.key) !== id;
    if (isRespelled) entry.key = found.key;
    if (isRespelled || entry.indexes.length > 1) this.incoming.respell(entry);
    try {
      return this.plan(entry, found);
    } catch (error) {
      if (error instanceof RecordError) return error;
      throw error;
    }
  }

  protected plan(entry: Entry, found: Found | undefined): Plan {
    if (!found) return this.planInsert(entry);
    if (found.several) this.warnOfDuplicates();
    const { stored } = found;
    const { mode } = this.target;
    if (entry.indexes.length === 1 && stored.id && mode === 'merge') {
      const record = this.incoming.encode(entry);
      const edits = stored
        .differences(record)
        .filter(({ under, over }) => !over.isContainer || !storesAlike(under?.value, over.value))
        .map(({ over }) => new Replacement(over));
      if (edits.length === 0) return { outcomes: ['unchanged'], statements: [] };
      const atMost = 2 * (record.length + stored.size) + UPDATE_BYTES;
      return {
        outcomes: ['updated'],
        statements: [revision(this.identityOf(entry.key, stored), stored, edits, [], atMost)],
      };
    }
    const { outcomes, after } = this.fold(entry, stored.document);
    if (!after) return { outcomes, statements: [] };
    // Only what the records bring is written, so a merge leaves others' changes to the remaining fields alone.
    const brought = this.incoming.documents(entry).reduce((sum, record) => applied(sum, record, mode), new Map());
    const q = this.identityOf(entry.key, stored);
    return { outcomes, statements: [update({ q, u: modification(toDocument(brought), mode) }, 'match')] };
  }

  protected planInsert(entry: Entry): Plan {
    if (entry.indexes.length === 1 && this.target.unique)
      return { outcomes: ['inserted'], statements: [this.incoming.insertion(entry)] };
    const { outcomes, after } = this.fold(entry, undefined);
    return { outcomes, statements: [this.insertionOf(entry, after as ValueObject)] };
  }

  protected fold(entry: Entry, stored: ValueObject | undefined): Folded {
    return fold(this.incoming.documents(entry), stored, foldingBy(this.target.mode, this.target.rules));
  }

  private mayHaveLostRace(entry: Entry, { code }: RecordError): boolean {
    return code === 'duplicate_key' && !this.clashed.has(entry) && Boolean(this.clashed.add(entry));
  }

  /** `_id` alone would not do: it may repeat on another shard, and someone may give the document another key. */
  protected identityOf(key: Key, stored: StoredDocument): Identity {
    const { finder, facts } = this.target;
    const { id } = stored;
    const identity: Identity = new Map().set('_id', id?.isContainer ? { $eq: id } : (id ?? null));
    finder.fields.forEach((field, at) => {
      if (field !== '_id') identity.set(field, toBson(key[at] as Value));
    });
    for (const field of facts.shardFields ?? []) {
      const path = field.split('.');
      const top = stored.get(path[0] as string);
      const value = top === undefined ? null : getIn(top, path, 1);
      const isUsable = !identity.has(field) && path.every(isPlainName) && (value === null || isKeyValue(value));
      if (isUsable) identity.set(field, toBson(value));
    }
    return identity;
  }

  /**
   * With no unique index, two runs could both find a key new, and even two upserts could both insert it. So the
   * document's `_id` is derived from its key. If a document whose key was changed has that `_id`, the server makes one.
   */
  private insertionOf(entry: Entry, given: ValueObject): Statement {
    const { finder, facts, unique, mode } = this.target;
    const { fields } = finder;
    const { key } = entry;
    const document =
      unique || given.has('_id') || this.clashed.has(entry)
        ? given
        : new Map([
            [
              '_id',
              idOfKey(
                fields,
                key.map((part) => matchId([part])),
              ),
            ],
            ...given,
          ]);
    // Other programs make other ids, so where it can be had, an upsert still helps against those.
    if (unique || mode === 'insert' || facts.shardFields || fields.includes('_id'))
      return insertion(toDocument(document));
    return insertionIfAbsent(new Map(fields.map((field, at) => [field, key[at] as Value])), document);
  }

  protected warnOfDuplicates(): void {
    const { connection, finder } = this.target;
    const message = `${connection.namespace} has several documents with the same ${finder.fields.join(', ')}. Only the one with the lowest _id is updated.`;
    connection.warnOnce('key_not_unique', message);
  }
}
