import { crc32 } from 'node:zlib';
import { parquetSchema } from 'hyparquet';
import { expect, test } from 'vitest';
import { checking } from './checksums.ts';
import { serializerOf } from './schema.ts';

const jsonOf = (schema, raw) =>
  serializerOf(parquetSchema({ schema: [{ name: 'root', num_children: 1 }, ...schema] }).children[0], new Set())(raw);
const bytes = (hex) => Buffer.from(hex.replaceAll(' ', ''), 'hex');
const int64 = (value) => Buffer.from(BigInt64Array.of(value).buffer).toString('hex');
const group = (name, num_children, more = {}) => ({ name, num_children, ...more });
const binary = (name) => ({ name, type: 'BYTE_ARRAY' });
const variant = (count) => [
  group('v', count, { logical_type: { type: 'VARIANT' } }),
  binary('metadata'),
  binary('value'),
];
/** The keys "k" and "é". */
const KEYS = bytes('01 02 00 01 03 6b c3a9');

test.each([
  [`24 09 ${int64(765432198123456789n)}`, '{"$numberDecimal":"765432198.123456789"}'],
  [`18 ${int64(9007199254740993n)}`, '9007199254740993'],
  [`30 ${int64(-1n)}`, '"1969-12-31T23:59:59.999999Z"'],
  [`48 ${int64(2_000_000n)}`, '{"$date":"1970-01-01T00:00:00.002Z"}'],
  [`44 ${int64(3_600_000_001n)}`, '"01:00:00.000001"'],
  ['38 cdcccc3d', '0.1'],
  ['02 02 01 00 00 01 09 08 03 02 00 02 03 0cff 00', '{"é":false,"k":[-1,null]}'],
])('the variant %s is %s', (value, json) => {
  expect(jsonOf(variant(2), { c0: KEYS, c1: bytes(value) })).toBe(json);
});

test('a shredded variant keeps zeros, nulls and the fields that were not shredded', () => {
  const field = (name) => [group(name, 2), binary('value'), { name: 'typed_value', type: 'INT32' }];
  const schema = [...variant(3), group('typed_value', 3), ...field('zero'), ...field('null'), ...field('absent')];
  const typed = { c0: { c1: 0 }, c1: { c0: bytes('00') }, c2: {} };
  expect(jsonOf(schema, { c0: KEYS, c1: bytes('02 01 00 00 01 04'), c2: typed })).toBe(
    '{"k":true,"zero":0,"null":null}',
  );
  expect(() => jsonOf(schema, { c0: KEYS, c1: bytes('04'), c2: typed })).toThrow('two values');
});

test('an INT96 of the far future is read as Spark wrote it', () => {
  const day = 86_400_000_000n;
  // 730 cycles of 400 years after 1970, and an hour.
  const micros = BigInt.asIntN(64, (730n * 146_097n + 2_440_588n) * day + 3_600_000_000n);
  const raw = Buffer.alloc(12);
  raw.writeBigInt64LE((micros % day) * 1000n);
  raw.writeInt32LE(Number(micros / day), 8);
  expect(jsonOf([{ name: 't', type: 'INT96' }], raw)).toBe('"+293970-01-01T01:00:00.000000000Z"');
});

test.each([
  ['00c1', '-2.5'],
  ['0080', '-0'],
  ['0100', '5.9604645e-8'],
  ['00fc', '{"$numberDouble":"-Infinity"}'],
])('the half-precision number %s is %s', (raw, json) =>
  expect(jsonOf([{ name: 'h', logical_type: { type: 'FLOAT16' } }], bytes(raw))).toBe(json),
);

test('a map with only keys has null values', () => {
  const entries = group('key_value', 1, { repetition_type: 'REPEATED' });
  const schema = [group('m', 1, { converted_type: 'MAP' }), entries, { name: 'key', type: 'INT32' }];
  expect(jsonOf(schema, { c0: [{ c0: 7 }, { c0: 8 }] })).toBe('{"7":null,"8":null}');
});

test('a page that does not match its checksum is refused', async () => {
  const checksum = crc32('tea') | 0;
  const zigzag = ((checksum << 1) ^ (checksum >> 31)) >>> 0;
  const varint = Buffer.from([0, 1, 2, 3, 4].map((at) => ((zigzag >>> (7 * at)) & 0x7f) | (at < 4 ? 0x80 : 0)));
  const page = (text) => [
    ...bytes('1500 1506 1506 15'),
    ...varint,
    ...bytes('1c 1502 1801ff 11 00 00'),
    ...Buffer.from(text),
  ];
  const read = (second) => {
    const { buffer } = Uint8Array.from([0, ...page('tea'), ...page(second)]);
    const meta_data = { path_in_schema: ['kind'], data_page_offset: 1n, total_compressed_size: buffer.byteLength - 1 };
    return checking({ slice: () => buffer }, { columns: [{ meta_data }] }).slice(0);
  };
  await read('tea');
  await expect(read('sea')).rejects.toThrow('"kind" does not match its checksum');
});
