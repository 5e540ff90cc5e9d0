// What the steps that take values out of a text share.
import { isObject, plainText, quote, RecordError, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { RecordPath } from '@millrace/records/languages';
import { fieldPath, setting, valuePath } from '@millrace/sdk';
import { z } from 'zod';

export const extractionSettings = () => ({
  field: setting(valuePath().prefault('text'), 'Text field', 'The field that holds the text, or a RecordPath.'),
  into: setting(z.enum(['fields', 'attributes']).default('fields'), 'Put them in', 'Where the values go.', {
    advanced: true,
    labels: { fields: 'Fields', attributes: 'Attributes' },
  }),
});

/** Reports the names in a setting that are to be fields, and are no paths. */
export function checkNames(names: string[], key: string, context: z.RefinementCtx): void {
  for (const name of names) {
    const problem = fieldPath().safeParse(name).error?.issues[0];
    if (problem) context.addIssue({ code: 'custom', path: [key, name], message: problem.message });
  }
}

/** Undefined if the field is absent or null. */
export function textIn(batch: StepBatch, index: number, field: RecordPath): string | undefined {
  const value: Value | undefined = field.value(batch, index);
  if (!Array.isArray(value) && !isObject(value)) return value == null ? undefined : plainText(value);
  throw new RecordError('not_text', `${field.source} is ${quote(value)}, which is not text.`);
}
