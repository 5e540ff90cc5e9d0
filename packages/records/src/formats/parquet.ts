import type { Format } from './format.ts';
import { merged, type Shape, shapeOfRecords } from './parquet/shape.ts';
import { decodeParsedRows } from './parsed-rows.ts';

/** Records wait as JSON Lines, and become Parquet at the end, when the schema is known. */
export const parquet: Format<Shape> = {
  async *read(source, from) {
    yield* (await import('./parquet/read.ts')).readParquet(source, from);
  },
  decode: decodeParsedRows,
  encode: (batch) => ({ bytes: batch.toLines(), detail: shapeOfRecords(batch.records()) }),
  empty: () => ({ bytes: new Uint8Array(), detail: shapeOfRecords([]) }),
  add: ({ bytes, detail }, layout) => ({
    parts: [bytes],
    layout: merged(layout ?? shapeOfRecords([]), detail as Shape, true),
  }),
  rewriting: {
    isNeeded: () => true,
    async *rewrite(source, layout) {
      yield* (await import('./parquet/write.ts')).writeParquet(source, layout);
    },
  },
};
