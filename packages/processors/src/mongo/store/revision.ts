import { isObject, RecordError, type Value } from '@millrace/records';
import { isPlainName } from '@millrace/sdk/kit/mongo/settings';
import type { Document } from 'mongodb';
import { Field, type StoredDocument, toBson, toDocument, toField } from '../bson/index.ts';
import { storesAlike } from './change.ts';
import { modification, type Statement, update } from './statements.ts';

/** Telling whether more new items repeat one another takes too long. */
const MOST_ADDED = 32;

/** A top-level field's new value, and how to give it to the server. */
export interface FieldEdit {
  name: string;
  value: Value;
  operator: '$set' | '$addToSet';
  operand: unknown;
  /** What the field must still be. */
  condition: Document | undefined;
}

/** Sets a field to a record's value, which need not be decoded for that. */
export class Replacement implements FieldEdit {
  readonly name: string;
  readonly operator = '$set';
  readonly condition = undefined;

  constructor(readonly operand: Field) {
    this.name = operand.name;
  }

  get value(): Value {
    return this.operand.value;
  }
}

/** The server adds a bare item sooner, but would take one that starts with a $ for its own `$each`. */
function toAdd(items: unknown[]): unknown {
  const [item] = items;
  const firstName = item instanceof Field ? item.firstName : item instanceof Map ? item.keys().next().value : '';
  return items.length === 1 && !firstName?.startsWith('$') ? item : { $each: items };
}

/** Adds a record's items, which need not be decoded for that, to a stored list that lacks them. */
export class Addition implements FieldEdit {
  readonly name: string;
  readonly operator = '$addToSet';
  readonly operand: unknown;
  readonly condition = undefined;

  constructor(
    private readonly list: Field,
    private readonly items: Field[],
  ) {
    this.name = list.name;
    this.operand = toAdd(items);
  }

  get value(): Value {
    return [...(this.list.value as Value[]), ...this.items.map(({ value }) => value)];
  }
}

/** MongoDB takes some numbers for equal that are stored differently. */
function isAllText(item: Value): boolean {
  if (!isObject(item)) return typeof item === 'string';
  for (const value of item.values()) if (typeof value !== 'string') return false;
  return true;
}

/** The items that a list has gained at its end, if that is all and none of them is a repeat. */
function addedTo(old: Value | undefined, list: Value): Value[] | undefined {
  if (!Array.isArray(old) || !Array.isArray(list)) return undefined;
  if (list.length <= old.length || list.length - old.length > MOST_ADDED) return undefined;
  for (let at = 0; at < old.length; at++) if (!storesAlike(old[at], list[at])) return undefined;
  for (let at = old.length; at < list.length; at++) {
    if (!isAllText(list[at] as Value)) return undefined;
    for (let earlier = 0; earlier < at; earlier++) if (storesAlike(list[earlier], list[at])) return undefined;
  }
  return list.slice(old.length);
}

/**
 * Most changes need no condition, which halves the server's work: a single value replaces whatever is there, and items
 * are added to it. Under a collation a list is set whole, since `$addToSet` might take "Rose" for a repeat of "rose".
 */
export function editOf(name: string, old: Value | undefined, value: Value, isCollated: boolean): FieldEdit {
  const added = isCollated ? undefined : addedTo(old, value);
  if (added)
    return { name, value, operator: '$addToSet', operand: toAdd(toBson(added) as unknown[]), condition: undefined };
  const edit: FieldEdit = { name, value, operator: '$set', operand: toField(name, value), condition: undefined };
  if (Array.isArray(value) || isObject(value))
    edit.condition = old === undefined ? { $exists: false } : { $eq: toBson(old) };
  return edit;
}

/** Matches one document, as long as it has the key that it was read by. */
export type Identity = Map<string, unknown>;

function withOperators(q: Identity, edits: FieldEdit[], removed: string[]): Document {
  const u: Record<string, Map<string, unknown>> = {};
  for (const { name, operator, operand, condition } of edits) {
    u[operator] = (u[operator] ?? new Map()).set(name, operand);
    if (condition && q.has(name))
      q.set('$and', [...((q.get('$and') as Document[]) ?? []), new Map([[name, condition]])]);
    else if (condition) q.set(name, condition);
  }
  if (removed.length > 0) u.$unset = new Map(removed.map((name) => [name, 1]));
  return { q, u };
}

function withPipeline(q: Identity, edits: FieldEdit[], removed: string[]): Document {
  const changes = modification(toDocument(new Map(edits.map(({ name, value }) => [name, value]))), 'merge');
  return { q, u: [...(changes as Document[]), ...removed.map((name) => ({ $unset: name }))] };
}

/** Sets only the members that differ, at any depth, and with no condition. */
function narrowed(name: string, old: Value | undefined, value: Value): FieldEdit[] {
  if (storesAlike(old, value)) return [];
  if (!isObject(old) || !isObject(value) || ![...value.keys()].every(isPlainName))
    return [{ name, value, operator: '$set', operand: toBson(value), condition: undefined }];
  return [...value].flatMap(([member, item]) => narrowed(`${name}.${member}`, old.get(member), item));
}

/** Changes a document that was just read, unless that would undo what someone has added to it since. */
export function revision(
  identity: Identity,
  stored: StoredDocument,
  edits: FieldEdit[],
  removed: string[] = [],
  /** The statement's size or more, if that is known. */
  atMost?: number,
): Statement {
  const isPlain = edits.every(({ name }) => isPlainName(name));
  const onlyIf = (a: unknown, b: unknown): Identity => new Map(identity).set('$expr', { $eq: [a, b] });
  try {
    if (!isPlain) {
      return update(withPipeline(onlyIf('$$ROOT', { $literal: toDocument(stored.document) }), edits, removed), 'match');
    }
    const hasConditions = edits.some(({ condition }) => condition);
    return update(withOperators(hasConditions ? new Map(identity) : identity, edits, removed), 'match', atMost);
  } catch (error) {
    if (!(error instanceof RecordError && error.code === 'document_too_large')) throw error;
  }
  // The old values do not fit in one statement with the new. The document's size shows additions just as well.
  const q = onlyIf({ $bsonSize: '$$ROOT' }, stored.size);
  if (!isPlain) return update(withPipeline(q, edits, removed), 'match');
  const small = edits.flatMap((edit) =>
    edit.condition ? narrowed(edit.name, stored.get(edit.name), edit.value) : edit,
  );
  return update(withOperators(q, small, removed), 'match');
}
