import { cutPieces } from '../cut.ts';
import type { Encoded, Format, Piece } from '../format.ts';
import { skipLine } from '../oversize.ts';
import { withoutTotals } from './last-row.ts';
import { cutRows, decodeRows, rowsPerPiece } from './read.ts';
import { cutTop, type Table } from './table.ts';
import { type CsvLayout, CsvWriter } from './write.ts';

function delimited(usual: string): Format<CsvLayout> {
  return {
    read: (source, from, options) =>
      cutPieces<Table>(
        source,
        from,
        (window) => {
          if (!window.state) return cutTop(window, options, usual);
          const cut = cutRows(window, window.state, rowsPerPiece(window.state));
          return options.keepTotals ? cut : withoutTotals(cut, window);
        },
        (table) => table && skipLine,
      ),
    decode: (piece, options) => decodeRows(piece as Piece<Table>, options),
    encode: (batch, options) => new CsvWriter(options, usual).encode(batch),
    add: (encoded, layout, options) => new CsvWriter(options, usual).add(encoded as Encoded<string[]>, layout),
    adopt: (head, options) => new CsvWriter(options, usual).adopt(head),
    rewriting: {
      isNeeded: ({ columns, inHeader }) => columns.length > inHeader,
      rewrite: (source, layout, options, isHeadless) =>
        new CsvWriter(options, usual).refitted(source, layout, isHeadless),
      layoutAfter: ({ columns }) => ({ columns, inHeader: columns.length }),
    },
  };
}

export const csv = delimited(',');
export const tsv = delimited('\t');
