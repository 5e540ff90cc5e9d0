import { type FlowProcessor, heldQueue, own, type Problem, SUB_FLOW, sameData, setDiscarded } from '@millrace/flow';
import type { ProcessorStatus } from '@millrace/flow/api';
import { type NodeProps, useStore } from '@xyflow/react';
import {
  Ban,
  Cable,
  ChevronDown,
  CircleAlert,
  Eye,
  Play,
  Square,
  StepForward,
  TriangleAlert,
  Workflow,
} from 'lucide-react';
import { memo, type ReactElement, type ReactNode, useState } from 'react';
import { TypeIcon } from '../../components/type-icon.tsx';
import { processorName, processorType, unknownTypeText } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { keySettings } from '../../stores/key-settings.ts';
import { useLive, useProcessorStatus, useRateHistory } from '../../stores/live/live-store.ts';
import { isActive, isStarted, runOnce, startProcessors, stop } from '../../stores/run.ts';
import { openSubFlow } from '../../stores/sub-flows/opening.ts';
import { openDataTab, openQueue, select, useWorkspace } from '../../stores/workspace.ts';
import {
  Badge,
  formatCompact,
  formatDuration,
  formatRate,
  IconButton,
  Menu,
  plural,
  Sparkline,
} from '../../ui/index.ts';
import { useCanvas } from './canvas-store.ts';
import type { ShapeNode } from './elements.ts';
import { Handles, StateLabel } from './node-parts.tsx';
import { addressOf, problemsOf, shownState, waitingReason } from './processor-state.ts';
import type { Port } from './scene.ts';

interface BodyProps {
  flowId: string;
  id: string;
  processor: FlowProcessor;
  problems: Problem[];
}

function PortLabel({
  id,
  port: { name, state },
  count,
  isRecent,
}: {
  id: string;
  port: Port;
  count: number | undefined;
  isRecent: boolean;
}): ReactElement {
  if (state === 'unhandled') {
    return (
      <Menu
        items={[
          {
            label: 'Connect to…',
            icon: Cable,
            onSelect: () => useCanvas.setState({ quickAdd: { outlet: { from: id, relationship: name } } }),
          },
          {
            label: 'Discard these records',
            icon: Ban,
            onSelect: () => edit(`Discard ${name}`, (flow) => setDiscarded(flow, id, name, true)),
          },
        ]}
      >
        <button
          type="button"
          tabIndex={-1}
          className="port-label unhandled nodrag"
          aria-label={`${name}: connect or discard`}
          onClick={(event) => event.stopPropagation()}
        >
          <span className="truncate">{name}</span>
          <ChevronDown size={12} />
        </button>
      </Menu>
    );
  }
  return (
    <span
      className="port-label"
      title={
        state === 'discarded'
          ? 'These records are discarded'
          : `Records in the ${isRecent ? 'last five minutes' : 'latest run'}`
      }
    >
      {state === 'discarded' && <Ban size={12} aria-label="Discarded" role="img" />}
      <span className="truncate">{name}</span>
      <span className="port-count live" data-some={Boolean(count)}>
        {formatCompact(count ?? 0)}
      </span>
    </span>
  );
}

/** The rate while the ports count recent records, and otherwise how many came in the latest run. */
function InputFigure({
  status,
  input,
  isRecent,
}: {
  status: ProcessorStatus | undefined;
  input: boolean;
  isRecent: boolean;
}): ReactNode {
  const figure =
    status && (status.rate > 0 || isRecent)
      ? formatRate(status.rate)
      : input && status?.in
        ? formatCompact(status.in)
        : undefined;
  return (
    figure && (
      <>
        {input && 'in '}
        <b>{figure}</b>
      </>
    )
  );
}

function HoverActions({
  id,
  started,
  processor: { type, disabled },
}: {
  id: string;
  started: boolean;
  processor: FlowProcessor;
}): ReactElement {
  const zoom = useStore(({ transform }) => transform[2]);
  return (
    <div className="node-actions nodrag" style={{ scale: 1 / zoom }}>
      <div className="floating">
        {started ? (
          <IconButton acts small icon={Square} label="Stop this processor" onClick={() => stop([id])} />
        ) : (
          <IconButton
            acts
            small
            icon={Play}
            label="Start this processor"
            disabled={disabled}
            onClick={() => startProcessors([id])}
          />
        )}
        {type === SUB_FLOW ? (
          <IconButton small icon={Workflow} label="Open sub-flow" onClick={() => openSubFlow(id)} />
        ) : (
          <IconButton
            acts
            small
            icon={StepForward}
            label="Run once"
            disabled={started || disabled}
            onClick={() => runOnce(id)}
          />
        )}
        <IconButton
          acts
          small
          icon={Eye}
          label="Preview"
          keys="P"
          onClick={() => {
            select({ processors: [id] });
            openDataTab('preview');
          }}
        />
      </div>
    </div>
  );
}

function FullBody({
  flowId,
  id,
  processor,
  problems,
  inputs,
  ports,
  hovered,
}: BodyProps & ShapeNode['data'] & { hovered: boolean }): ReactElement {
  const type = processorType(processor.type);
  const name = processor.name ?? id;
  const settings = useWorkspace(({ draft }) => keySettings(draft, processor, type, { narrow: true }));
  const awaited = useWorkspace(({ draft }) => processor.after?.map((it) => processorName(draft, it)).join(', '));
  const edited = useWorkspace(({ saved }) => !sameData(saved.flow.processors[id], processor));
  const status = useProcessorStatus(flowId, id);
  const history = useRateHistory(flowId, id);
  const subtitle = type
    ? (addressOf(status) ?? [processor.type, awaited && `after ${awaited}`, settings].filter(Boolean).join(' · '))
    : unknownTypeText(processor.type);
  const held = status?.held ?? 0;
  const isRunning = useLive(({ flows }) => isActive(flows[flowId]));
  // At rest the ports agree with the intake, which is then the latest run's total.
  const isRecent = isRunning && Object.values(status?.recent ?? {}).some(Boolean);
  const counts = (isRecent ? status?.recent : status?.out) ?? {};
  const [notice] = status?.notices ?? [];
  return (
    <>
      <div className="node-head">
        <TypeIcon type={type} />
        <div className="grow">
          <div className="row node-name">
            <strong className="truncate" title={name}>
              {name}
            </strong>
            {edited && (
              <span className="edit-dot" role="img" aria-label="Has unapplied edits" title="Has unapplied edits" />
            )}
          </div>
          <div className="caption truncate" title={subtitle}>
            {subtitle}
          </div>
        </div>
      </div>
      <div className="node-stats">
        <StateLabel
          state={shownState(status, processor.disabled, problems)}
          reason={status?.reason ?? waitingReason(status) ?? problems.map(({ message }) => message).join('\n')}
        />
        {history.length > 0 && <Sparkline values={history} width={held > 0 || notice ? 24 : 56} height={14} />}
        {status?.msPerRecord !== undefined && (
          <span className="live" title="Time per record">
            {formatDuration(status.msPerRecord)}
          </span>
        )}
        {(held > 0 || notice) && (
          <button
            type="button"
            tabIndex={-1}
            className="row nodrag"
            aria-label={held > 0 ? `Show ${plural(held, 'failed record')}` : 'Show problems'}
            title={held > 0 ? plural(held, 'failed record') : notice?.message}
            onClick={() => (held > 0 ? openQueue(heldQueue(id)) : openDataTab('problems'))}
          >
            {held > 0 || notice?.severity === 'error' ? (
              <Badge tone="danger" icon={CircleAlert} className="live">
                {formatCompact(held || (notice?.count ?? 0))}
              </Badge>
            ) : (
              <Badge tone="warn" icon={TriangleAlert} className="live">
                {status?.notices.length}
              </Badge>
            )}
          </button>
        )}
      </div>
      <div className="node-ports">
        {(ports.length < inputs.length ? inputs : ports).map(({ name }, index) => {
          const [input, port] = [inputs[index], ports[index]];
          return (
            <div key={name} className="port-row">
              {input?.label ? (
                <span className="input-label truncate" data-state={input.state} title={input.label}>
                  {input.label}
                </span>
              ) : (
                <span className="port-rate live">
                  {index === 0 && <InputFigure status={status} input={inputs.length > 0} isRecent={isRecent} />}
                </span>
              )}
              {port && <PortLabel id={id} port={port} count={own(counts, port.name)} isRecent={isRecent} />}
            </div>
          );
        })}
      </div>
      {hovered && <HoverActions id={id} started={isStarted(status)} processor={processor} />}
    </>
  );
}

function CompactBody({ flowId, id, processor, problems }: BodyProps): ReactElement {
  const state = useLive(({ flows }) => shownState(flows[flowId]?.processors[id], processor.disabled, problems));
  return (
    <div className="node-compact">
      <TypeIcon type={processorType(processor.type)} size={48} />
      <strong>{processor.name ?? id}</strong>
      <StateLabel state={state} />
    </div>
  );
}

const Processor = memo(function Processor({ data }: { data: ShapeNode['data'] }): ReactElement | null {
  const { id } = data;
  const { flowId } = useWorkspace.getState();
  const processor = useWorkspace(({ draft }) => draft.processors[id]);
  const problems = useWorkspace((state) => problemsOf(state, id));
  const lit = useWorkspace(({ highlight }) => highlight?.processors.includes(id));
  const compact = useCanvas((state) => state.compact);
  const [hovered, setHovered] = useState(false);
  if (!processor) return null;
  const body = { flowId, id, processor, problems };
  return (
    <div
      className="node"
      data-lit={lit}
      data-disabled={processor.disabled}
      data-unknown={!processorType(processor.type)}
      onPointerEnter={() => setHovered(true)}
      onPointerLeave={() => setHovered(false)}
    >
      {compact ? <CompactBody {...body} /> : <FullBody {...body} {...data} hovered={hovered} />}
      <Handles {...data} />
    </div>
  );
});

/** React Flow passes the position too; leaving it out here keeps a drag from redrawing the node. */
export function ProcessorNode({ data }: NodeProps<ShapeNode>): ReactElement {
  return <Processor data={data} />;
}
