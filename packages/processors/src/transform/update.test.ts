import { describe, expect, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { omit } from './omit.ts';
import { pick } from './pick.ts';
import { updateAttribute } from './update-attribute.ts';
import { updateRecord } from './update-record.ts';

const after = async (definition, config, record) =>
  (await runProcessor(definition, { config, input: [record] })).text.success?.[0];

describe('UpdateRecord', () => {
  test.each([
    [{ set: { b: '/a', c: '${a}' } }, '{"a":1.50}', '{"a":1.50,"b":1.50,"c":1.50}'],
    [{ set: { a: '/b', b: '/a' } }, '{"a":1,"b":2}', '{"a":2,"b":1}'],
    [{ set: { a: '/absent', b: '${absent}' } }, '{"a":1}', '{"a":1,"b":null}'],
    [{ set: { a: '5', b: 5, c: "${literal('/x')}", d: { e: '/x' } } }, '{}', '{"a":"5","b":5,"c":"/x","d":{"e":"/x"}}'],
    [{ set: { a: '${field.name}=${field.value}', b: 'trim(.)' } }, '{"a":1,"b":" x"}', '{"a":"a=1","b":"x"}'],
    [
      { set: { '/l[*]/t': 'multiply(../p, ../q)' } },
      '{"l":[{"p":2,"q":3},{"p":4}]}',
      '{"l":[{"p":2,"q":3,"t":6},{"p":4}]}',
    ],
    [{ set: { '/l[*][. > 1]': 0, all: '/l[*]' } }, '{"l":[1,2,3]}', '{"l":[1,0,0],"all":[1,2,3]}'],
    [{ set: { '/': '/body' } }, '{"id":1,"body":{"x":2}}', '{"x":2}'],
    [JSON.parse('{"set":{"__proto__":"/a"}}'), '{"a":1}', '{"a":1,"__proto__":1}'],
    [{ move: { a: 'b', b: 'a', absent: 'c' } }, '{"a":1,"b":2}', '{"a":2,"b":1}'],
    [{ move: { a: 'a.value' } }, '{"a":1}', '{"a":{"value":1}}'],
    [
      { move: { '/l[*]/q': '../qty' }, types: { '/l[*]/qty': 'integer' } },
      '{"l":[{"q":"2"},{}]}',
      '{"l":[{"qty":2},{}]}',
    ],
  ])('%j', async (config, record, expected) => expect(await after(updateRecord, config, record)).toBe(expected));

  test.each([
    [{ set: { x: 1, y: '${a:divide(${b})}' } }, 'expression_failed', 'y: divide() at column 5: Cannot divide by zero.'],
    [{ set: { x: 1, 'c.d': 1 } }, 'parent_not_object', 'Cannot set c.d'],
    [{ move: { a: 'c' } }, 'target_exists', 'Cannot move to c'],
    [{ set: { x: 1 }, types: { c: 'integer' } }, 'not_a_number', '"many"'],
    [{ move: { '/*[. = 0]': '/z', a: 'z' } }, 'target_exists', 'Cannot move to z'],
  ])('%j fails one record, unchanged', async (config, code, message) => {
    const run = await runProcessor(updateRecord, {
      config,
      input: [
        { a: 4, b: 2 },
        { a: 4, b: 0, c: 'many' },
      ],
    });
    expect(run.output.success).toHaveLength(1);
    expect(run.output.failure).toEqual([{ a: 4, b: 0, c: 'many' }]);
    expect(run.errors).toEqual([{ code, message: expect.stringContaining(message) }]);
  });

  test.each([
    [{}, ['set']],
    [{ set: { a: '${b:nope()}' } }, ['set', 'a']],
    [{ set: { 'trim(/a)': 1 } }, ['set', 'trim(/a)']],
    [{ set: ['a'] }, ['set']],
  ])('refuses %j', (config, path) =>
    expect(updateRecord.config.safeParse(config).error?.issues).toMatchObject([{ path }]),
  );
});

test('UpdateAttribute sets text from the record as it arrived', async () => {
  const run = await runProcessor(updateAttribute, {
    config: { set: { a: 'new', b: '${a}-${n:plus(1)}', c: '/o', d: 5, gone: null, absent: '/absent' } },
    input: [{ n: 1, o: { k: true } }],
    attributes: { a: 'old', gone: 'x' },
  });
  expect(run.attributes.success).toEqual([{ a: 'new', b: 'old-2', c: '{"k":true}', d: '5' }]);
});

test.each([
  [['/l[*]/n'], '{"id":1,"l":[{"k":1},{"k":2}]}', '{"l":[{"n":"a"},{"n":"b"}]}'],
  [['/l[*][./k > 1]', 'id'], '{"l":[{"k":1,"n":"a"}]}', '{"id":1,"l":[{"k":2,"n":"b"}]}'],
  [['/l[-1, 0]'], '{"id":1,"l":[]}', '{"l":[{"k":1,"n":"a"},{"k":2,"n":"b"}]}'],
  [['//k', '/l[0]/n'], '{"id":1,"l":[{},{"n":"b"}]}', '{"l":[{"k":1,"n":"a"},{"k":2}]}'],
])('Omit and Pick take %j', async (fields, omitted, picked) => {
  const record = '{"id":1,"l":[{"k":1,"n":"a"},{"k":2,"n":"b"}]}';
  expect(await after(omit, { fields }, record)).toBe(omitted);
  expect(await after(pick, { fields }, record)).toBe(picked);
});

test.each([
  [{ set: { '/parts[*]/n': '${field.value:plus(1)}' } }, { n: 30_000 }],
  [{ set: { '/parts[*]/n': '/parts[1]/n' } }, { n: 1 }],
  [{ set: { '/parts[*][./n > /parts[0]/n]/n': '${parts.2.n}' } }, { n: 2 }],
  [{ move: { '/parts[*]/n': '../number' } }, { number: 29_999 }],
  [{ types: { '/parts[*]/n': 'text' } }, { n: '29999' }],
])('%j reaches every item of a long list', async (config, last) => {
  const parts = Array.from({ length: 30_000 }, (_, n) => ({ n }));
  const run = await runProcessor(updateRecord, { config, input: [{ parts }] });
  expect(run.output.success![0]!.parts).toHaveLength(30_000);
  expect(run.output.success![0]!.parts!.at(-1)).toEqual(last);
});

test('a value that is set in several places is not changed by what is then set inside it', async () => {
  const run = await runProcessor(updateRecord, {
    config: { set: { '//box': { label: 1 } } },
    input: [{ box: { box: 0 } }, { box: 0 }],
  });
  expect(run.output.success![1]).toEqual({ box: { label: 1 } });
});

test('a missing parent is a list where the path names its first item', async () => {
  const run = await runProcessor(updateRecord, {
    config: { set: { '/links[0]/to': '/id', '/links[1]/to': 'b', 'tags.0': 'new', 'years.2031': 1 } },
    input: [{ id: 'a' }],
  });
  expect(run.output.success).toEqual([
    { id: 'a', links: [{ to: 'a' }, { to: 'b' }], tags: ['new'], years: { 2031: 1 } },
  ]);
});
