import { type PackedRows, packRows, recordId, type StepBatch, unpackRows } from '@millrace/records/layout';
import { ORIGIN_ATTRIBUTE, originOf } from '@millrace/sdk';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import { type Key, scan } from '../../storage/ports.ts';

// For each batch that a keyed processor takes, the store keeps a digest of each key and where its record was read.

/** The origins are record ids unless they are listed. */
export type KeyPage = { digests: string } & ({ base: string; rows: PackedRows } | { origins: string });

/** Stands for a key in 53 bits, which keeps the journal small and free of readable data. */
export function digestOf(key: string, seed: number): number {
  let low = seed;
  let high = ~seed;
  for (let at = 0; at < key.length; at++) {
    const unit = key.charCodeAt(at);
    low = Math.imul(low ^ unit, 0x9e3779b1);
    low ^= low >>> 15;
    high = Math.imul(high + unit, 0x85ebca6b);
    high ^= high >>> 13;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/** The page for the records that a processor has sent to a relationship, or with none for all that it has not failed. */
export function pageOf(
  batch: StepBatch,
  base: string,
  keys: (string | undefined)[],
  seed: number,
  relationship: string | undefined,
): KeyPage | undefined {
  const routed = relationship ? new Set(batch.toEdit().routes.get(relationship)) : undefined;
  const isTaken = (index: number): boolean => routed?.has(batch.rows[index] as number) ?? !batch.hasFailed(index);
  const indexes: number[] = [];
  for (let index = 0; index < keys.length; index++)
    if (keys[index] !== undefined && isTaken(index)) indexes.push(index);
  if (indexes.length === 0) return undefined;
  const numbers = new Float64Array(indexes.length);
  for (let at = 0; at < indexes.length; at++) numbers[at] = digestOf(keys[indexes[at] as number] as string, seed);
  const digests = Buffer.from(numbers.buffer).toString('base64');
  if (batch.attributes.has(ORIGIN_ATTRIBUTE)) {
    return { digests, origins: indexes.map((index) => originOf(batch, index)).join() };
  }
  return { digests, base, rows: packRows(indexes.map((index) => batch.rows[index] as number)) };
}

/** The keys of a page that are wanted, each with its record's origin. */
export function* keysIn(page: KeyPage, wanted: { has(digest: number): boolean }): Iterable<[number, string]> {
  let origins: string[] | undefined;
  const digests = new Float64Array(new Uint8Array(Buffer.from(page.digests, 'base64')).buffer);
  for (let at = 0; at < digests.length; at++) {
    const digest = digests[at] as number;
    if (!wanted.has(digest)) continue;
    origins ??=
      'origins' in page ? page.origins.split(',') : unpackRows(page.rows).map((row) => recordId(page.base, row));
    yield [digest, origins[at] as string];
  }
}

/** Deletes the pages from before the oldest record that is queued or in history, since none can come that late. */
export async function trimKeyJournal({ store, keys }: FlowStorage): Promise<void> {
  const [oldest] = await store.range(keys.base(), { limit: 1 });
  const isNeeded = (key: Key): boolean => oldest !== undefined && String(key.at(-1)) >= String(oldest.key.at(-1));
  for (let after: Key | undefined; ; ) {
    const [first] = await store.range(keys.keyJournal(), { after, limit: 1 });
    if (!first) return;
    const processor = first.key.at(-2) as string;
    const old: Key[] = [];
    for await (const { key } of scan(store, keys.keyJournal(processor))) {
      if (isNeeded(key)) break;
      old.push(key);
    }
    if (old.length > 0) await store.commit(old.map((key) => [key]));
    // Task ids have only digits and letters.
    after = keys.keyJournal(processor, '~');
  }
}
