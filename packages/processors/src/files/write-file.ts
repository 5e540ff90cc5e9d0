import type { Batch, StepBatch } from '@millrace/records/batch';
import { type Encoded, type Format, formatOfFile, loadFormat } from '@millrace/records/formats';
import { type Context, defineProcessor, type Payload } from '@millrace/sdk';
import { anyFiles, type FilesContext, isStreamAt, resolveAny } from '@millrace/sdk/kit/files/any-files';
import { naming } from '@millrace/sdk/kit/files/file-fault';
import type { FileSystem } from '@millrace/sdk/kit/files/file-system';
import { FORMAT_KEYWORDS, formatFor, REMOTE_KEYWORDS } from '@millrace/sdk/kit/files/format-settings';
import { isRemote } from '@millrace/sdk/kit/files/remote/addresses';
import { remoteConnection } from '@millrace/sdk/kit/files/remote/connection';
import type { Contents } from '@millrace/sdk/kit/files/write/open-writer';
import { writesFile } from '@millrace/sdk/kit/files/write/own-files';
import { indexesByPath } from '@millrace/sdk/kit/files/write/path-template';
import { canAppend, type WriteConfig, writeConfig } from '@millrace/sdk/kit/files/write/write-settings';

/** How often full files get their names, and idle ones are let go. */
const TIMER_MS = 250;
/** Formats that a stream gets record by record. */
const SENT_AT_ONCE = new Set(['jsonl', 'lines', 'whole', 'turtle', 'trig', 'nquads', 'ntriples']);

interface Group {
  path: string;
  format: Format;
  records: Batch;
}

/** The records by their file, without those that fail because they give no path or do not fit its format. */
async function groupsOf(batch: StepBatch, config: WriteConfig): Promise<Group[]> {
  const groups: Group[] = [];
  for (const [path, indexes] of indexesByPath(batch, config.path, config.format !== undefined)) {
    // Whether the path is a stream is for `open` to find out.
    const format = await loadFormat(formatFor(path, config.format, true));
    const prepared = await format.prepare?.(batch.pick(indexes), config);
    const refusals = prepared?.refusals ?? format.refusals?.(batch.pick(indexes));
    let fitting = indexes;
    if (refusals) {
      for (const [at, { code, message }] of refusals) batch.fail(indexes[at] as number, code, message);
      fitting = indexes.filter((index) => !batch.hasFailed(index));
    }
    if (fitting.length > 0) groups.push({ path, format, records: prepared?.records ?? batch.pick(fitting) });
  }
  return groups;
}

async function encode(batch: StepBatch, config: WriteConfig): Promise<Payload> {
  const parts = (await groupsOf(batch, config)).map(({ path, format, records }): Encoded & { path: string } => ({
    path,
    ...(config.mode === 'roll' ? { bytes: records.toLines() } : format.encode(records, config)),
  }));
  const contents: Contents = parts.map(({ path, bytes, detail }) => ({ path, length: bytes.length, detail }));
  const [only] = parts;
  return {
    bytes: only && parts.length === 1 ? only.bytes : Buffer.concat(parts.map(({ bytes }) => bytes)),
    detail: contents,
  };
}

/** A workbook or a Parquet file is shown as the records that it would hold. */
async function preview(batch: StepBatch, config: WriteConfig): Promise<{ target: string; text: string }> {
  const groups = await groupsOf(batch, config);
  const texts = groups.map(({ path, format, records }) => {
    const { parts, layout } = format.add(format.encode(records, config), undefined, config);
    const text = `${Buffer.concat(parts)}${format.end?.(layout, config) ?? ''}`;
    return groups.length > 1 ? `==> ${path} <==\n${text}` : text;
  });
  return { target: (groups.length === 1 && groups[0]?.path) || config.path.source, text: texts.join('\n') };
}

const filesOf = (config: WriteConfig, context: FilesContext): FileSystem =>
  anyFiles(config.path.source, config, context);

function isStream({ constant }: WriteConfig['path'], context: Pick<Context, 'resolvePath'>): boolean {
  return constant !== undefined && isStreamAt(constant, context);
}

const keepingModes = ({ source }: WriteConfig['path']): string => (isRemote(source) ? 'roll' : 'append or roll');

function isSentAtOnce({ path, format = formatOfFile(path.source) }: WriteConfig): boolean {
  return format === undefined || SENT_AT_ONCE.has(format);
}

export const writeFile = defineProcessor<WriteConfig>({
  type: 'WriteFile',
  category: 'store',
  form: 'sink',
  effects: 'writes',
  icon: 'file-output',
  summary: 'Writes records to CSV, JSON, Excel, XML, Parquet, Avro, RDF or text files.',
  description:
    'Records go to `NAME.partial`, which replaces the file when the run ends with no held failure, so nobody reads ' +
    'half a file. Each record is written exactly once, even after a crash, and in append mode too. CSV columns ' +
    'cover every record, nested values become JSON text, and text never becomes a formula. `${...}` in the path splits the ' +
    'records into files, and the mode `roll` starts a new file by count, size or time.',
  keywords: [
    ...FORMAT_KEYWORDS,
    'split',
    'partition',
    'roll',
    'export',
    'save',
    'output',
    'append',
    'stdout',
    'PutFile',
    ...REMOTE_KEYWORDS,
    'upload',
  ],
  keySettings: ['path'],
  config: writeConfig,
  connection: remoteConnection({ writes: true }),
  relationships: { success: 'The records that were written.' },
  examples: [
    {
      title: 'Save records as CSV',
      config: { path: 'output/teas.csv' },
      input: [{ code: '007', stock: 12 }],
      output: { success: [{ code: '007', stock: 12 }] },
    },
    {
      title: 'A file for each country',
      config: { path: 'output/${country}.jsonl' },
      input: [{ country: 'PT', stock: 3 }, { country: 'NO', stock: 8 }, { stock: 1 }],
      output: {
        success: [
          { country: 'PT', stock: 3 },
          { country: 'NO', stock: 8 },
        ],
        failure: [{ stock: 1 }],
      },
    },
  ],
  reads: (config) => config.path.reads,
  ownsFile({ path, mode, s3 }, context) {
    // Two steps with one `${...}` path may well give it different values.
    if (path.constant === undefined || isStream(path, context)) return undefined;
    const store = path.constant.startsWith('s3://') && s3?.endpoint;
    const file = resolveAny(path.constant, context) + (store ? ` at ${store}` : '');
    return { setting: 'path', file: mode === 'roll' ? `the files numbered after ${file}` : file };
  },
  replacesOutput: ({ path, format = formatOfFile(path.source), mode }, context) =>
    mode === 'replace' && !isStream(path, context)
      ? {
          setting: 'mode',
          advice: `To keep them, set Mode to ${keepingModes(path)}.`,
          // Where the record gives the extension, only rolling fits every format.
          keeping: format && canAppend(format) && !isRemote(path.source) ? 'append' : 'roll',
        }
      : undefined,
  stateSettings: ['format', 'mode', 'delimiter', 'decimalMark', 'rootElement'],
  zoneSetting: ({ path, format = formatOfFile(path.source) ?? 'xlsx' }) => (format === 'xlsx' ? 'timeZone' : undefined),
  writesFile: (config, context, file) =>
    !isStream(config.path, context) && writesFile(config, filesOf(config, context), file),
  canStartOver: (config, context) => !isStream(config.path, context) || !isSentAtOnce(config),
  waitsForRunEnd(config, context) {
    const { path, mode, rollRecords, rollSize, rollEvery } = config;
    if (isStream(path, context)) {
      return isSentAtOnce(config) ? undefined : { setting: 'format', advice: 'Write JSON Lines, or append to a file.' };
    }
    if (mode === 'replace') return { setting: 'mode', advice: `Set Mode to ${keepingModes(path)}.` };
    const hasLimit = (rollRecords ?? rollSize ?? rollEvery) !== undefined;
    return mode === 'append' || hasLimit ? undefined : { setting: 'rollEvery', advice: 'Say when a file is complete.' };
  },
  timerMs: ({ mode }) => (mode === 'replace' ? undefined : TIMER_MS),
  encode: (batch, config) => naming('write', config.path.source, () => encode(batch, config)),
  open: async (config, context) =>
    (await import('@millrace/sdk/kit/files/write/open-writer')).openWriter(filesOf(config, context), config, context),
  preview,
});
