import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { script } from './script.ts';
import { usedFields } from './used-fields.ts';

const run = (code, input, config = {}, more = {}) =>
  runProcessor(script, { config: { code, ...config }, input, ...more });
const ODD = '"b":1.50,"7":{"z":1e3,"2":-0},"id":9007199254740993,"d":{"$date":"2024-01-01"},"__proto__":1e999';

test.each([
  ['return record', `{${ODD}}`],
  [
    'record.copy = record.id; record.next = record.id + 1n; return record',
    `{${ODD},"copy":9007199254740993,"next":9007199254740994}`,
  ],
  [
    'return { first: 1.5, ...record }',
    '{"b":1.50,"7":{"z":1e3,"2":-0},"id":9007199254740993,"d":{"$date":"2024-01-01"},"__proto__":1e999,"first":1.5}',
  ],
  ['return { id: record.id, b: record.b }', '{"id":9007199254740993,"b":1.50}'],
  ['return [record]', `{${ODD}}`],
])('%s changes nothing else', async (code, expected) => {
  expect((await run(code, [`{${ODD}}`])).text).toEqual({ success: [expected] });
});

test('numbers keep their spelling when they are moved', async () => {
  const input = ['{"l":[{"p":2.50},{"p":1.0}],"x":0.12345678901234567890123}'];
  const { text } = await run(
    'record.l.reverse(); record.n = 1; record.y = record.x; delete record.x; return record',
    input,
  );
  expect(text.success).toEqual(['{"l":[{"p":1.0},{"p":2.50}],"n":1,"y":0.12345678901234567890123}']);
});

test('records keep their order when some become several, and attributes follow', async () => {
  const code =
    'attributes.n = record.n; delete attributes.old; console.log("saw", record); return record.n === 2 ? [{}, {}] : record';
  const result = await run(code, [{ n: 1 }, { n: 2 }, { n: 3 }], {}, { attributes: { old: 'x', kept: 'y' } });
  expect(result.output.success).toEqual([{ n: 1 }, {}, {}, { n: 3 }]);
  expect(result.attributes.success[1]).toEqual({ kept: 'y', n: '2' });
  expect(result.context.lines[0]).toBe('saw {"n":1}');
});

test.each([
  ['throw new Error("no good")', 'script_error', /line 3: Error: no good\./],
  ['record.a.b.c = 1', 'script_error', /line 3: TypeError/],
  ['record.x = 1 * undefined', 'script_error', /"x" is NaN/],
  ['(function f() { f(); })()', 'script_error', /stack overflow/],
  ['while (true) try { for (;;); } catch {}', 'script_timeout', /after 300 ms/],
  ['/(a+)+$/.test("a".repeat(60) + "!")', 'script_timeout', /after 300 ms/],
  ['Array.prototype.indexOf.call({ length: 2 ** 50 }, 1)', 'script_timeout', /after 300 ms/],
  ['globalThis.l = []; for (;;) l.push(new ArrayBuffer(1e6))', 'script_memory', /32 MB/],
  ['return 5', 'script_result', /returned 5/],
  ['for (let n = 0; n < 300; n++) record = { record }', 'script_result', /cannot be kept/],
  ['route("sucess")', 'script_route', /Did you mean "success"/],
])('%s fails its record alone', async (line, code, message) => {
  const source = `record.seen = true;\nif (record.n === 2) {\n${line};\n}\nreturn record;`;
  const result = await run(source, [{ n: 1 }, { n: 2 }, { n: 3 }], { timeLimit: '300ms', memoryLimit: '32MB' });
  expect(result.output).toEqual({ success: [1, 3].map((n) => ({ n, seen: true })), failure: [{ n: 2 }] });
  expect(result.errors).toEqual([{ code, message: expect.stringMatching(message) }]);
});

test('memory that runs out in small pieces fails its record alone', async () => {
  const code = 'const l = []; while (record.n === 1) l.push({ l }); return record';
  const result = await run(code, [{ n: 0 }, { n: 1 }, { n: 2 }], { timeLimit: '20s', memoryLimit: '16MB' });
  expect(result.output).toEqual({ success: [{ n: 0 }, { n: 2 }], failure: [{ n: 1 }] });
  expect(result.errors[0].code).toBe('script_memory');
});

test('the host is not there', async () => {
  const code =
    'return { seen: ["process", "require", "fetch", "std", "os", "setTimeout"].filter((it) => it in globalThis) }';
  expect((await run(code, [{}])).output.success).toEqual([{ seen: [] }]);
});

test('a stop ends a loop at once', async () => {
  const running = run('for (;;); return record', [{}], { timeLimit: '1h' }, { signal: AbortSignal.timeout(300) });
  await expect(running).rejects.toThrow();
});

test.each([
  ['let a;\nreturn (;', /^Line 2: /],
  ['}); return (function () {', /^Line 1: /],
  ['record.a = 1;', /drop every record/],
])('%j is refused before the run', (code, message) => {
  expect(script.config.safeParse({ code }).error.issues[0].message).toMatch(message);
});

test.each([
  'return [record]',
  'const alias = record; return alias',
  'record[record.key] = 1; return record',
  'const { a, ...rest } = record; return rest',
  'return { record }',
  'return record.hasOwnProperty("a") ? record : null',
  '(record?.valueOf)().a = 1; return record',
  '(() => { return record; })().a = 1; return record',
  'arguments[0].a = 1; return record',
  'record = {}; return record',
  'for (const name in record) console.log(name); return record',
  'delete record.a; record.a ??= 1; return record',
  'delete record.a; ({ b: record.a } = { b: 1 }); return record',
  'delete record.a; [record.a] = [1]; return record',
])('%s gets the whole record', (code) => {
  expect(usedFields(code)).toBeUndefined();
});

test('a field that is only read stays as it is', async () => {
  const code = 'record.n = record.l.reduce((sum, { a }) => sum + a, record.l[0].a); record.m = record.l; return record';
  expect((await run(code, ['{"l":[{"a": 1.50}]}'])).text.success).toEqual([
    '{"l":[{"a": 1.50}],"n":3,"m":[{"a":1.50}]}',
  ]);
});

test('a script that gets only the fields that it names gives what it gives with all of them', async () => {
  const statement = fc.constantFrom(
    'record.n = record.a;',
    'record["7"] = 1.5;',
    'record.b = [record.b, 2.5];',
    'delete record.c;',
    'record.a = undefined;',
    'if (Array.isArray(record.c)) record.c.reverse();',
    '{ const { b } = record; if (b === null) return null; }',
    'if (record.a === true) return [{ b: record.b }, {}];',
    'if (record?.b === true) return { c: record.c };',
    'record.sum = record.a * 2;',
    'record.n = record.c;',
    'record.n = record.c?.map?.((it) => it?.b);',
    'if (record.c?.[1]) record.c[1].b++;',
  );
  const value = fc.constantFrom('1.50', '7', 'true', 'null', '"é\\n"', '9007199254740993', '[1.0, {"b":2.50}]');
  const record = fc
    .uniqueArray(fc.tuple(fc.constantFrom('a', 'b', 'c', 'other', '7', '3'), value), { selector: ([name]) => name })
    .map((members) => `{${members.map(([name, json]) => `"${name}":${json}`)}}`);
  const records = fc.array(record, { minLength: 30, maxLength: 30 });
  const property = fc.asyncProperty(
    fc.array(statement, { minLength: 2, maxLength: 5 }),
    records,
    async (lines, input) => {
      const code = `${lines.join(' ')} return record;`;
      expect(usedFields(code)).toBeDefined();
      const [some, all] = await Promise.all(
        [code, `void record; ${code}`].map((it) => run(it, input, {}, { batchSize: 5 })),
      );
      expect([some.text, some.errors]).toEqual([all.text, all.errors]);
    },
  );
  await fc.assert(property, { seed: 21, numRuns: 8 });
});
