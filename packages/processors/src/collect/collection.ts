import type { Json } from '@millrace/records';
import { LISTED_PARENTS, type StepBatch } from '@millrace/records/batch';
import { Fault, type State } from '@millrace/sdk';
import type { Codec } from '@millrace/sdk/kit/state/keyed-state';
import type { OldCollection } from '@millrace/sdk/kit/state/migration';
import { type Running, restoreTotal, type StoredTotal, storeTotal, type Total } from './totals.ts';

const MOST_GATHERED_BYTES = 64 * 2 ** 20;
/** A collection's latest records get a key of their own in the state once they have this many characters. */
export const PART = { length: 4096 };
/** What a collection takes in memory besides its texts. */
const BYTES_PER_COLLECTION = 450;

type Opening = [number: number, id: string, since: number, keyFields: string];
type Stored = [
  opening: Opening | 0,
  count: number,
  bytes: number,
  parts: number,
  parents: string,
  records: string,
  ...totals: StoredTotal[],
];

/** A collection that records are still joining. In its lists of ids and records, a comma comes before each item. */
export class Collection {
  count = 0;
  /** Whether it has changed since it was last encoded. */
  isChanged = false;
  /** Its id as JSON, which each of its records gets. */
  readonly idJson: string;
  private bytes = 0;
  private parts = 0;
  private parents = '';
  private records = '';
  /** What has come since it was last encoded. */
  private newParents = '';
  private newRecords = '';
  private isEncoded = false;

  /** Collections are numbered as they open. `keyFields` is a JSON object's text. */
  constructor(
    readonly number: number,
    id: string,
    readonly since: number,
    readonly keyFields: string,
    public totals: Running[] = [],
  ) {
    this.idJson = `"${id}"`;
  }

  static codec(totals: Total[]): Codec<Collection> {
    return {
      addedAt: ({ number }) => number,
      sizeOf: (collection) => collection.size,
      encode: (collection, isWhole) => collection.encode(totals, isWhole),
      decode: (stored, earlier) => Collection.decode(stored as Stored, totals, earlier),
    };
  }

  static migrated(old: OldCollection, totals: Total[]): Collection {
    const { number, id, since, keyFields, count, bytes, parts, parents, records } = old;
    const values = totals.map(({ name }) => (old.totals[name] ?? 'null') as StoredTotal);
    const lists = [`,${parents.join()}`, records && `,${records}`] as const;
    const collection = Collection.decode(
      [[number, id, since, keyFields], count, bytes, parts, ...lists, ...values],
      totals,
    );
    collection.isEncoded = false;
    return collection;
  }

  private static decode(stored: Stored, totals: Total[], earlier?: Collection): Collection {
    const [opening, count, bytes, parts, parents, records, ...values] = stored;
    const collection = earlier ?? new Collection(...(opening || [0, '', 0, '']));
    collection.records = (parts === collection.parts ? collection.records : '') + records;
    collection.parents += parents;
    collection.totals = totals.map((total, at) => restoreTotal(values[at], total));
    return Object.assign(collection, { count, bytes, parts, isEncoded: true });
  }

  get id(): string {
    return this.idJson.slice(1, -1);
  }

  get parentIds(): string[] {
    return (this.parents + this.newParents).slice(1).split(',');
  }

  /** In memory, roughly. */
  get size(): number {
    const lists = this.parents.length + this.newParents.length + 2 * (this.records.length + this.newRecords.length);
    return BYTES_PER_COLLECTION + this.keyFields.length + lists;
  }

  get hasFullPart(): boolean {
    return this.records.length + this.newRecords.length >= PART.length;
  }

  /** Answers by how much it has grown. */
  add(batch: StepBatch, index: number, record: string | undefined): number {
    const { size } = this;
    if (this.count++ < LISTED_PARENTS) this.newParents += `,${batch.id(index)}`;
    if (record !== undefined) this.newRecords += `,${record}`;
    this.bytes += record?.length ?? 0;
    if (this.bytes <= MOST_GATHERED_BYTES) return this.size - size;
    throw new Fault(
      'collection_too_large',
      `A collection has passed 64 MB at ${this.count} records. Set Size, or turn Gather off if totals are enough.`,
    );
  }

  /** Moves its latest records out of memory. Answers by how much it has shrunk. */
  savePart(state: State): number {
    const { size } = this;
    state.set(this.partKey(this.parts++), (this.records + this.newRecords).slice(1));
    this.records = this.newRecords = '';
    return size - this.size;
  }

  /** Its records' JSON, joined by commas. They are deleted from the state. */
  async takeRecords(state: State): Promise<string> {
    let records = '';
    for (let at = 0; at < this.parts; at++) {
      records += `,${await state.get(this.partKey(at))}`;
      state.delete(this.partKey(at));
    }
    return (records + this.records + this.newRecords).slice(1);
  }

  private partKey(part: number): string {
    return `records:${this.number}:${part}`;
  }

  private encode(totals: Total[], isAskedWhole: boolean): Json {
    const { count, bytes, parts, newParents, newRecords } = this;
    this.parents += newParents;
    this.records += newRecords;
    this.newParents = this.newRecords = '';
    const stored: Stored =
      isAskedWhole || !this.isEncoded
        ? [[this.number, this.id, this.since, this.keyFields], count, bytes, parts, this.parents, this.records]
        : [0, count, bytes, parts, newParents, newRecords];
    this.isEncoded = true;
    this.isChanged = false;
    for (let at = 0; at < totals.length; at++) stored.push(storeTotal(this.totals[at], totals[at] as Total));
    return stored;
  }
}
