import { join } from 'node:path';
import { extractSubFlow, formatFlow, readFlow } from '@millrace/flow';
import { builtIn } from '@millrace/processors';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../../../test-support/scratch-folder.ts';
import { runFlow } from '../../library/index.ts';
import { checkFlow } from '../checked-file.ts';

/** Connections are written `from:relationship>to.input`. */
function flow(processors, connections, more = {}) {
  const spelled = connections.map((text) => {
    const [, from, relationship, to, input] = /^(\w+)(?::(\w+))?>(\w+)(?:\.(\w+))?$/.exec(text);
    return { from, to, input, relationships: relationship && [relationship] };
  });
  return JSON.stringify({ millrace: 1, processors, connections: spelled, ...more });
}
const [input, output] = [{ type: 'Input' }, { type: 'Output' }];
const step = (file, parameters, more) => ({ type: 'SubFlow', config: { flow: file, parameters }, ...more });
const around = (middle, more) => flow({ in: input, middle, out: output }, ['in>middle', 'middle:out>out'], more);
const just = (middle, more) => flow({ in: input, middle, out: output }, ['in>middle', 'middle>out'], more);
const tag = just(
  { type: 'Merge', config: { fields: { '#{name}': true } } },
  { parameters: { name: { default: 'seen' } } },
);

async function run(files, options) {
  const folder = await scratchFolder(files);
  const result = { failures: [] };
  const onFailure = ({ processor, record }) => result.failures.push([processor, record]);
  for await (const { output, record } of runFlow(join(folder, 'main.json'), { onFailure, ...options }).entries()) {
    result[output] = [...(result[output] ?? []), record];
  }
  return result;
}

async function check(files, more) {
  return checkFlow({ file: join(await scratchFolder(files), 'main.json'), registry: builtIn, ...more });
}
const codes = ({ problems }) => problems.map(({ severity, code, path }) => `${severity} ${code} ${path.join('.')}`);

test('each step has its own parameters, at any depth', async () => {
  const files = {
    'tag.json': tag,
    'twice.json': flow(
      { in: input, a: step('tag.json'), b: step('tag.json', { name: '#{second}' }), out: output },
      ['in>a', 'a:out>b', 'b:out>out'],
      { parameters: { second: {} } },
    ),
    'main.json': around(step('twice.json', { second: 'by #{who}' }), { parameters: { who: {} } }),
  };
  const { out } = await run(files, { input: [{ id: 1 }], parameters: { who: 'me' } });
  expect(out).toEqual([{ id: 1, seen: true, 'by me': true }]);
});

test('inputs and outputs go by name', async () => {
  const files = {
    'cross.json': flow({ left: input, right: input, l: output, r: output, copy: output }, [
      'left>r',
      'right>l',
      'right>copy',
    ]),
    'main.json': flow(
      { a: input, b: input, cross: step('cross.json', {}, { discard: ['copy'] }), l: output, r: output },
      ['a>cross.left', 'b>cross.right', 'cross:l>l', 'cross:r>r'],
    ),
  };
  expect(await run(files, { inputs: { a: [{ a: 1 }], b: [{ b: 1 }] } })).toEqual({
    failures: [],
    l: [{ b: 1 }],
    r: [{ a: 1 }],
  });
});

test('a failure is held where it happened, unless a step around it takes it', async () => {
  const files = {
    'set.json': just({ type: 'UpdateRecord', config: { set: { 'a.b': 'x' } } }),
    'wrap.json': around(step('set.json')),
  };
  const options = { input: [{ a: 1 }] };
  expect(await run({ ...files, 'main.json': around(step('wrap.json')) }, options)).toEqual({
    failures: [['middle/middle/middle', { a: 1 }]],
  });
  const taking = flow({ in: input, s: step('wrap.json'), out: output, bad: output }, [
    'in>s',
    's:out>out',
    's:failure>bad',
  ]);
  expect(await run({ ...files, 'main.json': taking }, options)).toEqual({ failures: [], bad: [{ a: 1 }] });
  const dropping = around(step('wrap.json', {}, { discard: ['failure'] }));
  expect(await run({ ...files, 'main.json': dropping }, options)).toEqual({ failures: [] });
});

test('a path starts at the folder of the file that gives it, and each step has its own services', async () => {
  const lookUp = just(
    { type: 'LookupRecord', config: { service: 'table', keys: { id: '/id' }, resultPath: '/#{into}' } },
    {
      parameters: { table: { default: 'table.csv' }, into: {} },
      services: {
        table: { type: 'FileLookupService', config: { path: '#{table}', keyField: 'id', valueField: 'place' } },
      },
    },
  );
  const steps = {
    a: step('lib/find.json', { into: 'a' }),
    b: step('lib/find.json', { into: 'b', table: 'table.csv' }),
  };
  const files = {
    'lib/find.json': lookUp,
    'lib/table.csv': 'id,place\n1,inner\n',
    'table.csv': 'id,place\n1,outer\n',
    'main.json': flow({ in: input, ...steps, out: output }, ['in>a', 'a:out>b', 'b:out>out']),
  };
  expect((await run(files, { input: [{ id: 1 }] })).out).toEqual([{ id: 1, a: 'inner', b: 'outer' }]);
});

test('a flow that includes itself is an error, however indirectly', async () => {
  const checked = await check({
    'main.json': around(step('a.json')),
    'a.json': around(step('lib/b.json')),
    'lib/b.json': around(step('../main.json')),
  });
  expect(codes(checked)).toEqual(['error sub_flow_cycle processors.middle.config.flow']);
  expect(checked.problems[0].message).toContain('main.json includes a.json includes b.json includes main.json');
  expect(codes(await check({ 'main.json': around(step('./main.json')) }))).toEqual(codes(checked));
});

test('depth and size have limits', async () => {
  const levels = (count, make) =>
    Object.fromEntries([
      ...Array.from({ length: count }, (_, at) => [at ? `${at}.json` : 'main.json', make(step(`${at + 1}.json`))]),
      [`${count}.json`, tag],
    ]);
  expect(codes(await check(levels(10, around)))).toEqual([]);
  expect(codes(await check(levels(11, around)))).toEqual(['error sub_flow_too_deep processors.middle.config.flow']);
  const wide = (next) => flow(Object.fromEntries(Array.from('abcdefgh', (id) => [id, next])), []);
  expect(codes(await check(levels(9, wide))).join()).toMatch(/^error sub_flow_too_large processors.a.config.flow$/);
});

test.each([
  [step('none.json'), 'error unreadable_sub_flow processors.middle.config.flow'],
  [step('torn.json'), 'error unreadable_sub_flow processors.middle.config.flow'],
  [step('torn.json', {}, { disabled: true }), 'warning unreadable_sub_flow processors.middle.config.flow'],
  [step('wrong.json'), 'error missing_setting processors.middle.config.flow'],
  [step('wrong.json', {}, { disabled: true }), 'warning missing_setting processors.middle.config.flow'],
  [step('needy.json'), 'error parameter_without_value processors.middle.config.flow'],
  [step('tag.json', { nmae: 'x' }), 'error unknown_parameter processors.middle.config.parameters.nmae'],
  [step('two.json'), 'error missing_input connections.0'],
  [step('more.json'), 'error unhandled_relationship processors.middle'],
])('%j has the problem %s', async (middle, problem) => {
  const checked = await check({
    'main.json': around(middle),
    'tag.json': tag,
    'torn.json': tag.slice(0, 40),
    'wrong.json': just({ type: 'Omit' }),
    'needy.json': just({ type: 'Omit', config: { fields: '#{fields}' } }, { parameters: { fields: {} } }),
    'two.json': flow({ a: input, b: input, out: output }, ['a>out', 'b>out']),
    'more.json': flow({ in: input, out: output, rest: output }, ['in>out', 'in>rest']),
  });
  expect(codes(checked)).toEqual([problem]);
});

test("a sub-flow's secret comes from the environment, which gives it nothing else", async () => {
  const inner = just(
    { type: 'Merge', config: { fields: { key: '#{key}', name: '#{name}' } } },
    { parameters: { key: { secret: true }, name: { default: 'own' } } },
  );
  const environment = { MILLRACE_PARAM_KEY: 'hush', MILLRACE_PARAM_NAME: 'for the outer flow' };
  const { prepared } = await check({ 'main.json': around(step('inner.json')), 'inner.json': inner }, { environment });
  expect(prepared.bound.processors['middle/middle'].config.fields).toEqual({ key: 'hush', name: 'own' });
  expect(prepared.secrets).toEqual(['hush']);
});

test('whichever processors are made a sub-flow, the flow gives the same records', async () => {
  const whole = flow(
    {
      in: input,
      sort: { type: 'Route', config: { routes: { big: '${n:gt(#{least})}' } } },
      set: { type: 'UpdateRecord', config: { set: { 'a.b': 1 } } },
      find: { type: 'LookupRecord', config: { service: 'names', keys: { n: '/n' }, resultPath: '/name' } },
      out: output,
      bad: output,
    },
    ['in>sort', 'sort:big>set', 'sort:unmatched>find', 'set>find', 'set:failure>bad', 'find>out'],
    {
      parameters: { least: { default: 9 } },
      services: { names: { type: 'SimpleKeyValueLookupService', config: { entries: { 1: 'one' } } } },
    },
  );
  const options = { input: [{ n: 1 }, { n: 5 }, { n: 6, a: 0 }], parameters: { least: 2 } };
  for (const chosen of ['sort', 'set', 'find', 'sort set', 'sort find', 'set find', 'sort set find']) {
    const { subFlow, replaced } = extractSubFlow(readFlow(whole).flow, chosen.split(' '), 'Part', builtIn.catalogue());
    const files = { 'part.json': formatFlow(subFlow), 'main.json': formatFlow(replaced('part', 'part.json')) };
    expect(codes(await check(files)), chosen).toEqual([]);
    const { out, ...rest } = await run(files, options);
    expect({ out: out.sort((a, b) => a.n - b.n), ...rest }, chosen).toEqual({
      out: [
        { n: 1, name: 'one' },
        { n: 5, a: { b: 1 } },
      ],
      bad: [{ n: 6, a: 0 }],
      failures: [],
    });
  }
});

test('a source waits inside a sub-flow, for a sub-flow, and with its step', async () => {
  const make = (n, after) => ({ type: 'GenerateRecords', config: { records: [{ n }] }, after });
  const files = {
    'pair.json': flow({ a: make(3, ['b']), b: make(2), out: output }, ['a>out', 'b>out']),
    'main.json': flow(
      { a: make(4, ['pair']), pair: step('pair.json', undefined, { after: ['b'] }), b: make(1), out: output },
      ['a>out', 'pair:out>out', 'b>out'],
    ),
  };
  expect((await run(files)).out.map(({ n }) => n)).toEqual([1, 2, 3, 4]);
});
