import { getIn, quote, RecordError, type Value, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { Fault } from '@millrace/sdk';
import type { CollectionFacts } from '@millrace/sdk/kit/mongo/collection-facts';
import type { Connection } from '@millrace/sdk/kit/mongo/connection';
import { isPlainName } from '@millrace/sdk/kit/mongo/settings';
import { encodeDocument, type StoredDocument, toBson, toDocument } from '../bson/index.ts';
import type { Found, KeyFinder } from '../client/key-finder.ts';
import { isKeyValue, type Key, type KeyId, keyId } from '../client/keys.ts';
import { matchId } from '../client/spellings.ts';
import { changeOf, type Mode, type Outcome, storesAlike } from './change.ts';
import { idOfKey } from './derived-ids.ts';
import type { Entry } from './entries.ts';
import { type Identity, Replacement, revision } from './revision.ts';
import { deletion, insertion, insertionIfAbsent, modification, type Statement, send, update } from './statements.ts';

/** How often a batch is read and planned anew while others keep changing its documents. */
const MOST_TRIES = 8;

export interface Target {
  connection: Connection;
  finder: KeyFinder;
  mode: Mode;
  /** An index makes sure that no two documents have the same key. */
  unique: boolean;
  facts: CollectionFacts;
}

/** `blind` inserts without reading first. */
export type Attempt = 'blind' | 'read';

interface Plan {
  entry: Entry;
  outcomes: Outcome[];
  statement?: Statement;
  refusal?: RecordError;
}

function orRefused(entry: Entry, plan: () => Plan): Plan {
  try {
    return plan();
  } catch (error) {
    if (error instanceof RecordError) return { entry, outcomes: [], statement: undefined, refusal: error };
    throw error;
  }
}

/** Writes one batch: inserts the new, updates the changed, and fails what is refused. */
export class BatchWrite {
  readonly counts: Record<Exclude<Outcome, 'conflict'>, number> & { deleted?: number } = {
    inserted: 0,
    updated: 0,
    unchanged: 0,
  };
  /** Some of the keys were stored already. */
  metStored = false;
  /** Those that were refused as duplicates once. Another writer may have been quicker, so they get one more try. */
  private readonly clashed = new Set<Entry>();

  constructor(
    protected readonly target: Target,
    private readonly batch: StepBatch,
  ) {}

  async write(entries: Entry[], attempt: Attempt): Promise<void> {
    /** The outcomes of updates that may have landed. Read again, those would seem to be unchanged. */
    const meant = new Map<Entry, Outcome[]>();
    for (let left = entries, tries = 1; left.length > 0; tries++) {
      this.checkTries(tries);
      const found = attempt === 'blind' && tries === 1 ? undefined : await this.read(left);
      const plans = left.map(this.plan.bind(this, found));
      const statements = plans.map(({ statement }) => statement).filter((statement) => statement !== undefined);
      const { refusals, doubtful } = await this.send(statements);
      left = [];
      for (const { entry, outcomes, statement, refusal = statement && refusals.get(statement) } of plans) {
        if (refusal && this.mayHaveLostRace(entry, refusal)) left.push(entry);
        else if (refusal) await this.narrow(entry, refusal);
        else if (!statement || !doubtful.has(statement)) this.settle(entry, meant.get(entry) ?? outcomes);
        else {
          if (statement.expects === 'match') meant.set(entry, outcomes);
          left.push(entry);
        }
      }
    }
  }

  /**
   * Deletes each key that one of these records removes, and answers with what is left to write: the records after a
   * key's last removal. Those before it would be deleted at once, so they are not written.
   */
  async remove(entries: Entry[], removals: ReadonlySet<number>): Promise<Entry[]> {
    const plans = entries.map(({ key, records }) => {
      const end = records.findLastIndex(({ index }) => removals.has(index)) + 1;
      return { key, records, end, statement: end > 0 ? deletion(this.target.finder.filterOf([key])) : undefined };
    });
    const { refusals, deleted } = await this.send(plans.flatMap(({ statement }) => statement ?? []));
    this.counts.deleted = deleted;
    this.counts.unchanged += Math.max(0, plans.reduce((sum, { end }) => sum + end, 0) - deleted - refusals.size);
    return plans.flatMap(({ key, records, end, statement }) => {
      const refusal = statement && refusals.get(statement);
      if (refusal) for (const { index } of records) this.batch.fail(index, refusal.code, refusal.message);
      return refusal || end === records.length ? [] : { key, records: records.slice(end) };
    });
  }

  protected send(statements: Statement[]): ReturnType<typeof send> {
    const { connection } = this.target;
    return send(connection, statements).finally(() => {
      if (statements.length > 0) connection.context.markWritten(connection.resource);
    });
  }

  /** An entry whose key is stored in another spelling takes that, so the stored key stays as it is. */
  protected async read(entries: Entry[], everyCopy?: boolean): Promise<Map<KeyId, Found>> {
    const { finder, facts } = this.target;
    const keys = entries.map(({ key }) => key);
    const found = await finder.find(keys, facts.collation, everyCopy);
    for (const entry of found.size > 0 ? entries : []) {
      const id = keyId(entry.key);
      const match = found.get(id);
      if (!match || keyId(match.key) === id) continue;
      for (const record of entry.records) record.respell(finder.paths, match.key);
      entry.key = match.key;
      found.set(keyId(match.key), match);
    }
    return found;
  }

  protected checkTries(tries: number): void {
    if (tries <= MOST_TRIES) return;
    const message = `Other programs keep changing the same documents of ${this.target.connection.namespace}.`;
    throw new Fault('write_conflict', message, { passing: true });
  }

  protected mayHaveLostRace(entry: Entry, { code }: RecordError): boolean {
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
  protected insertionOf(entry: Entry, given: ValueObject): Statement {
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
      return insertion(encodeDocument(toDocument(document)));
    return insertionIfAbsent(new Map(fields.map((field, at) => [field, key[at] as Value])), document);
  }

  private plan(read: Map<KeyId, Found> | undefined, entry: Entry): Plan {
    const found = read?.get(keyId(entry.key));
    if (found) this.metStored = true;
    if (found?.several) this.warnOfDuplicates();
    const { mode } = this.target;
    const record = entry.records.length === 1 ? entry.records[0] : undefined;
    return orRefused(entry, () => {
      if (record && !found && this.target.unique) {
        return { entry, outcomes: ['inserted'], statement: insertion(record.encode()) };
      }
      if (record && found?.stored.id && mode === 'merge') {
        const edits = found.stored
          .differences(record.encode())
          .filter(({ under, over }) => !over.isContainer || !storesAlike(under?.value, over.value))
          .map(({ over }) => new Replacement(over));
        if (edits.length === 0) return { entry, outcomes: ['unchanged'] };
        return {
          entry,
          outcomes: ['updated'],
          statement: revision(this.identityOf(entry.key, found.stored), found.stored, edits),
        };
      }
      const { outcomes, document } = changeOf(entry, found?.stored.document, mode);
      if (!document) return { entry, outcomes };
      if (!found) return { entry, outcomes, statement: this.insertionOf(entry, document) };
      const q = this.identityOf(entry.key, found.stored);
      return { entry, outcomes, statement: update({ q, u: modification(toDocument(document), mode) }, 'match') };
    });
  }

  protected settle({ key, records }: Entry, outcomes: Outcome[]): void {
    records.forEach(({ index }, at) => {
      const outcome = outcomes[at] as Outcome;
      if (outcome === 'conflict') this.batch.fail(index, 'duplicate_key', this.conflictMessage(key));
      else this.counts[outcome]++;
    });
  }

  /** A refusal of folded records may be due to any one of them, so they are written again in halves. */
  protected async narrow({ key, records }: Entry, refusal: RecordError): Promise<void> {
    const [only, another] = records;
    if (only && !another) return this.batch.fail(only.index, refusal.code, refusal.message);
    const half = records.length >> 1;
    await this.write([{ key, records: records.slice(0, half) }], 'read');
    await this.write([{ key, records: records.slice(half) }], 'read');
  }

  private conflictMessage(key: Key): string {
    const { connection, finder } = this.target;
    const named = finder.fields.map((field, at) => `${field} ${quote(key[at])}`).join(', ');
    return `${connection.namespace} has a different document with ${named}. Set the mode to merge or replace to change it.`;
  }

  protected warnOfDuplicates(): void {
    const { connection, finder } = this.target;
    const message = `${connection.namespace} has several documents with the same ${finder.fields.join(', ')}. Only the one with the lowest _id is updated.`;
    connection.warnOnce('key_not_unique', message);
  }
}
