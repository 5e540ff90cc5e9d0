import { formatPath, quote } from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import { defineProcessor, Fault, filePath, jsonObject, setting } from '@millrace/sdk';
import type { ErrorObject } from 'ajv';
import { z } from 'zod';
import { parsePlain } from './plain-data.ts';
import { compileSchema } from './schema.ts';

const MOST_REASONS = 5;

function explain(
  { instancePath, params, message }: ErrorObject,
  batch: Batch,
  index: number,
): [field: string, reason: string] {
  const steps = instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const named: string | undefined = params.missingProperty ?? params.additionalProperty ?? params.unevaluatedProperty;
  const field = formatPath(named === undefined ? steps : [...steps, named]);
  if (named !== undefined) return [field, `${field} is ${'missingProperty' in params ? 'missing' : 'not allowed'}.`];
  const [first, ...rest] = steps;
  if (first === undefined || !field) return [field, `The record ${message}.`];
  return [field, `${field} ${message}, but is ${quote(batch.get(index, [first, ...rest]))}.`];
}

export const validateRecord = defineProcessor({
  type: 'ValidateRecord',
  category: 'route',
  form: 'step',
  effects: 'none',
  icon: 'shield-check',
  summary: 'Checks each record against a JSON Schema.',
  description:
    'Records are never changed. An invalid one gets the attributes `validation.field`, the first field at fault, ' +
    'and `validation.error`, with up to five reasons. The schema is of draft 2020-12, unless `$schema` names ' +
    '2019-09, 07 or 06. Numbers are compared exactly; typed numbers are numbers, and dates and ObjectIds are ' +
    'strings. Formats such as `email` and `date-time` are checked. Patterns run in linear time, so they have no ' +
    'lookaround or backreference, and a `$ref` must point inside the schema.',
  keywords: ['json schema', 'check', 'verify', 'required', 'quality', 'contract', 'ValidateJson'],
  keySettings: ['schemaFile'],
  config: z
    .strictObject({
      schema: setting(jsonObject().optional(), 'Schema', 'The JSON Schema that each record must fit.', {
        widget: 'json',
        placeholder: '{"required": ["id"]}',
      }),
      schemaFile: setting(filePath().optional(), 'Schema file', 'A file with the schema, read when the run starts.', {
        widget: 'filePath',
        placeholder: 'Instead of Schema',
      }),
    })
    .refine(({ schema, schemaFile }) => (schema === undefined) !== (schemaFile === undefined), {
      path: ['schema'],
      message: 'Give either a schema or a schema file.',
    }),
  relationships: { valid: 'Records that fit the schema.', invalid: 'The others, with the reason as an attribute.' },
  examples: [
    {
      title: 'Orders need an id and a positive total',
      config: { schema: { required: ['id'], properties: { total: { type: 'number', exclusiveMinimum: 0 } } } },
      input: [{ id: 1, total: 9.5 }, { id: 2, total: -1 }, { total: 3 }],
      output: { valid: [{ id: 1, total: 9.5 }], invalid: [{ id: 2, total: -1 }, { total: 3 }] },
    },
  ],
  problems(config, context) {
    const name = config.schema ? 'schema' : 'schemaFile';
    try {
      const { doubts } = compileSchema(config, context);
      return doubts.map((message) => ({ setting: name, code: 'ignored_in_schema', message, severity: 'warning' }));
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      return [{ setting: name, code: error.code, message: error.message }];
    }
  },
  start(config, context) {
    const { validate, fields } = compileSchema(config, context);
    return {
      onBatch(batch) {
        // With a name such as $date, the other fields decide whether the record itself is a typed value.
        const texts = batch.texts(batch.fieldNames().some((name) => name[0] === '$') ? undefined : fields);
        const isRechecked = batch.attributeNames().includes('validation.error');
        const report = (index: number, field?: string, reason?: string): void => {
          batch.setAttribute(index, 'validation.field', field);
          batch.setAttribute(index, 'validation.error', reason);
        };
        batch.each((index) => {
          const isValid = validate(parsePlain(texts[index] as string));
          batch.route(index, isValid ? 'valid' : 'invalid');
          if (isValid) return isRechecked ? report(index) : undefined;
          const reasons = (validate.errors ?? []).slice(0, MOST_REASONS).map((error) => explain(error, batch, index));
          report(index, reasons[0]?.[0], [...new Set(reasons.map(([, reason]) => reason))].join(' '));
        });
      },
    };
  },
});
