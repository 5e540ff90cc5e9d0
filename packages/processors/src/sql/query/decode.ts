import { Batch, NewRecords } from '@millrace/records/batch';
import type { Chunk, Decoded } from '@millrace/sdk';
import type { Column } from '../dialect.ts';
import { toJsonLines } from '../postgres/copy-text.ts';

/** What a chunk says of its bytes. */
export type Detail = { copied?: Column[]; mayNest: boolean };

export const mayNest = (columns: Column[]): boolean =>
  columns.some(({ kind, element }) => (element?.kind ?? kind) === 'json');

/** A row that is past the limits of a record, such as JSON that nests too deeply, fails alone and keeps its text. */
export function decodeRows({ bytes, detail }: Omit<Chunk, 'position'>): Decoded {
  const given = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const { copied, mayNest } = detail as Detail;
  const json = copied ? toJsonLines(given, copied) : given;
  if (!mayNest) return { records: Batch.ofValidLines(json) };
  const unreadable = new NewRecords();
  let lines: string[] | undefined;
  const records = Batch.ofLines(json, ({ row, reason }) => {
    lines ??= json.toString().split('\n');
    const attributes = {
      'error.code': 'sql_row_unreadable',
      'error.message': `The row cannot be a record: ${reason}.`,
    };
    unreadable.add({ text: lines[row] ?? '' }, { attributes });
  });
  return lines ? { records, unreadable: unreadable.toBatch() } : { records };
}
