import { Base, Batch, NEWLINE } from '../../batch/index.ts';
import { type Cut, cutPieces, PIECE_RECORDS, type Window } from '../cut.ts';
import type { DecodedPiece, Format, Piece } from '../format.ts';
import { skipLine } from '../oversize.ts';
import { unreadable } from '../unreadable.ts';
import { cutPlainJson, decodeJson, type JsonState, readJson, type Spans } from './index.ts';
import { skipValue } from './items.ts';

const LINES = 'lines';
type State = JsonState | typeof LINES;

const HEAD_BYTES = 4096;
/** An array of objects, an indented object, or lines that end with a carriage return alone. */
const PLAIN_JSON = /^\s*(\[\s*\{|[[{][ \t]*[\r\n]|\[\s*\]\s*$)|^[^\n]*\}\r\{/;

function cutLines({ bytes, isLast }: Window<State>): Cut<State> | undefined {
  let length = 0;
  let lines = 0;
  for (; lines < PIECE_RECORDS; lines++) {
    const end = bytes.indexOf(NEWLINE, length);
    if (end < 0) {
      if (isLast) length = bytes.length;
      break;
    }
    length = end + 1;
  }
  return length === 0 ? undefined : { length, lines, state: LINES, detail: LINES };
}

/** A file that is called JSON Lines but holds plain JSON is read as what it is. */
function cut(window: Window<State>): Cut<State> | undefined {
  const { bytes, state, isLast } = window;
  if (state !== undefined) return state === LINES ? cutLines(window) : cutPlainJson({ ...window, state });
  const head = bytes.toString('latin1', 0, HEAD_BYTES);
  if (!isLast && head.length < HEAD_BYTES && !head.trimStart().includes('\n')) return undefined;
  return PLAIN_JSON.test(head) ? cutPlainJson({ ...window, state }) : { length: 0, lines: 0, state: LINES };
}

function decode({ bytes, line, detail }: Piece): DecodedPiece {
  if (detail !== LINES) return decodeJson({ bytes, line, detail: detail as Spans });
  const base = new Base(bytes);
  const { records, problems } = base.index;
  return {
    records: new Batch(base, records, undefined, new Map([['file.line', line]])),
    unreadable: problems.map(({ row, reason }) => {
      const text = base.line(row);
      return unreadable(line + row, text.at(-1) === 0x0d ? text.subarray(0, -1) : text, 'invalid_json', reason);
    }),
  };
}

export const jsonLines: Format<true> = {
  read: (source, from, options) =>
    options.recordsPath
      ? readJson(source, from, options)
      : cutPieces(source, from, cut, (state) => (state === LINES ? skipLine : skipValue())),
  decode,
  encode: (batch) => ({ bytes: batch.toLines() }),
  add: ({ bytes }) => ({ parts: [bytes], layout: true }),
  adopt: () => true,
};
