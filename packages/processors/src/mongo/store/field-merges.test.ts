import { toValue, type ValueObject } from '@millrace/records';
import { Batch, StepBatch } from '@millrace/records/layout';
import { rulesOf } from '@millrace/sdk/kit/units/rules';
import fc from 'fast-check';
import { BSON } from 'mongodb';
import { expect, test } from 'vitest';
import { StoredDocument, toDocument } from '../bson/index.ts';
import { storesAlike } from './change.ts';
import { FieldMerges } from './field-merges.ts';
import { Incoming } from './incoming.ts';

const fetched = (day) => ({ fetch: { $date: `2031-01-0${day}T00:00:00.000Z` } });
const entry = (term, more = {}) => ({ type: 'url', term, ...more });
const hashed = (term, more = {}) => entry(term, { _sc_id_hash: term, ...more });
const entries = fc.array(
  fc.oneof(
    { weight: 6, arbitrary: fc.constantFrom('a', 'b', 'ab', 'é').map(hashed) },
    fc.constantFrom(hashed('a', { n: 1 }), hashed(''), entry('a', { _sc_id_hash: 7 }), entry('a'), 'a', ['a'], {}),
  ),
  { maxLength: 3 },
);
const fields = fc
  .record(
    {
      title: fc.constantFrom('a', 'b', '', 1, null, ['a']),
      inner: fc.constantFrom({ a: 1 }, { b: 1 }, { a: 1, b: 1 }, 'a'),
      _sc_markers: fc.constantFrom(['1'], ['2'], ['1', '2'], ['2', '1']),
      _sc_pubdates: fc.constantFrom(fetched(1), fetched(2), {}),
      _sc_relations: entries,
      plain: entries,
      _sc_media: fc.constantFrom([], [entry('a')], [entry('b')], [entry('a', { n: 1 }), entry('b')]),
    },
    { requiredKeys: [] },
  )
  .chain((it) => fc.shuffledSubarray(Object.entries(it)).map(Object.fromEntries));

test.each([{ preset: 'sugarcube' as const }, {}])('merging field by field is merging the whole, with %j', (config) => {
  const rules = rulesOf(config);
  // Runs of like pairs are what it remembers.
  const pairs = fc
    .tuple(fields, fields, fields, fields, fc.array(fc.nat(3), { maxLength: 24, size: 'max' }))
    .map(([a, b, c, d, picks]) => picks.map((pick) => [pick & 1 ? a : b, pick & 2 ? c : d]));
  const property = fc.property(pairs, (given) => {
    const records = given.map(([, over], id) => ({ id, ...over }));
    const batch = new StepBatch(Batch.of(records), { base: 'b', delivery: 'd' });
    const merges = new FieldMerges(rules, false);
    const incoming = new Incoming(batch, [['id']]);
    for (const id of records.keys()) {
      const under = toValue({ id, ...given[id]![0] }) as ValueObject;
      const stored = new StoredDocument(Buffer.from(BSON.serialize(toDocument(under))));
      const edits = merges.editsOf(stored, incoming.encode({ key: [id], indexes: [id] }));
      const over = batch.record(id);
      // A typed list that comes just as it is stored stays so, even if it has repeats.
      const isKept = (name) => name === '_sc_relations' && storesAlike(under.get(name), over.get(name));
      const merged = [...rules.merge(under, over)].filter(([name]) => !isKept(name));
      expect(new Map(edits.map(({ name, value }) => [name, value]))).toEqual(
        new Map(merged.filter(([name, value]) => !storesAlike(under.get(name), value))),
      );
    }
  });
  fc.assert(property, { seed: 5, numRuns: 600 });
});
