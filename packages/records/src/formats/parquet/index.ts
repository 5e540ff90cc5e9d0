import type { Format } from '../format.ts';
import { decodeParsedRows } from '../parsed-rows.ts';
import { merged, NO_RECORDS, type Shape, shapeOfRecords } from './shape.ts';

/** Records wait as JSON Lines, and become Parquet at the end, when the schema is known. */
export const parquet: Format<Shape> = {
  async *read(source, from) {
    yield* (await import('./read.ts')).readParquet(source, from);
  },
  decode: decodeParsedRows,
  encode: (batch) => ({ bytes: batch.toLines(), detail: shapeOfRecords(batch.toBase()) }),
  empty: () => ({ bytes: new Uint8Array(), detail: NO_RECORDS }),
  add: ({ bytes, detail }, layout) => ({
    parts: [bytes],
    layout: merged(layout ?? NO_RECORDS, detail as Shape, true),
  }),
  rewriting: {
    isNeeded: () => true,
    async *rewrite(source, layout) {
      yield* (await import('./write.ts')).writeParquet(source, layout);
    },
  },
};
