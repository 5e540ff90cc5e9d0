import type { CrawlError, CrawlItem, CrawlRowQuery, CrawlSkip, CrawlTable, Datasource } from '@millrace/flow/api';
import { keepPreviousData } from '@tanstack/react-query';
import { Eraser, Inbox, RefreshCw, Route } from 'lucide-react';
import { type ReactElement, type ReactNode, useState } from 'react';
import { useApi } from '../../api/queries.ts';
import { Badge, EmptyState, formatCount, type MenuItem, MoreMenu, Pager, Pending, TimeAgo } from '../../ui/index.ts';
import { forget, recrawl, trace } from './actions.ts';
import { CHANGES, ERROR_KINDS, STATUSES, shortened } from './wording.ts';

const PAGE_ROWS = 100;
const KEPT_END = 24;
const HEADS: Record<CrawlTable, [string, string, string]> = {
  items: ['Status', 'Last result', 'Fetched'],
  errors: ['Kind', 'What happened', 'When'],
  skipped: ['Run', 'Reason', 'Linked from'],
};
const EMPTY: Record<CrawlTable, [title: string, why: string]> = {
  items: ['Nothing has been crawled yet', 'Each address that a run finds is listed here, with what became of it.'],
  errors: ['No errors', 'What cannot be read is listed here until it can be again.'],
  skipped: ['Nothing was skipped', 'Links that a rule refuses are listed here, with the rule.'],
};

interface RowTableProps {
  source: Datasource;
  table: CrawlTable;
  filter: Pick<CrawlRowQuery, 'status' | 'change' | 'q'>;
  isRunning: boolean;
  onOpen(id: string): void;
}

function cellsOf(row: CrawlItem | CrawlError | CrawlSkip, source: Datasource): [ReactNode, string, ReactNode] {
  if ('status' in row) {
    const { label, tone } = STATUSES[row.held ? 'held' : row.status];
    const result = row.reason ?? (row.change ? `${CHANGES[row.change]} in run ${row.lastRun}` : 'Waits for its turn');
    const badge = <Badge tone={tone}>{label}</Badge>;
    return [badge, result, row.lastFetched ? <TimeAgo key="time" time={row.lastFetched} /> : 'Never'];
  }
  if ('kind' in row) {
    const badge = (
      <Badge tone="danger">{row.kind === 'http' ? `HTTP ${row.httpStatus ?? ''}` : ERROR_KINDS[row.kind]}</Badge>
    );
    return [badge, row.message, <TimeAgo key="time" time={row.time} />];
  }
  const parent = row.parent && <span title={row.parent}>{shortened(row.parent, source)}</span>;
  return [row.run, row.reason, parent];
}

/** Cut in the middle, since long addresses tend to differ at their ends. */
function Address({ id, source, onClick }: { id: string; source: Datasource; onClick(): void }): ReactElement {
  const text = shortened(id, source);
  return (
    <button type="button" className="crawl-address mono" title={id} aria-label={text} onClick={onClick}>
      <span className="truncate">{text.slice(0, -KEPT_END)}</span>
      {text.slice(-KEPT_END)}
    </button>
  );
}

export function RowTable({ source, table, filter, isRunning, onOpen }: RowTableProps): ReactElement {
  const [cursors, setCursors] = useState<string[]>([]);
  const query = { ...filter, limit: PAGE_ROWS, cursor: cursors.at(-1) };
  const listing = useApi('crawlRows', { id: source.id, table, query }, { placeholderData: keepPreviousData });
  if (!listing.data) return <Pending query={listing} />;
  const { rows, total, next } = listing.data;
  if (rows.length === 0 && cursors.length === 0) {
    const [title, why] =
      filter.q || filter.status || filter.change
        ? ['No row matches', 'Change the search or the filter.']
        : EMPTY[table];
    return (
      <EmptyState icon={Inbox} title={title}>
        {why}
      </EmptyState>
    );
  }
  const menuOf = (id: string): MenuItem[] => [
    { label: 'Recrawl', icon: RefreshCw, acts: true, onSelect: () => recrawl(source, id, isRunning) },
    { label: 'Trace', icon: Route, onSelect: () => trace(source, id) },
    { label: 'Forget', icon: Eraser, acts: true, disabled: isRunning, onSelect: () => forget(source, id) },
  ];
  const [kind, story, aside] = HEADS[table];
  const first = cursors.length * PAGE_ROWS;
  return (
    <>
      <table className="list-table crawl-table" aria-label={`Crawl ${table}`}>
        <thead>
          <tr>
            <th style={{ width: '40%' }}>{source.type === 'web' ? 'URL' : 'File'}</th>
            <th style={{ width: 112 }}>{kind}</th>
            <th>{story}</th>
            <th style={{ width: table === 'skipped' ? '20%' : 132 }} className="when-wide">
              {aside}
            </th>
            {table !== 'skipped' && <th style={{ width: 52 }} aria-label="Actions" />}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => {
            const [badge, text, more] = cellsOf(row, source);
            return (
              <tr key={row.id}>
                <td>
                  <Address id={row.id} source={source} onClick={() => onOpen(row.id)} />
                </td>
                <td>{badge}</td>
                <td
                  className={`crawl-story ${'change' in row && row.change === 'unchanged' && !row.reason ? 'muted' : ''}`}
                >
                  {text}
                </td>
                <td className={`muted truncate when-wide ${table === 'skipped' ? 'mono' : ''}`}>{more}</td>
                {table !== 'skipped' && (
                  <td>
                    <MoreMenu small label={`Actions for ${shortened(row.id, source)}`} items={menuOf(row.id)} />
                  </td>
                )}
              </tr>
            );
          })}
        </tbody>
      </table>
      {(next || first > 0) && (
        <nav className="row crawl-pages" aria-label="Pages of the list">
          <span className="muted">
            {formatCount(first + 1)}–{formatCount(first + rows.length)} of {formatCount(total)}
          </span>
          <Pager
            labels={['Previous', 'Next']}
            onPrevious={first > 0 && (() => setCursors(cursors.slice(0, -1)))}
            onNext={!!next && next !== cursors.at(-1) && (() => setCursors([...cursors, next]))}
          />
        </nav>
      )}
    </>
  );
}
