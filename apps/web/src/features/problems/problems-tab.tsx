import { withoutOwner } from '../../components/forms/form-context.ts';
import './problems.css';
import { connectionQueue, type Flow, heldQueue, own, type Problem, SettingSchema } from '@millrace/flow';
import { CircleAlert, CircleCheck, TriangleAlert } from 'lucide-react';
import { type ReactElement, type ReactNode, useMemo } from 'react';
import { useApi } from '../../api/queries.ts';
import { processorName, processorType, serviceType } from '../../stores/catalogue.ts';
import { useFlowStatus } from '../../stores/live/live-store.ts';
import { queueName } from '../../stores/queue-name.ts';
import { openQueue, reveal, revealProblem, useWorkspace } from '../../stores/workspace.ts';
import { Badge, EmptyState, formatCount, plural, TimeAgo } from '../../ui/index.ts';
import { type ProblemLine, problemLines } from './problem-list.ts';

function useProblemLines(): ProblemLine[] {
  const problems = useWorkspace((state) => state.problems);
  const status = useFlowStatus(useWorkspace((state) => state.flowId));
  return useMemo(() => problemLines(problems, status), [problems, status]);
}

function placeName(flow: Flow, [section, id = '']: Problem['path']): string {
  if (section === 'processors') return id === '' ? 'Flow' : processorName(flow, String(id));
  if (section === 'services') return own(flow.services, String(id))?.name ?? String(id);
  const connection = section === 'connections' ? flow.connections[Number(id)] : undefined;
  if (connection) return queueName(flow, connectionQueue(connection));
  return section === 'parameters' ? 'Parameters' : 'Flow';
}

/** The line says whose setting it is already, and the form has a title for the setting. */
function plainMessage(flow: Flow, { message, path: [section, id = '', part, key = ''] }: Problem): string {
  const rest = withoutOwner(message);
  if (rest === message || part !== 'config') return message;
  const type =
    section === 'services'
      ? serviceType(own(flow.services, String(id))?.type)
      : processorType(own(flow.processors, String(id))?.type);
  const title = SettingSchema.of(type?.config).at(key).hint('title');
  return title ? `${title}: ${rest}` : message;
}

function FirstError({ processor }: { processor: string }): ReactNode {
  const flow = useWorkspace((state) => state.flowId);
  const { data } = useApi('listQueue', { flow, queue: heldQueue(processor), query: { limit: 1 } });
  return data?.records[0]?.attributes['error.message'];
}

function describe(line: ProblemLine, flow: Flow): { place: string; text: ReactNode; aside: ReactNode; open(): void } {
  if (line.kind === 'validation') {
    const { problem } = line;
    const aside = problem.severity === 'error' && 'Blocks Start';
    return {
      place: placeName(flow, problem.path),
      text: plainMessage(flow, problem),
      aside,
      open: () => revealProblem(problem),
    };
  }
  const { processor } = line;
  const place = processorName(flow, processor);
  if (line.kind === 'notice') {
    const { message, time } = line.notice;
    return { place, text: message, aside: <TimeAgo time={time} />, open: () => reveal(processor) };
  }
  const text = (
    <>
      <strong>{plural(line.count, 'record')} failed.</strong> <FirstError processor={processor} />
    </>
  );
  const open = (): void => {
    if (own(flow.processors, processor)) reveal(processor);
    openQueue(heldQueue(processor));
  };
  return { place, text, aside: 'Held', open };
}

export function ProblemCount(): ReactNode {
  const lines = useProblemLines();
  // An empty canvas says what to do by itself.
  const isBlank = useWorkspace(({ draft }) => Object.keys(draft.processors).length === 0);
  return !isBlank && lines[0] && <Badge tone={lines[0].severity === 'error' ? 'danger' : 'warn'}>{lines.length}</Badge>;
}

export function ProblemsTab(): ReactElement {
  const lines = useProblemLines();
  const draft = useWorkspace((state) => state.draft);
  if (lines.length === 0) {
    return (
      <EmptyState icon={CircleCheck} title="No problems">
        Mistakes in the settings, errors while running and failed records are listed here.
      </EmptyState>
    );
  }
  return (
    <ul className="problem-lines" aria-label="Problems">
      {lines.map((line) => {
        const { place, text, aside, open } = describe(line, draft);
        const isError = line.severity === 'error';
        const Icon = isError ? CircleAlert : TriangleAlert;
        return (
          <li key={line.id}>
            <button type="button" className="problem-line" data-tone={isError ? 'danger' : 'warn'} onClick={open}>
              <Icon size={16} className="toned" role="img" aria-label={isError ? 'Error' : 'Warning'} />
              <span className="truncate problem-place">{place}</span>
              <span>
                {text} {line.kind !== 'held' && line.count > 1 && <Badge>{formatCount(line.count)} times</Badge>}
              </span>
              <span className="caption">{aside}</span>
            </button>
          </li>
        );
      })}
    </ul>
  );
}
