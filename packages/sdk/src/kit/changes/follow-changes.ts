import { decodeValue, type JsonObject, stringify } from '@millrace/records';
import type { SourceContext } from '../../contract/context.ts';
import type { Chunk, Decoded } from '../../contract/definition.ts';
import { recordText } from '../../contract/record-value.ts';
import type { Place } from '../incremental/read-in-order.ts';
import { type Change, decodeChanges, routeByChange } from './changes.ts';

const SAMPLES = 20;
/** The position moves on even while nothing changes, or a quiet table's would drop out of the server's log. */
const IDLE_COMMIT_MS = 30_000;

export type ChangedRecord = [Change, record: unknown];

/** A token is plain JSON that names a point in the server's log. It has no member `namespace` or `snapshot`. */
export interface ChangeFeed<Token extends JsonObject> {
  /** Names the table. A position counts only for the one that it came from. */
  namespace: string;
  /** The present point. The stream after it must have every change that a snapshot begun later could miss. */
  now(): Promise<Token>;
  /** The stored rows past a place, in the order of a unique key. `last` is the place of a page's last row. */
  snapshot(after: Place | undefined): AsyncIterable<{ records: unknown[]; last: Place }>;
  /** The changes after a token, in order, each page with the token after it. While idle, it gives empty pages. */
  stream(after: Token): AsyncIterable<{ changes: ChangedRecord[]; token: Token }>;
  /** All up to this token is durable here, so the server may forget it. */
  onCommitted?(token: Token): void;
}

/** How far the snapshot is: the last row's place as JSON text, or true once it is whole. */
type Progress = string | true;

/** What a source that reads with `followChanges` declares. */
export const changeSource = {
  endless: (): boolean => true,
  decode: ({ bytes, detail }: Omit<Chunk, 'position'>): Decoded => ({
    records: decodeChanges(bytes, detail as Change[]),
  }),
  refine: routeByChange,
};

function contentOf(changes: ChangedRecord[]): Omit<Chunk, 'position'> {
  const bytes = Buffer.from(changes.map(([, record]) => `${recordText(record)}\n`).join(''));
  return { bytes, detail: changes.map(([change]) => change) };
}

const asNew = (records: unknown[]): ChangedRecord[] => records.map((record) => ['new', record]);

/**
 * A source's `read`. The token is committed before the snapshot begins, so nothing falls between the two, also across
 * a crash. A row that changes during the snapshot may come from both, and its latest state comes last.
 */
export async function* followChanges<Token extends JsonObject>(
  settings: { snapshot: boolean },
  context: SourceContext,
  feed: ChangeFeed<Token>,
): AsyncIterable<Chunk> {
  if (context.sampling) {
    // Stored rows stand in for changes, which may be long in coming.
    for await (const { records } of feed.snapshot(undefined))
      return yield { ...contentOf(asNew(records.slice(0, SAMPLES))), position: null };
    return;
  }
  const { namespace } = feed;
  const { namespace: known, snapshot, ...saved } = (context.position ?? {}) as JsonObject;
  const isResumed = known === namespace;
  const start = isResumed ? (saved as Token) : await feed.now();
  let progress = isResumed ? (snapshot as Progress | undefined) : undefined;
  const chunkOf = (changes: ChangedRecord[], token: Token): Chunk => ({
    ...contentOf(changes),
    position: { namespace, ...token, ...(progress !== undefined && { snapshot: progress }) },
    ...(feed.onCommitted && { onCommitted: () => feed.onCommitted?.(token) }),
  });

  if (!isResumed) {
    context.inform(`Following the changes to ${namespace} from now on.`);
    yield chunkOf([], start);
  }
  if (settings.snapshot && progress !== true) {
    for await (const { records, last } of feed.snapshot(progress ? (decodeValue(progress) as Place) : undefined)) {
      progress = stringify(last);
      yield chunkOf(asNew(records), start);
    }
    progress = true;
    yield chunkOf([], start);
  }
  let committedAt = performance.now();
  for await (const { changes, token } of feed.stream(start)) {
    if (changes.length === 0 && performance.now() - committedAt < IDLE_COMMIT_MS) continue;
    committedAt = performance.now();
    yield chunkOf(changes, token);
  }
}
