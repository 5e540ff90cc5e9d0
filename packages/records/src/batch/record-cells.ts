import type { Value } from '../value.ts';
import type { Base } from './base.ts';
import type { Batch as Layout } from './batch.ts';
import { ByteWriter } from './byte-writer.ts';
import type { Batch } from './public.ts';
import { MEMBER, NEWLINE } from './scanner.ts';

const [TAB, QUOTE, LETTER_N, BRACE] = [9, 34, 110, 123];

/** Where a cell comes from, and how it is made. */
export interface CellSource {
  /** The field's place among the record's names, or -1 if the record lacks it. */
  place: number;
  /**
   * Sticky, and tried on the field's JSON text, which has a character for each byte. If it matches all of that, the
   * value is not decoded. The cell is then its content: a text without its quotes, the text in a typed value such as
   * `{"$date":"..."}`, or else the JSON itself. It must match no backslash.
   */
  plain: RegExp | undefined;
  /** For a value that is not plain. The text must have no tab and no newline. */
  ofValue(value: Value | undefined): string;
}

/** A batch's records, with their edits, as lines with a tab between their cells. Few values are decoded for that. */
export class RecordCells {
  private readonly base: Base;
  private readonly text: string;
  private readonly writer: ByteWriter;
  private latest = { first: 0, names: [] as string[] };

  constructor(batch: Batch) {
    this.base = (batch as Layout).toBase();
    this.text = this.base.bytes.toString('latin1');
    this.writer = new ByteWriter(this.base.bytes.length);
  }

  /** All that `addLine` has written. */
  get lines(): Buffer {
    return this.writer.written;
  }

  /** A record's names, in their order. While records have the same, it answers with the same list. */
  names(index: number): string[] {
    const { members, firstMember, names } = this.base.index;
    const { latest } = this;
    const first = firstMember[index]!;
    const length = firstMember[index + 1]! - first;
    let at = 0;
    if (length === latest.names.length * MEMBER) {
      while (at < length && members[first + at] === members[latest.first + at]) at += MEMBER;
      if (at === length) return latest.names;
    }
    this.latest = {
      first,
      names: Array.from({ length: length / MEMBER }, (_, n) => names[members[first + n * MEMBER]!]!),
    };
    return this.latest.names;
  }

  /** Adds a record to `lines`, and answers with where it starts. */
  addLine(index: number, sources: readonly CellSource[]): number {
    const { writer, base } = this;
    const first = base.index.firstMember[index]!;
    const lineStart = writer.length;
    for (let at = 0; at < sources.length; at++) {
      const source = sources[at]!;
      if (!this.copiesContent(first, source)) writer.text(source.ofValue(this.decoded(first, source)));
      writer.byte(at === sources.length - 1 ? NEWLINE : TAB);
    }
    return lineStart;
  }

  /** Where the next line will start. */
  get linesEnd(): number {
    return this.writer.length;
  }

  private copiesContent(first: number, { place, plain }: CellSource): boolean {
    if (place < 0 || !plain) return false;
    const { base, writer, text } = this;
    const start = base.index.members[first + place * MEMBER + 2]!;
    const end = base.index.members[first + place * MEMBER + 3]!;
    plain.lastIndex = start;
    if (!plain.test(text) || plain.lastIndex !== end) return false;
    if (base.bytes[start] === QUOTE) writer.copy(base.words, start + 1, end - 1);
    else if (base.bytes[start] === BRACE) writer.copy(base.words, text.indexOf(':', start) + 2, end - 2);
    else writer.copy(base.words, start, end);
    return true;
  }

  private decoded(first: number, { place }: CellSource): Value | undefined {
    if (place < 0) return undefined;
    const { base } = this;
    const member = first + place * MEMBER;
    return base.bytes[base.index.members[member + 2]!] === LETTER_N ? null : base.value(member);
  }
}
