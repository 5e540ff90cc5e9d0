import { type Json, sameValue, toValue } from '@millrace/records';

/** Equal data, whatever the order of keys. */
export function sameData(a: unknown, b: unknown): boolean {
  return a === b || sameValue(toValue(a as Json), toValue(b as Json));
}

/** A copy with these keys changed in place, and those set to undefined left out. */
export function patched<Target extends object>(
  target: Target,
  changes: { [Key in keyof Target]?: Target[Key] | undefined },
): Target {
  return Object.fromEntries(
    Object.entries({ ...target, ...changes }).filter(([, value]) => value !== undefined),
  ) as Target;
}

export function filtered<Item>(
  items: Record<string, Item> | undefined,
  keep: (id: string) => boolean,
): Record<string, Item> {
  return Object.fromEntries(Object.entries(items ?? {}).filter(([id]) => keep(id)));
}

/** Empty lists and objects are left out of a flow, so that an edit and its reverse give the same file. */
export function unlessEmpty<Items extends object>(items: Items | undefined): Items | undefined {
  return items && Object.keys(items).length > 0 ? items : undefined;
}

/** `wanted`, or else the first of `wanted-2`, `wanted-3`... that is free. */
export function freeName(wanted: string, taken: Iterable<string>, separator = '-'): string {
  const used = new Set(taken);
  const stem = wanted.replace(new RegExp(`${separator}\\d+$`), '').slice(0, 72);
  let name = wanted;
  for (let number = 2; used.has(name); number++) name = `${stem}${separator}${number}`;
  return name;
}
