import { digest } from '@millrace/sdk/kit/values/value-key';
import type { AnyBulkWriteOperation, Document } from 'mongodb';
import { type BucketNotes, type IndexDocument, MAX_DOCUMENT_BYTES, type StoredRelation } from './layout.ts';

export type IndexWrite = AnyBulkWriteOperation<IndexDocument>;
type Fields = BucketNotes & Pick<IndexDocument, 'root' | 'immutable'>;

const keyOf = ({ bucket, path, type, value }: StoredRelation): string => `${bucket} ${type} ${path} ${value}`;
const mark = (text: string): string => digest(text).slice(0, 12);
/** What an item of a list takes besides its text, at most. */
const ITEM_BYTES = 64;

/** An index document, and what a batch does to it. */
export class Bucket {
  readonly members: Set<string>;
  readonly relations: Map<string, StoredRelation>;
  /** It is stored, or something has happened to it. */
  exists: boolean;
  private readonly past: Set<string>;
  private readonly changed: Fields = {};
  private hasLost = { members: false, relations: false };
  private bytes = 0;

  constructor(
    readonly streamId: string,
    readonly id: string,
    readonly stored?: IndexDocument,
  ) {
    this.exists = stored !== undefined;
    this.members = new Set(stored?.members);
    this.relations = new Map(stored?.relations?.map((relation) => [keyOf(relation), relation]));
    this.past = new Set(stored?.past);
    for (const items of [this.members, this.relations.keys(), this.past]) for (const item of items) this.weigh(item);
  }

  get isFull(): boolean {
    return this.bytes > MAX_DOCUMENT_BYTES;
  }

  get<Name extends keyof Fields>(name: Name): Fields[Name] {
    return name in this.changed ? this.changed[name] : this.stored?.[name];
  }

  set<Name extends keyof Fields>(name: Name, value: Fields[Name]): void {
    this.exists = true;
    if (JSON.stringify(value) !== JSON.stringify(this.get(name))) this.changed[name] = value;
  }

  setSpan(first: number | undefined, last: number | undefined): void {
    Object.assign(this.changed, { first, last });
  }

  add(member: string): void {
    this.exists = true;
    this.members.add(member);
    this.weigh(member);
  }

  /** Whether the member is here, or was until the bucket was emptied. */
  hasHad(member: string): boolean {
    return this.members.has(member) || (this.past.size > 0 && this.past.has(mark(member)));
  }

  /** Empties it, unless the same cause has done so before. */
  empty(cause: string): void {
    if (this.past.has(mark(cause))) return;
    for (const gone of [cause, ...this.members]) this.past.add(mark(gone));
    this.removeMembers([...this.members]);
    this.exists = true;
    this.hasLost.members = true;
  }

  removeMembers(members: string[]): void {
    for (const member of members) this.hasLost.members = this.members.delete(member) || this.hasLost.members;
  }

  has(relation: StoredRelation): boolean {
    return this.relations.has(keyOf(relation));
  }

  wasWithdrawn(relation: StoredRelation): boolean {
    return this.past.size > 0 && this.past.has(mark(keyOf(relation)));
  }

  link(relation: StoredRelation): void {
    this.exists = true;
    if (!this.has(relation)) this.weigh(keyOf(relation));
    this.relations.set(keyOf(relation), relation);
  }

  /** A path or value counts only if it is given. */
  withdraw({ bucket, type, path, value }: StoredRelation): void {
    for (const [key, it] of this.relations) {
      if (it.bucket !== bucket || it.type !== type || (path && it.path !== path) || (value && it.value !== value))
        continue;
      this.past.add(mark(key));
      this.unlink(it);
    }
  }

  unlink(relation: StoredRelation): void {
    if (this.relations.delete(keyOf(relation))) this.hasLost.relations = true;
  }

  /**
   * Its writes, in two steps: the first makes it exist and adds members, and the second links, empties and closes.
   * Once every first step is done no link can be dead, and a bucket closes together with its way out.
   */
  writes(now: number): [first?: IndexWrite, second?: IndexWrite] {
    if (!this.exists) return [];
    const { streamId, id, stored, hasLost } = this;
    const { first, last, waitsUnder, root, isMadeRoot, ...closing } = this.changed;
    const [members, relations] = [[...this.members], [...this.relations.values()]];
    const newMembers = hasLost.members ? [] : members.slice(new Set(stored?.members).size);
    const newRelations = hasLost.relations ? [] : relations.slice(new Set(stored?.relations?.map(keyOf)).size);

    const opening: Document = { first, last, waitsUnder, root, isMadeRoot };
    const ending: Document = {
      ...closing,
      members: hasLost.members ? members : undefined,
      relations: hasLost.relations ? relations : undefined,
      past: this.past.size > (stored?.past?.length ?? 0) ? [...this.past] : undefined,
    };
    const stopsWaiting = 'waitsUnder' in this.changed && waitsUnder === undefined;
    const hasValues = (fields: Document): boolean => Object.values(fields).some((value) => value !== undefined);
    const isLeaf = newRelations.length === 0 && !stopsWaiting && !hasValues({ ...ending, immutable: undefined });
    if (isLeaf) opening.immutable = ending.immutable;

    // Each write demands the time of the one before, which is how another writer is noticed.
    let updated = stored?.updated;
    const update = (set: Document, name: string, pushed: unknown[], more?: Document): IndexWrite | undefined => {
      if (!hasValues(set) && pushed.length === 0 && !more) return undefined;
      const filter = { streamId, id, updated: updated ?? { $exists: false } };
      updated = Math.max(now, (updated ?? 0) + 1);
      const $push = pushed.length > 0 ? { [name]: { $each: pushed } } : undefined;
      return { updateOne: { filter, update: { $set: { ...set, updated }, $push, ...more } } };
    };
    const insert = (): IndexWrite => {
      updated = now;
      const listed = newMembers.length > 0 ? newMembers : undefined;
      return { insertOne: { document: { streamId, id, members: listed, ...opening, created: now, updated } } };
    };
    return [
      stored ? update(opening, 'members', newMembers) : insert(),
      isLeaf
        ? undefined
        : update(ending, 'relations', newRelations, stopsWaiting ? { $unset: { waitsUnder: 1 } } : undefined),
    ];
  }

  private weigh(text: string): void {
    this.bytes += Buffer.byteLength(text) + ITEM_BYTES;
  }
}
