import path from 'node:path';
import { Batch, type Columns, NewRecords } from '@millrace/records/batch';
import { explainUnreadable, isOversize, loadFormat, unreadableBatch } from '@millrace/records/formats';
import { type Chunk, type Decoded, Fault } from '../../../index.ts';
import { type Change, decodeChanges } from '../../changes/changes.ts';
import { type Bundle, decodeBundle } from './bundles.ts';
import type { FileEnd } from './follow.ts';
import type { Detail } from './read-chunks.ts';
import { displayName } from './read-position.ts';
import type { ReadConfig } from './read-settings.ts';

function named(batch: Batch, file: string, change?: Change): Batch {
  const about = new Map([
    ['file.name', JSON.stringify(path.basename(file))],
    ['file.path', JSON.stringify(file)],
  ]);
  if (change) about.set('change', JSON.stringify(change));
  return batch.overlaid(new Map(), about);
}

/** `files` has one for each row. */
function namedEach(batch: Batch, files: string[]): Batch {
  const about: Columns = new Map([
    ['file.name', files.map((file) => JSON.stringify(path.basename(file)))],
    ['file.path', files.map((file) => JSON.stringify(file))],
  ]);
  return batch.overlaid(new Map(), about);
}

function decodeRemoved(bytes: Uint8Array, changes: Change[]): Decoded {
  const records = decodeChanges(bytes, changes);
  return { records: namedEach(records, records.column(['path']) as string[]) };
}

export const areRemoved = (records: Batch): boolean => records.attribute(0, 'change') === 'removed';

/** A watched file that cannot be read is one failure. */
function decodeEnd({ file, problem }: FileEnd): Decoded {
  if (!problem) return { records: Batch.of([]) };
  const failures = new NewRecords();
  failures.add({ file }, { attributes: { 'error.code': problem.code, 'error.message': problem.message } });
  return { records: Batch.of([]), unreadable: named(failures.toArrival().batch, file) };
}

/** Small files of one format, if it can decode them in one go and they have no bad record. */
async function decodeAsOne(bytes: Uint8Array, { parts }: Bundle, config: ReadConfig): Promise<Decoded | undefined> {
  const pieces = parts.map(({ length, detail: about }) => {
    const { file, format, line, detail } = about as Detail;
    return { file, format, line, detail, length };
  });
  const name = (pieces[0] as Detail).format;
  const format = await loadFormat(name);
  if (!format.join || pieces.some((piece) => piece.format !== name || isOversize(piece))) return undefined;
  const { detail, counts } = format.join(pieces);
  const { records, unreadable } = format.decode({ bytes, line: 0, detail }, config);
  if (unreadable.length > 0) return undefined;
  const files = pieces.flatMap(({ file }, at) => Array<string>(counts[at] as number).fill(file));
  return { records: namedEach(records, files) };
}

export async function decode({ bytes, detail }: Omit<Chunk, 'position'>, config: ReadConfig): Promise<Decoded> {
  if (Array.isArray(detail)) return decodeRemoved(bytes, detail);
  if ('parts' in (detail as object)) {
    const bundle = detail as Bundle;
    return (await decodeAsOne(bytes, bundle, config)) ?? decodeBundle(bytes, bundle, (part) => decode(part, config));
  }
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
