import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Base, Batch, MAX_DEPTH } from './index.ts';

const space = fc.constantFrom('', '', '', ' ', '\t', ' \r');
const name = fc.constantFrom(
  '"a"',
  '"\\u0061"',
  '"ab"',
  '"abcde"',
  '"abcdf"',
  '""',
  '"__proto__"',
  '"é"',
  '"\\""',
  '"1"',
);
const number = fc.constantFrom(
  '0',
  '-0',
  '7',
  '123456789',
  '1234567890',
  '1.50',
  '-2e-3',
  '1E+400',
  '18014398509481985',
);
const spaced = (text) => fc.tuple(space, text, space).map((parts) => parts.join(''));
const { object } = fc.letrec((tie) => ({
  value: spaced(
    fc.oneof(
      { maxDepth: 3 },
      number,
      fc.constantFrom('true', 'false', 'null', '"\\ud83d\\/\\\\"'),
      fc.string({ unit: 'binary', maxLength: 5 }).map((text) => JSON.stringify(text)),
      fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items}]`),
      tie('object'),
    ),
  ),
  object: fc
    .array(fc.tuple(spaced(name), tie('value')), { maxLength: 4 })
    .map((members) => `{${members.map((member) => member.join(':'))}}`),
}));

const byte = fc.oneof(fc.constantFrom(...Buffer.from('{}[]",:\\0-.eu \0')), fc.nat(255)).filter((it) => it !== 0x0a);
const mutated = fc
  .tuple(spaced(object), fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.array(byte, { maxLength: 1 })), { maxLength: 2 }))
  .map(([text, edits]) => {
    const bytes = [...Buffer.from(text)];
    for (const [at, removed, added] of edits) bytes.splice(at % (bytes.length + 1), removed, ...added);
    return Buffer.from(bytes);
  });

function reference(line: Buffer) {
  try {
    const parsed = JSON.parse(line.toString());
    return isUtf8(line) && line.toString().trim().startsWith('{') ? parsed : undefined;
  } catch {
    return undefined;
  }
}

test('agrees with JSON.parse on generated and damaged lines', () => {
  fc.assert(
    fc.property(fc.array(mutated, { maxLength: 5 }), (lines) => {
      const base = new Base(Buffer.concat(lines.flatMap((line) => [line, Buffer.of(0x0a)])));
      const { records, problems, nameIds } = base.index;
      const parsed = lines.map(reference);
      const rows = lines.map((_, row) => row);
      expect(records).toEqual(rows.filter((row) => parsed[row]));
      expect(problems.map(({ row }) => row)).toEqual(rows.filter((row) => !parsed[row] && /[^ \t\r]/.test(lines[row])));
      for (const [index, text] of new Batch(base, records).texts().entries()) {
        const row = records[index];
        expect(JSON.stringify(JSON.parse(text))).toBe(JSON.stringify(parsed[row]));
        for (const key of Object.keys(parsed[row])) {
          expect(JSON.stringify(JSON.parse(base.text(base.member(row, nameIds.get(key)))))).toBe(
            JSON.stringify(parsed[row][key]),
          );
        }
      }
    }),
    { seed: 3, numRuns: 3000 },
  );
});

const reasons = (text: string | Buffer) => new Base(Buffer.from(text)).index.problems.map(({ reason }) => reason);

test('refuses nesting past the limit, however deep', () => {
  const nested = (depth) => `{"a":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`;
  expect(reasons(nested(MAX_DEPTH))).toEqual([]);
  for (const depth of [MAX_DEPTH + 1, 100_000])
    expect(reasons(nested(depth))).toEqual([expect.stringContaining('limit')]);
});

test.each([
  ['{"é":1,}', 'unexpected "}" at column 8'],
  ['{"a":"b', 'the line ends in the middle of the record'],
  ['12', 'a record must be a JSON object, which starts with "{"'],
  [Buffer.from('{"a":"\xc3"}', 'latin1'), 'it is not valid UTF-8'],
])('explains %s', (text, reason) => expect(reasons(text)).toEqual([reason]));

test('explains a mistake at the end of a very long line', () => {
  expect(reasons(`{"a":"${'\\n'.repeat(12_000_000)}" x}`)).toEqual([expect.stringContaining('unexpected "x"')]);
  expect(reasons(`{"a":"${'\\"'.repeat(300_000)}\t"}`)).toEqual([expect.stringContaining('unexpected "\\t"')]);
});
