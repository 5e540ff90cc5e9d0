import { isUtf8 } from 'node:buffer';
import { Batch, ByteWriter, NEWLINE } from '../batch/index.ts';
import { plainText } from '../typed.ts';
import { cutRows } from './csv/read.ts';
import { RecordBuilder } from './csv/record-builder.ts';
import { byteTextOf, type Dialect, RowFinder } from './csv/rows.ts';
import { cutPieces, PIECE_RECORDS } from './cut.ts';
import type { DecodedPiece, Encoded, Format, Piece, Refusal, Unreadable } from './format.ts';
import { literalMembers } from './literal-texts.ts';
import { skipLine } from './oversize.ts';
import { NOT_UTF8, unreadable } from './unreadable.ts';

const ONE_CELL: Dialect = { delimiter: '\n', quotes: false };

function decode({ bytes, line }: Piece): DecodedPiece {
  const isText = isUtf8(bytes);
  const problems: Unreadable[] = [];
  const finder = new RowFinder(byteTextOf(bytes), ONE_CELL, true);
  const records = new RecordBuilder(bytes, { ...ONE_CELL, names: ['text'], width: 1, isSpaced: false }, false);
  for (let at = line; finder.advance(); at++) {
    const bad = isText ? undefined : Buffer.from(finder.raw, 'latin1');
    if (bad && !isUtf8(bad)) problems.push(unreadable(at, bad, 'invalid_encoding', NOT_UTF8));
    else records.add([finder.start, finder.end, 0], 1);
    records.endLines(1);
  }
  const base = records.toBase();
  return {
    records: new Batch(base, base.records, undefined, new Map([['file.line', line]])),
    unreadable: problems,
  };
}

export function lineOf(batch: Batch, index: number): string | undefined {
  let value = batch.get(index, ['text']);
  if (value === undefined) {
    const record = batch.record(index);
    if (record.size === 1) [value] = record.values();
  }
  return value === undefined ? undefined : plainText(value ?? '');
}

function encode(batch: Batch): Encoded {
  const source = batch.base.words;
  const { members } = batch.base.index;
  const writer = new ByteWriter(batch.byteSize());
  literalMembers(batch, 'text').forEach((member, index) => {
    if (member < 0) writer.text(lineOf(batch, index) as string);
    else writer.copy(source, (members[member + 2] as number) + 1, (members[member + 3] as number) - 1);
    writer.byte(NEWLINE);
  });
  return { bytes: writer.written };
}

export const NO_TEXT = {
  code: 'no_text',
  message: 'A line is made of the field "text", or of the only field. Pick one field first.',
};
const LINE_BREAK = {
  code: 'line_break',
  message: 'The text has a line break, so it is not one line. Replace it, or write JSON Lines.',
};

function* refusals(batch: Batch): Iterable<Refusal> {
  const literal = literalMembers(batch, 'text');
  for (let index = 0; index < batch.size; index++) {
    if (literal[index] !== -1) continue;
    const line = lineOf(batch, index);
    if (line === undefined || /[\r\n]/.test(line)) yield [index, line === undefined ? NO_TEXT : LINE_BREAK];
  }
}

/** A record `{"text": ...}` for each line. */
export const lines: Format<true> = {
  read: (source, from) =>
    cutPieces<Dialect>(
      source,
      from,
      (window) => cutRows(window, ONE_CELL, PIECE_RECORDS),
      () => skipLine,
    ),
  decode,
  refusals,
  encode,
  add: ({ bytes }) => ({ parts: [bytes], layout: true }),
  adopt: () => true,
};
