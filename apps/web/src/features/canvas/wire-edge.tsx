import { sizeText } from '@millrace/flow';
import type { QueueStatus } from '@millrace/flow/api';
import type { EdgeProps } from '@xyflow/react';
import type { ReactElement } from 'react';
import { createPortal } from 'react-dom';
import { processorName } from '../../stores/catalogue.ts';
import { useLive, useQueueStatus } from '../../stores/live/live-store.ts';
import { setPanel } from '../../stores/panels.ts';
import { openQueue, select, useWorkspace } from '../../stores/workspace.ts';
import { formatCompact, plural, type Tone } from '../../ui/index.ts';
import { useCanvas } from './canvas-store.ts';
import type { WireEdge } from './elements.ts';
import type { Wire } from './scene.ts';

export function fillTone({ fill }: QueueStatus): Tone {
  return fill >= 0.85 ? 'danger' : fill >= 0.6 ? 'warn' : 'accent';
}

/** A queue with records shows them; an empty one, its settings. */
export function inspectQueue(queue: string): void {
  select({ connections: [queue] });
  if (useLive.getState().flows[useWorkspace.getState().flowId]?.queues[queue]?.count) openQueue(queue);
  else setPanel('inspector', { open: true });
}

function Pill({ wire, selected }: { wire: Wire; selected: boolean }): ReactElement {
  const { flowId, draft } = useWorkspace.getState();
  const status = useQueueStatus(flowId, wire.queue);
  const waiting = status && status.count > 0 ? status : undefined;
  const full = waiting !== undefined && waiting.fill >= 1;
  const summary = waiting
    ? `${plural(waiting.count, 'record')} queued, ${sizeText(waiting.bytes)}${full ? ', full' : ''}. ${waiting.stuck ?? ''}`
    : 'Empty';
  return (
    <button
      type="button"
      tabIndex={-1}
      className={`pill nopan ${waiting ? 'filled' : 'empty'}`}
      style={{ left: wire.middle.x, top: wire.middle.y }}
      data-queue={wire.queue}
      data-tone={waiting && fillTone(waiting)}
      data-selected={selected}
      aria-label={`Queue from ${processorName(draft, wire.from)} to ${processorName(draft, wire.to)}: ${summary}`}
      title={summary}
    >
      {waiting && (
        <>
          <span className="live">
            {full && <b className="toned">Full </b>}
            {formatCompact(waiting.count)}
          </span>
          <span className="meter live">
            <span style={{ width: `${Math.min(1, waiting.fill) * 100}%` }} />
          </span>
          {full && waiting.stuck && <span className="pill-cause">{waiting.stuck}</span>}
        </>
      )}
    </button>
  );
}

export function WireLine({ data }: EdgeProps<WireEdge>): ReactElement {
  const { wire, path } = data as NonNullable<typeof data>;
  const { flowId } = useWorkspace.getState();
  const compact = useCanvas((state) => state.compact);
  // Far out, only what needs attention is drawn: no motion, and no pill on a queue that is keeping up.
  const moving = useLive(({ flows }) => !compact && (flows[flowId]?.queues[wire.queue]?.rate ?? 0) > 0);
  const shown = useLive(({ flows }) => !compact || (flows[flowId]?.queues[wire.queue]?.fill ?? 0) >= 0.6);
  const selected = useWorkspace(({ selection }) => selection.connections.includes(wire.queue));
  const lit = useWorkspace(({ highlight }) => highlight?.connections.includes(wire.queue));
  const targeted = useCanvas(({ dropWire }) => dropWire === wire.id);
  const pillLayer = useCanvas((state) => state.pillLayer);
  const end = wire.points.at(-1) ?? wire.middle;
  return (
    <g
      className="wire"
      data-failure={wire.relationship === 'failure'}
      data-active={selected || targeted}
      data-lit={lit}
    >
      <path className="wire-line" d={path} />
      {!compact && <path className="wire-arrow" d={`M${end.x - 12} ${end.y - 4}l6 4l-6 4z`} />}
      {moving && <path className="wire-motion" d={path} />}
      {!compact && <path className="wire-reach" d={path} />}
      {wire.pill && shown && pillLayer && createPortal(<Pill wire={wire} selected={selected} />, pillLayer)}
    </g>
  );
}
