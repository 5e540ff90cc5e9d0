import type { Batch } from '@millrace/records/batch';
import { formatOfFile } from '@millrace/records/formats';
import type { SourceDefinition } from '../../../index.ts';
import { routeByChange } from '../../changes/changes.ts';
import { applyTypes, type Types, typedPaths } from '../../values/field-types.ts';
import { lookalike } from '../../values/spelling.ts';
import { areRemoved, decode } from './decode-chunks.ts';
import { read } from './read-chunks.ts';
import { displayName } from './read-position.ts';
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

/** The parts of a source that turn files into records. ReadFile is built on them, as is whatever else reads a file. */
export const fileReader: Pick<SourceDefinition<ReadConfig>, 'type' | 'reads' | 'read' | 'decode' | 'refine'> = {
  type: 'ReadFile',
  reads: ({ types }, records) => (areRemoved(records) ? [] : typedPaths(records, types && typesFor(records, types))),
  read,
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
};
