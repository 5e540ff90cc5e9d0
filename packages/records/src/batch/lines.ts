import { randomBytes } from 'node:crypto';
import { quoted } from '../json-text.ts';
import type { FieldPath } from '../path.ts';
import type { Batch } from './batch.ts';
import { ByteWriter, type Words, wordsOf, wordsOfText } from './byte-writer.ts';
import { NEWLINE } from './scanner.ts';
import type { StepBatch } from './step-batch.ts';

/** Stands for the value in a gap. No record has it by chance. */
const MARK = Buffer.from(`"${randomBytes(12).toString('base64url')}"`);

/** Where each record takes a value: in place of `width` bytes from its start, and after the label. */
interface Gaps {
  starts: ArrayLike<number>;
  width: number;
  label: Words;
}

/** Records' bytes, to be copied in any order without being parsed. */
export class Lines {
  private constructor(
    private readonly words: Words,
    private readonly starts: Int32Array,
    private readonly ends: Int32Array,
    private readonly gaps?: Gaps,
  ) {}

  /** Of what a LineWriter wrote, or of these rows of any JSON Lines. */
  static ofBytes(bytes: Buffer, rows?: readonly number[]): Lines {
    const firsts = [0];
    for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) firsts.push(at + 1);
    const size = rows?.length ?? firsts.length - 1;
    const [starts, ends] = [new Int32Array(size), new Int32Array(size)];
    for (let index = 0; index < size; index++) {
      const row = rows ? rows[index]! : index;
      let start = firsts[row]!;
      let end = firsts[row + 1]!;
      while (bytes[start]! <= 0x20) start++;
      while (bytes[end - 1]! <= 0x20) end--;
      starts[index] = start;
      ends[index] = end;
    }
    return new Lines(wordsOf(bytes), starts, ends);
  }

  static of(batch: Batch): Lines {
    return batch.fields.size > 0 ? Lines.ofBytes(batch.toLines()) : Lines.ofBytes(batch.base.bytes, batch.rows);
  }

  /** With a gap for a value at the path in the wanted records, which must have a field. It may edit the batch. */
  static withGaps(batch: StepBatch, path: FieldPath, isWanted: (index: number) => boolean): Lines {
    if (path.length === 1 && !batch.mayHaveField(path[0])) {
      const { words, starts, ends } = Lines.of(batch);
      const label = wordsOfText(`,${quoted(path[0])}:`);
      return new Lines(words, starts, ends, { starts: ends.map((end) => end - 1), width: 0, label });
    }
    const mark = MARK.toString();
    for (let index = 0; index < batch.size; index++) if (isWanted(index)) batch.setJson(index, path, mark);
    const { words, starts, ends } = Lines.of(batch);
    const marks = starts.map((start, index) => (isWanted(index) ? words.bytes.indexOf(MARK, start) : 0));
    return new Lines(words, starts, ends, { starts: marks, width: MARK.length, label: wordsOfText('') });
  }

  lengthOf(index: number): number {
    return this.ends[index]! - this.starts[index]!;
  }

  /** `filling` is the JSON text for its gap. */
  copyTo(writer: LineWriter, index: number, filling?: string): void {
    const { words, gaps } = this;
    let start = this.starts[index]!;
    if (gaps && filling !== undefined) {
      writer.copy(words, start, gaps.starts[index]!);
      writer.label(gaps.label);
      writer.text(filling);
      start = gaps.starts[index]! + gaps.width;
    }
    writer.copy(words, start, this.ends[index]!);
    writer.byte(NEWLINE);
  }
}

/** Takes what Lines copy. */
export class LineWriter extends ByteWriter {}
