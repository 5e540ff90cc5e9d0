import type { SettingHints } from '@millrace/flow';
import { FORMAT_NAMES, FORMATS, type FormatName, formatOfFile } from '@millrace/records/formats';
import { z } from 'zod';
import { Fault, setting } from '../../index.ts';

export const onlyFor = (...formats: FormatName[]): SettingHints => ({ showWhen: { format: formats } });

export const FOR_TABLES = { advanced: true, ...onlyFor('csv', 'tsv') };

const ENDINGS = FORMAT_NAMES.flatMap((name) =>
  FORMATS[name].extensions.flatMap((end) => [
    [end, name],
    [`${end}.gz`, name],
  ]),
);

export function formatSetting() {
  return setting(z.enum(FORMAT_NAMES).optional(), 'Format', 'For "-" and other streams, the default is JSON Lines.', {
    placeholder: 'From the extension',
    impliedBy: { setting: 'path', endings: Object.fromEntries(ENDINGS) },
    labels: Object.fromEntries(FORMAT_NAMES.map((name) => [name, FORMATS[name].title])),
  });
}

export function delimiterSetting(placeholder: string) {
  const delimiter = z
    .string()
    .regex(/^[^"\r\n]{1,4}$/, 'Give a character such as ; or |, or \\t for a tab.')
    .transform((text) => (/^(\\t|tab)$/i.test(text) ? '\t' : text));
  const hints = { ...FOR_TABLES, placeholder };
  return setting(delimiter.optional(), 'Delimiter', 'What separates the cells of a row. Write a tab as \\t.', hints);
}

export function unknownFormat(file: string): string {
  return `The format of ${file} cannot be told from its name. Set format to one of ${FORMAT_NAMES.join(', ')}.`;
}

export function formatFor(file: string, given: FormatName | undefined, isStream: boolean): FormatName {
  const format = given ?? formatOfFile(file) ?? (isStream ? 'jsonl' : undefined);
  if (!format) throw new Fault('unknown_format', unknownFormat(file));
  return format;
}

/** What people search the palette for when they have such a file, or want one. */
export const FORMAT_KEYWORDS = [
  'csv',
  'tsv',
  'json',
  'jsonl',
  'ndjson',
  'xlsx',
  'excel',
  'xml',
  'parquet',
  'avro',
  'gzip',
  'rdf',
  'turtle',
  'trig',
  'n-quads',
  'json-ld',
];

export const REMOTE_KEYWORDS = ['s3', 'bucket', 'minio', 'sftp'];
