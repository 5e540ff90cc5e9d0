import { parseDuration, parseSize, type SettingHints } from '@millrace/flow';
import { type Json, type JsonObject, PathError, parsePath } from '@millrace/records';
import { z } from 'zod';

/** Gives a setting its label, its help text and any other hints for the editor's form. */
export function setting<Schema extends z.ZodType>(
  schema: Schema,
  title: string,
  description: string,
  hints: SettingHints = {},
): Schema {
  return schema.meta({ ...schema.meta(), title, description, ...hints });
}

export function fieldPath() {
  return z
    .string()
    .meta({ widget: 'fieldPath' })
    .transform((text, context) => {
      try {
        return parsePath(text);
      } catch (error) {
        if (!(error instanceof PathError)) throw error;
        context.addIssue(`${error.message}.`);
        return z.NEVER;
      }
    });
}

/** One letter before the colon is a drive. */
export const isUrl = (text: string): boolean => /^\s*[a-z][a-z\d+.-]+:\/\//i.test(text);

const NOT_A_URL =
  'This is a URL, and only paths on this machine work here. Copy or mount the file, or use HttpFetch for http and https.';

export function filePath() {
  return z
    .string()
    .min(1)
    .refine((path) => !isUrl(path), NOT_A_URL)
    .meta({ widget: 'filePath' });
}

export function secret() {
  return z.string().meta({ widget: 'secret' });
}

/** The id of a service that provides this kind of thing. */
export function serviceId(needs: string) {
  return z.string().min(1).meta({ widget: 'service', needs });
}

function quantity(widget: 'duration' | 'size', parse: (text: string) => number | undefined, examples: string) {
  return z
    .string()
    .meta({ widget })
    .transform((text, context) => {
      const amount = parse(text);
      if (amount === undefined) context.addIssue(`"${text}" is not a ${widget}. Write it like ${examples}.`);
      return amount ?? z.NEVER;
    });
}

/** Parses to milliseconds. Give its default with `.prefault('1s')`. */
export function duration() {
  return quantity('duration', parseDuration, '500ms, 10s or 5m');
}

/** Parses to bytes. */
export function size() {
  return quantity('size', parseSize, '512KB or 100MB');
}

/** Any JSON, with numbers exactly as written. */
export function jsonValue(): z.ZodType<Json> {
  return z.unknown().meta({ widget: 'json' }) as z.ZodType<Json>;
}

export function jsonObject(): z.ZodType<JsonObject> {
  const isObject = (value: unknown): boolean =>
    typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
  // Not z.record, which would drop a key named __proto__.
  return z
    .unknown()
    .refine(isObject, { error: 'Give an object, such as {"name": "value"}.', abort: true })
    .meta({ type: 'object', widget: 'json' }) as z.ZodType<JsonObject>;
}

/** `z.record` skips a key named `__proto__`, so that one passes through it with an invisible mark. */
const MARKED_PROTO = '__proto__\u2060';

function withKeyRenamed<Item>(entries: Record<string, Item>, from: string, to: string): Record<string, Item> {
  return Object.fromEntries(Object.entries(entries).map(([name, item]) => [name === from ? to : name, item]));
}

/** A setting for each of some fields, whatever their names. */
export function byFieldName<Item extends z.ZodType>(item: Item) {
  const marked = (given: unknown): unknown =>
    given && Object.hasOwn(given, '__proto__') ? withKeyRenamed({ ...given }, '__proto__', MARKED_PROTO) : given;
  return z
    .preprocess(marked, z.record(z.string().min(1), item))
    .overwrite((entries) => withKeyRenamed(entries, MARKED_PROTO, '__proto__'));
}
