import { describe, expect, test } from 'vitest';
import { afterFirstRead } from '../../../../test-support/after-first-read.ts';
import { useTestDatabase } from '../../../../test-support/test-database.ts';
import { runProcessor } from '../testing/index.ts';
import { mongoComplement, mongoSupplement } from './mongo-combine.ts';
import { mongoFetch } from './mongo-fetch.ts';
import { mongoQuery } from './mongo-query.ts';
import { mongoStore } from './mongo-store.ts';

const mongo = useTestDatabase();
const units = () => mongo.db.collection('units');
const stored = () =>
  units()
    .find({}, { projection: { _id: 0 }, sort: { _sc_id_hash: 1, _id: 1 } })
    .toArray();
const unit = (id, fields = {}) => ({ _sc_id_hash: id, ...fields });
const note = (term) => ({ type: 'note', term, _sc_id_hash: term });
const run = (definition, input, config = { preset: 'sugarcube' }, more = {}) =>
  runProcessor(definition, { config: { collection: 'units', ...config }, input, mongoUri: mongo.uri, ...more });

test("a list gains items that the collection's collation takes for those it has", async () => {
  await mongo.db.createCollection('words', { collation: { locale: 'en', strength: 1 } });
  const words = mongo.db.collection('words');
  await words.insertMany([1, 2].map((_id) => ({ _id, forms: ['rose'] })));
  const forms = ['rose', 'Rose', 'rosé'];
  const input = [
    { _id: 1, forms },
    { _id: 2, n: 1 },
    { _id: 2, forms },
  ];
  await run(mongoStore, input, { collection: 'words', mode: 'deep' });
  expect(await words.find().toArray()).toEqual([
    { _id: 1, forms },
    { _id: 2, n: 1, forms },
  ]);
});

test('a list gains one item as it is, even if that looks like an operator', async () => {
  const items = ['b', { a: 'b' }, { $each: 'b' }, { a: 'b', $each: 'c' }, { $slice: 'b' }];
  const lists = mongo.db.collection('lists');
  await lists.insertMany(items.map((_, _id) => ({ _id, list: ['a'] })));
  const input = items.map((item, _id) => ({ _id, list: ['a', item] }));
  await run(mongoStore, input, { collection: 'lists', mode: 'deep' });
  expect(await lists.find().toArray()).toEqual(input);
});

describe('storing units', () => {
  test('keeps annotations, counts, and passes on what came in', async () => {
    await units().insertMany([
      unit('a', { title: 'Old', _sc_annotations: [note('x')], _sc_markers: ['1'] }),
      unit('b', { n: 1 }),
    ]);
    const input = [
      unit('a', { title: 'New', _sc_annotations: [], _sc_markers: ['2'] }),
      unit('b', { n: 1 }),
      unit('c'),
    ];
    const { counters, output } = await run(mongoStore, input);
    expect(counters).toMatchObject({ matched: 2, updated: 1, stored: 1 });
    expect(output).toEqual({ success: input });
    expect(await stored()).toEqual([
      unit('a', { title: 'New', _sc_annotations: [note('x')], _sc_markers: ['1', '2'] }),
      unit('b', { n: 1 }),
      unit('c'),
    ]);
    expect(await units().indexes()).toContainEqual(expect.objectContaining({ key: { _sc_id_hash: 1 }, unique: true }));
  });

  test('adds entries of any form to a typed list, in their order', async () => {
    const gains = [[{ $each: 'b', ...note('odd') }], [note('y'), { ...note('x'), size: 1.5, at: { $in: [1] } }]];
    await units().insertMany(['a', 'b'].map((id) => unit(id, { _sc_media: [note('old')] })));
    const input = ['a', 'b'].map((id, at) => unit(id, { _sc_media: [...gains[at], note('old'), gains[at][0]] }));
    expect((await run(mongoStore, input)).counters).toMatchObject({ updated: 2 });
    expect((await stored()).map((it) => it._sc_media)).toEqual(gains.map((gain) => [note('old'), ...gain]));
    expect((await run(mongoStore, input)).counters).toMatchObject({ unchanged: 2 });
  });

  test('refuses those without identity', async () => {
    const empty = '4f53cda18c2baa0c0354bb5f9a3ecbe5ed12ab4d8e11ba873c2f11161202b945';
    const { errors } = await run(mongoStore, [{ n: 1 }, unit(empty), { _sc_id_fields: ['n'], n: 2 }]);
    expect(errors.map(({ code }) => code)).toEqual(['no_identity', 'no_identity']);
    expect(await stored()).toMatchObject([{ n: 2, _sc_id_hash: expect.stringMatching(/^[0-9a-f]{64}$/) }]);
  });

  test.each([true, false])('gives a new id one document, also when two bring it (unique index: %s)', async (unique) => {
    await units().createIndex({ _sc_id_hash: 1 }, { unique });
    afterFirstRead(() => units().insertOne(unit('a', { theirs: true })));
    await run(mongoStore, [unit('a', { n: 1 }), unit('b', { n: 1, first: true }), unit('b', { n: 2 })]);
    expect(await stored()).toEqual([unit('a', { theirs: true, n: 1 }), unit('b', { n: 2, first: true })]);
  });

  test.each([{}, { 'a.b': 1 }])('keeps an annotation that is added during the write of %j', async (more) => {
    await units().insertMany([unit('a', { _sc_annotations: [] }), unit('b', { tag: 'x' })]);
    afterFirstRead(() => units().updateOne(unit('a'), { $push: { _sc_annotations: note('theirs') } }));
    const { counters } = await run(mongoStore, [
      unit('a', { _sc_annotations: [note('ours')], ...more }),
      unit('b', { tag: ['y'] }),
    ]);
    expect(await stored()).toEqual([
      unit('a', { _sc_annotations: [note('theirs'), note('ours')], ...more }),
      unit('b', { tag: ['x', 'y'] }),
    ]);
    expect(counters.updated).toBe(2);
  });

  test('merges anew into an object that is edited during the write', async () => {
    await units().insertOne(unit('a', { case: { code: 1 } }));
    afterFirstRead(() => units().updateOne(unit('a'), { $set: { 'case.theirs': true } }));
    await run(mongoStore, [unit('a', { case: { code: 2 } })]);
    expect(await stored()).toEqual([unit('a', { case: { code: 2, theirs: true } })]);
  });

  test('lets a plain list grow by a repeat', async () => {
    await units().insertOne(unit('a', { words: ['x'] }));
    await run(mongoStore, [unit('a', { words: ['x', 'y', 'x'] })]);
    expect(await stored()).toEqual([unit('a', { words: ['x', 'y', 'x'] })]);
  });

  test('takes a name with a dot, and fails alone a unit that MongoDB cannot hold', async () => {
    const { output } = await run(mongoStore, [unit('a', { 'v1.2': 1 }), unit('b', { 'x\0': 1 }), unit('c')]);
    expect(output.failure).toEqual([unit('b', { 'x\0': 1 })]);
    expect(await stored()).toEqual([unit('a', { 'v1.2': 1 }), unit('c')]);
  });

  test('fails a unit that another unique index refuses', async () => {
    await units().createIndex({ code: 1 }, { unique: true });
    const { errors } = await run(mongoStore, [unit('a', { code: 1 }), unit('b', { code: 1 })]);
    expect(errors).toMatchObject([{ code: 'duplicate_key' }]);
  });
});

describe('a database that Sugarcube wrote', () => {
  const seed = () =>
    units().insertMany([unit('a', { title: 'Current', _sc_db_exists: true }), unit('a', { title: 'Stale', mine: 1 })]);

  test('gets an index, and each copy of a unit is updated, less the stray field', async () => {
    await seed();
    const { counters, output } = await run(mongoStore, [
      unit('a', { title: 'New', _id: 'x', _sc_db_exists: true }),
      unit('b'),
    ]);
    expect(counters).toMatchObject({ matched: 1, updated: 1, stored: 1 });
    expect(output.success).toEqual([unit('a', { title: 'New' }), unit('b')]);
    expect(await stored()).toEqual([unit('a', { title: 'New' }), unit('a', { title: 'New', mine: 1 }), unit('b')]);
    expect(await units().indexExists('_sc_id_hash_1')).toBe(true);
  });

  test('gives one unit for its copies, with no field of the database', async () => {
    await seed();
    const { output } = await run(mongoFetch, [{ term: 'a' }, { term: { $ne: null } }]);
    expect(output).toEqual({
      success: [unit('a', { title: 'Current', mine: 1 })],
      unmatched: [{ term: { $ne: null } }],
    });
  });

  test.each([
    ['Current', mongoComplement],
    ['Fresh', mongoSupplement],
  ])("is merged in with the title %s, and the fresh unit's own fields stay", async (title, definition) => {
    await seed();
    const { output } = await run(definition, [unit('a', { title: 'Fresh', added: 1 }), { n: 1 }]);
    expect(output.success).toEqual([unit('a', { title, added: 1, mine: 1 }), { n: 1 }]);
  });
});

test('the deep mode merges any record by any key', async () => {
  await units().insertOne({ shop: 'n', day: 1, sold: { tea: 1, jam: 2 }, tags: ['a', 'b'] });
  await run(mongoStore, [{ shop: 'n', day: 1, sold: { tea: 3 }, tags: ['c'] }], { key: ['shop', 'day'], mode: 'deep' });
  expect(await stored()).toEqual([{ shop: 'n', day: 1, sold: { tea: 3, jam: 2 }, tags: ['c'] }]);
});

describe('MongoQuery with queries', () => {
  const ask = (term) => {
    const query = { type: 'filter', term };
    const config = { filter: { n: { $lt: 2400 } }, projection: { _id: 0 } };
    return run(mongoQuery, [query], config, { attributes: { 'query.json': JSON.stringify(query) } });
  };

  test.each([{ n: { $gte: 100 } }, '{"n": {"$gte": 100}}'])('takes %j as a further filter', async (term) => {
    await units().insertMany(Array.from({ length: 2500 }, (_, n) => ({ n })));
    const { output, attributes } = await ask(term);
    expect(output.success).toEqual(Array.from({ length: 2300 }, (_, n) => ({ n: n + 100 })));
    expect(attributes.success[0]).toHaveProperty(['query.json']);
  });

  test.each(['weir', { n: { $nothing: 1 } }])('fails the query %j', async (term) => {
    await units().insertOne({ n: 1 });
    expect((await ask(term)).output).toEqual({ failure: [{ type: 'filter', term }] });
  });
});
