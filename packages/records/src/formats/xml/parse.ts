import { SaxesParser } from 'saxes';
import { MAX_DEPTH } from '../../batch/index.ts';
import { FormatError } from '../format.ts';
import { MAX_RECORD_BYTES, OVER_THE_LIMIT } from '../oversize.ts';
import { isEncoding, peek } from '../stream-source.ts';

export type Attributes = Record<string, string>;

export interface XmlHandler {
  open(name: string, attributes: Attributes, line: number): void;
  text(text: string): void;
  close(name: string): void;
}

export const localName = (name: string): string => name.slice(name.indexOf(':') + 1);

/** `_x0020_` is how Office and SQL Server spell a character that XML does not allow in that place. */
export const hexEscaped = (text: string): string =>
  text.replace(/[\s\S]/g, (unit) => `_x${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`);

export const hexUnescaped = (text: string): string =>
  text.includes('_x')
    ? text.replace(/_x([\da-f]{4})_/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))
    : text;

/** As the XML standard has it: the byte order mark, else the declaration, else UTF-8. */
function declaredEncoding(head: Buffer): string {
  const start = head.toString('hex', 0, 2);
  if (start === 'fffe' || start === '3c00') return 'utf-16le';
  if (start === 'feff' || start === '003c') return 'utf-16be';
  const declared = /^\s*<\?xml[^>]*?encoding\s*=\s*["']([^"']+)/.exec(head.toString('latin1', 0, 200))?.[1] ?? 'utf-8';
  if (!isEncoding(declared)) {
    throw new FormatError('invalid_encoding', `It declares the unknown encoding "${declared}". Set encoding.`);
  }
  // A declaration that could be read byte by byte is not in UTF-16, whatever .NET has written in it.
  return /^utf-?16/i.test(declared) ? 'utf-8' : declared;
}

function malformed(message: string, line: number): FormatError {
  const reason = message.replace(/^\d+:\d+: /, '').replace(/\.$/, '');
  if (reason.includes('entity')) {
    const fix = "Write & as &amp;, and other characters as they are: a DTD's entities are never expanded";
    return new FormatError('invalid_xml', `Line ${line} is not well-formed XML: ${reason}. ${fix}.`);
  }
  return new FormatError(
    'invalid_xml',
    `Line ${line} is not well-formed XML: ${reason}. Mend it, or get the whole file.`,
  );
}

/** Parses a chunk each time that it is resumed. It reads no DTD, so no entity is fetched or expanded. */
export async function* parseXml(
  chunks: AsyncIterable<Uint8Array>,
  handler: XmlHandler,
  givenEncoding?: string,
): AsyncIterable<void> {
  const { head, all } = await peek(chunks, 200);
  if (head.length === 0) throw new FormatError('invalid_xml', 'It is empty. Get the whole file.');
  const encoding = givenEncoding ?? declaredEncoding(head);
  const { TextDecoder } = await import('@exodus/bytes/encoding.js');
  const decoder = new TextDecoder(encoding, { fatal: true });
  const parser = new SaxesParser();
  let depth = 0;
  let sinceTag = 0;
  /** White space before the declaration is common, and not allowed. */
  let linesBefore: number | undefined;
  const line = (): number => parser.line + (linesBefore ?? 0);
  parser.on('error', ({ message }) => {
    throw malformed(message, line());
  });
  parser.on('opentag', ({ name, attributes }) => {
    sinceTag = 0;
    if (++depth > MAX_DEPTH)
      throw new FormatError('too_deep', `Line ${line()} is nested more than ${MAX_DEPTH} levels deep.`);
    handler.open(name, attributes, line());
  });
  parser.on('closetag', ({ name }) => {
    depth--;
    handler.close(name);
  });
  parser.on('text', (text) => handler.text(text));
  parser.on('cdata', (text) => handler.text(text));

  const feed = (chunk?: Uint8Array): void => {
    let text: string;
    try {
      text = decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      const [before = ''] = new TextDecoder(encoding)
        .decode(chunk?.subarray(line() > 1 ? 4 : 0))
        .split(/(?<=[^\ufffd])\ufffd/, 1);
      const where = `On line ${line() + before.split('\n').length - 1}`;
      throw new FormatError(
        'invalid_encoding',
        `${where}, the bytes are not valid ${encoding}. Set encoding to the file's own.`,
      );
    }
    if (linesBefore === undefined) {
      linesBefore = (/^\s*/.exec(text)?.[0] ?? '').split('\n').length - 1;
      text = text.trimStart();
    }
    sinceTag += text.length;
    if (sinceTag > MAX_RECORD_BYTES)
      throw new FormatError('record_too_large', `A text up to line ${line()} is ${OVER_THE_LIMIT}.`);
    parser.write(text);
  };
  for await (const chunk of all) {
    feed(chunk);
    yield;
  }
  feed();
  parser.close();
  yield;
}
