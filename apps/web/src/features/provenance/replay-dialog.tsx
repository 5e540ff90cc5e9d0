import type { Flow } from '@millrace/flow';
import type { ReplayResult, RouteBody } from '@millrace/flow/api';
import { CircleSlash } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { api } from '../../api/client.ts';
import { invalidate, useApi } from '../../api/queries.ts';
import { iconOf } from '../../components/type-icon.tsx';
import { processorName, processorType } from '../../stores/catalogue.ts';
import { unappliedChanges } from '../../stores/draft/draft.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import {
  Banner,
  Button,
  Dialog,
  EmptyState,
  Field,
  formatCount,
  formatList,
  Pending,
  plural,
  Select,
  toastError,
} from '../../ui/index.ts';
import { PreviewOutput } from '../preview/preview-output.tsx';
import { toastSentAgain } from '../queue/sent-again.ts';
import { inFlowOrder, useAppliedFlow } from './flow-names.tsx';

export interface ReplayRequest {
  flow: string;
  records: RouteBody<'replay'>['records'];
  /** The step that is offered first. */
  processor: string;
  /** Default: all of the flow's. */
  steps?: string[];
}

interface PlanProps {
  flow: string;
  applied: Flow;
  processor: string;
  plan: ReplayResult;
}

function Plan({
  flow,
  applied,
  processor,
  plan: { replayed, skipped, refused, samples, writers },
}: PlanProps): ReactElement {
  const preview = useApi('preview', { flow, body: { flow: applied, processor, samples } }, { gcTime: 0 });
  const name = processorName(applied, processor);
  const unknown = refused.reduce((rest, { count }) => rest - count, skipped);
  return (
    <>
      {writers.length > 0 ? (
        <Banner inset tone="warn">
          <strong>{formatList(writers.map((id) => processorName(applied, id)))}</strong> will write again whatever
          reaches {writers.length > 1 ? 'them' : 'it'}. Of a record that failed or is queued, only what is missing is
          added.
        </Banner>
      ) : (
        <Banner inset>No processor from here on writes anywhere.</Banner>
      )}
      <div className="field">
        <span className="field-label">
          What {name} now makes of{' '}
          {replayed > samples.length ? `the first ${samples.length}` : replayed > 1 ? 'them' : 'it'}
        </span>
        <div className="replay-preview">
          {preview.data ? (
            <PreviewOutput
              flow={applied}
              processor={processor}
              preview={preview.data}
              view={replayed > 1 ? 'table' : 'tree'}
            />
          ) : (
            <Pending query={preview} />
          )}
        </div>
        {unknown > 0 && (
          <span className="caption">
            Left out: {plural(unknown, 'record')} that never reached {name}, or whose history has expired.
          </span>
        )}
      </div>
    </>
  );
}

export function ReplayDialog({ request, onClose }: { request: ReplayRequest; onClose: () => void }): ReactElement {
  const { flow, records } = request;
  const applied = useAppliedFlow(flow);
  const hasDraft = useWorkspace((state) => state.flowId === flow && unappliedChanges(state) > 0);
  const [chosen, setChosen] = useState(request.processor);
  const steps = inFlowOrder(applied).filter((id) => request.steps?.includes(id) ?? true);
  const processor = steps.includes(chosen) ? chosen : (steps[0] ?? '');
  const body = { processor, records };
  const plan = useApi('replay', { flow, body: { ...body, dryRun: true } }, { enabled: processor !== '', gcTime: 0 });
  const replay = async (): Promise<void> => {
    const { replayed } = await api('replay', { flow, body });
    toastSentAgain(flow, 'Replaying', replayed);
    invalidate('getStory', 'searchProvenance', 'listQueue');
    onClose();
  };
  const count = plan.data?.replayed ?? 0;
  const refused = plan.data?.refused ?? [];
  const isEmpty = plan.data?.replayed === 0 || (applied !== undefined && steps.length === 0);
  return (
    <Dialog
      title="Replay"
      description="Records enter a step again as they once reached it, and go on through the flow as it is applied now."
      size="medium"
      onClose={onClose}
      footer={hasDraft && <span className="caption grow">Your unapplied changes are not used. Apply them first.</span>}
      action={
        <Button variant="primary" disabled={count === 0} onClick={() => replay().catch(toastError)}>
          Replay {count > 0 && plural(count, 'record')}
        </Button>
      }
    >
      <div className="stack replay-body">
        <Field label="From step">
          {(control) => (
            <Select
              {...control}
              value={processor}
              onChange={setChosen}
              options={steps.map((id) => ({
                value: id,
                label: processorName(applied, id),
                icon: iconOf(processorType(applied?.processors[id]?.type)),
              }))}
            />
          )}
        </Field>
        {refused.map(({ message, count }) => (
          <Banner key={message} inset tone="warn">
            <strong>Records left out: {formatCount(count)}.</strong> {message}
          </Banner>
        ))}
        {isEmpty ? (
          <EmptyState icon={CircleSlash} title="Nothing to replay from here">
            {refused.length === 0 && 'No record reached this step, or its history has expired.'}
          </EmptyState>
        ) : applied && plan.data ? (
          <Plan flow={flow} applied={applied} processor={processor} plan={plan.data} />
        ) : (
          <Pending query={plan} />
        )}
      </div>
    </Dialog>
  );
}
