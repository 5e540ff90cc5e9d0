import { isObject, type Value, type ValueObject } from '@millrace/records';

/** `new Map(object)` makes a list for each of its entries. */
export function copyOf(object: ValueObject): ValueObject {
  const copy: ValueObject = new Map();
  object.forEach((value, name) => void copy.set(name, value));
  return copy;
}

/**
 * Objects merge key by key. Anything else in `over`, such as a list, null or a date, replaces what is under it.
 * If that changes nothing, the answer may be `under` itself.
 */
export function deepMerge(under: Value | undefined, over: Value): Value {
  if (under === over || !isObject(under) || !isObject(over)) return over;
  let result = under;
  over.forEach((value, name) => {
    const old = under.get(name);
    const merged = deepMerge(old, value);
    if (Object.is(merged, old)) return;
    if (result === under) result = copyOf(under);
    result.set(name, merged);
  });
  return result;
}
