import path from 'node:path';
import type { Batch, Columns } from '@millrace/records/batch';
import {
  type Cursor,
  explainUnreadable,
  type FormatName,
  isEncoding,
  loadFormat,
  type Piece,
  START,
  unreadableBatch,
} from '@millrace/records/formats';
import { z } from 'zod';
import type { SourceContext } from '../context.ts';
import { type Chunk, type Decoded, defineProcessor } from '../define.ts';
import { Fault } from '../fault.ts';
import { filePath, setting } from '../settings.ts';
import { lookalike } from '../spelling.ts';
import { applyTypes, conversionSettings, type Types, typesSetting, warnOfAbsentFields } from '../types.ts';
import { fileFault } from './file-fault.ts';
import { delimiterSetting, FOR_TABLES, formatSetting } from './format-settings.ts';
import { type Input, listInputs } from './inputs.ts';
import { openInput } from './open-input.ts';
import { isStreamPath, targetOf } from './paths.ts';
import { checkResumable, displayName, type Mark, markOf, type ReadPosition } from './read-position.ts';

const config = z.strictObject({
  path: setting(filePath(), 'Path', 'A file, a folder, a pattern such as data/*.csv, or - for standard input.'),
  format: formatSetting(),
  types: typesSetting(),
  ...conversionSettings(),
  encoding: setting(
    z.string().refine(isEncoding, 'Give an encoding such as utf-8, windows-1252, utf-16le or shift_jis.').optional(),
    'Encoding',
    'How the text is stored. Excel on Windows often saves windows-1252, and its "Unicode text" is utf-16le.',
    { advanced: true, placeholder: 'utf-8' },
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
    FOR_TABLES,
  ),
  headerLine: setting(
    z.int().min(1).optional(),
    'Header line',
    'The line that the table starts on. All above is skipped.',
    {
      ...FOR_TABLES,
      placeholder: 'The first, or the one under a title',
    },
  ),
  quotes: setting(
    z.boolean().default(true),
    'Quotes',
    'Cells may be wrapped in double quotes. Turn it off if a quote is just a character.',
    FOR_TABLES,
  ),
  trim: setting(z.boolean().default(false), 'Trim cells', 'Removes spaces around the text of each cell.', FOR_TABLES),
});

type Config = z.infer<typeof config>;

const { path: _path, badRecords: _badRecords, ...howToRead } = config.shape;
/** The settings that say how a file is read, for others that read one through ReadFile. */
export const readSettings = howToRead;

interface Detail extends Omit<Piece, 'bytes'> {
  file: string;
  format: FormatName;
}

/** A table's header may spell a typed column in another letter case. */
function typesFor(records: Batch, types: Types): Types {
  if (types === 'infer' || records.attribute(0, 'csv.delimiter') === undefined) return types;
  const columns = records.fieldNames();
  const untyped = columns.filter((column) => !types.some(({ name }) => name === column));
  return types.map((field) => {
    const name = columns.includes(field.name) ? undefined : lookalike(field.name, untyped);
    return name === undefined ? field : { ...field, name };
  });
}

async function* readInput(
  input: Input,
  from: Cursor,
  config: Config,
  context: SourceContext,
): AsyncIterable<Omit<Chunk, 'position'> & { cursor: Cursor }> {
  const format = await loadFormat(input.format);
  const name = displayName(input.path);
  const { source, close } = await openInput(input, from.offset, config.encoding, context.signal);
  let isEmpty = from === START;
  try {
    for await (const { bytes, line, detail, next, warning } of format.read(source, from, config)) {
      if (warning) context.warn('title_skipped', `${name}: ${warning}`);
      if (isEmpty && config.types && config.types !== 'infer') {
        const { records } = format.decode({ bytes, line, detail }, config);
        warnOfAbsentFields(records, typesFor(records, config.types), name, context);
      }
      isEmpty = false;
      yield { bytes, detail: { line, detail, file: input.path, format: input.format } satisfies Detail, cursor: next };
    }
  } finally {
    await close();
  }
  if (isEmpty) context.warn('no_records', `There are no records in ${name}.`);
}

async function* read(config: Config, context: SourceContext): AsyncIterable<Chunk> {
  const resumed = context.position as ReadPosition | undefined;
  let current = config.path;
  try {
    const inputs = await listInputs(config.path, config.format, context);
    if (resumed) await checkResumable(inputs, resumed);
    let mark: Mark | undefined;
    for (const input of inputs.slice(resumed?.index)) {
      current = displayName(input.path);
      if (input.isStream && context.sampling) {
        throw new Fault(
          'no_sample',
          `A sample of ${current} would be missing from the run. Paste some records instead.`,
        );
      }
      const from = mark ? undefined : resumed;
      mark = from ?? (await markOf(input, mark));
      for await (const { cursor, ...chunk } of readInput(input, from?.cursor ?? START, config, context)) {
        yield { ...chunk, position: { ...mark, cursor } satisfies ReadPosition };
      }
    }
  } catch (error) {
    throw fileFault(error, 'read', current);
  }
}

async function decode({ bytes, detail }: Omit<Chunk, 'position'>, config: Config): Promise<Decoded> {
  const { file, format, ...piece } = detail as Detail;
  const { records, unreadable } = (await loadFormat(format)).decode({ bytes, ...piece }, config);
  const [first] = unreadable;
  if (first && config.badRecords === 'stop') {
    const text = JSON.stringify(first.bytes.toString('utf8', 0, 200));
    throw new Fault(first.code, `${explainUnreadable(first, displayName(file))} Its text is ${text}.`);
  }
  const about: Columns = new Map([
    ['file.name', JSON.stringify(path.basename(file))],
    ['file.path', JSON.stringify(file)],
  ]);
  const named = (batch: Batch): Batch => batch.overlaid(new Map(), about);
  return { records: named(records), unreadable: first && named(unreadableBatch(unreadable, displayName(file))) };
}

export const readFile = defineProcessor<Config>({
  type: 'ReadFile',
  category: 'source',
  form: 'source',
  effects: 'reads',
  icon: 'file-input',
  summary: 'Reads records from JSON Lines, JSON, CSV or TSV files.',
  description:
    'Streams files of any size, in the order of their names, and goes on where it stopped after an interruption. ' +
    'CSV cells are text unless Types says otherwise; the delimiter and a title above the header are recognised. ' +
    'A malformed line fails alone with its text kept. Records get the attributes `file.name`, `file.path` and ' +
    '`file.line`. One record may take up to 64 MB.',
  keywords: ['csv', 'tsv', 'json', 'jsonl', 'ndjson', 'import', 'load', 'input', 'folder', 'glob', 'stdin', 'GetFile'],
  keySettings: ['path'],
  config,
  relationships: {
    success: 'The records that were read.',
    failure: 'Lines that could not be read, as {"text": ...}, and records with a value that does not fit its type.',
  },
  examples: [
    {
      title: 'Read a CSV file with typed columns',
      config: { path: 'teas.csv', types: { stock: 'integer', price: 'decimal' } },
      files: { 'teas.csv': 'code;stock;price\n007;12;4,50\n' },
      input: [],
      output: { success: [{ code: '007', stock: 12, price: { $numberDecimal: '4.50' } }] },
    },
    {
      title: 'A malformed line fails alone',
      config: { path: '*.jsonl' },
      files: { 'orders.jsonl': '{"id":1}\n{"id":\n{"id":3}\n' },
      input: [],
      output: { success: [{ id: 1 }, { id: 3 }], failure: [{ text: '{"id":' }] },
    },
  ],
  rereadable: (config, context) => !isStreamPath(targetOf(config.path, context)),
  read,
  decode,
  refine(batch, { types, decimalMark, dateOrder, timeZone }) {
    if (!types || batch.size === 0) return;
    // Semicolons are what spreadsheets write where the comma is the decimal mark.
    const doubtsPoint = batch.attribute(0, 'csv.delimiter') === ';';
    applyTypes(batch, typesFor(batch, types), { decimalMark, dateOrder, timeZone, doubtsPoint }, (index) => {
      const file = batch.attribute(index, 'file.path');
      return file && `Line ${batch.attribute(index, 'file.line')} of ${displayName(file)}`;
    });
  },
});
