import path from 'node:path';
import { Batch, NewRecords } from '@millrace/records/batch';
import { explainUnreadable, loadFormat, unreadableBatch } from '@millrace/records/formats';
import { type Chunk, type Decoded, Fault } from '../../../index.ts';
import { type Change, decodeChanges } from '../../changes/changes.ts';
import { type Bundle, decodeBundle } from './bundles.ts';
import type { FileEnd } from './follow.ts';
import { type Detail, displayName } from './read-input.ts';
import type { ReadConfig } from './read-settings.ts';

function named(batch: Batch, file: string, change?: Change): Batch {
  return batch.withAttributes({ 'file.name': path.basename(file), 'file.path': file, change });
}

function decodeRemoved(bytes: Uint8Array, changes: Change[]): Decoded {
  const records = decodeChanges(bytes, changes);
  const files = records.column(['path']) as string[];
  return {
    records: records.withAttributes({ 'file.name': files.map((file) => path.basename(file)), 'file.path': files }),
  };
}

export const areRemoved = (records: Batch): boolean => records.attribute(0, 'change') === 'removed';

/** A watched file that cannot be read is one failure. */
function decodeEnd({ file, problem }: FileEnd): Decoded {
  if (!problem) return { records: Batch.of([]) };
  const failures = new NewRecords();
  failures.add({ file }, { attributes: { 'error.code': problem.code, 'error.message': problem.message } });
  return { records: Batch.of([]), unreadable: named(failures.toBatch(), file) };
}

export async function decode({ bytes, detail }: Omit<Chunk, 'position'>, config: ReadConfig): Promise<Decoded> {
  if (Array.isArray(detail)) return decodeRemoved(bytes, detail);
  if ('parts' in (detail as object)) return decodeBundle(bytes, detail as Bundle, (part) => decode(part, config));
  const { file, format, change, ...piece } = detail as Detail;
  if (format === undefined) return decodeEnd(detail as FileEnd);
  const { records, unreadable } = (await loadFormat(format)).decode({ bytes, ...piece }, config);
  const [first] = unreadable;
  if (first && config.badRecords === 'stop') {
    const text = JSON.stringify(first.bytes.toString('utf8', 0, 200));
    throw new Fault(first.code, `${explainUnreadable(first, displayName(file))} Its text is ${text}.`);
  }
  return {
    records: named(records, file, change),
    unreadable: first && named(unreadableBatch(unreadable, displayName(file)), file),
  };
}
