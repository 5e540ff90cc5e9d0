import { appendFile, readFile, rm } from 'node:fs/promises';
import path from 'node:path';
import { Lines, LineWriter, type StepBatch } from '@millrace/records/batch';
import type { Output } from './output.ts';
import type { Input } from './whole-input.ts';

/** In bytes. An input past `whole` is first dealt out to files of about `part`, each a stretch of the result. */
export const IN_MEMORY = { whole: 192 * 2 ** 20, part: 48 * 2 ** 20, dealt: 16 * 2 ** 20 };

/** A batch of the input. A record's number is its batch's `first` plus its index. */
export interface Numbered {
  first: number;
  size: number;
  bytes: number;
}

/** Copies the kept records in a given order of their numbers, in bounded memory. */
export class Reordering {
  /** For each stretch of 256 numbers, the first batch that has one of them. */
  private readonly batchAt: number[] = [];
  private readonly outlines: StepBatch[] = [];
  private rank = 0;

  constructor(
    private readonly input: Input,
    private readonly numbered: Numbered[],
    private readonly order: Uint32Array,
  ) {
    for (const [place, { first, size }] of numbered.entries())
      while (this.batchAt.length << 8 < first + size) this.batchAt.push(place);
  }

  async *writeTo(output: Output): AsyncGenerator<void> {
    const { order, numbered } = this;
    if (numbered.reduce((sum, { bytes }) => sum + bytes, 0) <= IN_MEMORY.whole) {
      const lines: Lines[] = [];
      for await (const [place, some] of this.load()) lines[place] = some;
      while (!this.copy(output, order.length, lines)) yield;
      return;
    }
    const ends = this.cuts();
    const slots = await this.deal(ends);
    for (const [part, end] of ends.entries()) {
      const file = await this.fileOf(part);
      const lines = Lines.ofBytes(await readFile(file));
      await rm(file);
      while (!this.copy(output, end, [lines], slots)) yield;
    }
  }

  /** From each batch's lines, or with `slots` from those of one part. False if the output was full before `end`. */
  private copy(output: Output, end: number, lines: Lines[], slots?: Uint32Array): boolean {
    for (; this.rank < end && !output.isFull; this.rank++) {
      const number = this.order[this.rank] as number;
      const place = this.batchOf(number);
      const index = number - (this.numbered[place] as Numbered).first;
      const at = slots ? (slots[number] as number) : index;
      output.copy(lines[slots ? 0 : place] as Lines, at, 'success', [this.outlines[place] as StepBatch, index]);
    }
    return this.rank === end;
  }

  private batchOf(number: number): number {
    let place = this.batchAt[number >>> 8] as number;
    while ((this.numbered[place + 1]?.first ?? Number.POSITIVE_INFINITY) <= number) place++;
    return place;
  }

  private async *load(): AsyncIterable<[place: number, lines: Lines]> {
    for await (const { records, outline } of this.input.batches()) {
      yield [this.outlines.push(outline) - 1, Lines.of(records)];
    }
  }

  /** The rank at which each part ends. */
  private cuts(): number[] {
    const ends: number[] = [];
    let filled = 0;
    for (let rank = 0; rank < this.order.length; rank++) {
      const { bytes, size } = this.numbered[this.batchOf(this.order[rank] as number)] as Numbered;
      filled += bytes / size;
      if (filled < IN_MEMORY.part && rank < this.order.length - 1) continue;
      ends.push(rank + 1);
      filled = 0;
    }
    return ends;
  }

  /** Writes each record to the file of its part, and answers with each one's line in that file. */
  private async deal(ends: number[]): Promise<Uint32Array> {
    // A record's slot has its part until it is dealt.
    const slots = new Uint32Array(this.order.length);
    for (let rank = 0, part = 0; rank < slots.length; rank++) {
      if (rank === ends[part]) part++;
      slots[this.order[rank] as number] = part;
    }
    const room = Math.ceil(IN_MEMORY.dealt / ends.length);
    const parts = ends.map(() => ({ writer: new LineWriter(room), count: 0 }));
    const flush = async (least: number): Promise<void> => {
      for (const [part, { writer }] of parts.entries()) {
        if (writer.length <= least) continue;
        await appendFile(await this.fileOf(part), writer.written);
        writer.length = 0;
      }
    };
    for await (const [place, lines] of this.load()) {
      const { first, size } = this.numbered[place] as Numbered;
      for (let index = 0; index < size; index++) {
        const part = parts[slots[first + index] as number] as (typeof parts)[number];
        lines.copyTo(part.writer, index);
        slots[first + index] = part.count++;
      }
      await flush(room / 2);
    }
    await flush(0);
    return slots;
  }

  private async fileOf(part: number): Promise<string> {
    return path.join(await this.input.folder(), `part-${part}`);
  }
}
