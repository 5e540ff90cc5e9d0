import { quote, RecordError } from '@millrace/records';
import { defineProcessor, isUrl, type Query } from '@millrace/sdk';
import { isStreamPath } from '@millrace/sdk/kit/files/paths';
import { fileReader } from '@millrace/sdk/kit/files/read/file-reader';
import { type ReadConfig, readConfig, readSettings } from '@millrace/sdk/kit/files/read/read-settings';
import { answering } from '@millrace/sdk/kit/queries/answering';
import { z } from 'zod';

const { format, delimiter, encoding, recordsPath } = readSettings;

export const fileQuery = defineProcessor({
  type: 'FileQuery',
  category: 'source',
  form: 'stateful',
  effects: 'reads',
  reaches: 'files',
  icon: 'file-search',
  summary: 'Reads the files that each query names.',
  description:
    "A query's term is a file, a folder or a pattern such as `data/*.json`, and is read as ReadFile reads it. The " +
    'records remember the query. A query fails if nothing matches or a file is malformed, and what was read up to ' +
    'there has then gone on. Only a query can name a file: no field of a record does.',
  keywords: ['glob', 'pattern', 'read', 'fs_from_json', 'csv_import', 'Sugarcube'],
  keySettings: ['format'],
  config: z.strictObject({ format, delimiter, encoding, recordsPath }),
  relationships: { success: 'The records in the files.', failure: 'Queries whose files cannot be read.' },
  examples: [
    {
      title: 'Read what a pattern matches',
      config: {},
      files: { 'a.json': '[{"id":1}]', 'b.json': '[{"id":2}]' },
      attributes: { 'query.json': '{"type":"glob_pattern","term":"*.json"}' },
      input: [{ type: 'glob_pattern', term: '*.json' }],
      output: { success: [{ id: 1 }, { id: 2 }] },
    },
  ],
  rounds: 'ends',
  start(given, context) {
    const configFor = ({ term }: Query): ReadConfig => {
      if (typeof term !== 'string' || term === '-' || isUrl(term) || isStreamPath(context.resolvePath(term)))
        throw new RecordError('not_a_path', `The term ${quote(term)} is no file, folder or pattern.`);
      return { ...readConfig.parse({ path: term, badRecords: 'stop' }), ...given };
    };
    return answering(fileReader(), configFor, context);
  },
});
