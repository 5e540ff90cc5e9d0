import { decodeValue, RecordError, stringify, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { compareOrigins, type OwnedStep, type OwnerContext } from '@millrace/sdk';
import { folded, type Keyed, rulesOf } from '@millrace/sdk/kit/units/rules';
import { keyRule, shortKey } from '@millrace/sdk/kit/values/value-key';
import { type Front, type Waiting, WaitingRecords } from './waiting-records.ts';

/** Provenance leads back to this many of the records that became one. */
const MOST_PARENTS = 100;
/** About how many characters of records the hook merges and emits at a time. */
export const AT_ONCE = { characters: 2 ** 21 };

type Merge = (earlier: ValueObject, later: ValueObject) => ValueObject;

/** What the records of one key have become so far. */
interface Union {
  /** Text until a second record comes. */
  record: string | ValueObject;
  parents: string[];
  /** That of the last record to be merged in. */
  origin: string;
  /** A record came after one that was read later, as a retried one does. */
  isOutOfOrder?: boolean;
  /** Those that could not be merged in. */
  refused?: (Waiting & { error: RecordError })[];
}

const textOf = ({ record }: Union): string => (typeof record === 'string' ? record : stringify(record));
const decoded = (record: Union['record']): ValueObject =>
  typeof record === 'string' ? (decodeValue(record) as ValueObject) : record;

/** Drops the last unions if merging has made them too large together. They are merged again in their turn. */
function trim(unions: Union[]): void {
  let length = 0;
  const last = unions.findIndex((union) => {
    // A decoded value's strings keep all the text that they came with in memory.
    union.record = textOf(union);
    length += union.record.length;
    return length >= AT_ONCE.characters;
  });
  if (last >= 0) unions.length = last + 1;
}

const unionOf = ({ text, id, origin }: Waiting): Union => ({ record: text, parents: [id], origin });

function mergeInto(union: Union, record: Waiting, merge: Merge): void {
  union.isOutOfOrder ||= compareOrigins(record.origin, union.origin) < 0;
  union.origin = record.origin;
  try {
    union.record = merge(decoded(union.record), decoded(record.text));
    if (union.parents.length < MOST_PARENTS) union.parents.push(record.id);
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    union.refused = [...(union.refused ?? []), { ...record, error }];
  }
}

/** Merges anew, in the order in which they were read, the records of each key that came in another. */
async function reorder(unions: Union[], front: Front, merge: Merge): Promise<void> {
  const lists = new Map(
    unions.flatMap((union, at) => (union.isOutOfOrder ? [[at, [front.records[at] as Waiting]]] : [])),
  );
  if (lists.size === 0) return;
  for await (const records of front.later()) for (const [at, record] of records) lists.get(at)?.push(record);
  for (const [at, list] of lists) {
    const [first, ...others] = list.sort((a, b) => compareOrigins(a.origin, b.origin));
    const union = unionOf(first as Waiting);
    for (const record of others) mergeInto(union, record, merge);
    unions[at] = union;
  }
}

/** Emits the first of the records that wait, merged with the later ones. Answers with their length. */
async function emitFront(front: Front, merge: Merge, batch: StepBatch): Promise<number> {
  const unions = front.records.map(unionOf);
  let unmeasured = 0;
  for await (const records of front.later()) {
    for (const [index, record] of records) {
      unmeasured += record.text.length;
      const union = unions[index];
      if (union) mergeInto(union, record, merge);
    }
    if (unmeasured < AT_ONCE.characters) continue;
    trim(unions);
    unmeasured = 0;
  }
  await reorder(unions, front, merge);
  let length = 0;
  for (const [index, union] of unions.entries()) {
    const text = textOf(union);
    batch.emitted.addText(text, { parents: union.parents, heirOf: [front.attributes, index] });
    length += text.length;
    for (const { text, id, error } of union.refused ?? []) {
      const attributes = { 'error.code': error.code, 'error.message': error.message };
      batch.emitted.addText(text, { relationship: 'failure', parents: [id], attributes });
    }
  }
  await front.remove(unions.length);
  return length;
}

export async function startUniting(
  config: Keyed & { wins: 'last' | 'first' },
  context: OwnerContext,
): Promise<OwnedStep> {
  const rules = rulesOf(config);
  const merge: Merge = config.wins === 'last' ? rules.merge : (first, last) => folded([first, last], rules);
  const waiting = await WaitingRecords.open(context);
  const textOfKey = keyRule(waiting.matchesText);
  return {
    async onBatch(batch, count) {
      const keys = batch.map((index) => {
        const key = rules.keyOf(batch, index);
        return key && shortKey(textOfKey(key));
      });
      const merged = await waiting.add(batch, keys);
      if (merged > 0) count('merged', merged);
    },
    async onRunEnd(batch) {
      for (let length = 0; length < AT_ONCE.characters; ) {
        const front = await waiting.front();
        if (!front) return;
        length += await emitFront(front, merge, batch);
      }
    },
  };
}
