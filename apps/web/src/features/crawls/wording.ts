import type { CrawlError, CrawlExplanation, CrawlJob, Datasource } from '@millrace/flow/api';
import type { Tone } from '../../ui/index.ts';

export const STATUSES: Record<CrawlExplanation['status'] | 'held', { label: string; tone: Tone }> = {
  fetched: { label: 'Fetched', tone: 'ok' },
  pending: { label: 'Pending', tone: 'accent' },
  redirect: { label: 'Redirect', tone: 'neutral' },
  duplicate: { label: 'Duplicate', tone: 'neutral' },
  excluded: { label: 'Excluded', tone: 'neutral' },
  error: { label: 'Error', tone: 'danger' },
  gone: { label: 'Gone', tone: 'warn' },
  held: { label: 'Held', tone: 'warn' },
  skipped: { label: 'Skipped', tone: 'neutral' },
  unknown: { label: 'Not crawled', tone: 'neutral' },
};

export const CHANGES = { new: 'New', updated: 'Updated', unchanged: 'Unchanged', removed: 'Removed' };

export const JOB_STATES: Record<CrawlJob['state'], { label: string; tone: Tone }> = {
  RUNNING: { label: 'Running', tone: 'accent' },
  FINISHED: { label: 'Finished', tone: 'ok' },
  STOPPED: { label: 'Stopped', tone: 'neutral' },
  FAILED: { label: 'Failed', tone: 'danger' },
};

export const ERROR_KINDS: Record<Exclude<CrawlError['kind'], 'http'>, string> = {
  timeout: 'Timeout',
  dns: 'DNS',
  tls: 'TLS',
  network: 'Network',
  robots: 'robots.txt',
  'too-large': 'Too large',
  'redirect-loop': 'Loop',
  parse: 'Unreadable',
  file: 'Unreadable',
};

export const nounOf = ({ type }: Datasource): string => (type === 'web' ? 'page' : 'file');

export function startsOf({ properties }: Datasource): string[] {
  return properties.startLinks as string[];
}

/** An address without the origin that nearly all of a crawl's addresses share. Of a file's path, the end says most. */
export function shortened(id: string, source: Datasource): string {
  if (source.type === 'folder') return id.split(/[\\/]/).slice(-2).join('/');
  const origin = /^https?:\/\/[^/]+/.exec(startsOf(source)[0] ?? '')?.[0];
  return origin && id.startsWith(`${origin}/`) ? id.slice(origin.length) : id;
}
