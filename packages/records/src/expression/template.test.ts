import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Batch } from '../batch/index.ts';
import { PathError, parseValue, RecordError, stringify } from '../index.ts';
import { compileCondition, functionReference, Template } from '../languages.ts';

const parcel = Batch.of(
  [
    parseValue(`{"id":9007199254740993,"kg":1.50,"n":7,"to":{"city":"São Paulo"},"a.b":"flat","depot":"field","none":null,
      "cost":{"$numberDecimal":"0.10"},"at":{"$date":"2024-12-29T23:30:00.250Z"},"tags":["x","y"],"loop":"\${loop:evaluateELString()}",
      "doc":"{\\"v\\":1.0,\\"rows\\":[{\\"k\\":1,\\"s\\":\\"ab\\"},{\\"k\\":2,\\"s\\":\\"cd\\"}]}"}`),
  ],
  new Map([['depot', '"north"']]),
);
const text = (source) => new Template(source).text(parcel, 0);

test.each([
  ['${depot} ${to.city} ${tags.1} ${a.b} ${kg} ${at}', 'north São Paulo y flat 1.50 2024-12-29T23:30:00.250Z'],
  ['[${PATH}${constructor}${__proto__}]', '[]'],
  ['${n} for ${9', '7 for ${9'],
  ["${n # seven\n :append('#')}", '7#'],
  ['${id:plus(1)} ${id:multiply(${id})}', '9007199254740994 81129638414606699710187514626049'],
  ['${cost:plus(0.2)} ${cost:divide(3)}', '0.30 0.03333333333333333333333333333333333'],
  ['${kg:multiply(10000000)} ${kg:divide(10000)} ${n:toDecimal()}', '1.5E7 1.5E-4 7.0'],
  ["${kg:math('round')} ${kg:math('floor')} ${n:math('floorMod', -2)}", '2 1.0 -1'],
  ["${literal('0x1F'):toNumber()} ${literal(-10):toRadix(2, 6)} ${literal('zz'):fromRadix(36)}", '31 -01010 1295'],
  ['${kg:equals(1.5)} ${none:equals(null)} ${depot:numberOrNull():isNull()}', 'true false true'],
  ["${none:notNull():and(${depot:toDate('yy'):notNull()})}", 'false'],
  ["${at:format('YYYY-ww EEEE D h:mm a SS')}", '2025-01 Sunday 364 11:30 PM 25'],
  ["${at:format('HH:mm X XXX Z z', 'Asia/Kolkata')}", '05:00 +0530 +05:30 +0530 GMT+5:30'],
  ["${at:format('X z', 'America/Chicago')} ${at:format('XXX')}", '-06 CST Z'],
  ["${literal('7 MAR 25 1:05 pm -0100'):toDate('d MMM yy h:mm a Z')}", '2025-03-07T14:05:00.000Z'],
  ["${literal('Tue, 3 Jun 2025 11:05:30 GMT'):toInstant()}", '2025-06-03T11:05:30.000Z'],
  ["${literal('2025-06-03 11:05'):format('HH:mmX', 'Europe/Rome')}", '11:05+02'],
  ["${literal(20240229):toDate('yyyyMMdd'):plusDuration('1 year'):format('yyyy-MM-dd')}", '2025-02-28'],
  ["${at:minusInstantDuration('5 nanos')}", '2024-12-29T23:30:00.249999995Z'],
  ["${literal('2025-02-30'):isValidDate('yyyy-MM-dd')}", 'false'],
  ["${to.city:replaceAll('(?iu)\\QSÃO\\E\\h(\\p{Alpha})', '$11\\$')}", 'P1$aulo'],
  ["${depot:replaceAll('(?<v>o)', '<$${v}>')} ${depot:replace('', '.')}", 'n<o>rth .n.o.r.t.h.'],
  [
    '${to.city:escapeJson()} ${to.city:escapeHtml4()} ${to.city:urlEncode()}',
    'S\\u00E3o Paulo S&atilde;o Paulo S%C3%A3o+Paulo',
  ],
  ["${literal('&#x41;&#66;&apos;&nope;'):unescapeXml()}", "AB'&nope;"],
  ["${literal('python.org'):UUID3('6ba7b810-9dad-11d1-80b4-00c04fd430c8')}", '6fa459ea-ee8a-3ca4-894e-db77e160355e'],
  ["${doc:jsonPath('$.rows[*].k')} ${doc:jsonPath('$..s')} ${doc:jsonPath('$.rows.length()')}", '[1,2] ["ab","cd"] 2'],
  ["${doc:jsonPath('$.rows[?(@.k > 1 && @.s =~ /C./i)].s')} ${doc:jsonPath('$.rows[?(@.k > 5)]')}", 'cd []'],
  [
    "${doc:jsonPathDelete('$.rows[*]'):jsonPathAdd('$.rows', ${n}):jsonPathPut('$', 'w', true)}",
    '{"v":1.0,"rows":[7],"w":true}',
  ],
  ["${to:jsonPathSet('$.city', 'Rio')}", '{"city":"Rio"}'],
  ["${tags:join('|')} ${tags:count()} ${anyDelineatedValue(${tags}, ','):equals('y')}", 'x|y 2 true'],
  ["${allAttributes('n', 'kg'):multiply(2):join('+'):length()}", '6'],
  ["${getUri('https', '', 'example.org', -1, '/a b', 'q=1', '')}", 'https://example.org/a%20b?q=1'],
])('%s', (source, expected) => expect(text(source)).toBe(expected));

test.each([
  ['${n:plus(1)}', '8'],
  ['${kg}', '1.50'],
  ['${kg:multiply(10000001)}', '15000001.5'],
  ['${n} ', '"7 "'],
  ['${n:gt(1)}', 'true'],
  ['${absent}', 'null'],
  ['${cost:multiply(${n})}', '{"$numberDecimal":"0.70"}'],
  ["${at:plusDuration('1 day')}", '{"$date":"2024-12-30T23:30:00.250Z"}'],
])('%s has the value %s', (source, json) => expect(stringify(new Template(source).value(parcel, 0))).toBe(json));

test.each([
  ['id ${n:toUper()}', 8, 'Did you mean "toUpper"?'],
  ['${n:toUpperCase()}', 5, 'Did you mean "toUpper"?'],
  ['${n', 4, 'the text ends'],
  ['${hostname()}', 3, 'cannot read the machine'],
  ['${/to/city}', 3, 'named with dots'],
  ["${n:equals('${a:nope()}')}", 17, 'no function "nope"'],
  ["${n:find('(a)\\1')}", 10, 'back-reference'],
  ["${n:find('a++')}", 10, 'possessive'],
  ["${n:find('(?=a)')}", 10, 'look-around'],
  ["${n:format('yyyy-MM-ddTHH')}", 12, 'T means nothing'],
  ["${n:format('yyyy', 'Mars/Base')}", 20, 'not a time zone'],
  ["${anyAttribute('n'):plus(1)}", 3, 'End with a test'],
  ['${'.repeat(5000), 131, 'nested more than 64'],
])('refuses mistake %#', (source, column, message) => {
  expect(() => new Template(source)).toThrow(expect.objectContaining({ column }));
  expect(() => new Template(source)).toThrow(message);
});

test.each([
  ["${literal('1.2.24'):toDate('dd.MM.yyyy')}", 'not a date in the pattern'],
  ['${n:mod(0)}', 'mod() at column 5: Cannot divide by zero.'],
  ["${depot:toDate('dd/MM')}", '"north" is not a date in the pattern dd/MM'],
  ['${depot:repeat(4000):repeat(4000)}', 'longer than'],
  ["${depot:repeat(4000):replace('', ${depot:repeat(4000)})}", 'longer than'],
  ['${loop:evaluateELString()}', 'cannot evaluate more text'],
])('%s fails the record', (source, message) => expect(() => text(source)).toThrow(message));

test('a pattern that would backtrack for ever gives its answer', () => {
  expect(text("${literal('a'):repeat(5000):append('!'):matches('(a+)+')}")).toBe('false');
});

test('escapes the values, and tells what comes before each', () => {
  const mark = (value, { before, lastFunction }) => `<${value}|${before.length}|${lastFunction}>`;
  expect(new Template('/a b/${n}?${depot:trim()}').text(parcel, 0, mark)).toBe('/a b/<7|5|undefined>?<north|21|trim>');
});

test.each(['big', '${n} > 5', 'n > 5', '$${n}'])('%s is no condition', (source) => {
  expect(() => compileCondition(source)).toThrow(PathError);
});

test('text survives quoting and each encoding', () => {
  const codings = ['Json', 'Xml', 'Csv', 'Html3', 'Html4'].map((it) => `escape${it}():unescape${it}()`);
  codings.push('urlEncode():urlDecode()', 'base64Encode():base64Decode()');
  const words = fc.oneof(fc.string(), fc.string({ unit: 'binary' })).filter((it) => !it.includes('${'));
  fc.assert(
    fc.property(words, fc.constantFrom(...codings), (given, coding) => {
      expect(text(`\${literal('${given.replace(/['\\]/g, '\\$&')}'):${coding}}`)).toBe(given);
    }),
    { seed: 21, numRuns: 1000 },
  );
});

test('a date survives being written and read in any zone', () => {
  const zones = fc.constantFrom('UTC', 'Europe/Lisbon', 'Australia/Lord_Howe', '-09:30');
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 4e12 }), zones, (time, zone) => {
      const pattern = "'EEE yyyyMMdd hh:mm:ss.SSS a XXX'";
      expect(text(`\${literal(${time}):format(${pattern}, '${zone}'):toDate(${pattern}):toNumber()}`)).toBe(`${time}`);
    }),
    { seed: 22, numRuns: 300 },
  );
});

test('any call gives a value or a clear refusal, also when its text is cut short', () => {
  const name = fc.constantFrom('id', 'kg', 'n', 'to', 'none', 'cost', 'at', 'tags', 'doc', 'depot');
  const argument = fc.oneof(
    name.map((it) => `\${${it}}`),
    fc.constantFrom('0', '-2', '1e999', 'null', "''", "'$..*'", "'y'"),
  );
  const call = fc
    .tuple(
      fc.constantFrom(...functionReference().expression),
      fc.array(argument, { minLength: 7, maxLength: 7 }),
      fc.boolean(),
    )
    .map(([{ name: called, parameters }, given, isShort]) => {
      const count = parameters.filter((it) => !isShort || !it.endsWith('?')).length;
      return `${called}(${given.slice(0, count).join(', ')})`;
    });
  fc.assert(
    fc.property(fc.oneof(name, name, call), fc.array(call, { maxLength: 2 }), fc.nat(400), (subject, calls, length) => {
      const source = `\${${[subject, ...calls].join(':')}}`.slice(0, length + 1);
      try {
        JSON.parse(stringify(new Template(source).value(parcel, 0)));
      } catch (error) {
        if (error instanceof PathError) expect(error.column).toBeLessThanOrEqual(source.length + 1);
        else expect(error).toBeInstanceOf(RecordError);
      }
    }),
    { seed: 23, numRuns: 10_000 },
  );
});
