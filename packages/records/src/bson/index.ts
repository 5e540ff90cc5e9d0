import { type Words, wordsOf } from '../batch/byte-writer.ts';
import type { Batch } from '../batch/public.ts';
import { NEWLINE } from '../batch/scanner.ts';
import { type EncodeValue, Transcoder } from './transcoder.ts';

/** Documents share pages, since memory of its own would cost a small one more than writing it does. */
const PAGE = 2 ** 18;

/** A batch's records, with their edits, as BSON. Few values are decoded for that. */
export class BsonRecords {
  private open: { json: Words; transcoder: Transcoder } | undefined;
  private readonly starts = [0];

  constructor(
    private readonly batch: Batch,
    private readonly encodeValue: EncodeValue,
  ) {}

  /** Undefined for a record that has to be decoded, such as one that repeats a name. */
  at(index: number): Buffer | undefined {
    const { starts } = this;
    const open = this.open ?? this.begin();
    const { json } = open;
    while (starts.length <= index + 1) starts.push(json.bytes.indexOf(NEWLINE, starts.at(-1)) + 1);
    if (open.transcoder.length > 0.9 * PAGE) open.transcoder = new Transcoder(PAGE, this.encodeValue);
    return open.transcoder.record(json, starts[index] as number, starts[index + 1] as number);
  }

  private begin(): { json: Words; transcoder: Transcoder } {
    const json = wordsOf(this.batch.toLines());
    this.open = { json, transcoder: new Transcoder(Math.min(PAGE, 2 * json.bytes.length), this.encodeValue) };
    // Held while a server works, the bytes would wait for a full collection. Only a retry needs them again.
    queueMicrotask(() => {
      this.open = undefined;
    });
    return this.open;
  }
}
