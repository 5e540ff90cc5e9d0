import { sizeText } from '@millrace/flow';
import { Facts, Pending } from '../../ui/index.ts';
import './workers.css';
import type { ClusterStatus, WorkerLoad, WorkerStatus } from '@millrace/flow/api';
import { Server } from 'lucide-react';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { useApi } from '../../api/queries.ts';
import { paths } from '../../stores/paths.ts';
import { EmptyState, formatAgo, formatCount, formatRate, Screen } from '../../ui/index.ts';

const REFRESH_MS = 2000;

function Totals({ workers }: { workers: WorkerStatus[] }): ReactElement {
  const sum = (name: keyof WorkerLoad): number => workers.reduce((total, { load }) => total + load[name], 0);
  const slots = workers.reduce((total, worker) => total + worker.slots, 0);
  const totals = {
    Workers: formatCount(workers.length),
    'Batches under way': `${formatCount(sum('tasks'))} of ${formatCount(slots)}`,
    Records: formatRate(sum('rate')),
    'HTTP requests': formatRate(sum('requestRate')),
    'Cores in use': sum('cpu').toFixed(1),
    Memory: sizeText(sum('memory')),
  };
  return <Facts className="worker-totals" facts={Object.entries(totals)} />;
}

function WorkerRow({ worker }: { worker: WorkerStatus }): ReactElement {
  const { host, pid, version, startedAt, cores, slots, load, alone } = worker;
  return (
    <tr>
      <td>
        <strong className="truncate">{host}</strong>
        <div className="caption truncate" title={`Millrace ${version}`}>
          Process {pid}, started {formatAgo(startedAt)}
        </div>
      </td>
      <td>
        {load.cpu.toFixed(1)} of {cores} cores
        <div className="worker-load">
          <div style={{ width: `${Math.min(100, (100 * load.cpu) / cores)}%` }} />
        </div>
      </td>
      <td className="amount">
        {load.tasks} of {slots}
      </td>
      <td className="amount">
        {formatRate(load.rate)}
        <div className="caption">{formatCount(load.records)} in all</div>
      </td>
      <td className="amount">{formatRate(load.requestRate)}</td>
      <td className="amount">{sizeText(load.memory)}</td>
      <td style={{ paddingLeft: 24 }}>
        <div className="row worker-alone">
          {alone.map(({ flow, processor }) => (
            <Link key={`${flow} ${processor}`} className="link truncate" href={paths.flow(flow, { processor })}>
              {flow}: {processor}
            </Link>
          ))}
          {alone.length === 0 && <span className="muted">None</span>}
        </div>
      </td>
    </tr>
  );
}

function Workers({ isCluster, workers }: ClusterStatus): ReactElement {
  if (!isCluster) {
    return (
      <EmptyState icon={Server} title="This engine runs on one machine">
        To share its flows out over more, start it and each <code>millrace worker</code> with the same{' '}
        <code>--nats</code> and <code>--state</code>.
      </EmptyState>
    );
  }
  if (workers.length === 0) {
    return (
      <EmptyState icon={Server} title="The cluster has no workers">
        Its flows wait until you start <code>millrace worker</code> with the same <code>--nats</code> and{' '}
        <code>--state</code> as this engine.
      </EmptyState>
    );
  }
  return (
    <>
      <Totals workers={workers} />
      <table className="list-table" aria-label="Workers">
        <thead>
          <tr>
            <th style={{ width: '25%' }}>Worker</th>
            <th style={{ width: '13%' }}>CPU</th>
            <th className="amount">Batches</th>
            <th className="amount" style={{ width: '13%' }}>
              Records
            </th>
            <th className="amount">HTTP requests</th>
            <th className="amount">Memory</th>
            <th style={{ width: '20%', paddingLeft: 24 }}>Runs here alone</th>
          </tr>
        </thead>
        <tbody>
          {workers.map((worker) => (
            <WorkerRow key={worker.id} worker={worker} />
          ))}
        </tbody>
      </table>
    </>
  );
}

export default function WorkersScreen(): ReactElement {
  const cluster = useApi('getCluster', {}, { refetchInterval: ({ state }) => state.data?.isCluster && REFRESH_MS });
  return (
    <Screen title="Workers">
      <div className="list-page worker-page">
        {cluster.data ? <Workers {...cluster.data} /> : <Pending query={cluster} />}
      </div>
    </Screen>
  );
}
