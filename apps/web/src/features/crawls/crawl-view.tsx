import {
  type CrawlJob,
  type CrawlSummary,
  type CrawlTable,
  crawlRowQuerySchema,
  type Datasource,
} from '@millrace/flow/api';
import { Play, Settings2, Square, Trash2 } from 'lucide-react';
import { type ReactElement, useEffect, useRef } from 'react';
import { Link } from 'wouter';
import { navigate } from 'wouter/use-browser-location';
import { invalidate, useApi } from '../../api/queries.ts';
import { useFlowNames } from '../../api/use-flow-names.ts';
import { paths } from '../../stores/paths.ts';
import {
  Badge,
  Banner,
  Button,
  formatCount,
  type MenuItem,
  MoreMenu,
  Pending,
  plural,
  SearchInput,
  Segments,
  type Tab,
  Tabs,
  TimeAgo,
  useDebounced,
} from '../../ui/index.ts';
import { clear, setJob, settle } from './actions.ts';
import { RowTable } from './row-table.tsx';
import { RunTable } from './run-table.tsx';
import { UrlAnswer } from './url-answer.tsx';
import { CHANGES, JOB_STATES, nounOf, STATUSES, startsOf } from './wording.ts';

const POLL_MS = 1000;
const TABS = { items: 'Items', errors: 'Errors', skipped: 'Skipped', runs: 'Runs' };
const CHANGE_OPTIONS = Object.entries({ any: 'Any result', ...CHANGES }).map(([value, label]) => ({ value, label }));
type TabName = keyof typeof TABS;

/** What is shown of a crawl, as the address spells it. */
export type CrawlQuery = Partial<Record<'tab' | 'status' | 'change' | 'q', string>>;

function Heading({ source, job }: { source: Datasource; job: CrawlJob | undefined }): ReactElement {
  const nameOf = useFlowNames();
  const isRunning = job?.state === 'RUNNING';
  const settings = paths.flow(source.pipeline, { processor: source.processor });
  const clearing = (label: string, table?: CrawlTable): MenuItem => ({
    label,
    icon: Trash2,
    danger: true,
    disabled: isRunning,
    acts: true,
    onSelect: () => clear(source, table),
  });
  const items: MenuItem[] = [
    { label: 'Settings', icon: Settings2, onSelect: () => navigate(settings) },
    'separator',
    clearing('Clear errors…', 'errors'),
    clearing('Clear skipped links…', 'skipped'),
    clearing('Clear everything…'),
  ];
  return (
    <div className="row crawl-heading">
      <div className="grow">
        <h2 className="truncate">{source.description ?? source.processor}</h2>
        <p className="muted truncate">
          <Link className="link" href={settings}>
            {nameOf(source.pipeline)}
          </Link>{' '}
          · {startsOf(source).join(', ')}
        </p>
      </div>
      {job && (
        <>
          <span className="muted">
            Run {job.run}, <TimeAgo time={job.ended ?? job.started} />
          </span>
          <Badge tone={JOB_STATES[job.state].tone}>{JOB_STATES[job.state].label}</Badge>
        </>
      )}
      <Button
        acts
        variant={isRunning ? 'outline' : 'primary'}
        icon={isRunning ? Square : Play}
        onClick={() => setJob(source, isRunning ? 'STOP' : 'START')}
      >
        {isRunning ? 'Stop' : job?.state === 'STOPPED' ? 'Resume' : 'Crawl now'}
      </Button>
      <MoreMenu label="More actions" items={items} />
    </div>
  );
}

function Notice({
  source,
  job,
  held,
}: {
  source: Datasource;
  job: CrawlJob | undefined;
  held: number;
}): ReactElement | null {
  if (held === 0 || job?.state === 'RUNNING') {
    if (!job?.message || job.state === 'STOPPED') return null;
    return (
      <Banner inset tone={job.state === 'FAILED' ? 'danger' : 'warn'}>
        {job.message}
      </Banner>
    );
  }
  const actions = (
    <>
      <Button acts small onClick={() => settle(source, 'discard', held)}>
        Discard
      </Button>
      <Button acts small onClick={() => settle(source, 'confirm', held)}>
        Confirm…
      </Button>
    </>
  );
  return (
    <Banner inset tone="warn" actions={actions}>
      <strong>The removal of {plural(held, nounOf(source))} is held.</strong> Nothing was deleted.
      <p>{job?.message}</p>
    </Banner>
  );
}

function counted(label: string, count: number): ReactElement {
  return (
    <>
      {label} <span className="crawl-count">{formatCount(count)}</span>
    </>
  );
}

function statusOptions({ statuses, tables, heldRemovals }: CrawlSummary, chosen: string | undefined) {
  const counts: Record<string, number | undefined> = { ...statuses, held: heldRemovals };
  const shown = Object.entries(STATUSES).filter(([status]) => counts[status] || status === chosen);
  return [
    { value: 'all', label: counted('All', tables.items) },
    ...shown.map(([value, { label }]) => ({ value, label: counted(label, counts[value] ?? 0) })),
  ];
}

interface CrawlViewProps {
  source: Datasource;
  query: CrawlQuery;
  onChange(change: CrawlQuery): void;
}

export function CrawlView({ source, query, onChange }: CrawlViewProps): ReactElement {
  const { id } = source;
  // A schedule or the command line may run it too, so the live updates of this engine's records are not enough.
  const summary = useApi('crawlSummary', { id }, { refetchInterval: POLL_MS });
  const history = useApi('crawlHistory', { id }, { refetchInterval: POLL_MS });
  const search = useRef<HTMLInputElement>(null);
  const totals = summary.data;
  useEffect(() => totals && invalidate('crawlRows', 'explainUrl'), [totals]);
  const text = useDebounced(query.q?.trim() ?? '', 200);
  if (!totals || !history.data) return <Pending query={summary.error ? summary : history} />;

  const [job] = history.data;
  const isRunning = job?.state === 'RUNNING';
  const status = crawlRowQuerySchema.shape.status.safeParse(query.status).data;
  const change = crawlRowQuerySchema.shape.change.safeParse(query.change).data;
  const isAddress = text.includes('/');
  // A whole URL is a question, and leaves the list as it is. A part of one also filters.
  const q = text.includes('://') ? undefined : text;
  const open = (address: string): void => {
    onChange({ q: address });
    search.current?.focus();
  };
  const rows = (table: CrawlTable): ReactElement => {
    const filter = { q, ...(table === 'items' && { status, change }) };
    return (
      <RowTable
        key={JSON.stringify(filter)}
        source={source}
        table={table}
        filter={filter}
        isRunning={isRunning}
        onOpen={open}
      />
    );
  };
  const items = (
    <>
      {totals.tables.items > 0 && (
        <div className="row crawl-filters">
          <Segments
            aria-label="Status"
            value={status ?? 'all'}
            options={statusOptions(totals, status)}
            onChange={(chosen) => onChange({ status: chosen === 'all' ? undefined : chosen })}
          />
          <Segments
            aria-label="Last result"
            value={change ?? 'any'}
            options={CHANGE_OPTIONS}
            onChange={(chosen) => onChange({ change: chosen === 'any' ? undefined : chosen })}
          />
        </div>
      )}
      {rows('items')}
    </>
  );
  const tabLabel = (table: CrawlTable): ReactElement => (
    <>
      {TABS[table]}{' '}
      <Badge tone={table === 'errors' && totals.tables.errors > 0 ? 'danger' : 'neutral'}>
        {formatCount(totals.tables[table])}
      </Badge>
    </>
  );
  const tabs: Tab<TabName>[] = [
    { value: 'items', label: tabLabel('items'), content: items },
    { value: 'errors', label: tabLabel('errors'), content: rows('errors') },
    { value: 'skipped', label: tabLabel('skipped'), content: rows('skipped') },
    { value: 'runs', label: TABS.runs, content: <RunTable jobs={history.data} /> },
  ];
  const shown = tabs.filter(({ value }) => value !== 'skipped' || source.type === 'web');
  const tab = shown.find(({ value }) => value === query.tab)?.value ?? 'items';
  return (
    <>
      <Heading source={source} job={job} />
      <Notice source={source} job={job} held={totals.heldRemovals} />
      <SearchInput
        ref={search}
        label={`Paste a ${source.type === 'web' ? 'URL' : 'path'} to learn what became of it, or type to filter`}
        value={query.q ?? ''}
        onChange={({ target }) => onChange({ q: target.value })}
      />
      {isAddress && <UrlAnswer source={source} url={text} isRunning={isRunning} />}
      <Tabs label="Crawl database" value={tab} tabs={shown} onChange={(chosen) => onChange({ tab: chosen })} />
    </>
  );
}
