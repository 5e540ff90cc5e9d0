import { type FieldPath, type JsonObject, toValue, type ValueObject } from '@millrace/records';
import { excludes } from '@millrace/sdk/kit/mongo/settings';
import type { Document } from 'mongodb';
import { type StoredDocument, toBson } from '../bson/index.ts';

const ASIDE = '_millraceAside';

/** Stages that apply a user's projection, yet bring along the fields that we need whatever it drops. */
export function projectionStages(projection: JsonObject, needed: readonly FieldPath[]): Document[] {
  const named = Object.entries(projection);
  const deciding = named.length > 1 ? named.filter(([name]) => name !== '_id') : named;
  const keepsOthers = deciding.every(([, value]) => excludes(value));
  const aside = new Map(needed.map(([name]) => [name, `$${name}`]));
  return [
    { $addFields: { [ASIDE]: aside } },
    { $project: toBson(toValue(keepsOthers ? projection : { ...projection, [ASIDE]: 1 })) },
  ];
}

/** Takes those fields out of a document that has just been read. With no projection, they are the document's own. */
export function takeNeeded(document: ValueObject): ValueObject {
  const aside = document.get(ASIDE);
  return aside instanceof Map && document.delete(ASIDE) ? aside : document;
}

/** As `takeNeeded`, without decoding the rest. */
export function neededIn(stored: StoredDocument): Pick<ValueObject, 'get'> {
  const aside = stored.has(ASIDE) ? stored.get(ASIDE) : undefined;
  return aside instanceof Map ? aside : stored;
}

export function isGiven(object: JsonObject | undefined): object is JsonObject {
  return object !== undefined && Object.keys(object).length > 0;
}
