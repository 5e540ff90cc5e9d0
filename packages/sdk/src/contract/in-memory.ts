import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { StepBatch } from '@millrace/records/batch';
import { INPUT_ATTRIBUTE, type Kept, type KeptBatch } from './context.ts';

/** For previews and tests. */
export class MemoryKept implements Kept {
  private kept: [batch: StepBatch, indexes: number[]][] = [];

  add(batch: StepBatch): void {
    this.kept.push([batch, batch.map((index) => index).filter((index) => !batch.hasFailed(index))]);
  }

  async *batches(input?: string): AsyncIterable<KeptBatch> {
    for (const [batch, indexes] of this.kept) {
      if (indexes.length === 0 || (input !== undefined && batch.attribute(0, INPUT_ATTRIBUTE) !== input)) continue;
      const records = new StepBatch(batch.pick(indexes), { base: batch.id(0).replace(/\.\d+$/, ''), delivery: '' });
      yield { records, outline: records };
    }
  }

  async count(): Promise<number> {
    return this.kept.reduce((sum, [, { length }]) => sum + length, 0);
  }

  async clear(): Promise<void> {
    this.kept = [];
  }
}

export const temporaryFolder = (): Promise<string> => mkdtemp(path.join(tmpdir(), 'millrace-'));
