import { realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import { DECIMAL_MARKS } from '@millrace/records';
import { type Format, type FormatName, formatOfFile, loadFormat } from '@millrace/records/formats';
import { z } from 'zod';
import type { StreamContext } from '../context.ts';
import { defineProcessor, type StreamWriter } from '../define.ts';
import { Fault } from '../fault.ts';
import { filePath, setting } from '../settings.ts';
import { AppendingWriter } from './appending-writer.ts';
import { fileFault, ifAbsent } from './file-fault.ts';
import { delimiterSetting, FOR_TABLES, formatFor, formatSetting, unknownFormat } from './format-settings.ts';
import { makeFolder } from './output-file.ts';
import { isStreamPath, targetOf } from './paths.ts';
import { ReplacingWriter } from './replacing-writer.ts';
import { openStreamWriter } from './stream-writer.ts';

const config = z
  .strictObject({
    path: setting(filePath(), 'Path', 'The file to write, or - for standard output. Missing folders are created.'),
    format: formatSetting(),
    mode: setting(z.enum(['replace', 'append']).default('replace'), 'Mode', 'What happens to a file that is there.', {
      labels: { replace: 'Replace it when the run ends', append: 'Add to its end' },
    }),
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
  })
  .superRefine(({ path: file, format = formatOfFile(file), mode }, context) => {
    if (!format && path.extname(file) !== '' && !isStreamPath(file)) {
      context.addIssue({ code: 'custom', path: ['path'], message: unknownFormat(file) });
    }
    if (format === 'json' && mode === 'append') {
      context.addIssue({
        code: 'custom',
        path: ['mode'],
        message: 'A JSON array cannot be added to. Write JSON Lines.',
      });
    }
  });

type Config = z.infer<typeof config>;

/** Whether the path is a stream is for `open` to find out. */
const formatOf = (config: Config): Promise<Format> => loadFormat(formatFor(config.path, config.format, true));

async function openWriter(target: string, config: Config, context: StreamContext): Promise<StreamWriter> {
  const { mode, delimiter, decimalMark } = config;
  const stats = target === '-' ? undefined : await stat(target).catch(ifAbsent);
  if (stats?.isDirectory() || /[\\/]$/.test(config.path)) {
    throw new Fault('not_a_file', `Cannot write ${target}: it is a folder. Add a file name to the path.`);
  }
  const isStream = isStreamPath(target);
  const name: FormatName = formatFor(target, config.format, isStream);
  const spelling = JSON.stringify([name, mode, delimiter, decimalMark]);
  const output = { path: target, format: await loadFormat(name), options: config, spelling };
  if (isStream) return openStreamWriter(output, context);

  await makeFolder(path.dirname(target));
  // A link stays a link: the file that it leads to is the one replaced.
  output.path = stats ? await realpath(target) : path.join(await realpath(path.dirname(target)), path.basename(target));
  const writer = mode === 'append' ? new AppendingWriter(output, context) : new ReplacingWriter(output, context);
  try {
    await writer.recover();
  } catch (error) {
    await writer.close();
    throw error;
  }
  return writer;
}

async function naming<Result>(file: string, work: () => Result): Promise<Awaited<Result>> {
  try {
    return await work();
  } catch (error) {
    throw fileFault(error, 'write', file === '-' ? 'standard output' : file);
  }
}

export const writeFile = defineProcessor<Config>({
  type: 'WriteFile',
  category: 'store',
  form: 'sink',
  effects: 'writes',
  icon: 'file-output',
  summary: 'Writes records to a JSON Lines, JSON, CSV or TSV file.',
  description:
    'Records go to `NAME.partial`, which replaces the file when the run ends with no held failure, so nobody reads ' +
    'half a file. Each record is written exactly once, even after a crash, and in append mode too. CSV columns ' +
    'cover every record, nested values become JSON text, and text never becomes a formula.',
  keywords: ['csv', 'tsv', 'json', 'jsonl', 'ndjson', 'export', 'save', 'output', 'append', 'stdout', 'PutFile'],
  keySettings: ['path'],
  config,
  relationships: { success: 'The records that were written.' },
  examples: [
    {
      title: 'Save records as CSV',
      config: { path: 'output/teas.csv' },
      input: [{ code: '007', stock: 12 }],
      output: { success: [{ code: '007', stock: 12 }] },
    },
  ],
  waitsForRunEnd: ({ path: file, mode }, context) =>
    mode === 'replace' && !isStreamPath(targetOf(file, context))
      ? { setting: 'mode', advice: 'Set Mode to append.' }
      : undefined,
  encode: (batch, config) => naming(config.path, async () => (await formatOf(config)).encode(batch, config)),
  async open(config, context) {
    const target = targetOf(config.path, context);
    const writer = await naming(target, () => openWriter(target, config, context));
    return {
      write: (payload) => naming(target, () => writer.write(payload)),
      sync: () => naming(target, () => writer.sync()),
      onRunEnd: (end) => naming(target, () => writer.onRunEnd?.(end)),
      close: () => writer.close?.(),
    };
  },
  async preview(batch, config) {
    const format = await formatOf(config);
    const added = batch.size > 0 ? format.add(format.encode(batch, config), undefined, config) : undefined;
    return {
      target: config.path,
      text: Buffer.concat(added?.parts ?? []).toString() + (format.end?.(added?.layout) ?? ''),
    };
  },
});
