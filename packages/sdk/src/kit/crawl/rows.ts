import { createHash } from 'node:crypto';
import type { CrawlJob, CrawlStatus } from '@millrace/flow/api';
import type { Json, JsonObject } from '@millrace/records';
import type { State } from '../../index.ts';
import type { Change } from '../changes/changes.ts';

/** A delivered item that seems to be gone. A run's end settles it, or holds it for a person. */
export interface Removal {
  /** The run that last found it so. */
  run: number;
  state: 'open' | 'held' | 'confirmed';
  reason: string;
  /** It is not gone: the settings no longer cover it. */
  isLeftOut?: boolean;
}

/** A URL or a file. Times are in milliseconds. Rows are never changed in place. */
export interface Item {
  id: string;
  status: CrawlStatus;
  reason?: string;
  change?: Change | 'unchanged';
  depth: number;
  parent?: string;
  /** Set by a person. It overrides the settings' priorities. */
  ownPriority?: number;
  priority?: number;
  httpStatus?: number;
  contentType?: string;
  language?: string;
  etag?: string;
  lastModified?: string;
  /** Of the content that was last delivered. */
  signature?: string;
  /** Stands for the settings that it was last read under. Under others, an unchanged page may say something else. */
  readWith?: number;
  redirectTo?: string;
  /** How many permanent redirects in a row led to it. */
  hops?: number;
  duplicateOf?: string;
  /** The signature that it shares with `duplicateOf`. */
  sameAs?: string;
  firstSeen: number;
  lastFetched?: number;
  lastChanged?: number;
  nextFetch?: number;
  interval?: number;
  failures?: number;
  /** The last run that reached it. */
  lastRun: number;
  /** That run knew it only from earlier ones. */
  isUnlinked?: boolean;
  /** The last run in which it answered well. */
  wellIn?: number;
  metadata?: JsonObject;
  /** Its key in the frontier, while it waits for its turn. */
  queued?: string;
  /** For a sitemap, how many sitemaps deep it is, from 1. */
  sitemap?: number;
  /** Whatever is downstream may have it. */
  isDelivered?: boolean;
  /** Its last record. */
  sent?: { run: number; change: Change };
  /** Its last record may not have arrived, so it is sent again even if nothing has changed. */
  owed?: 'new' | 'updated';
  removal?: Removal;
  /** The settings leave it out, and a person has discarded its removal. */
  isKept?: boolean;
}

export interface Job extends Omit<CrawlJob, 'id'> {
  /** How much of its budget it has used. */
  requests: number;
  /** Why its removals are held, until a person settles them. */
  hold?: string;
}

/** State keeps its order only for short keys without control characters. */
const PLAIN_ID = /^\P{Cc}{0,240}$/u;

export function keyOf(id: string): string {
  if (PLAIN_ID.test(id)) return id;
  return `${/^\P{Cc}{0,200}/u.exec(id)?.[0]}#${createHash('sha256').update(id).digest('base64url').slice(0, 32)}`;
}

/** The rows under one prefix of a processor's state. */
export class Rows<Row> {
  constructor(
    private readonly state: State,
    private readonly prefix: string,
  ) {}

  get(id: string): Promise<Row | undefined> {
    return this.state.get(this.prefix + keyOf(id)) as Promise<Row | undefined>;
  }

  set(id: string, row: Row): void {
    this.state.set(this.prefix + keyOf(id), row as Json);
  }

  delete(id: string): void {
    this.state.delete(this.prefix + keyOf(id));
  }

  /** A key can stand in for its id in the other methods. */
  async *entries(start = '', after = ''): AsyncIterable<[key: string, row: Row]> {
    for await (const [key, row] of this.state.entries(this.prefix + start, after && this.prefix + after)) {
      yield [key.slice(this.prefix.length), row as Row];
    }
  }
}
