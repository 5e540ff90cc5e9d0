import { crc32 } from 'node:zlib';
import type { Json } from '@millrace/records';
import { chunksOf } from '@millrace/records/formats';
import { endOf, type Range } from './announcement.ts';
import type { Output } from './output.ts';
import type { OutputFile } from './output-file.ts';

/** Each takes room in every commit. There are several only where others add to the file in between. */
const MAX_SPANS = 1000;

export type Span = Range & { checksum: number };

/** What one run has added to a file that is appended to, so that starting over can take it back. */
export type Additions = {
  /** How long the file was before the run, and after its last write. */
  start: number;
  end: number;
  /** The run's records. A header that it wrote is not among them, since others' rows may need it. */
  spans: Span[];
  /** The run made the file. */
  isNew: boolean;
  /** Others have added to it since `start`. */
  isShared: boolean;
  /** Its records can no longer be told from the others. */
  isUntracked?: boolean;
  layoutBefore?: Json | undefined;
  isWidened?: boolean;
};

export const untracked = (added: Additions): Additions => ({ ...added, spans: [], isUntracked: true });

/** Notes bytes that lie at `at`, of which the first `headLength` are no records. */
export function withAddition(added: Additions, at: number, bytes: Buffer, headLength: number): Additions {
  const next = { ...added, end: at + bytes.length, isShared: added.isShared || at !== added.end };
  if (added.isUntracked) return next;
  const records = bytes.subarray(headLength);
  const last = added.spans.at(-1);
  if (last && endOf(last) === at + headLength) {
    const longer = { at: last.at, length: last.length + records.length, checksum: crc32(records, last.checksum) };
    return { ...next, spans: added.spans.with(-1, longer) };
  }
  const span = { at: at + headLength, length: records.length, checksum: crc32(records) };
  return added.spans.length < MAX_SPANS ? { ...next, spans: [...added.spans, span] } : untracked(next);
}

/** Whether the run's records are all still where it put them, unchanged. */
export async function areIntact(file: OutputFile, { spans, isUntracked }: Additions): Promise<boolean> {
  for (const span of spans) {
    if (endOf(span) > file.length) return false;
    let checksum = 0;
    for await (const bytes of chunksOf(file.source(span))) checksum = crc32(bytes, checksum);
    if (checksum !== span.checksum) return false;
  }
  return !isUntracked;
}

/** What lies around these ranges, which are in order. */
export function rangesAround(ranges: Range[], length: number): Range[] {
  const starts = [0, ...ranges.map(endOf)];
  return starts.map((at, index) => ({ at, length: (ranges[index]?.at ?? length) - at }));
}

/** Copies a file with more columns. The run's own stretches are rewritten apart, to know where they lie afterwards. */
export async function copyWidened(
  file: OutputFile,
  copy: OutputFile,
  { format, options }: Output,
  layout: Json,
  before: Additions,
): Promise<Additions> {
  const added = (await areIntact(file, before)) ? before : untracked(before);
  const append = async (range: Range): Promise<Span> => {
    const at = copy.length;
    let checksum = 0;
    const widened = range.length > 0 && format.rewriting?.rewrite(file.source(range), layout, options, range.at > 0);
    for await (const bytes of widened || []) {
      await copy.add(bytes);
      checksum = crc32(bytes, checksum);
    }
    return { at, length: copy.length - at, checksum };
  };
  const hasEarlierRows = added.layoutBefore !== undefined && !added.isUntracked;
  const own = [...(hasEarlierRows ? [{ at: Math.min(added.start, file.length), length: 0 }] : []), ...added.spans];
  const spans: Span[] = [];
  for (const [index, others] of rangesAround(own, file.length).entries()) {
    await append(others);
    if (own[index]) spans.push(await append(own[index]));
  }
  const start = hasEarlierRows ? (spans.shift() as Span).at : added.start;
  const isShared = added.isShared || added.end !== file.length;
  return { ...added, start, end: copy.length, spans, isShared, isWidened: true };
}
