import { isEncoding, RDF_FORMATS } from '@millrace/records/formats';
import { z } from 'zod';
import { duration, fieldPath, setting } from '../../../index.ts';
import { baseIriSetting, fetchContextsSetting, recordPerSetting } from '../../rdf/rdf-settings.ts';
import { conversionSettings, typesSetting } from '../../values/field-types.ts';
import { delimiterSetting, FOR_TABLES, formatSetting, onlyFor } from '../format-settings.ts';
import { isStreamPath } from '../paths.ts';
import { serverOf } from '../remote/addresses.ts';
import { addressProblem, type Refusal, remoteProblem, remoteSettings } from '../remote/remote-settings.ts';

const FOR_HEADERS = { advanced: true, ...onlyFor('csv', 'tsv', 'xlsx') };

const settings = z.strictObject({
  path: setting(
    z.string().min(1),
    'Path',
    'A file, a folder or a pattern such as data/*.csv, also after s3://bucket/ or sftp://user@host/. Standard input is -.',
    { widget: 'filePath' },
  ),
  ...remoteSettings,
  format: formatSetting(),
  recordsPath: setting(fieldPath().optional(), 'Records path', 'Where the array of records is, such as data.items.', {
    ...onlyFor('json', 'jsonl'),
    placeholder: 'The whole file',
    creates: true,
  }),
  recordElement: setting(
    z.string().min(1).optional(),
    'Record element',
    'The element that is a record, such as item or channel/item.',
    {
      ...onlyFor('xml'),
      placeholder: 'The one that repeats',
    },
  ),
  sheet: setting(
    z.preprocess((given) => (typeof given === 'number' ? `${given}` : given), z.string().min(1)).optional(),
    'Sheet',
    'The name of the sheet, or its number from 1.',
    {
      ...onlyFor('xlsx'),
      placeholder: 'The first with a table',
    },
  ),
  recordPer: recordPerSetting(onlyFor(...RDF_FORMATS)),
  watch: setting(
    z.boolean().default(false),
    'Watch',
    'Keeps running. It takes each file once, and follows one that grows, as a log does.',
  ),
  settleTime: setting(
    duration().prefault('2s'),
    'Settle time',
    'A file is complete when it has not changed for this long.',
    {
      showWhen: { watch: [true] },
    },
  ),
  emit: setting(
    z.enum(['all', 'changes']).default('all'),
    'Each run reads',
    'With changes, it remembers the files, and tells the new, updated and removed ones apart.',
    { labels: { all: 'All files', changes: 'Only changes' }, showWhen: { watch: [false] } },
  ),
  afterReading: setting(
    z.enum(['keep', 'move', 'delete']).default('keep'),
    'After reading',
    'What becomes of a file once all of its records are committed.',
    { labels: { keep: 'Keep the file', move: 'Move it', delete: 'Delete it' }, showWhen: { emit: ['all'] } },
  ),
  moveTo: setting(z.string().min(1).optional(), 'Move to', 'A folder on the same machine or server.', {
    widget: 'filePath',
    showWhen: { afterReading: ['move'] },
  }),
  types: typesSetting(),
  ...conversionSettings(),
  encoding: setting(
    z.string().refine(isEncoding, 'Give an encoding such as utf-8, windows-1252, utf-16le or shift_jis.').optional(),
    'Encoding',
    'How the text is stored. Excel on Windows often saves windows-1252, and its "Unicode text" is utf-16le.',
    {
      advanced: true,
      placeholder: 'utf-8',
      ...onlyFor('csv', 'tsv', 'json', 'jsonl', 'xml', 'lines', 'whole', ...RDF_FORMATS),
    },
  ),
  badRecords: setting(
    z.enum(['fail', 'stop']).default('fail'),
    'Malformed records',
    'What a line or row that cannot be read does.',
    { advanced: true, labels: { fail: 'Goes to failure alone', stop: 'Stops the reading' } },
  ),
  delimiter: delimiterSetting('Told from the first rows'),
  header: setting(
    z.boolean().default(true),
    'Header',
    'A row names the columns. Without one they are column_1, column_2 and so on.',
    FOR_HEADERS,
  ),
  headerLine: setting(
    z.int().min(1).optional(),
    'Header line',
    'The line that the table starts on. All above is skipped.',
    {
      ...FOR_HEADERS,
      placeholder: 'The first, or the one under a title',
    },
  ),
  keepTotals: setting(
    z.boolean().default(false),
    'Keep totals',
    'Reads a last row that only adds up the others as a record.',
    FOR_HEADERS,
  ),
  quotes: setting(
    z.boolean().default(true),
    'Quotes',
    'Cells may be wrapped in double quotes. Turn it off if a quote is just a character.',
    FOR_TABLES,
  ),
  escape: setting(
    z
      .string()
      .regex(/^[!-~]$/, 'Give one character, such as a backslash.')
      .optional(),
    'Escape character',
    'It makes a quote, a delimiter, a line end or itself an ordinary character, as in \\".',
    { ...FOR_TABLES, placeholder: 'None: a quote is doubled' },
  ),
  trim: setting(z.boolean().default(false), 'Trim cells', 'Removes spaces around the text of each cell.', FOR_TABLES),
  lists: setting(
    z.array(z.string().min(1)).optional(),
    'Lists',
    'Elements that are lists even in a file where none of them repeats.',
    { advanced: true, ...onlyFor('xml') },
  ),
  zipFiles: setting(
    z.string().min(1).optional(),
    'Files in a zip',
    'Which files of a .zip archive are read, such as orders-*.csv.',
    { advanced: true, placeholder: 'All of a known format' },
  ),
  baseIri: baseIriSetting(onlyFor(...RDF_FORMATS)),
  fetchContexts: fetchContextsSetting(onlyFor('jsonld')),
});

export type ReadConfig = z.infer<typeof settings>;

function clearingProblem({ path, emit, afterReading, moveTo }: ReadConfig): Refusal | undefined {
  if (afterReading !== 'move' && moveTo !== undefined)
    return [['moveTo'], 'It applies only if afterReading is "move".'];
  if (afterReading === 'keep') return undefined;
  if (isStreamPath(path)) return [['afterReading'], 'A stream cannot be moved or deleted.'];
  if (emit === 'changes') return [['afterReading'], 'Each file would then count as removed. Set emit to "all".'];
  if (afterReading === 'delete') return undefined;
  if (moveTo === undefined) return [['moveTo'], 'Give the folder that files are moved to.'];
  const problem = addressProblem(moveTo);
  if (problem) return [['moveTo'], problem];
  return serverOf(moveTo) === serverOf(path)
    ? undefined
    : [['moveTo'], 'Give a folder on the same machine or server as the path.'];
}

export const readConfig = settings.superRefine((config, context) => {
  const { path, watch, emit, badRecords, escape: mark, delimiter } = config;
  const refuse = (name: string | string[], message: string): void =>
    context.addIssue({ code: 'custom', path: [name].flat(), message });
  const refusal = remoteProblem(path, config) ?? clearingProblem(config);
  if (refusal) refuse(...refusal);
  if (mark && delimiter?.includes(mark)) refuse('escape', 'It is part of the delimiter. Choose another character.');
  if (watch && isStreamPath(path))
    refuse('watch', 'A stream cannot be watched. Give a folder or a pattern as the path.');
  if (emit === 'changes' && (watch || isStreamPath(path)))
    refuse('emit', 'Changes are found between runs over files. Give a folder, and a schedule instead of Watch.');
  if (watch && badRecords === 'stop')
    refuse('badRecords', 'One file would block all others of a watched folder. Choose "fail".');
});

const {
  path: _path,
  afterReading: _afterReading,
  moveTo: _moveTo,
  s3: _s3,
  sftp: _sftp,
  badRecords: _badRecords,
  watch: _watch,
  emit: _emit,
  settleTime: _settleTime,
  ...howToRead
} = settings.shape;
/** The settings that say how a file is read, for others that read one through ReadFile. */
export const readSettings = howToRead;
