import { Base, type Batch } from '../../batch/index.ts';
import { plainText } from '../../typed.ts';
import { type Encoded, FormatError, type Refusal } from '../format.ts';
import { checkWidth } from '../header.ts';

/** Excel's limits. One row is the header. */
const MAX_RECORDS = 1_048_575;
const MAX_CELL = 32_767;

export type SheetLayout = { columns: string[]; rows: number };

export function* overlongCells(batch: Batch): Iterable<Refusal> {
  for (const [index, text] of batch.texts().entries()) {
    if (text.length <= MAX_CELL) continue;
    const [name] = [...batch.record(index)].find(([, value]) => plainText(value).length > MAX_CELL) ?? [];
    if (name === undefined) continue;
    yield [
      index,
      {
        code: 'cell_too_long',
        message: `${name} is longer than the ${MAX_CELL} characters that a cell holds. Shorten it, or write CSV.`,
      },
    ];
  }
}

export function encodeRows(batch: Batch): Encoded<SheetLayout> {
  const bytes = batch.toLines();
  return { bytes, detail: { columns: new Base(bytes).index.names, rows: batch.size } };
}

export function addRows({ detail }: Encoded<SheetLayout>, layout: SheetLayout | undefined): SheetLayout {
  const columns = [...new Set([...(layout?.columns ?? []), ...(detail?.columns ?? [])])];
  const rows = (layout?.rows ?? 0) + (detail?.rows ?? 0);
  checkWidth(columns.length);
  if (rows <= MAX_RECORDS) return { columns, rows };
  throw new FormatError(
    'too_many_rows',
    `A sheet holds ${MAX_RECORDS} records at most. Roll by records, or write CSV or Parquet.`,
  );
}
