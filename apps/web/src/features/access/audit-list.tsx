import type { AuditEntry } from '@millrace/flow/api';
import { type ReactElement, useState } from 'react';
import { Link } from 'wouter';
import { useApi } from '../../api/queries.ts';
import { paths } from '../../stores/paths.ts';
import { Pager, Pending, TimeAgo } from '../../ui/index.ts';

const PAGE = 50;
const WAYS: Record<AuditEntry['via'], string> = { editor: 'Editor', api: 'API', cli: 'Command line' };

const spelled = (action: string): string =>
  action.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`).replace(/^./, (first) => first.toUpperCase());

export function AuditList(): ReactElement {
  /** Where each page after the first begins. */
  const [starts, setStarts] = useState<number[]>([]);
  const page = useApi('listAudit', { query: { limit: PAGE, before: starts.at(-1) } }, { gcTime: 0 });
  const { entries = [], more } = page.data ?? {};
  return (
    <section className="stack">
      <div className="row">
        <h2 className="grow">Who changed or started what</h2>
        <Pager
          labels={['Newer', 'Older']}
          onPrevious={starts.length > 0 && (() => setStarts(starts.slice(0, -1)))}
          onNext={Boolean(more) && (() => setStarts([...starts, entries.at(-1)?.number ?? 0]))}
        />
      </div>
      {!page.data && <Pending query={page} />}
      {page.data && entries.length === 0 && <p className="muted">Nothing has been changed or started yet.</p>}
      {entries.length > 0 && (
        <table className="list-table" aria-label="Audit list">
          <thead>
            <tr>
              <th style={{ width: 132 }}>When</th>
              <th style={{ width: '16%' }}>Who</th>
              <th style={{ width: 132 }} className="when-wide">
                Through
              </th>
              <th style={{ width: '16%' }}>What</th>
              <th style={{ width: '18%' }}>Flow</th>
              <th>Details</th>
            </tr>
          </thead>
          <tbody>
            {entries.map(({ number, time, who, via, action, flow, detail }) => (
              <tr key={number}>
                <td className="muted truncate">
                  <TimeAgo time={time} />
                </td>
                <td className="truncate">{who}</td>
                <td className="muted when-wide">{WAYS[via]}</td>
                <td className="truncate">{spelled(action)}</td>
                <td className="truncate">
                  {flow && (
                    <Link className="link" href={paths.flow(flow)}>
                      {flow}
                    </Link>
                  )}
                </td>
                <td className="muted audit-detail">{detail}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </section>
  );
}
