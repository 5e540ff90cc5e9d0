import { defineProcessor } from '@millrace/sdk';
import { CRAWL_DATABASE } from '@millrace/sdk/kit/crawl/capability';
import { anyFiles, isStreamAt } from '@millrace/sdk/kit/files/any-files';
import { FORMAT_KEYWORDS, REMOTE_KEYWORDS } from '@millrace/sdk/kit/files/format-settings';
import { fileReader } from '@millrace/sdk/kit/files/read/file-reader';
import type { ReadPosition } from '@millrace/sdk/kit/files/read/read-position';
import { type ReadConfig, readConfig } from '@millrace/sdk/kit/files/read/read-settings';
import { remoteConnection } from '@millrace/sdk/kit/files/remote/connection';
import { folderDatasource } from './datasource.ts';

export const readFile = defineProcessor<ReadConfig>({
  ...fileReader((config, context) => anyFiles(config.path, config, context)),
  category: 'source',
  form: 'source',
  effects: 'reads',
  reaches: 'files',
  icon: 'file-input',
  summary: 'Reads records from CSV, JSON, Excel, XML, Parquet, Avro, RDF or text files.',
  description:
    'Streams files of any size, in the order of their names, and goes on where it stopped after an interruption. ' +
    'CSV cells are text unless Types says otherwise; the delimiter and a title above the header are recognised. ' +
    'A malformed line fails alone with its text kept. Records get the attributes `file.name`, `file.path` and ' +
    '`file.line`. One record may take up to 64 MB. Gzip and zip are unpacked. With Watch it keeps running, and takes ' +
    'each file of a folder once. Files may be on S3 or an SFTP server, and can be moved or deleted once they are read.',
  keywords: [
    ...FORMAT_KEYWORDS,
    'watch',
    'import',
    'load',
    'input',
    'folder',
    'glob',
    'stdin',
    'GetFile',
    'zip',
    ...REMOTE_KEYWORDS,
  ],
  keySettings: ['path'],
  config: readConfig,
  connection: remoteConnection({ writes: false }),
  relationships: {
    success: { description: 'The records that were read.', when: { emit: 'all' } },
    new: { description: 'The records of files that no earlier run has read.', when: { emit: 'changes' } },
    updated: { description: 'All records of files whose content has changed.', when: { emit: 'changes' } },
    removed: { description: 'Files that are gone, as {"path": ..., "reason": ...}.', when: { emit: 'changes' } },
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
      title: 'Read the elements of an XML file',
      config: { path: 'teas.xml' },
      files: {
        'teas.xml':
          '<teas><tea id="1"><note>malt</note><note>honey</note></tea><tea id="2"><note>smoke</note></tea></teas>',
      },
      input: [],
      output: {
        success: [
          { '@id': '1', note: ['malt', 'honey'] },
          { '@id': '2', note: ['smoke'] },
        ],
      },
    },
    {
      title: 'A malformed line fails alone',
      config: { path: '*.jsonl' },
      files: { 'orders.jsonl': '{"id":1}\n{"id":\n{"id":3}\n' },
      input: [],
      output: { success: [{ id: 1 }, { id: 3 }], failure: [{ text: '{"id":' }] },
    },
  ],
  rereadable: ({ path }, context) => !isStreamAt(path, context),
  isStream: ({ path, afterReading }, context) => afterReading !== 'keep' || isStreamAt(path, context),
  stateSettings: ['path', 'recordsPath', 'recordElement', 'sheet', 'recordPer'],
  inputAt(position, { emit, watch, afterReading, recordsPath, recordElement, sheet, recordPer }) {
    const { path: file, isStream, stamp, before } = position as ReadPosition;
    if (emit === 'changes' || watch || isStream || afterReading !== 'keep') return undefined;
    return JSON.stringify([before, file, stamp, recordsPath, recordElement, sheet, ...(recordPer ? [recordPer] : [])]);
  },
  incremental: ({ emit, afterReading }) => emit === 'changes' || afterReading !== 'keep',
  endless: ({ watch }) => watch,
  offers: ({ emit, path }) => (emit === 'changes' ? [CRAWL_DATABASE.offer(folderDatasource(path))] : []),
});
