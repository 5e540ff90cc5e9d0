import { setImmediate as nextTurn } from 'node:timers/promises';
import type { CrawlExplanation, CrawlItem, CrawlRowQuery, CrawlRows, CrawlTable } from '@millrace/flow/api';
import type { CrawlDatabase } from './database.ts';
import type { Item, Rows } from './rows.ts';

const ROWS_PER_TURN = 500;

/** How a kind of datasource names its items. */
export interface Addresses {
  /** The id that a person means by this text. */
  idOf(text: string): string;
  /** Why an id has no row in any table. */
  whyUnknown(id: string, database: CrawlDatabase): Promise<string>;
}

const timeOf = (ms: number | undefined): string | null => (ms === undefined ? null : new Date(ms).toISOString());

export function describeItem(item: Item): CrawlItem {
  return {
    id: item.id,
    status: item.status,
    reason: item.reason ?? null,
    held: item.removal?.state === 'held',
    change: item.change ?? null,
    depth: item.depth,
    parent: item.parent ?? null,
    priority: item.priority ?? 0,
    httpStatus: item.httpStatus ?? null,
    contentType: item.contentType ?? null,
    language: item.language ?? null,
    etag: item.etag ?? null,
    lastModified: item.lastModified ?? null,
    signature: (item.duplicateOf ? item.sameAs : item.signature) ?? null,
    redirectTo: item.redirectTo ?? null,
    duplicateOf: item.duplicateOf ?? null,
    firstSeen: new Date(item.firstSeen).toISOString(),
    lastFetched: timeOf(item.lastFetched),
    lastChanged: timeOf(item.lastChanged),
    nextFetch: timeOf(item.nextFetch),
    failures: item.failures ?? 0,
    lastRun: item.lastRun,
    metadata: item.metadata ?? {},
  };
}

/** `query.cursor` is a key of the table. Only a search by text or by change has to read the whole table for its total. */
export async function listRows(database: CrawlDatabase, table: CrawlTable, query: CrawlRowQuery): Promise<CrawlRows> {
  const { status, change, limit, cursor = '' } = query;
  const part = query.q?.toLowerCase();
  const isSearch = Boolean(part || change);
  const { tables, statuses, heldRemovals } = database.totals;
  const ofStatus = status === 'held' ? heldRemovals : status && (statuses[status] ?? 0);
  const known = isSearch ? undefined : (ofStatus ?? tables[table]);
  const page: CrawlRows = { total: known ?? 0, next: null, rows: [] };
  let last = '';
  let read = 0;
  for await (const [key, row] of (database[table] as Rows<Item>).entries('', isSearch ? '' : cursor)) {
    if (!isSearch && (page.next !== null || page.rows.length === known)) break;
    if (++read % ROWS_PER_TURN === 0) await nextTurn();
    if (status && status !== (status === 'held' ? row.removal?.state : row.status)) continue;
    if (part && !row.id.toLowerCase().includes(part)) continue;
    if (change && row.change !== change) continue;
    if (isSearch) page.total++;
    if (key <= cursor) continue;
    if (page.rows.length === limit) page.next = last;
    else {
      const { number: _, ...shown } = row as unknown as CrawlRows['rows'][number] & { number?: number };
      page.rows.push(table === 'items' ? describeItem(row) : shown);
      last = key;
    }
  }
  return page;
}

async function storyOf(item: Item, database: CrawlDatabase): Promise<string> {
  const { status, reason, change, lastRun, removal } = item;
  if (removal?.state === 'held') return `${removal.reason} Its removal is held until you confirm or discard it.`;
  if (reason) return reason;
  if (status === 'pending') {
    const job = await database.job();
    if (job?.state === 'RUNNING') return 'It has been found, and waits for its turn.';
    return `It was found in run ${lastRun}, which ended before its turn. ${job?.message ?? ''}`.trim();
  }
  return `It was crawled, and was ${change} in run ${lastRun}.`;
}

export async function explain(database: CrawlDatabase, addresses: Addresses, text: string): Promise<CrawlExplanation> {
  const id = addresses.idOf(text);
  const item = await database.items.get(id);
  if (item) {
    const message = await storyOf(item, database);
    return { id, status: item.status, message, parent: item.parent ?? null, item: describeItem(item) };
  }
  const skip = await database.skipped.get(id);
  if (skip) return { id, status: 'skipped', message: skip.reason, parent: skip.parent, item: null };
  return { id, status: 'unknown', message: await addresses.whyUnknown(id, database), parent: null, item: null };
}
