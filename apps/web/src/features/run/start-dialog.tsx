import {
  actsAsSource,
  INPUT,
  innerId,
  isError,
  OUTPUT,
  own,
  type Problem,
  processorAt,
  SUB_FLOW,
  writes,
} from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import { useMutation } from '@tanstack/react-query';
import { ChevronRight, CircleAlert, Play } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import type { ApiError } from '../../api/client.ts';
import { useApi } from '../../api/queries.ts';
import { TypeIcon } from '../../components/type-icon.tsx';
import { processorName, processorType } from '../../stores/catalogue.ts';
import { closeDialog } from '../../stores/dialogs.ts';
import { unappliedChanges } from '../../stores/draft/draft.ts';
import { keySettings } from '../../stores/key-settings.ts';
import { useFlowStatus } from '../../stores/live/live-store.ts';
import { isActive, isStarted, start } from '../../stores/run.ts';
import { useNesting } from '../../stores/sub-flows/nesting.ts';
import { revealProblem, useWorkspace } from '../../stores/workspace.ts';
import { Badge, Banner, Button, Dialog, plural } from '../../ui/index.ts';
import { UnappliedSubFlows } from './unapplied-sub-flows.tsx';
import { UnfinishedRun } from './unfinished-run.tsx';

function Blockers({ problems }: { problems: Problem[] }): ReactElement {
  return (
    <Dialog
      title="This flow cannot start yet"
      description={`Fix ${plural(problems.length, 'problem')} first. Choose one to go to it.`}
      onClose={closeDialog}
      footer={<Button onClick={closeDialog}>Close</Button>}
    >
      <ul className="start-list" style={{ maxHeight: 'none' }}>
        {problems.map((problem) => (
          <li key={`${problem.path} ${problem.message}`}>
            <button
              type="button"
              className="blocker"
              onClick={() => {
                closeDialog();
                revealProblem(problem);
              }}
            >
              <CircleAlert size={16} className="toned" data-tone="danger" />
              <span className="grow">{problem.message}</span>
              <ChevronRight size={16} />
            </button>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}

/** Says what will start and where it writes, or what blocks it. */
export function StartDialog(): ReactElement {
  const { flowId, draft, problems } = useWorkspace();
  const { subFlows } = useNesting();
  const changes = useWorkspace(unappliedChanges);
  const status = useFlowStatus(flowId);
  const [fresh, setFresh] = useState(false);
  // The store's problems are debounced, so they may be out of date.
  const checked = useApi('validateFlow', { flow: flowId, body: { flow: draft } }, { gcTime: 0 });
  const { data: settings } = useApi('startSettings', { flow: flowId, body: { flow: draft } }, { gcTime: 0 });
  const forecasting = useApi('forecastStart', { flow: flowId, body: { flow: draft } }, { gcTime: 0 });
  const forecast = isActive(status) ? undefined : forecasting.data;
  // What cannot go on by itself starts over only because this dialog has said so.
  const startsOver = fresh || forecast?.action === 'wait';
  const starting = useMutation<boolean, ApiError>({
    mutationFn: () => start({ fresh: startsOver }),
    onSuccess: (started) => started && closeDialog(),
  });

  const blockers = [...(checked.data ?? problems), ...(starting.error?.problems ?? [])].filter(isError);
  if (blockers.length > 0) return <Blockers problems={blockers} />;

  const waiting = [['', { flow: draft }] as const, ...Object.entries(subFlows)]
    .flatMap(([step, { flow }]) =>
      Object.entries(flow.processors).map(([id, written]) => ({
        id: innerId(step, id),
        flow,
        isSource: actsAsSource(flow, id, processorType(written.type)),
        processor: processorAt(draft, subFlows, innerId(step, id)) ?? written,
      })),
    )
    .filter(
      ({ id, processor }) => ![SUB_FLOW, INPUT, OUTPUT].includes(processor.type) && !isStarted(status?.processors[id]),
    );
  const disabled = waiting.filter(({ processor }) => processor.disabled).length;
  // What reads or writes outside the flow, and what stays off, is worth a look before starting.
  const notable = waiting
    .filter(
      ({ isSource, processor: { type, config, disabled } }) =>
        disabled || isSource || writes(processorType(type), config),
    )
    .sort((a, b) => Number(b.isSource) - Number(a.isSource));
  const resumes = forecast ? forecast.action === 'resume' : status?.resumable && !isActive(status);
  const verb = startsOver || forecast?.action === 'startOver' ? 'Start over' : resumes ? 'Resume' : 'Start';
  return (
    <Dialog
      title={`Start ${draft.name}?`}
      description={[
        `${plural(waiting.length - disabled, 'processor')} will start.`,
        disabled > 0 && `${disabled} disabled ${disabled === 1 ? 'stays' : 'stay'} off.`,
        changes > 0 && `${plural(changes, 'change')} will be applied first.`,
      ]
        .filter(Boolean)
        .join(' ')}
      onClose={closeDialog}
      action={
        <Button
          data-autofocus
          variant="primary"
          icon={Play}
          busy={starting.isPending || (status?.resumable && forecasting.isPending)}
          onClick={() => starting.mutate()}
        >
          {changes > 0 ? `Apply and ${verb.toLowerCase()}` : verb}
        </Button>
      }
    >
      <div className="stack">
        {notable.length > 0 && (
          <ul className="start-list" tabIndex={notable.length > 4 ? 0 : undefined}>
            {notable.map(({ id, flow, processor }) => {
              const type = processorType(processor.type);
              const isWriter = writes(type, processor.config);
              const { config = processor.config, server } = own(settings ?? {}, id) ?? {};
              const filled = { ...processor, config: config as JsonObject };
              return (
                <li key={id} className="row">
                  <TypeIcon type={type} />
                  <div className="grow">
                    <div className="truncate">{processorName(draft, id)}</div>
                    <div className="caption truncate">{keySettings(flow, filled, type) || processor.type}</div>
                    {server && (
                      <div className="caption" style={{ overflowWrap: 'anywhere' }}>
                        {server}
                      </div>
                    )}
                  </div>
                  {processor.disabled ? (
                    <Badge>Stays off</Badge>
                  ) : (
                    <Badge tone={isWriter ? 'warn' : 'accent'}>{isWriter ? 'Writes' : 'Reads'}</Badge>
                  )}
                </li>
              );
            })}
          </ul>
        )}
        <UnappliedSubFlows />
        {forecast && (
          <UnfinishedRun
            forecast={forecast}
            edited={processorName(draft, forecast.processor ?? '')}
            queued={status?.queued ?? 0}
            fresh={fresh}
            onFresh={setFresh}
          />
        )}
        {starting.error && (
          <Banner inset tone="danger">
            {starting.error.message}
          </Banner>
        )}
      </div>
    </Dialog>
  );
}
