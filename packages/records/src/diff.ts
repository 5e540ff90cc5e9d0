import { formatPath } from './path.ts';
import { isObject } from './typed.ts';
import { sameValue, type Value } from './value.ts';

/** `before` is absent for an added field, and `after` for a removed one. */
export interface Change {
  path: string;
  before?: Value;
  after?: Value;
}

/** The smallest fields that differ. Lists of different lengths are compared whole. */
export function diffValues(before: Value | undefined, after: Value | undefined, path: string[] = []): Change[] {
  if (sameValue(before, after)) return [];
  if (isObject(before) && isObject(after)) {
    const keys = new Set([...before.keys(), ...after.keys()]);
    return [...keys].flatMap((key) => diffValues(before.get(key), after.get(key), [...path, key]));
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.flatMap((item, index) => diffValues(item, after[index], [...path, String(index)]));
  }
  return [{ path: formatPath(path), ...(before !== undefined && { before }), ...(after !== undefined && { after }) }];
}
