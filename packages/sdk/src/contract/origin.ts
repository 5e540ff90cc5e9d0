import type { StepBatch } from '@millrace/records/batch';

/** On records that a step has made from another, where a later processor needs to know their order. */
export const ORIGIN_ATTRIBUTE = 'record.origin';

/**
 * A record's place in the order in which the flow read its input, which neither a retry nor a replay changes. It is
 * the id of the record that was read, followed by `.2/5` for the second of five records that were made from it.
 */
export function originOf(batch: StepBatch, index: number): string {
  return batch.attribute(index, ORIGIN_ATTRIBUTE) ?? batch.id(index);
}

/** Negative if `a` was read first. */
export function compareOrigins(a: string, b: string): number {
  const [left, right] = [a.split('.'), b.split('.')] as [[string, ...string[]], [string, ...string[]]];
  if (left[0] !== right[0]) return left[0] < right[0] ? -1 : 1;
  for (let at = 1; at < left.length && at < right.length; at++) {
    const difference = Number.parseInt(left[at] as string, 10) - Number.parseInt(right[at] as string, 10);
    if (difference !== 0) return difference;
  }
  return 0;
}

/** The origins of records that one step has made together. Those with no parent, or with several, have none. */
export function childOrigins(
  parents: readonly (readonly string[])[],
  originOfParent: (id: string) => string | undefined,
): (string | undefined)[] {
  const only = parents.map((ids) => (ids.length === 1 ? ids[0] : undefined));
  const families = new Map<string, { origin: string | undefined; size: number; named: number }>();
  for (const id of only) {
    if (id === undefined) continue;
    const family = families.get(id) ?? { origin: originOfParent(id), size: 0, named: 0 };
    if (family.size++ === 0) families.set(id, family);
  }
  return only.map((id) => {
    const family = id === undefined ? undefined : families.get(id);
    return family?.origin && `${family.origin}.${++family.named}/${family.size}`;
  });
}
