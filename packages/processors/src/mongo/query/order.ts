import { type FieldPath, getIn, quote } from '@millrace/records';
import { Fault } from '@millrace/sdk';
import type { Place } from '@millrace/sdk/kit/incremental/read-in-order';
import type { Document } from 'mongodb';
import { StoredDocument, toBson } from '../bson/index.ts';
import { neededIn } from '../client/projection.ts';
import type { QueryConfig } from '../mongo-query.ts';

/** An order in which each document has a place of its own: by `_id`, or by a growing field and then `_id`. */
export class Order {
  readonly paths: FieldPath[];
  private readonly field: string | undefined;
  private readonly direction: 1 | -1;

  constructor({ onlyNewBy, sort }: Pick<QueryConfig, 'onlyNewBy' | 'sort'>) {
    const path = onlyNewBy?.join('.') === '_id' ? undefined : onlyNewBy;
    this.field = path?.join('.');
    this.paths = path ? [path, ['_id']] : [['_id']];
    this.direction = sort?._id === -1 ? -1 : 1;
  }

  get sort(): Map<string, number> {
    return new Map(this.paths.map((path) => [path.join('.'), this.direction]));
  }

  placeOf(bytes: Buffer): Place {
    const document = neededIn(new StoredDocument(bytes));
    const place = this.paths.map((path) => getIn(document.get(path[0]), path, 1) ?? null);
    if (!place.some(Array.isArray)) return place;
    const message = `${this.field} is a list in the document with _id ${quote(place.at(-1))}, so it cannot tell what is new. Choose a field with one value.`;
    throw new Fault('only_new_by_list', message);
  }

  /** Matches what comes no later than a place. */
  upTo(place: Place): Document {
    const [id = null] = place;
    // The first part lets the server end its walk through the index.
    if (this.field) return { $expr: { $lte: [`$${this.field}`, { $literal: toBson(id) }] }, $nor: [this.after(place)] };
    return { $expr: { [this.direction > 0 ? '$lte' : '$gte']: ['$_id', { $literal: toBson(id) }] } };
  }

  /** Matches the documents that had these places. */
  at(places: Place[]): Document {
    return { _id: { $in: places.map((place) => toBson(place.at(-1) ?? null)) } };
  }

  /** The stages that find the last document, if the order is by `_id` alone. */
  get lastDocument(): Document[] | undefined {
    return this.field ? undefined : [{ $sort: { _id: -this.direction } }, { $limit: 1 }, { $project: { _id: 1 } }];
  }

  /** Matches what comes after a place. A plain `$gt` would skip all values of other types; `$expr` orders as a sort does. */
  after(place: Place): Document {
    const [first, id = first] = place.map((value) => ({ $literal: toBson(value) }));
    const laterId = { [this.direction > 0 ? '$gt' : '$lt']: ['$_id', id] };
    if (!this.field) return { $expr: laterId };
    const field = `$${this.field}`;
    const later = { $or: [{ $gt: [field, first] }, laterId] };
    // An absent field sorts as null does, but compares as less.
    return { $expr: place[0] === null ? later : { $and: [{ $gte: [field, first] }, later] } };
  }
}
