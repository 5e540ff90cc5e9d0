import { isHeldQueue, queueOwner } from '@millrace/flow';
import type { QueuePage } from '@millrace/flow/api';
import { Download, FlaskConical, RefreshCw, RotateCw, Route, Trash2 } from 'lucide-react';
import type { ReactElement } from 'react';
import { apiUrl } from '../../api/client.ts';
import { WhereInput } from '../../components/records/where-input.tsx';
import { unappliedChanges } from '../../stores/draft/draft.ts';
import { previewOn, queuedAsSamples } from '../../stores/preview/samples.ts';
import { showInPanel } from '../../stores/provenance/panel-state.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Button, downloadUrl, formatCount, IconButton, type MenuItem, MoreMenu, Pager } from '../../ui/index.ts';
import { remove, retry } from './queue-actions.ts';
import { QueuePicker } from './queue-picker.tsx';

export const PAGE_SIZE = 100;

export interface QueueQuery {
  where: string;
  offset: number;
}

interface QueueToolbarProps {
  flow: string;
  queue: string;
  /** The records in it now. The page is from when it was loaded. */
  count: number;
  page: QueuePage | undefined;
  query: QueueQuery;
  onQuery: (query: QueueQuery) => void;
  onRefresh: () => void;
}

function QueuePager({ page, query, onQuery }: QueueToolbarProps): ReactElement | null {
  const { where, offset } = query;
  if (!page || page.records.length === 0) return null;
  const last = offset + page.records.length;
  const total = where ? `${formatCount(last)}${page.more ? '+' : ''} found` : formatCount(page.total);
  const turn = (pages: number): void => onQuery({ where, offset: offset + pages * PAGE_SIZE });
  if (offset === 0 && !page.more) return where ? <span className="caption">{total}</span> : null;
  return (
    <span className="row queue-pager">
      <span className="caption">{`${formatCount(offset + 1)}–${formatCount(last)} of ${total}`}</span>
      <Pager
        small
        labels={['Previous page', 'Next page']}
        onPrevious={offset > 0 && (() => turn(-1))}
        onNext={page.more && (() => turn(1))}
      />
    </span>
  );
}

export function QueueToolbar(props: QueueToolbarProps): ReactElement {
  const { flow, queue, count, page, query, onQuery, onRefresh } = props;
  const { where } = query;
  const isHeld = isHeldQueue(queue);
  const mustApply = useWorkspace((state) => isHeld && unappliedChanges(state) > 0);
  const records = page?.records ?? [];
  // Under a filter, nothing that is out of sight is retried or removed.
  const keys = where ? records.map(({ key }) => key) : undefined;
  const disabled = (keys?.length ?? count) === 0;
  const which = keys ? `these ${keys.length}` : 'all';
  const items: MenuItem[] = [
    {
      label: 'Use as samples',
      icon: FlaskConical,
      disabled: records.length === 0,
      onSelect: () =>
        previewOn(queueOwner(queue), { origin: 'From a queue', samples: queuedAsSamples(queue, records) }),
    },
    {
      label: 'Find in provenance',
      icon: Route,
      disabled: !isHeld,
      onSelect: () => showInPanel(flow, { where, processor: queueOwner(queue), outcome: 'failed' }),
    },
    {
      label: where ? 'Download the matches' : 'Download all',
      icon: Download,
      disabled,
      onSelect: () => downloadUrl(apiUrl('downloadQueue', { flow, queue, query: { where } })),
    },
    'separator',
    {
      label: keys ? `Remove ${which}…` : 'Empty the queue…',
      icon: Trash2,
      danger: true,
      acts: true,
      disabled,
      onSelect: () => remove(queue, keys),
    },
  ];
  return (
    <div className="pane-bar controls">
      <QueuePicker flow={flow} queue={queue} />
      <WhereInput
        label="Filter the queue"
        placeholder="Value, or field = value"
        value={where}
        onSearch={(typed) => onQuery({ where: typed, offset: 0 })}
      />
      <span className="grow" />
      <QueuePager {...props} />
      {page && page.total !== count ? (
        <Button small icon={RefreshCw} onClick={onRefresh}>
          Refresh
        </Button>
      ) : (
        <IconButton small icon={RefreshCw} label="Refresh" onClick={onRefresh} />
      )}
      {isHeld && (
        <Button acts small icon={RotateCw} disabled={disabled} onClick={() => retry(queue, keys)}>
          {mustApply ? 'Apply and retry' : 'Retry'} {which}
        </Button>
      )}
      <MoreMenu small label="More for this queue" items={items} />
    </div>
  );
}
