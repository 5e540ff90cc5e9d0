import { connectionQueue, type Flow } from '@millrace/flow';
import type { FlowStatus, ProcessorStatus } from '@millrace/flow/api';
import type { NodeProps } from '@xyflow/react';
import { ChevronsDownUp, ChevronsUpDown, CircleAlert, Layers } from 'lucide-react';
import type { ReactElement } from 'react';
import { useFlowStatus } from '../../stores/live/live-store.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Badge, formatCompact, formatRate, IconButton, plural } from '../../ui/index.ts';
import { toggleFolded } from './arranging.ts';
import { useCanvas } from './canvas-store.ts';
import type { ShapeNode } from './elements.ts';
import { Handles, StateLabel } from './node-parts.tsx';
import { problemsOf, shownState } from './processor-state.ts';

const WORST_FIRST: ProcessorStatus['state'][] = [
  'invalid',
  'retrying',
  'heldBack',
  'stopped',
  'running',
  'idle',
  'finished',
  'disabled',
];

function totalsOf(
  flow: Flow,
  members: string[],
  status: FlowStatus | undefined,
): Record<'rateIn' | 'rateOut' | 'queued' | 'held', number> {
  const sum = (fromInside: boolean, toInside: boolean, figure: 'rate' | 'count'): number => {
    const connections = flow.connections.filter(
      ({ from, to }) => members.includes(from) === fromInside && members.includes(to) === toInside,
    );
    return [...new Set(connections.map(connectionQueue))].reduce(
      (total, queue) => total + (status?.queues[queue]?.[figure] ?? 0),
      0,
    );
  };
  return {
    rateIn: sum(false, true, 'rate'),
    rateOut: sum(true, false, 'rate'),
    queued: sum(true, true, 'count'),
    held: members.reduce((total, id) => total + (status?.processors[id]?.held ?? 0), 0),
  };
}

export function FrameNode({ data: { id } }: NodeProps<ShapeNode>): ReactElement {
  const name = useWorkspace(({ draft }) => draft.layout?.groups?.[id]?.name);
  return (
    <div className="frame">
      <div className="frame-head row">
        <Layers size={14} className="muted" />
        <strong className="grow truncate">{name}</strong>
        <IconButton
          small
          className="nodrag"
          tabIndex={-1}
          icon={ChevronsDownUp}
          label="Fold group"
          onClick={() => toggleFolded(id)}
        />
      </div>
    </div>
  );
}

/** A group as one node, with its totals and the worst state of its processors. */
export function FoldedNode({ data }: NodeProps<ShapeNode>): ReactElement {
  const workspace = useWorkspace();
  const { draft, flowId, highlight } = workspace;
  const status = useFlowStatus(flowId);
  const compact = useCanvas((state) => state.compact);
  const { name = '', processors = [] } = draft.layout?.groups?.[data.id] ?? {};
  const states = processors.map((id) =>
    shownState(status?.processors[id], draft.processors[id]?.disabled, problemsOf(workspace, id)),
  );
  const state = <StateLabel state={WORST_FIRST.find((worst) => states.includes(worst)) ?? 'stopped'} />;
  const { rateIn, rateOut, queued, held } = totalsOf(draft, processors, status);
  const size = compact ? 48 : 28;
  const icon = (
    <span className="type-icon muted" style={{ width: size, height: size }}>
      <Layers size={16} />
    </span>
  );
  return (
    <div className="node folded" data-lit={highlight?.processors.some((id) => processors.includes(id))}>
      {compact ? (
        <div className="node-compact">
          {icon}
          <strong>{name}</strong>
          {state}
        </div>
      ) : (
        <>
          <div className="node-head">
            {icon}
            <div className="grow">
              <div className="row node-name">
                <strong className="truncate">{name}</strong>
              </div>
              <div className="caption">{plural(processors.length, 'processor')}</div>
            </div>
            <IconButton
              small
              className="nodrag"
              tabIndex={-1}
              icon={ChevronsUpDown}
              label="Unfold group"
              onClick={() => toggleFolded(data.id)}
            />
          </div>
          <div className="node-stats">
            {state}
            {queued > 0 && <span className="live">{formatCompact(queued)} queued</span>}
            {held > 0 && (
              <Badge tone="danger" icon={CircleAlert} className="live">
                {formatCompact(held)}
              </Badge>
            )}
          </div>
          <div className="node-ports">
            <div className="port-row live">
              <span className="port-rate">
                in <b>{formatRate(rateIn)}</b>
              </span>
              <span className="port-rate">
                out <b>{formatRate(rateOut)}</b>
              </span>
            </div>
          </div>
        </>
      )}
      <Handles {...data} connectable={false} />
    </div>
  );
}
