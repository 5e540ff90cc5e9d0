import { Base, Batch, ByteWriter, NEWLINE, wordsOf } from '../../batch/index.ts';
import { type Cut, countLines, cutPieces, PIECE_RECORDS, type Window } from '../cut.ts';
import {
  type ByteSource,
  type Cursor,
  type DecodedPiece,
  type Format,
  FormatError,
  type Piece,
  type ReadOptions,
  type ReadPiece,
  type Unreadable,
} from '../format.ts';
import { lineColumn } from '../line-column.ts';
import { OVER_THE_LIMIT } from '../oversize.ts';
import { unreadable } from '../unreadable.ts';
import {
  BACKSLASH,
  BROKEN,
  CLOSE_ARRAY,
  COMMA,
  ItemFinder,
  OPEN_ARRAY,
  QUOTE,
  skipValue,
  UNFINISHED,
} from './items.ts';
import { cutAtPath, type Place, wrappedArray } from './records-path.ts';

/** Whether the cursor is inside the file's array. */
export type JsonState = 'inside' | 'outside';

/** For each item: its start, its end, and its line within the piece. An empty one is an array's missing end. */
export type Spans = number[];
const SPAN = 3;

/** Takes the items of top-level arrays, and top-level objects however they are separated. Or of one nested array. */
function cutJson(
  { bytes, state = 'outside', isLast, isFull }: Window<JsonState>,
  isNested = false,
): Cut<JsonState> | undefined {
  const finder = new ItemFinder(bytes);
  const spans: Spans = [];
  let isInside = state === 'inside';
  let at = 0;
  let lines = 0;
  // The white space before an item stays with it, since its indentation shows where a broken item ends.
  let cut = { length: 0, lines, isInside };

  while (at < bytes.length && spans.length < SPAN * PIECE_RECORDS) {
    const byte = bytes[at];
    if (byte === NEWLINE) {
      lines++;
      at++;
      cut = { length: at, lines, isInside };
    } else if (byte === 0x20 || byte === 0x09 || byte === 0x0d || byte === COMMA) at++;
    else if (byte === (isInside ? CLOSE_ARRAY : OPEN_ARRAY)) {
      isInside = !isInside;
      at++;
      if (!isNested) continue;
      cut = { length: at, lines, isInside };
      break;
    } else {
      let end = finder.end(at);
      let itemLines = finder.lines;
      if (end === BROKEN || (end === UNFINISHED && (isLast || (isFull && cut.length === 0)))) {
        end = finder.nextLikeLine(at, at - cut.length);
        if (end < 0 && isLast) [end, isInside] = [bytes.length, false];
        itemLines = countLines(bytes.subarray(at, Math.max(at, end)));
      }
      if (end < 0) break;
      spans.push(at, end, lines);
      lines += itemLines;
      at = end;
      cut = { length: at, lines, isInside };
    }
  }

  if (isLast && at === bytes.length) {
    if (isInside) spans.push(at, at, lines);
    cut = { length: at, lines, isInside: false };
  }
  if (cut.length === 0 && spans.length === 0) return undefined;
  const detail = spans.length > 0 ? spans : undefined;
  return { length: cut.length, lines: cut.lines, state: cut.isInside ? 'inside' : 'outside', detail };
}

const IN_WORD = Uint8Array.from({ length: 256 }, (_, byte) => Number(/[\w.+-]/.test(String.fromCharCode(byte))));

/** Copies an item onto one line without its white space. What was invalid stays invalid. */
function compact(bytes: Uint8Array, start: number, end: number, target: Buffer, from: number): number {
  let to = from;
  for (let at = start; at < end; at++) {
    let byte = bytes[at] as number;
    if (byte === QUOTE) {
      target[to++] = byte;
      for (let isEscaped = false; ++at < end; isEscaped = !isEscaped && byte === BACKSLASH) {
        byte = bytes[at] as number;
        target[to++] = byte === NEWLINE ? 0 : byte;
        if (byte === QUOTE && !isEscaped) break;
      }
    } else if (byte !== 0x20 && byte !== NEWLINE && byte !== 0x0d && byte !== 0x09) target[to++] = byte;
    // `1 2` must not become `12`.
    else if (IN_WORD[target[to - 1] as number] === 1 && IN_WORD[bytes[at + 1] as number] === 1) target[to++] = 0x20;
  }
  target[to] = NEWLINE;
  return to + 1;
}

/** The scanner saw the item on one line, so the place that it names would mislead. */
function placeReason(reason: string, text: Buffer, line: number): string {
  const general = reason.replace(/ at column \d+$/, '').replace('the line ends in', 'it breaks off in');
  const source = text.toString();
  try {
    JSON.parse(source);
  } catch (error) {
    const position = Number(/at position (\d+)/.exec(String(error))?.[1] ?? 0);
    const linesIn = countLines(Buffer.from(source.slice(0, position)));
    if (linesIn > 0) return `${general} on line ${line + linesIn}`;
  }
  return general;
}

export function decodeJson({ bytes, line, detail: spans }: Piece<Spans>): DecodedPiece {
  const source = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const count = spans.length / SPAN;
  const target = Buffer.allocUnsafe(bytes.length + count);
  const span = (row: number) => spans.slice(SPAN * row, SPAN * (row + 1)) as [number, number, number];
  const firstLines: number[] = [];
  const cutShort: Unreadable[] = [];
  let length = 0;
  for (let row = 0; row < count; row++) {
    const [start, end, lines] = span(row);
    length = compact(source, start, end, target, length);
    firstLines.push(line + lines);
    if (start === end) {
      const reason = 'the array has no closing "]", so the file may have been cut short';
      cutShort.push(unreadable(line + lines, Buffer.of(), 'truncated_json', reason));
    }
  }
  const base = new Base(target.subarray(0, length));
  const problems = base.index.problems.map(({ row, reason }) => {
    const [start, end, lines] = span(row);
    const text = source.subarray(start, end);
    return unreadable(line + lines, text, 'invalid_json', placeReason(reason, text, line + lines));
  });
  const records = new Batch(base, base.index.records, undefined, new Map([['file.line', lineColumn(firstLines)]]));
  return { records, unreadable: [...problems, ...cutShort] };
}

/** The file's first item, if it is an object that is little more than one array of objects, is likely not the record. */
function cutFirst(window: Window<JsonState>): Cut<JsonState> | undefined {
  const { bytes, isLast, isFull, isIdle } = window;
  if (!/^\s*\{/.test(bytes.toString('latin1', 0, 64))) return cutJson(window);
  const cut = cutJson(window);
  const isAlone =
    (cut?.detail as Spans | undefined)?.length === SPAN && /^\s*$/.test(bytes.toString('latin1', cut?.length));
  if (!isAlone && !isFull) return cut?.detail ? cut : isLast ? cut : undefined;
  if (!isLast && !isFull && !isIdle) return undefined;
  const path = wrappedArray(bytes);
  if (path === undefined) return cut;
  const advice = `It is one object around the array "${path}". Set recordsPath to ${path} to read its items as records.`;
  if (!cut?.detail) throw new FormatError('record_too_large', `As one record it is ${OVER_THE_LIMIT}. ${advice}`);
  return { ...cut, warning: { code: 'wrapped_array', message: advice } };
}

export function cutPlainJson(window: Window<JsonState>): Cut<JsonState> | undefined {
  return window.state === undefined ? cutFirst(window) : cutJson(window);
}

export function readJson(source: ByteSource, from: Cursor, { recordsPath }: ReadOptions): AsyncIterable<ReadPiece> {
  if (!recordsPath) return cutPieces(source, from, cutPlainJson, skipValue);
  const cutItems = (window: Window<Place>) => cutJson({ ...window, state: 'inside' }, true);
  const cutter = (window: Window<Place>) => cutAtPath(window, recordsPath, cutItems);
  return cutPieces(source, from, cutter, (place) => (place?.isInside ? skipValue() : undefined));
}

/** It is written as an array with one record on each line. */
export const json: Format<true> = {
  read: readJson,
  decode: decodeJson,
  encode(batch) {
    const lines = wordsOf(batch.toLines());
    const writer = new ByteWriter(lines.bytes.length + batch.size + 16);
    // Each line end but the last goes with the next record.
    for (let start = 0, row = 0; row < batch.size; row++) {
      const end = lines.bytes.indexOf(NEWLINE, start + 1);
      if (row > 0) writer.byte(COMMA);
      writer.copy(lines, start, end);
      start = end;
    }
    return { bytes: writer.written };
  },
  add: ({ bytes }, layout) => ({ parts: [Buffer.from(layout ? ',\n' : '[\n'), bytes], layout: true }),
  end: (layout) => (layout ? '\n]\n' : '[]\n'),
};
