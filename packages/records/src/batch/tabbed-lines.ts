import { quoted } from '../json-text.ts';
import { ByteWriter, wordsOf, wordsOfText } from './byte-writer.ts';

const [TAB, NEWLINE, QUOTE, BACKSLASH] = [9, 10, 34, 92];

/**
 * JSON Lines from whole lines with a tab between their cells. A cell is plain if it has no quote, backslash or control
 * character, and is then copied as bytes where its column has `copyAs`. `jsonOf` spells all others.
 */
export function tabbedToJsonLines(
  bytes: Buffer,
  columns: readonly { name: string; copyAs?: 'number' | 'text' | undefined }[],
  jsonOf: (cell: string, column: number, isPlain: boolean) => string,
): Buffer {
  const [source, writer] = [wordsOf(bytes), new ByteWriter(2 * bytes.length + 64)];
  const labels = columns.map(({ name }, at) => wordsOfText(`${at === 0 ? '{' : ','}${quoted(name)}:`));
  // Slicing this is far cheaper than decoding each cell.
  const ascii = bytes.toString('latin1');
  for (let start = 0, at = 0; start < bytes.length; ) {
    let [end, bits, isPlain] = [start, 0, true];
    for (; ; end++) {
      const byte = bytes[end]!;
      bits |= byte;
      if (byte > QUOTE && byte !== BACKSLASH) continue;
      if (byte === TAB || byte === NEWLINE) break;
      if (byte < 32 || byte >= QUOTE) isPlain = false;
    }
    const { copyAs } = columns[at]!;
    writer.label(labels[at]!);
    if (isPlain && copyAs === 'number') writer.copy(source, start, end);
    else if (isPlain && copyAs === 'text') {
      writer.byte(QUOTE);
      writer.copy(source, start, end);
      writer.byte(QUOTE);
    } else {
      const text = bits < 0x80 ? ascii.slice(start, end) : bytes.toString('utf8', start, end);
      writer.text(jsonOf(text, at, isPlain));
    }
    start = end + 1;
    if (++at < columns.length) continue;
    at = 0;
    writer.text('}\n');
  }
  return writer.written;
}
