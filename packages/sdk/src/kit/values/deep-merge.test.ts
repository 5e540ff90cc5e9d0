import { isObject, stringify, toValue } from '@millrace/records';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { deepMerge } from './deep-merge.ts';

function byCopying(under, over) {
  if (!isObject(under) || !isObject(over)) return over;
  return new Map([...under, ...Array.from(over, ([name, it]) => [name, byCopying(under.get(name), it)] as const)]);
}

test('a merge that copies only what changes gives the same, and changes neither side', () => {
  const objectOf = (value) => fc.dictionary(fc.constantFrom('a', 'b', '$date'), value);
  const leaf = fc.constantFrom(0, 1, 'a', null, [1]);
  const object = objectOf(fc.oneof(leaf, objectOf(fc.oneof(leaf, objectOf(leaf))))).map((it) => toValue(it as never));
  const property = fc.property(object, object, (under, over) => {
    const before = stringify([under, over]);
    expect(stringify(deepMerge(under, over))).toBe(stringify(byCopying(under, over)));
    expect(stringify([under, over])).toBe(before);
  });
  fc.assert(property, { seed: 6, numRuns: 1000 });
});
