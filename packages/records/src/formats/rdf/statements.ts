import { isUtf8 } from 'node:buffer';
import { EventEmitter } from 'node:events';
import { parseValue } from '../../json-text.ts';
import { RecordError } from '../../record-error.ts';
import { cutPieces } from '../cut.ts';
import { type ByteSource, FormatError, type ReadOptions, START } from '../format.ts';
import { MAX_RECORD_BYTES, OVER_THE_LIMIT } from '../oversize.ts';
import type { ParsedRow } from '../parsed-rows.ts';
import { NOT_UTF8 } from '../unreadable.ts';
import { fromRdfJs, parseRdf, parseTurtle, syntaxError } from './parse.ts';
import type { Quad } from './quads.ts';

/** Takes a document's text in order, and reports what it finds there. */
export interface StatementReader {
  line(text: string, number: number): void;
  end(): void | Promise<void>;
}

export interface Findings {
  quad(quad: Quad, line: number): void;
  badLine(row: ParsedRow): void;
  warn(code: string, message: string): void;
}

/** Reasons continue a sentence that names the place. */
export function problemOf({ code, message }: RecordError): ParsedRow['problem'] {
  return { code, reason: message.replace(/^(The|Triple) /, (word) => word.toLowerCase()).replace(/\.$/, '') };
}

/** The document as runs of whole lines. */
export async function* textsOf(source: ByteSource): AsyncIterable<string> {
  const pieces = cutPieces(source, START, ({ bytes, isLast }) => {
    const length = isLast
      ? bytes.length
      : Math.max(bytes.lastIndexOf(0x0a), bytes.subarray(0, -1).lastIndexOf(0x0d)) + 1;
    return length === 0 ? undefined : { length, lines: 0, state: null, detail: true };
  });
  for await (const { bytes } of pieces) {
    if (!isUtf8(bytes)) throw new FormatError('invalid_encoding', `I${NOT_UTF8.slice(1)}.`);
    yield Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
  }
}

/** N-Triples and N-Quads, in which a bad line fails alone. */
export function lineReader({ baseIri }: ReadOptions, found: Findings): StatementReader {
  return {
    line(text, line) {
      try {
        for (const quad of parseRdf(text, baseIri)) found.quad(quad, line);
      } catch (error) {
        const { code, message } = error as RecordError;
        const problem = problemOf(new RecordError(code, message.replace(/ on line \d+/, '')));
        found.badLine({ line, text: text.trimEnd(), problem });
      }
    },
    end() {},
  };
}

/** Turtle and TriG. It throws a RecordError, after which nothing more can be read. */
export function turtleReader({ baseIri }: ReadOptions, found: Findings): StatementReader {
  const input = new EventEmitter();
  let current = 1;
  let failure: Error | undefined;
  parseTurtle(input, baseIri, (error, quad) => {
    try {
      if (error) throw error;
      if (quad) found.quad(fromRdfJs(quad), current);
    } catch (thrown) {
      failure ??= thrown as Error;
    }
  });
  const send = (event: string, text?: string): void => {
    input.emit(event, text);
    if (failure) throw syntaxError(failure);
  };
  return {
    line(text, number) {
      current = number;
      send('data', text);
    },
    end: () => send('end'),
  };
}

export function jsonLdReader(options: ReadOptions, found: Findings): StatementReader {
  let document = '';
  return {
    line(text) {
      document += text;
      if (document.length <= MAX_RECORD_BYTES) return;
      throw new RecordError('record_too_large', `The document is ${OVER_THE_LIMIT}. Split it, or give N-Quads.`);
    },
    async end() {
      if (document.trim() === '') return;
      const { quads, unmapped } = await parseJsonLd(document, options);
      for (const quad of quads) found.quad(quad, 1);
      if (unmapped.length === 0) return;
      const fields = unmapped.slice(0, 12).join(', ');
      found.warn(
        'field_not_in_context',
        `The JSON-LD context has no term for these fields, so they are left out: ${fields}.`,
      );
    },
  };
}

export async function parseJsonLd(text: string, options: ReadOptions): Promise<{ quads: Quad[]; unmapped: string[] }> {
  const { jsonLdQuads } = await import('./json-ld.ts');
  try {
    return await jsonLdQuads(parseValue(text), options);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new RecordError('invalid_json', `The text is not JSON: ${error.message}`);
  }
}
