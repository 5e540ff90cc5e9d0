import { sizeText } from '@millrace/flow';
import './queue.css';
import { heldQueue, isHeldQueue, queueOwner } from '@millrace/flow';
import type { QueuedRecord } from '@millrace/flow/api';
import { keepPreviousData } from '@tanstack/react-query';
import { CircleCheck, Layers, SearchX } from 'lucide-react';
import { type ReactElement, useEffect, useMemo, useState } from 'react';
import { useApi } from '../../api/queries.ts';
import { type AboutColumn, RecordTable } from '../../components/records/record-table.tsx';
import { useLive } from '../../stores/live/live-store.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Button, EmptyState, formatDuration, formatTime, Pending } from '../../ui/index.ts';
import { QueueCause, StallCause } from './queue-cause.tsx';
import { occupiedQueues } from './queue-picker.tsx';
import { PAGE_SIZE, type QueueQuery, QueueToolbar } from './queue-toolbar.tsx';
import { QueuedRecordPane } from './queued-record.tsx';

const CATCH_UP_MS = 1000;
const FIRST_PAGE: QueueQuery = { where: '', offset: 0 };

function Age({ time }: { time: string }): ReactElement {
  const seconds = Math.max(1, Math.round((Date.now() - Date.parse(time)) / 1000));
  return <span title={formatTime(time)}>{formatDuration(seconds * 1000)}</span>;
}

const AGE_AND_SIZE: AboutColumn<QueuedRecord>[] = [
  { title: 'Age', width: 64, cell: ({ queuedAt }) => <Age time={queuedAt} /> },
  { title: 'Size', width: 72, cell: ({ bytes }) => sizeText(bytes) },
];
const FAILURES: AboutColumn<QueuedRecord>[] = [
  {
    title: 'Last error',
    width: 320,
    cell: ({ attributes }) => <span title={attributes['error.message']}>{attributes['error.message']}</span>,
  },
  { title: 'Tries', width: 52, cell: ({ attempts }) => attempts },
];

function Queue({ flow, queue }: { flow: string; queue: string }): ReactElement {
  const [query, setQuery] = useState(FIRST_PAGE);
  const [openKey, setOpenKey] = useState<string>();
  const count = useLive(({ flows }) => {
    const owner = queueOwner(queue);
    return (queue === heldQueue(owner) ? flows[flow]?.processors[owner]?.held : flows[flow]?.queues[queue]?.count) ?? 0;
  });
  const listing = useApi(
    'listQueue',
    { flow, queue, query: { ...query, limit: PAGE_SIZE } },
    { placeholderData: keepPreviousData, gcTime: 0 },
  );
  const { data: page, refetch } = listing;
  // The list holds still while it is read, except that it follows the queue into and out of being empty.
  const isOutdated = page !== undefined && (page.total === 0) !== (count === 0);
  useEffect(() => {
    if (!isOutdated) return;
    void refetch();
    // Retried records that fail again may come back with no change in the count.
    const timer = setInterval(refetch, CATCH_UP_MS);
    return () => clearInterval(timer);
  }, [isOutdated, refetch]);
  const records = useMemo(() => page?.records.map((queued) => ({ ...queued, number: queued.position })) ?? [], [page]);
  const opened = records.find(({ key }) => key === openKey);

  const body = (): ReactElement => {
    if (!page) return <Pending query={listing} />;
    if (page.total === 0) {
      return isHeldQueue(queue) ? (
        <EmptyState icon={CircleCheck} title="No failures are held" />
      ) : (
        <EmptyState icon={Layers} title="This queue is empty">
          Records wait here only while the next processor is busy or stopped.
        </EmptyState>
      );
    }
    if (records.length === 0) {
      const action = <Button onClick={() => setQuery(FIRST_PAGE)}>Show the whole queue</Button>;
      return (
        <EmptyState icon={SearchX} title={query.where ? 'No record matches' : 'This page is gone'} action={action} />
      );
    }
    const about = records.some(({ attempts, attributes }) => attempts > 0 || attributes['error.message'])
      ? [...FAILURES, ...AGE_AND_SIZE]
      : AGE_AND_SIZE;
    return (
      <div className="panes">
        <RecordTable
          key={query.offset}
          label="Queued records"
          records={records}
          about={about}
          opened={opened}
          onOpen={({ key }) => setOpenKey(key)}
        />
        {opened && <QueuedRecordPane flow={flow} queue={queue} queued={opened} onClose={() => setOpenKey(undefined)} />}
      </div>
    );
  };
  return (
    <div className="pane">
      <QueueToolbar {...{ flow, queue, count, page, query }} onQuery={setQuery} onRefresh={() => refetch()} />
      {count > 0 ? <QueueCause flow={flow} queue={queue} /> : <StallCause flow={flow} />}
      {body()}
    </div>
  );
}

export function QueueTab(): ReactElement {
  const flow = useWorkspace((state) => state.flowId);
  const queue = useWorkspace((state) => state.queue);
  const busiest = useLive(({ flows }) => (queue === undefined ? occupiedQueues(flows[flow])[0]?.[0] : undefined));
  useEffect(() => {
    if (busiest !== undefined) useWorkspace.setState({ queue: busiest });
  }, [busiest]);
  if (queue !== undefined) return <Queue key={queue} flow={flow} queue={queue} />;
  return (
    <div className="pane">
      <StallCause flow={flow} />
      <EmptyState icon={Layers} title="Every queue is empty">
        Records that wait or have failed are listed here.
      </EmptyState>
    </div>
  );
}
