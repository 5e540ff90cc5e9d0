import { quoted } from '../json-text.ts';
import { ByteWriter, type Words, wordsOf, wordsOfText } from './byte-writer.ts';

const [TAB, NEWLINE, LETTER_T, BRACE] = [9, 10, 84, 125];
/** Where the blank is in `2025-01-31 08:00:00`. */
const AFTER_DAY = 10;

/** A spelling of cells that become JSON by being copied, with `before` and `after` around them. */
export interface CellForm {
  /** The source of a pattern for what is copied. */
  copied: string;
  /** The same for the rest of the cell, which is left out. */
  dropped?: string;
  before?: string;
  after?: string;
  /** It is a day and a time, and the blank between them becomes a T. */
  isMoment?: boolean;
}

type Form = { pattern: RegExp; before: Words; after: Words | undefined; isMoment: boolean };

function formsOf(label: string, forms: readonly CellForm[]): Form[] {
  return forms.map(({ copied, dropped = '', before = '', after, isMoment = false }) => ({
    pattern: new RegExp(`(?:${copied})(?=${dropped}[\\t\\n])`, 'y'),
    before: wordsOfText(label + before),
    after: after ? wordsOfText(after) : undefined,
    isMoment,
  }));
}

/**
 * JSON Lines from whole lines with a tab between their cells. `jsonOf` spells the cells that have none of their column's
 * forms.
 */
export function tabbedToJsonLines(
  bytes: Buffer,
  columns: readonly { name: string; forms: readonly CellForm[] }[],
  jsonOf: (cell: string, column: number) => string,
): Buffer {
  const [source, writer] = [wordsOf(bytes), new ByteWriter(2 * bytes.length + 64)];
  const labels = columns.map(({ name }, at) => `${at === 0 ? '{' : ','}${quoted(name)}:`);
  const forms = columns.map((column, at) => formsOf(labels[at]!, column.forms));
  const text = bytes.toString('latin1');
  for (let start = 0, at = 0; start < bytes.length; ) {
    let end = copyCell(writer, source, text, start, forms[at]!);
    const isCopied = end >= 0;
    if (!isCopied) end = start;
    while (bytes[end] !== TAB && bytes[end] !== NEWLINE) end++;
    if (!isCopied) writer.text(labels[at] + jsonOf(bytes.toString('utf8', start, end), at));
    start = end + 1;
    if (++at < columns.length) continue;
    at = 0;
    writer.byte(BRACE);
    writer.byte(NEWLINE);
  }
  return writer.written;
}

/** Answers with the end of what it has copied, or with -1. */
function copyCell(writer: ByteWriter, source: Words, text: string, start: number, forms: Form[]): number {
  for (let at = 0; at < forms.length; at++) {
    const { pattern, before, after, isMoment } = forms[at]!;
    pattern.lastIndex = start;
    if (!pattern.test(text)) continue;
    writer.label(before);
    const { length } = writer;
    writer.copy(source, start, pattern.lastIndex);
    if (isMoment) writer.bytes[length + AFTER_DAY] = LETTER_T;
    if (after) writer.label(after);
    return pattern.lastIndex;
  }
  return -1;
}
