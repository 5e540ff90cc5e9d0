import { isUtf8 } from 'node:buffer';
import type { Batch } from '../batch/index.ts';
import type { ByteSource, Format, Refusal } from './format.ts';
import { lineOf, NO_TEXT } from './lines.ts';
import { KEPT_BYTES, MAX_RECORD_BYTES, TOO_LARGE } from './oversize.ts';
import { decodeParsedRows, type ParsedRow, piecesOfRows } from './parsed-rows.ts';
import { chunksOf } from './stream-source.ts';
import { NOT_UTF8 } from './unreadable.ts';

async function* rowsOf(source: ByteSource): AsyncIterable<ParsedRow[]> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunksOf(source)) {
    chunks.push(Buffer.from(chunk));
    size += chunk.length;
    if (size <= MAX_RECORD_BYTES) continue;
    yield [{ line: 1, text: Buffer.concat(chunks, KEPT_BYTES).toString(), problem: TOO_LARGE }];
    return;
  }
  const bytes = Buffer.concat(chunks);
  const text = bytes.toString();
  if (!isUtf8(bytes)) yield [{ line: 1, text, problem: { code: 'invalid_encoding', reason: NOT_UTF8 } }];
  else if (size > 0) yield [{ line: 1, text: JSON.stringify({ text }) }];
}

function* refusals(batch: Batch): Iterable<Refusal> {
  for (let index = 0; index < batch.size; index++) if (lineOf(batch, index) === undefined) yield [index, NO_TEXT];
}

/** One record `{"text": ...}` for all of a file. Texts that are written to one file each end their last line. */
export const wholeText: Format<true> = {
  read: (source, from) => piecesOfRows(rowsOf(source), from),
  decode: decodeParsedRows,
  refusals,
  encode(batch) {
    const texts = batch.map((index) => lineOf(batch, index) as string);
    return {
      bytes: new TextEncoder().encode(texts.map((text) => (text.endsWith('\n') ? text : `${text}\n`)).join('')),
    };
  },
  add: ({ bytes }) => ({ parts: [bytes], layout: true }),
  adopt: () => true,
};
