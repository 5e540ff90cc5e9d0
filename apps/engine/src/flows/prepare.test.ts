import { extractSecrets, formatFlow, formatPlace, readFlow } from '@millrace/flow';
import { ExactNumber, stringify } from '@millrace/records';
import { duration, filePath, jsonObject, Registry, secret, serviceId, setting } from '@millrace/sdk';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { prepareFlow } from './prepare.ts';

const type = (name, form, shape, relationships = { success: '' }) => ({
  type: name,
  form,
  config: z.strictObject(shape),
  relationships,
  examples: [],
});

const registry = new Registry(
  [
    type('Reader', 'source', { path: setting(filePath(), 'Path', 'The file to read.') }),
    type('Writer', 'sink', {
      path: filePath().optional(),
      size: z.number().int().min(1).optional(),
      quiet: z.boolean().optional(),
      label: z.string().optional(),
      names: z.array(z.string()).optional(),
      fields: jsonObject().optional(),
      types: z.union([z.literal('infer'), z.record(z.string(), z.enum(['integer', 'date']))]).optional(),
      wait: duration().optional(),
      uri: z.string().optional(),
      password: secret().optional(),
    }),
    type('Finder', 'step', { service: serviceId('lookup') }, { matched: '', unmatched: '' }),
  ],
  [
    { type: 'Table', provides: 'lookup', config: z.strictObject({}) },
    { type: 'Mailer', provides: 'mail', config: z.strictObject({}) },
  ],
);

const read = { type: 'Reader', config: { path: 'in.csv' } };

function flowOf(config, rest = {}) {
  const processors = { read, write: { type: 'Writer', config }, ...rest.processors };
  const connections = [{ from: 'read', to: 'write' }];
  const { flow, problems } = readFlow(stringify({ millrace: 1, connections, ...rest, processors }));
  expect(problems).toEqual([]);
  return flow!;
}

const prepare = (flow, more = {}) =>
  prepareFlow({ file: '/flows/a.json', flow, registry, workingDirectory: '/home/work', ...more });
const summary = (flow, more = {}) => prepare(flow, more).problems.map((it) => `${it.code} ${formatPlace(it.path)}`);
const messages = (flow, more = {}) => prepare(flow, more).problems.map(({ message }) => message);

function bound(config, given, parameter = {}) {
  const prepared = prepare(flowOf(config, { parameters: { p: parameter } }), { given: given && { p: given } });
  expect(prepared.problems).toEqual([]);
  return prepared.bound.processors.write?.config;
}

describe('parameters', () => {
  test('come from -p, the environment, the secret store and the default, in that order', () => {
    const flow = flowOf({ label: '#{myKey}' }, { parameters: { myKey: { secret: true, default: 'd' } } });
    const origins = [
      ['given', { myKey: 'a' }],
      ['environment', { MILLRACE_PARAM_MY_KEY: 'b' }],
      ['storedSecrets', { myKey: 'c' }],
    ];
    const labels = [0, 1, 2, 3].map(
      (skip) => prepare(flow, Object.fromEntries(origins.slice(skip))).bound.processors.write?.config.label,
    );
    expect(labels).toEqual(['a', 'b', 'c', 'd']);
  });

  test.each([
    [{ size: '#{p}' }, '25', { size: 25 }],
    [{ size: '#{p}' }, '25.0', { size: 25 }],
    [{ quiet: '#{p}' }, 'True', { quiet: true }],
    [{ label: '#{p}' }, '007', { label: '007' }],
    [{ names: '#{p}' }, 'a, 2', { names: ['a', '2'] }],
    [{ names: '#{p}' }, '["a,b"]', { names: ['a,b'] }],
    [{ types: '#{p}' }, 'infer', { types: 'infer' }],
    [{ types: '#{p}' }, '{"n":"date"}', { types: { n: 'date' } }],
    [{ fields: '#{p}' }, '{"n":1.50}', { fields: { n: new ExactNumber('1.50') } }],
    [{ fields: { '#{p}': '#{p}' } }, '12', { fields: { 12: '12' } }],
    [{ label: '##{p} #{p} ###{p} # ##' }, '$&#{p}', { label: '#{p} $&#{p} #$&#{p} # ##' }],
    [{ uri: 'db://app:#{p}@host/#{p}' }, 'a@b', { uri: 'db://app:a%40b@host/a@b' }],
    [{ path: '#{p}' }, 'out.csv', { path: '/home/work/out.csv' }],
    [{ path: '#{p}/a.csv' }, '../out', { path: '/home/out/a.csv' }],
    [{ path: 'out/#{p}' }, 'a.csv', { path: 'out/a.csv' }],
    [{ path: '#{p}' }, '-', { path: '-' }],
  ])('%j with %j', (config, given, expected) => {
    expect(bound(config, given)).toEqual(expected);
  });

  test('a default keeps its path relative to the flow, and lends its type where any would do', () => {
    expect(bound({ path: '#{p}' }, undefined, { default: 'a.csv' })).toEqual({ path: 'a.csv' });
    expect(bound({ fields: { n: '#{p}' }, label: '#{p}' }, '7', { default: 1 })).toEqual({
      fields: { n: 7 },
      label: '7',
    });
    expect(bound({ label: '#{p}', size: new ExactNumber('10.0') }, undefined, { default: 1 })).toEqual({
      label: '1',
      size: 10,
    });
  });

  test('each slip is reported once', () => {
    const flow = flowOf({ size: '#{size}', wait: '#{constructor}' }, { parameters: { size: {}, spare: {} } });
    expect(summary(flow, { given: { sise: '1' } })).toEqual([
      'unknown_parameter parameters',
      'parameter_without_value processors.write.config.size',
      'undeclared_parameter processors.write.config.wait',
      'unused_parameter parameters.spare',
    ]);
    expect(messages(flow, { given: { sise: '1' } })[0]).toMatch(/Did you mean "size"/);
  });
});

describe('validation', () => {
  test.each([
    [{ size: 'many' }, 'The setting "size" of "write" must be a number, but is "many".'],
    [{ size: 0 }, 'The setting "size" of "write" must be at least 1.'],
    [{ size: 1.5 }, 'The setting "size" of "write" must be a whole number, but is 1.5.'],
    [{ path: '' }, 'The setting "path" of "write" must not be empty.'],
    [{ types: { n: 'int' } }, 'The setting "types.n" of "write" must be "integer" or "date", but is "int".'],
    [{ types: 3 }, 'The setting "types" of "write" must be "infer" or an object in braces, but is 3.'],
    [{ wait: '5' }, '"write", setting "wait": "5" is not a duration. Write it like 500ms, 10s or 5m.'],
    [{ wait: 5 }, 'The setting "wait" of "write" must be a duration with its unit, such as "10s", but is 5.'],
    [{ lable: 'a' }, '"write" has an unknown setting "lable". Did you mean "label"?'],
  ])('of the settings %j', (config, message) => {
    expect(messages(flowOf(config))).toEqual([message]);
  });

  test('a missing setting is explained, unless it is only misspelt', () => {
    const withReader = (config) => flowOf({}, { processors: { read: { type: 'Reader', config } } });
    expect(messages(withReader({}))).toEqual(['"read" needs the setting "path". The file to read.']);
    expect(summary(withReader({ pth: 'a' }))).toEqual(['unknown_setting processors.read.config.pth']);
  });

  test('finds every problem of a graph at once', () => {
    const flow = flowOf(
      {},
      {
        services: { mail: { type: 'Mailer' }, spare: { type: 'Table' } },
        processors: {
          odd: { type: 'writer' },
          find: { type: 'Finder', config: { service: 'mail' }, discard: ['matchd'] },
          lone: { type: 'Finder', config: { service: 'constructor' }, discard: ['matched', 'unmatched'] },
        },
        connections: [
          { from: 'read', to: 'find', limitBytes: '12' },
          { from: 'read', to: 'find' },
          { from: 'find', to: 'write', relationships: ['matched', 'success'] },
          { from: 'write', to: 'read' },
          { from: 'write', to: 'toString' },
        ],
      },
    );
    expect(summary(flow)).toEqual([
      'unknown_type processors.odd.type',
      'wrong_service processors.find.config.service',
      'unknown_service processors.lone.config.service',
      'unused_service services.spare',
      'invalid_size connections[0].limitBytes',
      'repeated_connection connections[1]',
      'unknown_relationship connections[2].relationships[1]',
      'connection_into_source connections[3].to',
      'unknown_processor connections[4].to',
      'unknown_relationship processors.find.discard[0]',
      'unhandled_relationship processors.find',
      'no_input processors.lone',
    ]);
    expect(messages(flow)[0]).toMatch(/Did you mean "Writer"/);
    expect(prepare(flow).problems.at(-2)?.relationship).toBe('unmatched');
  });

  test('an unfinished processor that is disabled blocks nothing', () => {
    const flow = flowOf({}, { processors: { write: { type: 'Writer', disabled: true, config: { size: 0 } } } });
    expect(prepare(flow).problems).toMatchObject([{ code: 'invalid_setting', severity: 'warning' }]);
  });

  test('a flow needs a source', () => {
    expect(summary(readFlow('{"millrace": 1}').flow)).toEqual(['no_source processors']);
  });

  test.each([
    [{ every: '5m' }, undefined],
    [{ cron: '30 6 * * MON-FRI', timeZone: 'Asia/Kolkata' }, undefined],
    [{}, /needs one of/],
    [{ every: '0s' }, /above zero/],
    [{ cron: '61 * * * *' }, /not a cron expression/],
    [{ cron: '0 0 30 2 *' }, /never comes/],
    [{ cron: '* * * * *', timeZone: 'Europe/Pari' }, /Did you mean "Europe\/Paris"/],
  ])('of the schedule %j', (schedule, message) => {
    const flow = flowOf({}, { processors: { read: { ...read, schedule } } });
    expect(messages(flow)).toEqual(message ? [expect.stringMatching(message)] : []);
  });

  test('only a source has a schedule', () => {
    const flow = flowOf({}, { processors: { write: { type: 'Writer', schedule: { every: '1s' } } } });
    expect(summary(flow)).toEqual(['invalid_schedule processors.write.schedule']);
  });
});

describe('secrets', () => {
  test('are in no message and not among the parameters that are kept', () => {
    const config = { size: '#{key}', wait: '#{key}', uri: '#{uri}', password: '#{plain}' };
    const flow = flowOf(config, { parameters: { key: { secret: true }, uri: {}, plain: {} } });
    const given = { key: `"tulip${'x'.repeat(99)}`, uri: 'db://app:tulip%21@host', plain: 'tulip3' };
    const { problems, parameters, secrets } = prepare(flow, { given });
    expect(problems).toHaveLength(2);
    expect(JSON.stringify([problems, parameters])).not.toContain('tulip');
    expect(secrets).toEqual([given.key, 'tulip%21', 'tulip3', 'tulip!']);
  });

  test.each([
    [{ password: 'tulip##{x}' }, {}, { write_password: 'tulip#{x}' }],
    [{ pasword: 'x', apiKey: 'tulip' }, {}, { write_apiKey: 'tulip' }],
    [{ uri: 'db://app:tul%40ip@host/a?appName=a@b' }, {}, { write_uri_password: 'tul%40ip' }],
    [{ uri: 'db://host/?keyFilePassword=tulip' }, {}, { write_uri_keyFilePassword: 'tulip' }],
    [{ uri: 'db://app:tulip@#{host}/a' }, { host: { default: 'h' } }, { write_uri_password: 'tulip' }],
    [{ uri: '#{db}' }, { db: { default: 'db://app:tulip@host' } }, { db: 'db://app:tulip@host' }],
    [{ password: '#{word}' }, { word: { default: 'tulip' } }, { word: 'tulip' }],
    [{ password: 'tulip' }, { write_password: { secret: true } }, { write_password: 'tulip' }],
    [
      { password: 'tulip', label: '#{write_password}' },
      { write_password: { default: 'a' } },
      { write_password_2: 'tulip' },
    ],
    [{ uri: 'http://host:8080/@ann', fields: { password: 'data' }, password: '' }, {}, {}],
  ])('are moved out of %j, which then means the same', (config, parameters, values) => {
    const flow = flowOf(config, { parameters });
    const extracted = extractSecrets(flow, registry.catalogue());
    expect(extracted.values).toEqual(values);
    expect(formatFlow(extracted.flow)).not.toMatch(/tu\/?l@?ip/);
    expect(prepare(extracted.flow, { storedSecrets: values }).bound.processors).toEqual(prepare(flow).bound.processors);
    expect(extractSecrets(extracted.flow, registry.catalogue()).values).toEqual({});
  });
});
