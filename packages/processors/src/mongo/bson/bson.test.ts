import { parseValue, stringify } from '@millrace/records';
import { BsonRecords } from '@millrace/records/bson';
import { Batch } from '@millrace/records/layout';
import { valueId } from '@millrace/sdk/kit/keys/keys';
import fc from 'fast-check';
import {
  Binary,
  BSON,
  BSONRegExp,
  BSONSymbol,
  Code,
  Decimal128,
  Double,
  Long,
  MinKey,
  ObjectId,
  Timestamp,
} from 'mongodb';
import { expect, test } from 'vitest';
import { storesAlike } from '../store/change.ts';
import { encodeDocument, encodeValue, fromBson, parseDocument, StoredDocument, toBson, toDocument } from './index.ts';

const encode = (json: string) => Buffer.from(BSON.serialize(toBson(parseValue(`{"v":${json}}`)) as BSON.Document));
const byDriver = (json: string) => Buffer.from(BSON.serialize(toDocument(parseValue(json))));
const transcoded = (json: string) =>
  new BsonRecords(Batch.ofLines(Buffer.from(`{}\n${json}\n{}\n`)), encodeValue).at(1) ?? byDriver(json);
const outcomeOf = (encoding: () => Buffer) => {
  try {
    return encoding().toString('hex');
  } catch (error) {
    return `${error.code}: ${error.message}`;
  }
};
const readBack = (json: string) => stringify(fromBson(encode(json)).get('v'));
const canonical = (json: string) =>
  BSON.EJSON.serialize(BSON.deserialize(encode(json), { promoteValues: false }), { relaxed: false }).v;

test.each([
  ['-2147483648', { $numberInt: '-2147483648' }],
  ['2147483648', { $numberLong: '2147483648' }],
  ['9007199254740995', { $numberLong: '9007199254740995' }],
  ['1152921504606847000', { $numberLong: '1152921504606847000' }],
  ['9223372036854775808', { $numberDecimal: '9223372036854775808' }],
  ['100000000000000000000', { $numberDecimal: '100000000000000000000' }],
  ['1.0', { $numberDouble: '1.0' }],
  ['1e3', { $numberDouble: '1000.0' }],
  ['-0', { $numberDouble: '-0.0' }],
  ['24.50', { $numberDouble: '24.5' }],
  ['0.1234567890123456789', { $numberDecimal: '0.1234567890123456789' }],
  ['1e400', { $numberDecimal: '1E+400' }],
  ['1e-400', { $numberDecimal: '1E-400' }],
])('%s is stored as %j', (json, stored) => {
  expect(canonical(json)).toEqual(stored);
  expect(encode(readBack(json))).toEqual(encode(json));
});

test.each([
  [`0.${'3'.repeat(35)}`, 'number_not_storable'],
  ['1e99999', 'number_not_storable'],
  [`{"$numberDecimal":"${'7'.repeat(35)}"}`, 'number_not_storable'],
  ['"half \\ud83d"', 'text_not_storable'],
  ['{"a\\u0000b":1}', 'text_not_storable'],
  [`${'['.repeat(100)}${']'.repeat(100)}`, 'nested_too_deeply'],
])('%s is refused', (json, code) => {
  expect(() => encode(json)).toThrow(expect.objectContaining({ code }));
});

test.each([
  '{"b":1,"2024":2,"__proto__":{"_bsontype":"Long","toBSON":1},"":[[],{}]}',
  '{"$id":1,"$ref":"a.b","z":null}',
  '"\ufeffé😀\\u0000"',
  '{"$date":"soon"}',
  '{"$oid":"65b0000000000000000000aa"}',
  '{"$date":"2031-05-06T07:08:09.010Z"}',
  '{"$date":{"$numberLong":"-5"}}',
  '{"$numberLong":"5"}',
  '{"$numberDouble":"5.0"}',
  '{"$numberDouble":"NaN"}',
  '{"$numberDouble":"-Infinity"}',
  '{"$numberDecimal":"24.50"}',
  '{"$binary":{"base64":"AQID","subType":"80"}}',
  '{"$timestamp":{"t":4000000000,"i":2}}',
  '{"$regularExpression":{"pattern":"^a","options":"ix"}}',
  '[{"$minKey":1},{"$maxKey":1},true,false]',
])('%s comes back as it went', (json) => expect(readBack(json)).toBe(json));

test('stored JavaScript is read as an object', () => {
  expect(stringify(fromBson(Buffer.from(BSON.serialize({ f: new Code('1') }))))).toBe('{"f":{"$code":"1"}}');
});

test('reading and storing again changes no byte', () => {
  const leaf = fc.oneof(
    fc.double({ noNaN: true }).map((it) => new Double(it)),
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((it) => Long.fromBigInt(it)),
    fc.integer(),
    fc.date({ noInvalidDate: true }),
    fc.string({ unit: 'grapheme' }),
  );
  const property = fc.property(fc.array(leaf), (v) => {
    const bytes = Buffer.from(BSON.serialize({ v }));
    expect(encode(stringify(fromBson(bytes).get('v')))).toEqual(bytes);
  });
  fc.assert(property, { seed: 11, numRuns: 300 });
});

test('a field is found, and all are named, after values of any type', () => {
  const value = fc.constantFrom(
    ...[1, 1.5, 'é', true, null, [1], { a: 1 }, new Date(5), 2n ** 40n, new ObjectId(), new MinKey()],
    ...[
      new Binary(Buffer.of(0, 1)),
      new BSONRegExp('a', 'i'),
      new BSONSymbol('s'),
      new Code('f'),
      new Code('f', { a: 1 }),
    ],
    ...[Decimal128.fromString('1.5'), new Timestamp({ t: 1, i: 2 })],
  );
  const property = fc.property(fc.array(fc.tuple(fc.stringMatching(/^[abé]{0,4}$/), value)), (fields) => {
    const document = new Map<string, unknown>([...fields, ['last', 'found']]);
    const bytes = Buffer.from(BSON.serialize(document));
    expect(new StoredDocument(bytes).get('last')).toBe('found');
    expect([...fromBson(bytes).keys()]).toEqual([...document.keys()]);
  });
  fc.assert(property, { seed: 12, numRuns: 300 });
});

test('JSON is turned into the bytes that the driver writes for its values, or refused alike', () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,11})(\.(0{1,3}|\d{1,12}|0{5,9}[1-9]))?([eE][+-]?\d{1,3})?$/);
  const name = fc.oneof(
    { weight: 8, arbitrary: fc.constantFrom('a', 'b', 'ab', 'é', '7', '', '_bsontype', '__proto__', 'toBSON') },
    fc.constantFrom('\\u0061', '$oid', '\\u0024date', '\\u0000'),
  );
  const leaf = fc.oneof(
    { weight: 3, arbitrary: number },
    { weight: 3, arbitrary: fc.string({ unit: 'binary', maxLength: 12 }).map((text) => JSON.stringify(text)) },
    fc.constantFrom('null', 'true', 'false', '"\\ud83d"', '"a\\\\"', '-0.0', '-0', '999999999', '2147483648'),
    fc.constantFrom('"2031-01-01"', '"soon"', '1', '"2031-01-01","b":1').map((it) => `{"$date":${it}}`),
    fc.constantFrom('{ "$oid":"65b0000000000000000000aa"}', '{"$numberDecimal":"1.50"}', '{"$minKey":1}'),
  );
  const gap = fc.constantFrom('', '', ' ', '\t');
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, leaf, tie('list'), tie('object')).chain((it) => gap.map((at) => at + it + at)),
    list: fc.tuple(fc.array(tie('value'), { maxLength: 3 }), gap).map(([items, at]) => `[${items}${at}]`),
    object: fc
      .tuple(fc.array(fc.tuple(gap, name, tie('value')), { maxLength: 4 }), gap)
      .map(([members, end]) => `{${members.map(([at, key, value]) => `${at}"${key}"${at}:${value}`)}${end}}`),
  }));
  const property = fc.property(object, (json) => {
    const expected = outcomeOf(() => byDriver(json));
    expect(outcomeOf(() => transcoded(json))).toBe(expected);
    expect(outcomeOf(() => encodeDocument(parseDocument(json)))).toBe(expected);
  });
  fc.assert(property, { seed: 3, numRuns: 4000 });
});

test.each([
  ['100 levels', `{"a":${'['.repeat(99)}${']'.repeat(99)}}`],
  ['101 levels', `{"a":${'['.repeat(100)}${']'.repeat(100)}}`],
  ['a name that comes back after an inner one', '{"a":{"a":1},"b":[{"a":2}],"a":3}'],
  ['a refused value that gives way', '{"a":1e99999,"a":1}'],
  ['many names, the last a repeat', `{${Array.from({ length: 900 }, (_, at) => `"n${at % 899}":${at}`)}}`],
  ['very many names', `{${Array.from({ length: 5000 }, (_, at) => `"n${at}":${at}`)}}`],
  ['a list that outgrows a page', `{"a":[${new Array(90_000).fill(1)}],"b":"${'é'.repeat(200_000)}"}`],
])('%s is transcoded as the driver would write it', (_, json) => {
  expect(outcomeOf(() => transcoded(json))).toBe(outcomeOf(() => byDriver(json)));
  expect(outcomeOf(() => encodeDocument(parseDocument(json)))).toBe(outcomeOf(() => byDriver(json)));
});

test.each([`"${'x'.repeat(2 ** 24)}"`, `{"$binary":{"base64":"${'A'.repeat(2 ** 25)}","subType":"0"}}`])(
  'a document over 16 MiB is refused %#',
  (value) => expect(outcomeOf(() => encodeDocument(parseDocument(`{"a":${value}}`)))).toMatch(/^document_too_large/),
);

test('keys have one id exactly if MongoDB takes them for equal', () => {
  const groups = [
    ['1', '1.0', '{"$numberLong":"1"}', '{"$numberDecimal":"1.00"}'],
    ['"1"'],
    ['true'],
    ['0', '-0'],
    ['0.1'],
    ['{"$numberDecimal":"0.1"}', '{"$numberDecimal":"0.10"}'],
    ['2.5', '{"$numberDecimal":"2.5"}'],
    ['9007199254740992', '{"$numberDouble":"9007199254740992"}'],
    ['9007199254740993'],
    ['{"$date":"1970-01-01T00:00:00.001Z"}', '{"$date":1}'],
    ['{"$oid":"65b0000000000000000000aa"}', '{"$oid":"65B0000000000000000000AA"}'],
    ['"65b0000000000000000000aa"'],
    [
      '{"$uuid":"00000000-0000-0000-0000-0000000000FF"}',
      '{"$binary":{"base64":"AAAAAAAAAAAAAAAAAAAA/w==","subType":"4"}}',
    ],
  ];
  const ids = groups.map((group) => new Set(group.map((json) => valueId(parseValue(json)))));
  expect(ids.map((set) => set.size)).toEqual(groups.map(() => 1));
  expect(new Set(ids.flatMap((set) => [...set])).size).toBe(groups.length);
});

test("a record's differences are the fields that are stored otherwise, in whatever order", () => {
  const value = fc.constantFrom('7', '7.0', '7.5', '"7"', '"77"', 'null', 'true', '[7]', '[7,7]', '{"a":7}', '{}');
  const record = fc
    .uniqueArray(fc.tuple(fc.constantFrom(...'_id a ab é b c d e f'.split(' '), ''), value), { selector: ([it]) => it })
    .map((members) => `{${members.map(([name, text]) => `"${name}":${text}`)}}`);
  const property = fc.property(record, record, fc.boolean(), (under, other, isSame) => {
    const over = isSame ? under : other;
    const stored = new StoredDocument(byDriver(under));
    const found = stored.differences(transcoded(over));
    const differing = [...fromBson(byDriver(over))].filter(
      ([name, item]) => name !== '_id' && !storesAlike(stored.get(name), item),
    );
    expect(found.map((it) => [it.over.name, it.over.value, it.under?.value])).toEqual(
      differing.map(([name, item]) => [name, item, stored.get(name)]),
    );
  });
  fc.assert(property, { seed: 23, numRuns: 2000 });
});

test('the differences of a wide record are found, though it has its names in the opposite order', () => {
  const members = Array.from({ length: 90 }, (_, at) => `"f${at}":${at}`);
  const over = ['"new":1', ...members.with(2, '"f2":0').with(88, '"f88":0').toReversed(), '"newer":2'];
  const found = new StoredDocument(byDriver(`{${members}}`)).differences(transcoded(`{${over}}`));
  expect(found.map((it) => [it.over.name, it.under?.value])).toEqual([
    ['new', undefined],
    ['f88', 88],
    ['f2', 2],
    ['newer', undefined],
  ]);
});
