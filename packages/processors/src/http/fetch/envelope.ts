// What a JSON response says around its records: of errors, and of further pages.

import { type FieldPath, isObject, quote, type Value } from '@millrace/records';

const DEEPEST = 5;
const ERROR_NAME = /^(errors?|error_?(message|msg|code|description)|exception|fault)$/i;
const STATUS_NAME = /^(code|err_?code|status(_?code)?|message|msg)$/i;
const SUCCESS_NAME = /^(ok|success)$/i;

export type Field = [path: FieldPath, value: Value];

export const nameOf = ([path]: Field): string => path.at(-1) as string;

/** The fields of an object and of the objects in it, but for those of the records. */
export function fieldsAround(value: Value | undefined, records: Value | undefined, path: string[] = []): Field[] {
  if (!isObject(value) || path.length === DEEPEST) return [];
  return [...value].flatMap(([name, inner]): Field[] => {
    const place = [...path, name] as unknown as FieldPath;
    return [[place, inner], ...(inner === records ? [] : fieldsAround(inner, records, [...place]))];
  });
}

/** Whether a field has anything to say. APIs fill theirs with null, false, 0, "" or [] when all is well. */
export function isFilled(value: Value | undefined): boolean {
  if (Array.isArray(value)) return value.length > 0;
  return isObject(value) ? [...value.values()].some(isFilled) : Boolean(value) && value !== '0';
}

/** The error that a response reports in spite of its status, as the end of a sentence. */
export function reportedError(document: Value | undefined, records: Value | undefined): string | undefined {
  for (const [name, value] of isObject(document) ? document : []) {
    const isError =
      (ERROR_NAME.test(name) && value !== records && isFilled(value)) ||
      (SUCCESS_NAME.test(name) && value === false) ||
      (name === 'status' && typeof value === 'string' && /^(error|fail)/i.test(value));
    if (isError) return `it reports an error: ${name} is ${quote(value)}`;
  }
  return undefined;
}

/** What the fields that tell how a request went say, in whatever words the API has for that. */
export function statusIn(document: Value | undefined): string {
  const fields = isObject(document)
    ? [...document].filter(([name, value]) => STATUS_NAME.test(name) && isFilled(value))
    : [];
  return fields.map(([name, value]) => `${name} is ${quote(value)}`).join(', ');
}
