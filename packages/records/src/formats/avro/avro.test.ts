import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import avsc from 'avsc';
import fc from 'fast-check';
import { compressSync } from 'snappy';
import { expect, test } from 'vitest';
import { read, refusal, write } from '../../../../../test-support/format-rig.ts';
import { fuzzing } from '../../../../../test-support/fuzz.ts';
import { Batch } from '../../batch/index.ts';
import { parseValue } from '../../json-text.ts';
import { FormatError } from '../format.ts';
import { avro } from './index.ts';
import { AvroDecoder, AvroEncoder, parseSchema } from './values.ts';

const holding = (type, more = {}) =>
  parseSchema(JSON.stringify({ type: 'record', name: 'R', fields: [{ name: 'v', type, ...more }] }));
const logical = (type, logicalType, more = {}) => ({ type, logicalType, name: 'L', ...more });
const decode = (type, hex) => new AvroDecoder(Buffer.from(hex.replaceAll(' ', ''), 'hex')).record(holding(type));
function encode(schema, json) {
  const encoder = new AvroEncoder();
  encoder.record(schema, parseValue(json));
  return encoder.written;
}

const MONEY = logical('bytes', 'decimal', { precision: 6, scale: 2 });

test.each([
  ['long', '8280808080808020', '9007199254740993'],
  ['long', 'feffffffffffffffff01', '9223372036854775807'],
  ['long', 'ffffffffffffffffff01', '-9223372036854775808'],
  ['int', '7f', '-64'],
  ['float', 'cdcccc3d', '0.1'],
  ['double', '000000000000f87f', '{"$numberDouble":"NaN"}'],
  [MONEY, '04 0096', '{"$numberDecimal":"1.50"}'],
  [MONEY, '02 80', '{"$numberDecimal":"-1.28"}'],
  [logical('fixed', 'decimal', { size: 3, precision: 5 }), 'ffffff', '{"$numberDecimal":"-1"}'],
  [logical('int', 'date'), '01', '{"$date":"1969-12-31T00:00:00.000Z"}'],
  [logical('long', 'timestamp-micros'), '01', '"1969-12-31T23:59:59.999999Z"'],
  [logical('long', 'timestamp-nanos'), '80897a', '{"$date":"1970-01-01T00:00:00.001Z"}'],
  [logical('long', 'local-timestamp-millis'), '02', '"1970-01-01T00:00:00.001"'],
  [logical('int', 'time-millis'), 'd00f', '"00:00:01"'],
  [logical('int', 'timestamp-millis'), '02', '1'],
  [logical('fixed', 'uuid', { size: 16 }), 'ab'.repeat(16), '{"$uuid":"abababab-abab-abab-abab-abababababab"}'],
  [logical('fixed', 'duration', { size: 12 }), '010000000200000003000000', '{"months":1,"days":2,"milliseconds":3}'],
  [['null', 'int', 'long', 'string'], '04 8080808010', '2147483648'],
  [['null', 'int', 'long', 'string'], '06 02 37', '"7"'],
  [{ type: 'map', values: 'boolean' }, '04 02 62 01 02 31 00 00', '{"b":true,"1":false}'],
  [['null', 'R'], '02 00', '{"v":null}'],
])('%j: %s is %s, both ways', (type, hex, json) => {
  expect(decode(type, hex)).toBe(`{"v":${json}}`);
  expect(encode(holding(type), `{"v":${json}}`).toString('hex')).toBe(hex.replaceAll(' ', ''));
});

test.each([
  ['long', '{"v":1.5}', '"v" is 1.5'],
  ['long', '{"v":9223372036854775808}', 'long cannot hold'],
  ['double', '{"v":9007199254740993}', 'double cannot hold'],
  ['float', '{"v":0.123456789}', 'float cannot hold'],
  [MONEY, '{"v":1.505}', 'decimal(6, 2)'],
  [MONEY, '{"v":10000}', 'decimal(6, 2)'],
  [logical('int', 'date'), '{"v":{"$date":"2020-01-01T10:00:00Z"}}', 'date cannot'],
  [logical('long', 'timestamp-millis'), '{"v":"2020-01-01T10:00:00"}', 'timestamp-millis cannot'],
  [{ type: 'array', items: ['null', 'R'] }, '{"v":[null,{"v":3}]}', '"v.1.v" is 3'],
  ['string', '{"v":"a","w":1}', '"w" is not in the Avro schema'],
  ['string', '{}', '"v" is missing'],
])('%j refuses %s', (type, json, words) => {
  expect(() => encode(holding(type), json)).toThrow(expect.objectContaining(refusal('avro_mismatch', words)));
});

test('an absent field takes its default', () => {
  expect(encode(holding('long', { default: 2 }), '{}')).toEqual(Buffer.of(4));
  expect(encode(holding(['bytes', 'null'], { default: '\u00ff' }), '{}')).toEqual(Buffer.of(0, 2, 255));
});

test('blocks of items may state their size, and items that take no bytes are limited', () => {
  expect(decode({ type: 'array', items: 'int' }, '03 04 02 04 02 06 00')).toBe('{"v":[1,2,3]}');
  const name = 'n'.repeat(10_000);
  const items = { type: 'record', name: 'E', fields: [{ name, type: 'null' }] };
  expect(() => decode({ type: 'array', items }, 'feffffffffff01')).toThrow('64 MB');
});

const TEA = avsc.Type.forSchema({
  type: 'record',
  name: 'Tea',
  namespace: 'shop',
  fields: [
    { name: 'name', type: 'string' },
    { name: 'kind', type: { type: 'enum', name: 'Kind', symbols: ['green', 'black'] } },
    { name: 'also', type: { type: 'array', items: 'shop.Kind' } },
    { name: 'stock', type: ['null', 'long', 'string'] },
    { name: 'price', type: 'double' },
  ],
});
const kind = fc.constantFrom('green', 'black');
const tea = fc.record({
  name: fc.string({ unit: 'binary' }),
  kind,
  also: fc.array(kind),
  stock: fc.oneof(fc.constant(null), fc.integer({ min: -(2 ** 51), max: 2 ** 51 }), fc.string()),
  price: fc.double({ noNaN: true, noDefaultInfinity: true }),
});

function snappy(block, done) {
  const sum = Buffer.alloc(4);
  sum.writeUInt32BE(crc32(block));
  done(null, Buffer.concat([compressSync(block), sum]));
}

function fileOf(teas, codec = 'null') {
  const codecs = { ...avsc.streams.BlockEncoder.getDefaultCodecs(), snappy, xz: snappy };
  const syncMarker = Buffer.alloc(16, 7);
  return buffer(
    Readable.from(teas).pipe(new avsc.streams.BlockEncoder(TEA, { codec, codecs, syncMarker, blockSize: 200 })),
  );
}

test('it agrees with avsc, in both directions', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(tea, { minLength: 1 }),
      fc.constantFrom('null', 'deflate', 'snappy'),
      async (teas, codec) => {
        const { texts, records } = await read('avro', await fileOf(teas, codec), {}, { step: 7 });
        expect(records).toEqual(teas);
        const schema = parseSchema(JSON.stringify(TEA.schema()));
        expect(texts.map((text) => encode(schema, text))).toEqual(teas.map((it) => TEA.toBuffer(it)));
      },
    ),
    fuzzing(40),
  ));

test('a written file keeps every value and name, and avsc reads it', async () => {
  const text =
    '{"id":9007199254740993,"unit price":{"$numberDecimal":"1.50"},"unit_price":0.25,"2024":{"é":[true,null]},' +
    '"at":{"$date":"2020-02-29T10:00:00.000Z"},"mixed":MIXED,"none":{},"__proto__":"x"}';
  const texts = ['1', '"1"'].map((mixed) => text.replace('MIXED', mixed));
  expect((await read('avro', await write('avro', texts))).texts).toEqual(texts);
  expect((await read('avro', await write('avro', []))).texts).toEqual([]);
  const file = await write('avro', ['{"a b":1}', '{"c":["x"]}']);
  expect(await Readable.from([file]).pipe(new avsc.streams.BlockDecoder()).toArray()).toEqual([
    { a_b: 1, c: null },
    { a_b: null, c: ['x'] },
  ]);
  const refused = avro.refusals(Batch.ofLines(Buffer.from('{"a":"\\ud83c\\udf75 \\\\ud83c"}\n{"a":"\\ud83c"}\n')));
  expect(refused).toMatchObject([[1, { code: 'invalid_text' }]]);
});

const TEAS = Array.from({ length: 30 }, (_, stock) => ({ name: 'sencha', kind: 'green', also: [], stock, price: 1 }));

test('says what is wrong with a file, and fails a record with bad text alone', async () => {
  const file = await fileOf(TEAS);
  await expect(read('avro', file.subarray(0, -3))).rejects.toMatchObject(refusal('invalid_avro', 'with record 21'));
  await expect(read('avro', 'id,name\n')).rejects.toMatchObject(refusal('invalid_avro', 'not an Avro file'));
  await expect(read('avro', await fileOf(TEAS, 'xz'))).rejects.toMatchObject(refusal('unsupported_codec', 'xz'));
  file[file.lastIndexOf('sencha')] = 0xff;
  expect(await read('avro', file)).toMatchObject({ records: TEAS.slice(0, -1), bad: [['invalid_encoding', 30]] });
});

test('a damaged file is read or refused, and nothing else', async () => {
  const file = await fileOf(TEAS);
  await fc.assert(
    fc.asyncProperty(fc.noBias(fc.nat(file.length - 1)), fc.nat(255), async (at, byte) => {
      const outcome = await read('avro', Buffer.from(file).fill(byte, at, at + 1)).catch((error) => error);
      if (outcome instanceof Error) expect(outcome).toBeInstanceOf(FormatError);
      else expect(outcome.records.length + outcome.bad.length).toBe(TEAS.length);
    }),
    fuzzing(300),
  );
});
