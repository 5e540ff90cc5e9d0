import { createHash } from 'node:crypto';
import { stringify, toJson, toValue } from '@millrace/records';
import { Base, Batch } from '@millrace/records/layout';
import { MemoryState } from '@millrace/sdk';
import { hasherOf } from '@millrace/sdk/kit/units/hash';
import { SUGARCUBE } from '@millrace/sdk/kit/units/sugarcube';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { identify } from './identify.ts';
import { unite } from './unite.ts';
import { webUnit } from './web-unit.ts';

const sha = (text: string) => createHash('sha256').update(text).digest('hex');
const day = (date: string) => ({ $date: `${date}T00:00:00.000Z` });
const merge = (under, over) => toJson(SUGARCUBE.merge(toValue(under), toValue(over)));
const runStamp = { id: 'today', startedAt: Date.parse('2031-03-04') };
const fill = async (input, config = {}, more = {}) =>
  (await runProcessor(identify, { config: { preset: 'sugarcube', ...config }, input, runStamp, ...more })).output
    .success;

const hashIn = (line, names) => hasherOf(names.map((name) => [name]))(new Batch(new Base(Buffer.from(line)), [0]), 0);

describe('the hash', () => {
  test('is that of JSON.stringify, whatever the names and values', () => {
    const name = fc.constantFrom('a', 'b', '7', '12', '07', 'constructor');
    const leaf = fc.oneof(
      fc.string(),
      fc.string({ unit: fc.constantFrom(...'au/\\"\n\0é\u2028😀', '\ud800') }),
      fc.integer(),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.constant(null),
    );
    const members = (value) => fc.uniqueArray(fc.tuple(name, value), { selector: ([key]) => key });
    const property = fc.property(
      members(
        fc.oneof(
          leaf,
          members(leaf).map((pairs) => new Map(pairs)),
        ),
      ),
      (pairs) => {
        const plain = Object.fromEntries(
          pairs.map(([key, it]) => [key, it instanceof Map ? Object.fromEntries(it) : it]),
        );
        const names = pairs.map(([key]) => key);
        expect(hashIn(stringify(new Map(pairs)), [...names, 'absent'])).toBe(sha(JSON.stringify(Object.values(plain))));
      },
    );
    fc.assert(property, { seed: 7, numRuns: 500 });
  });

  test.each([
    ['2.50', '[2.5]'],
    ['"a\\/b"', '["a/b"]'],
    ['"caf\\u00e9\\u000a"', '["café\\n"]'],
    ['[ 1, "a" ]', '[[1,"a"]]'],
    ['{"$numberLong":"12"}', '[12]'],
    ['{"$date":"2031-03-04T01:00:00+01:00"}', '["2031-03-04T00:00:00.000Z"]'],
    ['9007199254740993', '[9007199254740993]'],
  ])('takes %s as %s', (value, hashed) => {
    expect(hashIn(`{"id": ${value}}`, ['id'])).toBe(sha(hashed));
  });
});

describe('the preset fills in', () => {
  test('all that a bare unit lacks', async () => {
    const attributes = { 'query.json': '{"type":"city","term":"Cork","note":"x"}' };
    const config = { fields: ['place.name', 'code', 'place.zone'], source: 'survey', rememberQuery: true };
    expect(await fill([{ code: 4, place: { zone: 'N', name: 'Weir' } }], config, { attributes })).toEqual([
      {
        code: 4,
        place: { zone: 'N', name: 'Weir' },
        _sc_id_fields: ['place.name', 'code', 'place.zone'],
        _sc_id_hash: sha('[{"name":"Weir","zone":"N"},4]'),
        _sc_content_hash: sha('[]'),
        _sc_source: 'survey',
        _sc_markers: ['today'],
        _sc_pubdates: { fetch: day('2031-03-04') },
        _sc_queries: [{ type: 'city', term: 'Cork', _sc_id_hash: sha('["city","Cork"]') }],
        ...Object.fromEntries(
          ['media', 'relations', 'downloads', 'locations', 'annotations'].map((it) => [`_sc_${it}`, []]),
        ),
      },
    ]);
  });

  test('around what a unit has, beside one that has nothing', async () => {
    const old = {
      _sc_id_hash: 'kept',
      _sc_source: 'own',
      _sc_markers: ['then', 'today'],
      _sc_pubdates: { fetch: '2030-01-02T00:00:00.000Z' },
    };
    expect(await fill([old, { id: 1 }], { fields: ['id'], source: 'survey' })).toMatchObject([
      { ...old, _sc_markers: ['today', 'then'], _sc_pubdates: { fetch: day('2030-01-02') } },
      {
        _sc_id_hash: sha('[1]'),
        _sc_source: 'survey',
        _sc_markers: ['today'],
        _sc_pubdates: { fetch: day('2031-03-04') },
      },
    ]);
  });

  test('the hash of each entry that has none, however its list is spelled', async () => {
    const hashed = (entry, ...values) => ({ ...entry, _sc_id_hash: sha(JSON.stringify(values)) });
    const plain = [
      [{ type: 'url', term: 'a/é' }, hashed({ type: 'url', term: 'a/é' }, 'url', 'a/é')],
      [{ _sc_id_hash: null, term: { n: 1 } }, hashed({ term: { n: 1 } }, { n: 1 })],
      [{ _sc_id_hash: 'kept' }, { _sc_id_hash: 'kept' }],
      [{}, hashed({})],
    ];
    const lists = [plain, [...plain, ['text', 'text'], [day('2030-01-02'), day('2030-01-02')]]];
    const input = lists.flatMap((list) => {
      const unit = { _sc_media: list.map(([entry]) => entry) };
      return [JSON.stringify(unit), JSON.stringify(unit, null, 1).replaceAll('\n', '').replaceAll('/', '\\/')];
    });
    expect((await fill(input)).map((unit) => unit._sc_media)).toEqual(
      lists.flatMap((list) => Array(2).fill(list.map(([, filled]) => filled))),
    );
  });

  test('a unit alike, whatever its neighbours have', async () => {
    const stamped = ['_sc_source', '_sc_markers', '_sc_pubdates'];
    const unit = { n: 1, 'a.b': 2, _sc_id_fields: ['n', ...stamped], _sc_content_fields: ['a.b', '_sc_media'] };
    const [other] = await fill([{ ...unit, 'a.b': undefined, a: { b: 3 } }], { source: 'survey' });
    const [alone] = await fill([unit], { source: 'survey' });
    expect(alone).toMatchObject({ _sc_id_hash: sha('[1]'), _sc_content_hash: sha('[2,[]]') });
    expect(other._sc_content_hash).toBe(sha('[{"b":3},[]]'));
    expect(await fill([other, unit], { source: 'survey' })).toEqual([other, alone]);
  });

  test('no id hash for units without identity, which then stay apart', async () => {
    const filled = await fill([{ n: 1 }, { n: 2, _sc_id_fields: ['gone'] }]);
    expect(filled.map((unit) => unit._sc_id_hash)).toEqual([undefined, undefined]);
    const input = [...filled, { n: 3, _sc_id_hash: sha('[]') }, { n: 4, _sc_id_hash: sha('[]') }];
    const { output } = await runProcessor(unite, { config: { preset: 'sugarcube' }, input });
    expect(output.success.map(({ n }) => n)).toEqual([1, 2, 3, 4]);
  });
});

describe('units merge', () => {
  test("entries by hash, so that none gains a neighbour's fields", () => {
    const [weir, pond] = [
      { type: 'image', term: 'weir' },
      { type: 'image', term: 'pond' },
    ];
    expect(
      merge(
        { _sc_media: [{ ...weir, size: 1 }] },
        {
          _sc_media: [
            { ...pond, path: 'p' },
            { ...weir, seen: true },
          ],
        },
      ),
    ).toEqual({
      _sc_media: [
        { ...weir, size: 1, seen: true },
        { ...pond, path: 'p' },
      ],
    });
  });

  test.each([
    [
      'a plain list is replaced, and can shrink',
      { l: [4, 5, 6], o: { l: [1, 2] } },
      { l: [7], o: { l: [] } },
      { l: [7], o: { l: [] } },
    ],
    [
      'text joins a list at the top only',
      { a: 'x', b: ['y'], o: { a: 'x' } },
      { a: ['z', 'x'], b: 'w', o: { a: ['z'] } },
      { a: ['x', 'z'], b: ['y', 'w'], o: { a: ['z'] } },
    ],
    ['empty text and null win', { a: ['x'], b: { c: 1 } }, { a: '', b: null }, { a: '', b: null }],
    ['markers unite', { _sc_markers: ['a', 'b'] }, { _sc_markers: ['c', 'a'] }, { _sc_markers: ['a', 'b', 'c'] }],
    [
      'the earlier fetch stays',
      { _sc_pubdates: { fetch: '2029-01-01T00:00:00.000Z', source: day('2020-01-01') } },
      { _sc_pubdates: { fetch: day('2030-01-01'), source: day('2021-01-01') } },
      { _sc_pubdates: { fetch: '2029-01-01T00:00:00.000Z', source: day('2021-01-01') } },
    ],
  ])('%s', (_, under, over, merged) => {
    expect(merge(under, over)).toEqual(merged);
  });
});

test('Unite merges across batches, lets the first win if told, and forgets a key once it has left', async () => {
  const state = new MemoryState();
  const input = [{ k: 1, v: 'a' }, { k: 2 }, { k: 1, v: 'b', w: 1 }];
  const run = (wins) => runProcessor(unite, { config: { key: ['k'], wins }, input, batchSize: 1, state });
  expect((await run('last')).output.success).toEqual([{ k: 1, v: 'b', w: 1 }, { k: 2 }]);
  expect((await run('first')).output.success).toEqual([{ k: 1, v: 'a', w: 1 }, { k: 2 }]);
});

test.each([
  ['image/png', { _sc_media: [{ type: 'image', term: 'u' }] }],
  ['application/pdf', { _sc_media: [{ type: 'document', term: 'u' }] }],
  ['text/plain', { _sc_media: [{ type: 'url', term: 'u' }], body: 'a <b>\nc', _sc_body: 'a <b>\nc' }],
  [
    'text/html',
    {
      _sc_media: [{ type: 'url', term: 'u' }],
      body: 'a c',
      _sc_body: 'a c',
      created: day('2030-05-06'),
      _sc_pubdates: { source: day('2030-05-06') },
    },
  ],
])('WebUnit makes a unit of %s', async (type, fields) => {
  const attributes = { 'query.json': '{"type":"http_url","term":"u"}', 'http.header.content-type': type };
  const input = [{ body: 'a <b>\nc', text: 'a c', title: null, published: '2030-05-06' }];
  const { output } = await runProcessor(webUnit, { config: {}, input, attributes });
  expect(output.success).toEqual([{ location: 'u', _sc_href: 'u', _sc_id_fields: ['location'], ...fields }]);
});
