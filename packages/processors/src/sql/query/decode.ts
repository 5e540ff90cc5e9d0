import { Base, Batch, NewRecords } from '@millrace/records/batch';
import type { Chunk, Decoded } from '@millrace/sdk';

/** A row that is past the limits of a record, such as JSON that nests too deeply, fails alone and keeps its text. */
export function decodeRows({ bytes }: Omit<Chunk, 'position'>): Decoded {
  const base = new Base(bytes);
  const { records, problems } = base.index;
  if (problems.length === 0) return { records: new Batch(base, records) };
  const unreadable = new NewRecords();
  for (const { row, reason } of problems) {
    const attributes = {
      'error.code': 'sql_row_unreadable',
      'error.message': `The row cannot be a record: ${reason}.`,
    };
    unreadable.add({ text: base.line(row).toString() }, { attributes });
  }
  return { records: new Batch(base, records), unreadable: unreadable.toBatch() };
}
