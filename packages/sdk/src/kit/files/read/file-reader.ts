import type { Batch } from '@millrace/records/batch';
import { formatOfFile } from '@millrace/records/formats';
import type { SourceDefinition } from '../../../index.ts';
import { routeByChange } from '../../changes/changes.ts';
import { applyTypes, type Types, typedPaths } from '../../values/field-types.ts';
import { lookalike } from '../../values/spelling.ts';
import type { FilesContext } from '../any-files.ts';
import { type FileSystem, trustingListings } from '../file-system.ts';
import { localFiles } from '../local-files.ts';
import { areRemoved, decode } from './decode-chunks.ts';
import { listInputs } from './inputs.ts';
import { read } from './read-chunks.ts';
import { displayName } from './read-input.ts';
import { type ReadPosition, resumption } from './read-position.ts';
import type { ReadConfig } from './read-settings.ts';

const isFromTable = (records: Batch): boolean =>
  records.attribute(0, 'csv.delimiter') !== undefined ||
  formatOfFile(records.attribute(0, 'file.name') ?? '') === 'xlsx';

/** A table's header may spell a typed column in another letter case. */
function typesFor(records: Batch, types: Types): Types {
  if (types === 'infer' || !isFromTable(records)) return types;
  const columns = records.fieldNames();
  const untyped = columns.filter((column) => !types.some(({ name }) => name === column));
  return types.map((field) => {
    const name = columns.includes(field.name) ? undefined : lookalike(field.name, untyped);
    return name === undefined ? field : { ...field, name };
  });
}

/** A file in an archive is there as long as the archive is. */
async function isThere(files: FileSystem, file: string): Promise<boolean> {
  const [archive] = /^.*?\.zip(?=\/)/i.exec(file) ?? [];
  return (archive && (await files.stat(archive))?.kind === 'file') || (await files.stat(file)) !== undefined;
}

type FileReader = Pick<
  SourceDefinition<ReadConfig>,
  'type' | 'reads' | 'isUnchanged' | 'areGone' | 'read' | 'decode' | 'refine'
>;

/** The parts of a source that turn files into records. ReadFile is built on them, as is whatever else reads a file. */
export const fileReader = (
  filesOf: (config: ReadConfig, context: FilesContext) => FileSystem = (_, context) => localFiles(context),
): FileReader => ({
  type: 'ReadFile',
  reads: ({ types }, records) => (areRemoved(records) ? [] : typedPaths(records, types && typesFor(records, types))),
  async isUnchanged(position, config, given) {
    const [files, context] = [
      trustingListings(filesOf(config, given)),
      { warn: () => {}, signal: new AbortController().signal },
    ];
    return listInputs(files, config, context)
      .then((inputs) => resumption({ files, config, context }, inputs, position as ReadPosition))
      .then(Boolean, () => false)
      .finally(() => files.close());
  },
  async areGone(records, config, context) {
    const files = filesOf(config, context);
    const present = new Set<string | undefined>([undefined]);
    const paths = records.map((attributes) => attributes['file.path']);
    try {
      for (const file of new Set(paths)) if (file && (await isThere(files, file))) present.add(file);
    } catch {
      // What is not known to be there counts as gone, and so its failures stay held.
    }
    await files.close();
    return paths.map((file) => !present.has(file));
  },
  read: (config, context) => read(filesOf(config, context), config, context),
  decode,
  refine(batch, { emit, types, decimalMark, dateOrder, timeZone }) {
    if (emit === 'changes') routeByChange(batch);
    if (!types || batch.size === 0 || areRemoved(batch)) return;
    // Semicolons are what spreadsheets write where the comma is the decimal mark.
    const doubtsPoint = batch.attribute(0, 'csv.delimiter') === ';';
    applyTypes(batch, typesFor(batch, types), { decimalMark, dateOrder, timeZone, doubtsPoint }, (index) => {
      const file = batch.attribute(index, 'file.path');
      return file && `Line ${batch.attribute(index, 'file.line')} of ${displayName(file)}`;
    });
  },
});
