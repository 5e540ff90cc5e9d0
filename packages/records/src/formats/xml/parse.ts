import { SaxesParser } from 'saxes';
import { MAX_DEPTH } from '../../batch/index.ts';
import { countLines } from '../cut.ts';
import { FormatError } from '../format.ts';
import { MAX_RECORD_BYTES, OVER_THE_LIMIT } from '../oversize.ts';
import { isEncoding, peek } from '../stream-source.ts';
import { Characters } from './characters.ts';
import { NO_ATTRIBUTES, PlainParser } from './plain-parser.ts';
import { SchemaPrefixes } from './schema-prefixes.ts';
import { converterFrom } from './utf8.ts';

export type Attributes = Record<string, string>;

export interface XmlHandler {
  open(name: string, attributes: Attributes, line: number): void;
  /** `text` holds only until this returns. */
  text(text: Characters): void;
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
    `Line ${line} is not well-formed XML: ${reason}. Fix it, or get the whole file.`,
  );
}

/** Saxes reads up to the root's start tag, and again from where the plain parser stops. So every error is its own. */
class XmlParser implements XmlHandler {
  /** How much has been written since the last chunk with a start tag. */
  private sinceTag = 0;
  private hasTag = false;
  private readonly saxes = new SaxesParser();
  private plain: PlainParser | 'ahead' | 'behind' = 'ahead';
  private readonly prefixes = new SchemaPrefixes();
  private depth = 0;
  /** The lines that saxes has not seen. */
  private otherLines = 0;
  private hasStarted = false;
  private isCatchingUp = false;

  constructor(private readonly handler: XmlHandler) {
    const { saxes } = this;
    const characters = new Characters();
    saxes.on('error', ({ message }) => {
      throw malformed(message, this.line);
    });
    saxes.on('opentag', ({ name, attributes }) => this.isCatchingUp || this.open(name, attributes, 0));
    saxes.on('closetag', ({ name }) => this.close(name));
    saxes.on('text', (text) => this.text(characters.setString(text)));
    saxes.on('cdata', (text) => this.text(characters.setString(text)));
  }

  /** The line on which what has been written ends. */
  get line(): number {
    const { plain } = this;
    const inPlain = typeof plain === 'string' ? 0 : plain.lines + countLines(plain.rest);
    return this.saxes.line + this.otherLines + inPlain;
  }

  open(name: string, attributes: Attributes, plainLines: number): void {
    const line = this.saxes.line + this.otherLines + plainLines;
    this.hasTag = true;
    if (++this.depth > MAX_DEPTH)
      throw new FormatError('too_deep', `Line ${line} is nested more than ${MAX_DEPTH} levels deep.`);
    if (attributes !== NO_ATTRIBUTES) this.prefixes.open(attributes, this.depth);
    this.handler.open(name, attributes, line);
  }

  text(text: Characters): void {
    this.handler.text(text);
  }

  close(name: string): void {
    this.prefixes.close(this.depth--);
    this.handler.close(name);
  }

  /** Takes whole characters in UTF-8. */
  write(chunk: Buffer): void {
    if (this.sinceTag + chunk.length > MAX_RECORD_BYTES)
      throw new FormatError('record_too_large', `A text up to line ${this.line} is ${OVER_THE_LIMIT}.`);
    this.hasTag = false;
    const rest = this.plain === 'ahead' ? this.writeProlog(chunk) : chunk;
    if (typeof this.plain === 'string') this.saxes.write(rest.toString());
    else if (!this.plain.write(rest)) this.takeOver(this.plain);
    this.sinceTag = this.hasTag ? 0 : this.sinceTag + chunk.toString().length;
  }

  end(): void {
    if (typeof this.plain !== 'string') this.takeOver(this.plain);
    this.saxes.close();
  }

  /** Gives what follows the root's start tag. */
  private writeProlog(chunk: Buffer): Buffer {
    let at = 0;
    while (this.plain === 'ahead' && at < chunk.length) {
      const end = chunk.indexOf(0x3e, at) + 1 || chunk.length;
      let text = chunk.toString('utf8', at, end);
      if (!this.hasStarted) {
        // White space before the declaration is common, and not allowed.
        this.otherLines = (/^\s*/.exec(text)?.[0] ?? '').split('\n').length - 1;
        text = text.trimStart();
        this.hasStarted = true;
      }
      this.saxes.write(text);
      at = end;
      if (this.depth > 0)
        this.plain = (this.saxes.xmlDecl.version ?? '1.0') === '1.0' ? new PlainParser(this) : 'behind';
    }
    return chunk.subarray(at);
  }

  private takeOver({ names, lines, rest }: PlainParser): void {
    this.plain = 'behind';
    this.otherLines += lines;
    this.isCatchingUp = true;
    for (const name of names) this.saxes.write(`<${name}>`);
    this.isCatchingUp = false;
    this.saxes.write(rest.toString());
  }
}

async function invalidBytes(chunk: Uint8Array | undefined, encoding: string, line: number): Promise<FormatError> {
  const { TextDecoder } = await import('@exodus/bytes/encoding.js');
  const [before = ''] = new TextDecoder(encoding)
    .decode(chunk?.subarray(line > 1 ? 4 : 0))
    .split(/(?<=[^\ufffd])\ufffd/, 1);
  const where = `On line ${line + before.split('\n').length - 1}`;
  return new FormatError(
    'invalid_encoding',
    `${where}, the bytes are not valid ${encoding}. Set encoding to the file's own.`,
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
  const toUtf8 = await converterFrom(encoding);
  const parser = new XmlParser(handler);
  const feed = async (chunk?: Uint8Array): Promise<void> => {
    const bytes = toUtf8(chunk);
    if (!bytes) throw await invalidBytes(chunk, encoding, parser.line);
    parser.write(bytes);
  };
  for await (const chunk of all) {
    await feed(chunk);
    yield;
  }
  await feed();
  parser.end();
  yield;
}
