import type { Encoded, Format } from '../format.ts';
import { decodeParsedRows } from '../parsed-rows.ts';
import { addRows, encodeRows, overlongCells, type SheetLayout } from './layout.ts';

/** Records wait as JSON Lines, and become a workbook at the end. Each direction loads its own libraries. */
export const xlsx: Format<SheetLayout> = {
  async *read(source, from, options) {
    yield* (await import('./read.ts')).readWorkbook(source, from, options);
  },
  decode: decodeParsedRows,
  refusals: overlongCells,
  encode: encodeRows,
  empty: () => ({ bytes: new Uint8Array(), detail: { columns: [], rows: 0 } }),
  add: (encoded, layout) => ({ parts: [encoded.bytes], layout: addRows(encoded as Encoded<SheetLayout>, layout) }),
  rewriting: {
    isNeeded: () => true,
    async *rewrite(source, layout, options) {
      yield* (await import('./write.ts')).writeWorkbook(source, layout, options);
    },
  },
};
