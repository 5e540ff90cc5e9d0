import type { CrawlTable, Datasource } from '@millrace/flow/api';
import { navigate } from 'wouter/use-browser-location';
import { api } from '../../api/client.ts';
import { invalidate } from '../../api/queries.ts';
import { paths } from '../../stores/paths.ts';
import { confirm, plural, toast, toastError } from '../../ui/index.ts';
import { nounOf } from './wording.ts';

function refresh(): void {
  invalidate('crawlSummary', 'crawlRows', 'crawlHistory', 'explainUrl');
}

async function act(call: Promise<unknown>, done?: string): Promise<void> {
  await call.then(() => done && toast(done), toastError);
  refresh();
}

export function setJob({ id }: Datasource, state: 'START' | 'STOP'): Promise<void> {
  return act(api('setCrawlJob', { id, body: { state } }));
}

export function recrawl(source: Datasource, item: string, isRunning: boolean): Promise<void> {
  const changed = api('changeCrawlItem', { id: source.id, item, body: { nextFetch: 'now' } });
  const start = { label: 'Run now', run: () => setJob(source, 'START') };
  return act(
    changed.then(() => (isRunning ? toast('It is due in this run') : toast('It is due in the next run', start))),
  );
}

export function forget({ id }: Datasource, item: string): Promise<void> {
  return act(api('forgetCrawlItem', { id, item }), 'Forgotten. It is new when it is next found');
}

export function trace({ pipeline, type }: Datasource, item: string): void {
  navigate(paths.provenance({ flow: pipeline, where: `${type === 'web' ? 'url' : 'file.path'} = ${item}` }));
}

export async function settle(source: Datasource, action: 'confirm' | 'discard', count: number): Promise<void> {
  const what = plural(count, nounOf(source));
  const question = {
    title: `Remove ${what}?`,
    message: 'They leave as “removed” records, so a store downstream deletes them.',
    action: `Remove ${what}`,
    danger: true,
  };
  if (action === 'confirm' && !(await confirm(question))) return;
  const done = action === 'confirm' ? `Removed ${what}` : `Kept ${what}`;
  await act(api('settleRemovals', { id: source.id, body: { action } }), done);
}

export async function clear(source: Datasource, table?: CrawlTable): Promise<void> {
  const { id } = source;
  const effect =
    table === 'errors' || table === 'skipped'
      ? 'Only these messages go.'
      : `Every ${nounOf(source)} is new in the next run, and none that is gone by then is reported as removed.`;
  const title = `Clear the ${table === 'skipped' ? 'skipped links' : (table ?? 'crawl database')}?`;
  if (!(await confirm({ title, message: `${effect} Stored output stays.`, action: 'Clear', danger: true }))) return;
  await act(table ? api('clearCrawlTable', { id, table }) : api('clearCrawl', { id }), 'Cleared');
}
