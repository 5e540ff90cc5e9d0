import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NewRecords, parentIds } from './index.ts';

test('parents come back as they were given, also through JSON', () => {
  const id = fc.tuple(fc.constantFrom('a', 'b-1', 'c'), fc.nat(2 ** 29)).map((parts) => parts.join('.'));
  const property = fc.property(fc.array(fc.array(id)), (lists) => {
    const records = new NewRecords();
    for (const parents of [...lists, ['a.0']]) records.addText('{}', { parents });
    const { parents } = JSON.parse(JSON.stringify({ parents: records.toArrival().parents }));
    expect(parentIds(parents)).toEqual([...lists, ['a.0']]);
    expect(parentIds(parents, 'c').slice(0, -1)).toEqual(lists.map((ids) => ids.filter((it) => it[0] === 'c')));
  });
  fc.assert(property, { seed: 7 });
});
