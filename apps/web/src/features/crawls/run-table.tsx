import { type CrawlCounters, type CrawlJob, crawlCountersSchema } from '@millrace/flow/api';
import { History } from 'lucide-react';
import type { ReactElement } from 'react';
import { Badge, EmptyState, formatCount, formatDuration, TimeAgo } from '../../ui/index.ts';
import { JOB_STATES } from './wording.ts';

const COUNTERS = Object.keys(crawlCountersSchema.shape) as (keyof CrawlCounters)[];

export function RunTable({ jobs }: { jobs: CrawlJob[] }): ReactElement {
  if (jobs.length === 0) {
    return (
      <EmptyState icon={History} title="No runs yet">
        The last 50 runs are listed here, with what each found.
      </EmptyState>
    );
  }
  return (
    <table className="list-table crawl-table crawl-runs" aria-label="Crawl runs">
      <thead>
        <tr>
          <th style={{ width: 56 }}>Run</th>
          <th style={{ width: 104 }}>State</th>
          <th>Started</th>
          {COUNTERS.map((name) => (
            <th key={name} className="amount">
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {jobs.map(({ run, state, started, ended, counters, message }) => (
          <tr key={run}>
            <td>{run}</td>
            <td>
              <Badge tone={JOB_STATES[state].tone}>{JOB_STATES[state].label}</Badge>
            </td>
            <td className="crawl-story">
              <TimeAgo time={started} />
              {ended && <span className="muted">, took {formatDuration(Date.parse(ended) - Date.parse(started))}</span>}
              {message && <p className="caption">{message}</p>}
            </td>
            {COUNTERS.map((name) => (
              <td key={name} className={`amount ${counters[name] === 0 ? 'muted' : ''}`}>
                {formatCount(counters[name])}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
