import { parseJson } from '@millrace/records';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { jolt } from './jolt.ts';

const chainOf = (operation, spec) => parseJson(`[{"operation":"${operation}","spec":${spec}}]`);

function run(operation, spec, input, more = {}) {
  return runProcessor(jolt, { ...more, config: { spec: chainOf(operation, spec), ...more.config }, input: [input] });
}

/** Compares text, so that the order of keys and the spelling of numbers count. */
async function check(operation, spec, input, expected, more) {
  expect((await run(operation, spec, input, more)).text).toEqual({ success: [expected].flat() });
}

describe('shift', () => {
  test.each([
    ['{"a":{"b":"x.y"},"c":["p","q[1]"]}', '{"c":2,"a":{"b":1},"d":3}', '{"x":{"y":1},"p":2,"q":[null,2]}'],
    ['{"a":"x","b":"x","c":"x"}', '{"c":3,"b":2,"a":1}', '{"x":[1,2,3]}'],
    ['{"a":"x","*":"x","d":null}', '{"c":3,"a":1,"d":4}', '{"x":[3,1]}'],
    ['{"*-*":"&(0,2).&(0,1)","t-*-z":"long"}', '{"a-b-c":1,"t-y-z":2,"-x":3}', '{"b-c":{"a":1},"long":2}'],
    ['{"a|b":"&[]"}', '{"b":1}', '{"b":[1]}'],
    ['{"l":{"*":{"v":"m.@(1,k)"}}}', '{"l":[{"k":"a","v":1},{"v":2},{"k":7,"v":3}]}', '{"m":{"a":1,"7":3}}'],
    ['{"l":{"*":{"@v":"@k"}}}', '{"l":[{"k":"a","v":null}]}', '{"a":null}'],
    [
      '{"l":{"*":{"ok":{"true":{"@(2,n)":"n[]","#yes":"seen"}}}}}',
      '{"l":[{"ok":false,"n":1},{"ok":true,"n":2}]}',
      '{"n":[2],"seen":"yes"}',
    ],
    ['{"m":{"*":{"$":"l[#2].k","@":"l[#2].v"}}}', '{"m":{"a":1,"b":2}}', '{"l":[{"k":"a","v":1},{"k":"b","v":2}]}'],
    ['{"*":{"&":"same","*":"other"}}', '{"a":{"b":1,"a":2}}', '{"other":1,"same":2}'],
    ['{"\\\\@id":"\\\\$a\\\\.b"}', '{"@id":1}', '{"$a.b":1}'],
    ['{"l":{"*":""}}', '{"l":[{"a":1},{"a":2}]}', ['{"a":1}', '{"a":2}']],
    ['{"a":["x","y"],"b":"x.b"}', '{"a":{"n":1},"b":2}', '{"x":{"n":1,"b":2},"y":{"n":1}}'],
    ['{"*":"n.&"}', '{"a":9007199254740993,"2":1.50}', '{"n":{"a":9007199254740993,"2":1.50}}'],
    ['{"*":"&.&"}', '{"__proto__":1,"constructor":2}', '{"__proto__":{"__proto__":1},"constructor":{"constructor":2}}'],
  ])('%s', (...given) => check('shift', ...given));

  test('gives any record back under "*": "&"', async () => {
    const records = fc.sample(fc.dictionary(fc.string(), fc.jsonValue(), { minKeys: 1 }), { seed: 5, numRuns: 200 });
    const input = records.map((record) => JSON.stringify(record));
    const { text } = await runProcessor(jolt, { config: { spec: chainOf('shift', '{"*":"&"}') }, input });
    expect(text).toEqual({ success: input });
  });

  test('takes a spec for a list', () =>
    check('shift', '{"*":{"a":"[&1].b"}}', '{"a":1}', '{"b":1}', { config: { asList: true } }));
});

test.each([
  ['default', '{"a":1.0,"b":2,"c":{"d":[]}}', '{"a":null,"b":0}', '{"a":1.0,"b":0,"c":{"d":[]}}'],
  [
    'default',
    '{"*":{"n":3},"a|z":{"n":2},"b":{"n":1}}',
    '{"a":{},"c":{},"d":5}',
    '{"a":{"n":2},"c":{"n":3},"d":5,"b":{"n":1}}',
  ],
  ['default', '{"l[]":{"2":"c","*":"x"},"m":{"*":0}}', '{"l":["a"],"m":[null]}', '{"l":["a","x","c"],"m":[null]}'],
  ['default', '{"__proto__":{"a":1}}', '{}', '{"__proto__":{"a":1}}'],
  [
    'remove',
    '{"a|b":"","t_*":"","l":{"0":"","2":"","*":{"x":""}}}',
    '{"a":1,"t_":2,"t_1":3,"l":[0,{"x":1},2,3]}',
    '{"t_":2,"l":[{},3]}',
  ],
  [
    'cardinality',
    '{"a":"ONE","b":"MANY","c*":"MANY","d":{"@":"ONE","e":"ONE"}}',
    '{"a":[],"b":null,"c1":1,"d":[{"e":[1,2]}]}',
    '{"a":null,"b":[],"c1":[1],"d":{"e":1}}',
  ],
  [
    'sort',
    'null',
    '{"b":[{"y":1,"x":2}],"a":1,"~z":1,"10":1,"9":1}',
    '{"~z":1,"10":1,"9":1,"a":1,"b":[{"x":2,"y":1}]}',
  ],
  ['modify-overwrite-beta', '{"a":0,"b":0,"c":0,"d?":0}', '{"a":1,"b":null}', '{"a":0,"b":0,"c":0}'],
  ['modify-default-beta', '{"a":0,"b":0,"c":0}', '{"a":1,"b":null}', '{"a":1,"b":0,"c":0}'],
  [
    'modify-define',
    '{"a":0,"b":0,"c":0,"+d":0,"\\\\_id":0}',
    '{"a":1,"b":null,"d":1}',
    '{"a":1,"b":null,"d":0,"c":0,"_id":0}',
  ],
  [
    'modify-overwrite',
    '{"l":{"*":{"n":"@(3,n)"}},"m":{"[1]":"@(2,l[0].n)"}}',
    '{"n":1,"l":[{}]}',
    '{"n":1,"l":[{"n":1}],"m":[null,1]}',
  ],
  [
    'modify-overwrite',
    '{"a":["@(1,none)","=toInteger","none"],"self":"@1"}',
    '{"a":"x"}',
    '{"a":"none","self":{"a":"none"}}',
  ],
])('%s %s', check);

test.each([
  ["concat(@(1,t), ', (', @(1,none), 1.50)", '"Ab, (1.50"'],
  ["join('-', @(1,l))", '"3-1.5-2"'],
  ["split('\\\\s*,', 'a ,,b,,')", '["a","","b"]'],
  ['toUpper(@(1,t), 1)', '["AB",1]'],
  ['substring(@(1,t), 1, 2)', '"b"'],
  ['substring(@(1,t), 1, 3)', undefined],
  ["leftPad(@(1,t), 4, '0')", '"00Ab"'],
  ['max(@(1,l))', '3'],
  ['min(@(1,l))', '1.5'],
  ['avg(1, 2, x)', '1.5'],
  ['abs(-2.0)', '2.0'],
  ['intSum(@(1,l))', '6'],
  ['longSum(9007199254740993, 2)', '9007199254740995'],
  ['doubleSum(0.1, 0.2)', '0.3'],
  ['intSubtract(2, 5)', '-3'],
  ['doubleSubtract(0.3, 0.1)', '0.2'],
  ['divide(8, 2)', '4.0'],
  ['divide(8, 0)', undefined],
  ['divideAndRound(2, -1.005, 1)', '-1.01'],
  ['divideAndRound(2, 2, 3)', '0.67'],
  ["toInteger('12345678901234567890.9')", '12345678901234567890'],
  ["toDouble('0.12345678901234567890123')", '0.12345678901234567890123'],
  ["toBoolean('FALSE')", 'false'],
  ['toString(@(1,o))', '"{a=null, b=[1, null]}"'],
  ['size(@(1,o))', '2'],
  ['squashNulls(@(1,o))', '{"b":[1,null]}'],
  ['recursivelySquashNulls(@(1,o))', '{"b":[1]}'],
  ['squashDuplicates(1, 2, 1)', '[1,2]'],
  ['sort(10, 9.5, 9007199254740993, 9007199254740992)', '[9.5,10,9007199254740992,9007199254740993]'],
  ['lastElement(@(1,l))', '"2"'],
  ['elementAt(1, @(1,l))', '1.5'],
  ['toList(@(1,t))', '["Ab"]'],
  ['notNull(@(1,o.a))', undefined],
  ['isPresent(@(1,o.a))', 'null'],
  ['toLower(^codes.@(1,t))', '"found"'],
])('=%s gives %s', (call, result) => {
  const fields = '"t":"Ab","l":[3,1.5,"2"],"o":{"a":null,"b":[1,null]}';
  const expected = result ? `{${fields},"r":${result}}` : `{${fields}}`;
  const config = { context: { codes: { Ab: 'FOUND' } } };
  return check('modify-overwrite', `{"r":"=${call}"}`, `{${fields}}`, expected, { config });
});

test("an expression's result is text, and never Jolt's syntax", async () => {
  const more = { attributes: { v: "=size('a.b', &1)" } };
  await check('shift', '{"a":"${v}","#${a:plus(1)}":"b"}', '{"a":1}', `{"b":"2","=size('a.b', &1)":1}`, more);
  await check('default', '{"b":["${v}","$${v}"]}', '{}', `{"b":["=size('a.b', &1)","\${v}"]}`, more);
  const spec = `{"b":"\${v}","c":"=intSum(\${a:append('0')}, 1)"}`;
  await check('modify-define', spec, '{"a":1}', `{"a":1,"b":"=size('a.b', &1)","c":11}`, more);
});

test.each([
  ['{"a":""}', '{"a":1}', 'not_an_object'],
  ['{"a":"l[@(1,a)]"}', '{"a":4000000000}', 'record_too_large'],
  [
    '{"l":{"*":{"@(2,t)":"all[]"}}}',
    JSON.stringify({ l: Array(200).fill(1), t: 'x'.repeat(2 ** 20) }),
    'record_too_large',
  ],
  [`{"a":"${'b.'.repeat(300)}c"}`, '{"a":1}', 'too_deep'],
])('a result that can be no record fails it unchanged (%#)', async (spec, input, code) => {
  const { text, errors } = await run('shift', spec, input);
  expect([text, errors]).toMatchObject([{ failure: [input] }, [{ code }]]);
});

test.each([
  ['shfit', '{}', 'Operation 1: There is no operation "shfit". Did you mean "shift"?'],
  ['shift', '[]', 'It needs a "spec" that is an object.'],
  ['shift', '{"a":{"*":"&4"}}', 'Operation 1, at "a" > "*": &4 goes up 4 levels, which is above the record.'],
  ['shift', '{"a*":"&(0,2)"}', 'names star 2 of a key that has fewer'],
  ['shift', '{"a":{}}', 'An empty object matches nothing.'],
  ['shift', '{"a":1}', 'Give the path to write to as text'],
  ['shift', '{"a":"b[-1]"}', '[-1] is not an index'],
  ['shift', '{"a":"b.*"}', 'cannot have the step "*"'],
  ['shift', '{"a":"@(1,b"}', 'lacks a closing )'],
  ['shift', '{"&*":"b"}', 'both * and &'],
  ['shift', '{"${a}":"b"}', 'at "${...}": A key that is matched cannot have an expression'],
  ['default', '{"a":"${b:nope()}"}', 'nope'],
  ['default', '{"a[]":{"b":1}}', 'indexes, or *'],
  ['remove', '{"a":true}', 'Give "" to remove it'],
  ['cardinality', '{"a":"one"}', 'Give "ONE", "MANY"'],
  ['modify-default', '{"a":"=toUper"}', 'Did you mean "toUpper"?'],
  ['modify-default', `{"a":"=split('(', @0)"}`, 'is not a regular expression'],
  ['modify-default', '{"a":{"[0]":1,"b":2}}', 'cannot stand beside names'],
])('%s %s is refused', (operation, spec, message) => {
  expect(jolt.config.safeParse({ spec: chainOf(operation, spec) }).error?.issues[0]?.message).toContain(message);
});

test('any key and path is refused with a reason, or runs', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab01.,*&@$#^=|()[]\\?'), maxLength: 6 });
  const operations = fc.constantFrom('shift', 'default', 'remove', 'cardinality', 'modify-overwrite');
  let ran = 0;
  for (const [operation, outer, key, value] of fc.sample(fc.tuple(operations, fc.constantFrom('a', '*'), text, text), {
    seed: 9,
    numRuns: 2000,
  })) {
    const config = { spec: [{ operation, spec: { [outer]: { [key]: value } } }] };
    if (!jolt.config.safeParse(config).success) continue;
    const { text: records } = await runProcessor(jolt, { config, input: ['{"a":{"a":1,"b":[1]},"b":[{"a":"b"}]}'] });
    ran += Object.keys(records).length;
  }
  expect(ran).toBeGreaterThan(300);
});
