import { type FieldPath, getIn, type JsonObject, type Value } from '@millrace/records';
import { combinations, isKeyValue, type Key, type KeyId, keyId } from '@millrace/sdk/kit/keys/keys';
import { matchId, spellings } from '@millrace/sdk/kit/keys/spellings';
import type { Connection } from '@millrace/sdk/kit/mongo/connection';
import type { AbstractCursor, Collection, Document } from 'mongodb';
import { StoredDocument } from '../bson/index.ts';
import { findAtOnce } from './find-at-once.ts';
import { isStorable, keysFilter, valuesAt } from './key-filter.ts';
import { isGiven, projectionStages, takeNeeded } from './projection.ts';

/** Much larger pages outlive the young heap, and collecting them costs more. */
const PAGE_SIZE = 2500;

export interface Found {
  /** Of several, the one with the lowest `_id`. */
  stored: StoredDocument;
  /** As that document spells it. */
  key: Key;
  several: boolean;
  /** The rest of them, by `_id`, if every copy was asked for. */
  others?: StoredDocument[];
}

/** What to read of each document: the top-level fields in `only`, or a user's projection, or all of it. */
export interface Shape {
  only?: string[];
  projection?: JsonObject;
  everyCopy?: boolean;
  /** A key that is not stored as it is given is found in another spelling, such as `1` for `"1"`. */
  anySpelling?: boolean;
}

function add(found: Map<KeyId, Found>, id: KeyId, stored: StoredDocument, key: Key, everyCopy = false): void {
  const first = found.get(id);
  if (!first) found.set(id, { stored, key, several: false });
  else if (first.stored !== stored) {
    first.several = true;
    if (!everyCopy) return;
    first.others ??= [];
    if (first.others.at(-1) !== stored) first.others.push(stored);
  }
}

function addOtherSpellings(found: Map<KeyId, Found>, asked: readonly Key[]): void {
  const missing = found.size === 0 ? [] : asked.filter((key) => !found.has(keyId(key)));
  if (missing.length === 0) return;
  const alike = new Map([...found.values()].reverse().map((match) => [matchId(match.key), match]));
  for (const key of missing) {
    const match = alike.get(matchId(key));
    if (match) found.set(keyId(key), match);
  }
}

export function copiesOf(found: Found | undefined): StoredDocument[] {
  if (!found) return [];
  return found.others ? [found.stored, ...found.others] : [found.stored];
}

/** Finds the documents of many keys at once. */
export class KeyFinder {
  readonly fields: string[];
  /** Until a search takes several pages. */
  private fitsOneReply = true;

  constructor(
    private readonly connection: Connection,
    readonly paths: readonly FieldPath[],
    private readonly shape: Shape = {},
  ) {
    this.fields = paths.map((path) => path.join('.'));
  }

  async find(
    keys: readonly Key[],
    collation: Document | undefined,
    everyCopy = this.shape.everyCopy,
  ): Promise<Map<KeyId, Found>> {
    const found = await this.search(keys, collation, false, everyCopy);
    if (![...found.values()].some(({ several }) => several)) return found;
    // Only now is a sort asked for, since it tempts the server to walk the whole _id index.
    const ambiguous = keys.filter((key) => found.get(keyId(key))?.several);
    const sorted = await this.search(ambiguous, collation, true, everyCopy);
    for (const id of ambiguous.map(keyId)) {
      const first = sorted.get(id);
      if (first) found.set(id, { ...first, several: true });
      else found.delete(id);
    }
    return found;
  }

  /** Matches every document that has one of the keys. */
  filterOf(keys: readonly Key[]): Document {
    return keysFilter(this.fields, keys, this.shape.anySpelling ? spellings : undefined);
  }

  /** A document, and its keys under no collation. */
  private read(bytes: Buffer): { stored: StoredDocument; keys: Key[] } {
    const stored = new StoredDocument(bytes);
    const needed = isGiven(this.shape.projection) ? takeNeeded(stored.document) : stored;
    return { stored, keys: combinations(this.paths.map((path) => valuesAt(needed.get(path[0]), path, 1))) };
  }

  /** The key of each document that has one. */
  async *allKeys(): AsyncIterable<Key[]> {
    const projection = { _id: 0, ...Object.fromEntries(this.paths.map(([name]) => [name, 1])) };
    for await (const page of this.connection.pages((it) =>
      it.find({}, { raw: true, batchSize: PAGE_SIZE, projection }),
    )) {
      yield page
        .map((bytes) => new StoredDocument(bytes))
        .map((stored) => this.paths.map((path) => getIn(stored.get(path[0]), path, 1)))
        .filter((key): key is Value[] => key.every(isKeyValue));
    }
  }

  /** Gives ids that are equal for keys that the collation takes for equal. Only the server knows which those are. */
  async collatedIds(keys: readonly Key[], collation: Document): Promise<(key: Key) => KeyId> {
    const texts = [...new Set(keys.flat().filter((value) => typeof value === 'string' && isStorable(value)))];
    const pipeline = [
      { $documents: [{ text: { $literal: texts } }] },
      { $unwind: '$text' },
      { $group: { _id: '$text', alike: { $push: '$text' } } },
    ];
    const groups = await this.connection.use((_, db) =>
      db.aggregate(pipeline, { collation: collation as never }).toArray(),
    );
    const leaders = new Map<unknown, string>(groups.flatMap(({ _id, alike }) => alike.map((it: string) => [it, _id])));
    const idOf = this.shape.anySpelling ? matchId : keyId;
    return (key) => idOf(key.map((value) => leaders.get(value) ?? value));
  }

  private async search(
    keys: readonly Key[],
    collation: Document | undefined,
    sorted: boolean,
    everyCopy: boolean | undefined,
  ): Promise<Map<KeyId, Found>> {
    const found = new Map<KeyId, Found>();
    if (keys.length === 0) return found;
    const isSettled = (match: Found | undefined): boolean =>
      match !== undefined && (sorted ? !everyCopy : match.several);
    for await (const page of this.pages(keys, sorted)) {
      const documents = page.map(this.read, this);
      const idsOf =
        collation &&
        (await this.askedIds(
          keys,
          documents.flatMap((it) => it.keys),
          collation,
        ));
      for (const { stored, keys } of documents) {
        for (const key of keys) {
          if (!idsOf) add(found, keyId(key), stored, key, everyCopy);
          else for (const id of idsOf(key)) add(found, id, stored, key, everyCopy);
        }
      }
      // A key may have a great many documents, and the rest of them would change nothing.
      if (keys.every((key) => isSettled(found.get(keyId(key))))) break;
    }
    if (this.shape.anySpelling) addOtherSpellings(found, keys);
    return found;
  }

  private async *pages(keys: readonly Key[], sorted: boolean): AsyncIterable<Buffer[]> {
    const filter = this.filterOf(keys);
    if (this.fitsOneReply && !sorted) {
      const all = await this.atOnce(filter, keys.length);
      if (all) return yield all;
      this.fitsOneReply = false;
    }
    yield* this.connection.pages((it) => this.open(it, filter, sorted));
  }

  private async atOnce(filter: Document, expected: number): Promise<Buffer[] | undefined> {
    if (isGiven(this.shape.projection)) return undefined;
    const query = { filter, ...this.onlyNeeded };
    return this.connection.use((collection, db) => findAtOnce(db, collection, query, 2 * expected + 1));
  }

  private get onlyNeeded(): { projection?: Document } {
    const names = this.shape.only && [...this.shape.only, ...this.paths.map(([name]) => name)];
    return names ? { projection: { _id: 0, ...Object.fromEntries(names.map((name) => [name, 1])) } } : {};
  }

  /** For a stored key, the ids of the asked keys that it matches under the collation. */
  private async askedIds(asked: readonly Key[], stored: Key[], collation: Document): Promise<(key: Key) => KeyId[]> {
    const collatedId = await this.collatedIds([...asked, ...stored], collation);
    const ids = new Map<KeyId, KeyId[]>();
    for (const key of asked) ids.set(collatedId(key), [...(ids.get(collatedId(key)) ?? []), keyId(key)]);
    return (key) => ids.get(collatedId(key)) ?? [];
  }

  private open(collection: Collection, filter: Document, sorted: boolean): AbstractCursor {
    const { projection } = this.shape;
    const options = { raw: true, batchSize: PAGE_SIZE };
    if (isGiven(projection)) {
      const sort = sorted ? [{ $sort: { _id: 1 } }] : [];
      return collection.aggregate([{ $match: filter }, ...sort, ...projectionStages(projection, this.paths)], options);
    }
    return collection.find(filter, { ...options, ...this.onlyNeeded, ...(sorted && { sort: { _id: 1 } }) });
  }
}
