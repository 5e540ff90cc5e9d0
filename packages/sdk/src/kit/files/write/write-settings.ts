import path from 'node:path';
import { isTimeZone } from '@millrace/flow';
import { DECIMAL_MARKS } from '@millrace/records';
import { formatOfFile, RDF_FORMATS } from '@millrace/records/formats';
import { z } from 'zod';
import { duration, setting, size, template } from '../../../index.ts';
import { baseIriSetting, contextSetting, fetchContextsSetting } from '../../rdf/rdf-settings.ts';
import { delimiterSetting, FOR_TABLES, formatSetting, onlyFor, unknownFormat } from '../format-settings.ts';
import { isStreamPath } from '../paths.ts';
import { addressOf, isRemote } from '../remote/addresses.ts';
import { remoteProblem, remoteSettings } from '../remote/remote-settings.ts';

const FOR_ROLLING = { showWhen: { mode: ['roll'] } };
const NOT_APPENDABLE: Record<string, string> = {
  json: 'A JSON array',
  jsonld: 'A JSON-LD document',
  xml: 'An XML document',
  xlsx: 'A workbook',
  parquet: 'A Parquet file',
  avro: 'An Avro file',
};
const sheetName = z
  .string()
  .regex(/^(?!')[^\\/?*[\]:\p{Cc}]{1,31}(?<!')$/u, 'A sheet name has up to 31 characters, and none of \\ / ? * [ ] :');

const settings = z.strictObject({
  path: setting(
    template().refine((given) => given.source !== '', 'Give a file, such as out.csv.'),
    'Path',
    'The file to write, also after s3://bucket/ or sftp://user@host/. Standard output is -. With ${field} in it, each value gets its own file. A name ending in .gz is compressed.',
    { widget: 'filePath', yields: undefined },
  ),
  ...remoteSettings,
  format: formatSetting(),
  mode: setting(
    z
      .enum(['replace', 'append', 'roll'])
      .optional()
      .transform((mode) => mode ?? 'replace'),
    'Mode',
    'What happens to a file that is there. Left unset, it is replaced, but added to or rolled behind a step that emits only what is new.',
    {
      placeholder: 'Replace it, unless only new records come',
      // Whatever the path, it does not roll by a limit unless it is told to.
      impliedBy: { setting: 'path', endings: { '': 'replace' } },
      labels: {
        replace: 'Replace it when the run ends',
        append: 'Add to its end',
        roll: 'Write a series of numbered files',
      },
    },
  ),
  rollRecords: setting(
    z.int().min(1).optional(),
    'Roll after records',
    'A file is complete with this many records.',
    FOR_ROLLING,
  ),
  rollSize: setting(
    size()
      .refine((bytes) => bytes > 0, 'Give a size above zero.')
      .optional(),
    'Roll at size',
    'A file is complete once it is this large.',
    FOR_ROLLING,
  ),
  rollEvery: setting(
    duration().optional(),
    'Roll after time',
    'A file is complete this long after its first record.',
    FOR_ROLLING,
  ),
  delimiter: delimiterSetting('A comma, or a tab in TSV'),
  decimalMark: setting(
    z.enum(DECIMAL_MARKS).default('.'),
    'Decimal mark',
    'Spreadsheets in many countries expect a comma, with a semicolon as the delimiter.',
    { ...FOR_TABLES, labels: { '.': 'Point (1234.5)', ',': 'Comma (1234,5)' } },
  ),
  escapeFormulas: setting(
    z.boolean().default(true),
    'Escape formulas',
    "Puts ' before text that a spreadsheet would run as a formula. Numbers are left alone.",
    FOR_TABLES,
  ),
  bom: setting(
    z.boolean().default(false),
    'Byte order mark',
    'Excel needs it to see that the text is UTF-8.',
    FOR_TABLES,
  ),
  sheet: setting(sheetName.optional(), 'Sheet', 'The name of the sheet.', {
    ...onlyFor('xlsx'),
    placeholder: 'Sheet1',
  }),
  timeZone: setting(
    z.string().refine(isTimeZone, 'Give a time zone such as Europe/Paris or UTC.').optional(),
    'Time zone',
    "A workbook's dates name no zone. They show the time in this one.",
    { ...onlyFor('xlsx'), placeholder: 'The one that the dates were read in' },
  ),
  rootElement: setting(z.string().min(1).optional(), 'Root element', 'The element around all records.', {
    ...onlyFor('xml'),
    placeholder: 'records',
  }),
  recordElement: setting(z.string().min(1).optional(), 'Record element', 'The element around each record.', {
    ...onlyFor('xml'),
    placeholder: 'record',
  }),
  context: contextSetting(onlyFor(...RDF_FORMATS)),
  baseIri: baseIriSetting(onlyFor(...RDF_FORMATS)),
  fetchContexts: fetchContextsSetting(onlyFor(...RDF_FORMATS)),
});

export type WriteConfig = z.infer<typeof settings>;

export const canAppend = (format: string | undefined): boolean => !NOT_APPENDABLE[format ?? ''];

function problemOf(config: WriteConfig): [setting: string, message: string] | undefined {
  const { source: file, constant } = config.path;
  const { format = formatOfFile(file), mode } = config;
  const isStream = constant !== undefined && isStreamPath(constant);
  if (isRemote(file) && addressOf(file).key === '') return ['path', 'Add a file name to the path.'];
  if (isRemote(file) && mode === 'append')
    return ['mode', 'A file on a server is only written whole, and cannot be added to. Set mode to "roll".'];
  if (!format && /^\.[^}]*$/.test(path.extname(file.replace(/(?<=\})\.gz$/i, ''))) && !isStream)
    return ['path', unknownFormat(file)];
  if (!config.format && /\.xlsm$/i.test(file))
    return ['path', 'The workbook has no macros, so Excel opens it only as .xlsx.'];
  const whole = NOT_APPENDABLE[format ?? ''];
  if (whole && mode === 'append') return ['mode', `${whole} cannot be added to. Roll, or write JSON Lines or CSV.`];
  if (mode === 'roll' && isStream) return ['mode', 'A stream cannot roll. Give a file as the path.'];
  const limit = (['rollRecords', 'rollSize', 'rollEvery'] as const).find((name) => config[name] !== undefined);
  return limit && mode !== 'roll' ? [limit, 'It applies only if mode is "roll".'] : undefined;
}

export const writeConfig = settings.superRefine((config, context) => {
  if (config.path.source === undefined) return;
  const [place, message] = remoteProblem(config.path.source, config) ?? problemOf(config) ?? [];
  if (place) context.addIssue({ code: 'custom', path: [place].flat(), message });
});
