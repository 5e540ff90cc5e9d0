import { type FieldPath, stringify, type Value } from '@millrace/records';
import { Batch } from '@millrace/records/batch';
import { compileAnyValue, compiledEntries, Fault, setting } from '@millrace/sdk';
import type { z } from 'zod';
import { dialectOf } from './address.ts';
import { sqlProblem } from './statement.ts';

export const parametersSetting = setting(
  compiledEntries(
    (name, given) => ({ name: name.replace(/^:/, ''), written: stringify(given), value: compileAnyValue(given) }),
    { value: { title: 'Value', widget: 'expression', yields: 'value' } },
  ).optional(),
  'Parameters',
  'For each :name in the SQL, a value, a RecordPath such as /id, or an expression. It is bound, and never becomes SQL.',
  { keyTitle: 'Name' },
);

export type WithParameters = { parameters?: z.output<typeof parametersSetting> };
export type Values = ReadonlyMap<string, Value | undefined>;

export function checkSql(
  config: { uri: string } & WithParameters,
  [name, sql]: [setting: 'query' | 'statement', sql: string | undefined],
  context: z.RefinementCtx,
): void {
  const dialect = dialectOf(config.uri);
  const given = config.parameters?.map((parameter) => parameter.name) ?? [];
  const message = dialect && sql !== undefined && sqlProblem(sql, dialect, given, name === 'query');
  if (message) context.addIssue({ code: 'custom', path: [name], message });
}

export const fieldsRead = ({ parameters = [] }: WithParameters): FieldPath[] =>
  parameters.flatMap(({ value }) => ('literal' in value ? [] : value.reads));

export function valuesFor({ parameters = [] }: WithParameters, batch: Batch, index: number): Values {
  return new Map(
    parameters.map(({ name, value }) => [name, 'literal' in value ? value.literal : value.value(batch, index)]),
  );
}

/** For a processor that has no input. */
export function valuesAlone(config: WithParameters): Values {
  const [field] = fieldsRead(config);
  if (!field) return valuesFor(config, Batch.of([{}]), 0);
  const advice = 'Connect an input, or give the parameter a fixed value.';
  throw new Fault('no_input', `A parameter reads the field "${field.join('.')}", but no records come in. ${advice}`);
}
