import {
  actsAsSource,
  type FlowProcessor,
  type Problem,
  patched,
  type Schedule,
  SUB_FLOW,
  updateProcessor,
} from '@millrace/flow';
import type { ReactElement } from 'react';
import { FormContext, type FormState } from '../../components/forms/form-context.ts';
import { TextWidget } from '../../components/forms/scalar-widgets.tsx';
import { ProblemBanners, SettingField } from '../../components/forms/setting-field.tsx';
import { type Suggestion, TextBox } from '../../components/forms/text-box.tsx';
import { typeOf } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { useLive } from '../../stores/live/live-store.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Banner, Field, formatTime, Select, Switch } from '../../ui/index.ts';
import { AfterField, FollowedFlowField } from './order-fields.tsx';

const MODES = [
  { value: 'once', label: 'Once' },
  { value: 'every', label: 'On an interval' },
  { value: 'cron', label: 'At set times' },
  { value: 'after', label: 'After another flow' },
] as const;

const CRON_EXAMPLES: Suggestion[] = [
  { text: '*/15 * * * *', aside: 'every quarter of an hour' },
  { text: '0 * * * *', aside: 'on the hour' },
  { text: '0 6 * * *', aside: 'daily at 06:00' },
  { text: '0 9 * * 1-5', aside: 'weekdays at 09:00' },
  { text: '0 0 1 * *', aside: 'monthly' },
];

function zonesLike(text: string): Suggestion[] {
  return Intl.supportedValuesOf('timeZone')
    .filter((zone) => zone.toLowerCase().includes(text.toLowerCase().replaceAll(' ', '_')))
    .map((zone) => ({ text: zone }));
}

function ScheduleFields({
  id,
  schedule,
  problems,
}: {
  id: string;
  schedule: Schedule | undefined;
  problems: Problem[];
}): ReactElement {
  const flowId = useWorkspace((state) => state.flowId);
  const nextRun = useLive(({ flows }) => flows[flowId]?.processors[id]?.nextRun);
  const mode = schedule ? ((['after', 'cron'] as const).find((key) => schedule[key] !== undefined) ?? 'every') : 'once';
  const set = (changed: Schedule | undefined, typing?: boolean): void =>
    edit('Change schedule', (flow) => updateProcessor(flow, id, { schedule: changed }), {
      gesture: typing === undefined ? undefined : `schedule ${id}`,
      typing,
    });
  const initial = {
    once: undefined,
    after: { after: '' },
    every: { every: '5m' },
    cron: { cron: '0 6 * * *', timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone },
  };
  return (
    <>
      <Field label="Read" help={mode === 'once' && 'It reads once each time the flow is started.'}>
        {(control) => <Select {...control} value={mode} options={MODES} onChange={(chosen) => set(initial[chosen])} />}
      </Field>
      <ProblemBanners problems={problems.filter(({ path }) => path.length === 0)} />
      {mode === 'every' && (
        <SettingField path={['every']} label="Every" help="Such as 30s, 5m or 1h.">
          {(control) => (
            <TextWidget
              control={control}
              path={['every']}
              schema={{ widget: 'duration' }}
              value={schedule?.every}
              onChange={(every = '', typing) => set({ every: String(every) }, typing)}
            />
          )}
        </SettingField>
      )}
      {mode === 'cron' && schedule && (
        <>
          <SettingField
            path={['cron']}
            label="Cron pattern"
            help="Minute, hour, day of the month, month and day of the week."
          >
            {(control) => (
              <TextBox
                {...control}
                className="mono"
                value={schedule.cron ?? ''}
                suggest={() => CRON_EXAMPLES}
                onChange={(cron, typing) => set({ ...schedule, cron }, typing)}
              />
            )}
          </SettingField>
          <SettingField path={['timeZone']} label="Time zone">
            {(control) => (
              <TextBox
                {...control}
                placeholder="UTC"
                value={schedule.timeZone ?? ''}
                suggest={zonesLike}
                onChange={(zone, typing) => set(patched(schedule, { timeZone: zone || undefined }), typing)}
              />
            )}
          </SettingField>
        </>
      )}
      {mode === 'after' && <FollowedFlowField file={schedule?.after ?? ''} onChange={(after) => set({ after })} />}
      {nextRun && <p className="muted">Next read: {formatTime(nextRun)}</p>}
    </>
  );
}

export function SchedulingTab({
  id,
  processor,
  form,
  orderProblems,
}: {
  id: string;
  processor: FlowProcessor;
  form: FormState;
  orderProblems: Problem[];
}): ReactElement {
  const isSource = useWorkspace(({ draft }) => actsAsSource(draft, id, typeOf(processor)));
  return (
    <div className="inspector-body stack">
      <Field
        inline
        label="Enabled"
        help={`A disabled processor never starts${isSource ? '' : ', and records wait in its queue'}.`}
      >
        {(control) => (
          <Switch
            {...control}
            checked={!processor.disabled}
            onCheckedChange={(on) =>
              edit(on ? 'Enable' : 'Disable', (flow) => updateProcessor(flow, id, { disabled: on ? undefined : true }))
            }
          />
        )}
      </Field>
      {(isSource && processor.type !== SUB_FLOW) || processor.schedule ? (
        <FormContext value={form}>
          <ScheduleFields id={id} schedule={processor.schedule} problems={form.problems} />
        </FormContext>
      ) : (
        <Banner inset>
          This processor works whenever records arrive. To run the flow at set times, schedule its source.
        </Banner>
      )}
      {(isSource || processor.after) && <AfterField id={id} after={processor.after} />}
      <ProblemBanners problems={orderProblems} />
    </div>
  );
}
