import type { Sample } from '@millrace/flow/api';
import {
  decodeValue,
  formatPath,
  getIn,
  isObject,
  PathError,
  parsePath,
  plainText,
  typeOf,
  type Value,
  type ValueType,
} from '@millrace/records';

const MOST_FIELDS = 2000;

export interface SampleField {
  path: string;
  type: ValueType;
  /** Its value in each sample that has it. */
  values: Value[];
  example: string;
}

export interface SampleFields {
  given: Sample[];
  records: Value[];
  fields: SampleField[];
}

/** The fields of the samples, in the order in which they first appear. A list is entered by its first item. */
export function fieldsOf(samples: Sample[]): SampleFields {
  const records = samples.map(({ record }) => decodeValue(record));
  const found = new Map<string, Value[]>();
  const visit = (value: Value, steps: string[]): void => {
    const children = isObject(value)
      ? [...value]
      : Array.isArray(value)
        ? value.slice(0, 1).map((item) => ['0', item] as const)
        : [];
    for (const [name, child] of children) {
      const path = formatPath([...steps, name]);
      if (found.size >= MOST_FIELDS && !found.has(path)) continue;
      found.set(path, [...(found.get(path) ?? []), child]);
      visit(child, [...steps, name]);
    }
  };
  for (const record of records) visit(record, []);
  const fields = Array.from(found, ([path, values]) => {
    const example = values.find((value) => value !== null) ?? null;
    return { path, values, type: typeOf(example), example: plainText(example).slice(0, 60) };
  });
  return { given: samples, records, fields };
}

/** Whether there are samples and none has this field. What is not a simple path is left to the engine. */
export function isUnseen({ records }: SampleFields, text: string): boolean {
  if (/^\w+\(|[*=<>]/.test(text)) return false;
  try {
    const path = parsePath(text);
    return records.length > 0 && !text.includes('#{') && records.every((record) => getIn(record, path) === undefined);
  } catch (error) {
    if (error instanceof PathError) return false;
    throw error;
  }
}

const SPELLINGS: [type: string, pattern: RegExp][] = [
  ['integer', /^(0|-?[1-9]\d*)$/],
  ['number', /^-?(0|[1-9]\d*)(\.\d+)?$/],
  ['boolean', /^(true|false)$/i],
  ['date', /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$/],
  ['objectId', /^[\da-f]{24}$/i],
];

/** A type for each text field whose samples all spell one. A leading zero, as in a postcode, keeps a field text. */
export function suggestTypes({ fields }: SampleFields): Record<string, string> {
  const suggestions = fields.flatMap(({ path, values }) => {
    const filled = values.filter((value) => value !== '' && value !== null);
    const [type] =
      SPELLINGS.find(([, pattern]) => filled.every((value) => typeof value === 'string' && pattern.test(value))) ?? [];
    return type && filled.length > 0 ? [[path, type]] : [];
  });
  return Object.fromEntries(suggestions);
}
