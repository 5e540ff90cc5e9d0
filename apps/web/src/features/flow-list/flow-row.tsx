import type { FlowSummary } from '@millrace/flow/api';
import { CircleAlert, Copy, Download, Eraser, Pencil, Route, Trash2 } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { Link } from 'wouter';
import { navigate } from 'wouter/use-browser-location';
import { apiUrl } from '../../api/client.ts';
import { StateBadge } from '../../components/state-badge.tsx';
import { deleteFlow, duplicateFlow, eraseHistory } from '../../stores/flow-actions.ts';
import { useFlowStatus, useRateHistory } from '../../stores/live/live-store.ts';
import { paths } from '../../stores/paths.ts';
import {
  Badge,
  downloadUrl,
  formatCompact,
  formatCount,
  formatRate,
  type MenuItem,
  MoreMenu,
  Sparkline,
  TimeAgo,
  toastError,
} from '../../ui/index.ts';
import { problemLines } from '../problems/problem-list.ts';
import { RenameDialog } from './rename-dialog.tsx';

interface FlowRowProps {
  flow: FlowSummary;
  /** Files that were copied by hand can share a name, and are then told apart by their own. */
  sharesName: boolean;
}

export function FlowRow({ flow, sharesName }: FlowRowProps): ReactElement {
  const { id, name, description, editedAt } = flow;
  const [isRenaming, setRenaming] = useState(false);
  const status = useFlowStatus(id);
  const rates = useRateHistory(id);
  const { state = 'stopped', rate = 0, queued = 0, held = 0 } = status ?? {};
  const faults = problemLines([], status).filter(({ kind, severity }) => kind === 'notice' && severity === 'error');
  const problems = flow.problems + faults.length;
  const isActive = state !== 'stopped' && state !== 'finished';
  const items: MenuItem[] = [
    { label: 'Search its records', icon: Route, onSelect: () => navigate(paths.provenance({ flow: id })) },
    { label: 'Rename…', icon: Pencil, acts: true, onSelect: () => setRenaming(true) },
    { label: 'Duplicate', icon: Copy, acts: true, onSelect: () => duplicateFlow(flow).catch(toastError) },
    { label: 'Export', icon: Download, onSelect: () => downloadUrl(apiUrl('exportFlow', { flow: id })) },
    'separator',
    {
      label: 'Erase history…',
      icon: Eraser,
      danger: true,
      acts: true,
      onSelect: () => eraseHistory(flow).catch(toastError),
    },
    {
      label: isActive ? 'Delete (stop it first)' : 'Delete…',
      icon: Trash2,
      danger: true,
      acts: true,
      disabled: isActive,
      onSelect: () => deleteFlow(flow).catch(toastError),
    },
  ];
  return (
    <tr className="flow-row">
      <td>
        <Link className="list-name truncate" href={paths.flow(id)}>
          {name}
          {sharesName && <span className="muted"> ({id}.json)</span>}
        </Link>
        <div className="caption truncate">{description || `${id}.json`}</div>
      </td>
      <td>
        <StateBadge state={state} />
      </td>
      <td className="when-wide">
        <div className="row">
          <Sparkline values={rates} width={72} height={20} />
          <span className={`live ${rate > 0 ? '' : 'muted'}`}>{formatRate(rate)}</span>
        </div>
      </td>
      <td className={`amount live ${queued > 0 ? '' : 'muted'}`}>{formatCount(queued)}</td>
      <td>
        <div className="row flow-problems">
          {problems > 0 && (
            <Badge tone="danger" icon={CircleAlert}>
              {formatCount(problems)} to fix
            </Badge>
          )}
          {held > 0 && (
            <Badge tone="danger" className="live">
              {formatCompact(held)} failed
            </Badge>
          )}
          {problems + held === 0 && <span className="muted">None</span>}
        </div>
      </td>
      <td className="muted truncate when-wide">
        <TimeAgo time={editedAt} />
      </td>
      <td>
        <MoreMenu label={`Actions for ${name}`} items={items} />
        {isRenaming && <RenameDialog flow={flow} onClose={() => setRenaming(false)} />}
      </td>
    </tr>
  );
}
