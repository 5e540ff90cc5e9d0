import { crc32 } from 'node:zlib';
import type { Lines, NewRecordOptions, NewRecords, StepBatch } from '@millrace/records/batch';
import { Fault } from '@millrace/sdk';

/** With a last record, this mostly fits the 2 MB that copies start with. */
const BYTES_AT_ONCE = 2 ** 21 - 2 ** 16;

export interface Result extends NewRecordOptions {
  text: string;
}

/** A record of the input, which has its id and attributes but may no longer have its fields. */
export type Place = [batch: StepBatch, index: number];

/** How many results have been committed, and their checksum. */
export type Progress = { count: number; checksum: number };

export function madeFrom(text: string, relationship: string, parent: Place): Result {
  return { text, relationship, heirOf: parent, parents: [parent] };
}

/** Takes a step's results. After a crash they are computed anew, and those that were committed are passed over. */
export class Output {
  readonly progress: Progress = { count: 0, checksum: 0 };
  private records!: NewRecords;
  private bytes = 0;

  constructor(private readonly committed: Progress) {}

  /** The one who computes should now yield, so that these results are committed. */
  get isFull(): boolean {
    return this.bytes >= BYTES_AT_ONCE;
  }

  /** Begins the next commit's results. */
  open(records: NewRecords): void {
    this.records = records;
    this.bytes = 0;
  }

  add(result: Result): void {
    if (this.isNew(crc32(result.text), result.text.length)) this.records.addText(result.text, result);
  }

  /** As `NewRecords.addLine`. */
  copy(lines: Lines, at: number, relationship: string, parent: Place, filling?: string, others?: Place[]): void {
    const length = lines.lengthOf(at) + (filling?.length ?? 0);
    // A copy is known well enough by its place and length, which is far cheaper than by its bytes.
    if (this.isNew(parent[1] * 1021 + length, length + 1))
      this.records.addLine(lines, at, relationship, parent, filling, others);
  }

  /** Throws if the results so far are not those that were committed. */
  check(): void {
    const { progress, committed } = this;
    if (progress.count > committed.count) return;
    if (progress.count === committed.count && progress.checksum === committed.checksum) return;
    const advice = 'Start over, with --fresh on the command line.';
    throw new Fault('cannot_resume', `It was interrupted amid its results, which are now different. ${advice}`);
  }

  private isNew(mark: number, length: number): boolean {
    const { progress, committed } = this;
    if (progress.count === committed.count) this.check();
    progress.checksum = (Math.imul(progress.checksum, 0x01000193) + mark) | 0;
    if (progress.count++ < committed.count) return false;
    this.bytes += length;
    return true;
  }
}
