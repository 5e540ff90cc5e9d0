import {
  type Connection,
  carriedBy,
  connect,
  connectionQueue,
  DEFAULT_QUEUE_BYTES,
  DEFAULT_QUEUE_LIMIT,
  disconnect,
  setQueueLimits,
  sizeText,
} from '@millrace/flow';
import { List, Spline } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { FormContext, problemsUnder } from '../../components/forms/form-context.ts';
import { TextWidget } from '../../components/forms/scalar-widgets.tsx';
import { ProblemBanners, SettingField } from '../../components/forms/setting-field.tsx';
import { TextBox } from '../../components/forms/text-box.tsx';
import { processorName, relationshipNames } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { useQueueStatus } from '../../stores/live/live-store.ts';
import { openQueue, useWorkspace } from '../../stores/workspace.ts';
import { Banner, Button, Editable, Field, formatCount, formatRate, Switch } from '../../ui/index.ts';
import { fillTone } from '../canvas/wire-edge.tsx';
import { InputChoice } from './input-choice.tsx';
import { Figures, InspectorHead, PlainIcon, Section } from './parts.tsx';

function QueueNow({ queue }: { queue: string }): ReactElement {
  const flowId = useWorkspace((state) => state.flowId);
  const status = useQueueStatus(flowId, queue);
  if (!status) return <Banner inset>This connection gets its queue when you apply it.</Banner>;
  return (
    <Section
      title="Queue"
      aside={
        <Button small icon={List} disabled={status.count === 0} onClick={() => openQueue(queue)}>
          Show records
        </Button>
      }
    >
      <Figures
        figures={[
          ['Records', formatCount(status.count)],
          ['Size', sizeText(status.bytes)],
          ['Passing', formatRate(status.rate)],
        ]}
      />
      <div className="row caption live" data-tone={fillTone(status)}>
        <span className="grow">
          <span className="meter">
            {status.count > 0 && <span style={{ width: `${Math.min(1, status.fill) * 100}%` }} />}
          </span>
        </span>
        {status.fill >= 1 ? 'Full' : `${Math.round(status.fill * 100)}% full`}
      </div>
      {status.stuck && (
        <Banner inset tone="warn">
          {status.stuck}
        </Banner>
      )}
    </Section>
  );
}

export function ConnectionInspector({ connection }: { connection: Connection }): ReactElement {
  const { draft, problems } = useWorkspace();
  const [limitError, setLimitError] = useState<string>();
  const { from, to } = connection;
  const queue = connectionQueue(connection);
  const source = draft.processors[from];
  const between = draft.connections.filter((other) => connectionQueue(other) === queue);
  const carried = between.flatMap(carriedBy);
  const own = problemsUnder(problems, ['connections', draft.connections.indexOf(connection)]);
  const setLimits = (limits: Pick<Connection, 'limit' | 'limitBytes'>, typing?: boolean): void =>
    edit('Change queue limit', (flow) => setQueueLimits(flow, queue, limits), { gesture: queue, typing });
  const carry = (relationship: string, isOn: boolean): void =>
    edit('Change connection', (flow) =>
      isOn
        ? connect(flow, { ...connection, relationship })
        : between.reduce((rest, it) => disconnect(rest, { ...it, relationship }), flow),
    );
  const typeLimit = (text: string, typing: boolean): void => {
    const digits = text.replace(/[ ,_](?=\d{3}\b)/g, '').trim();
    const valid = /^([1-9]\d{0,14})?$/.test(digits);
    setLimitError(
      valid || typing ? undefined : `“${text}” is not a whole number above 0, so the limit stays as shown.`,
    );
    if (valid && !typing) setLimits({ limit: digits ? Number(digits) : undefined });
  };
  return (
    <>
      <InspectorHead
        menu
        icon={<PlainIcon icon={Spline} />}
        title={`${processorName(draft, from)} → ${processorName(draft, to)}`}
        subtitle="Connection"
      />
      <div className="inspector-body scrolls stack">
        <ProblemBanners problems={own.filter(({ path }) => path[0] !== 'limitBytes')} />
        {between.map((it, index) => (
          // By index, so that a field keeps the focus when its input is changed.
          <InputChoice key={index} connection={it} />
        ))}
        <QueueNow queue={queue} />
        <Editable>
          <Section title="Carries">
            {[...new Set([...(source ? relationshipNames(source) : []), ...carried])].map((relationship) => (
              <Field key={relationship} inline label={relationship}>
                {(control) => (
                  <Switch
                    {...control}
                    checked={carried.includes(relationship)}
                    disabled={carried.length === 1 && carried[0] === relationship}
                    onCheckedChange={(on) => carry(relationship, on)}
                  />
                )}
              </Field>
            ))}
          </Section>
          <Section title="Limits">
            <p className="caption">
              At either limit, {processorName(draft, from)} is held back until there is room again.
            </p>
            <Field label="Records" error={limitError}>
              {(control) => (
                <TextBox
                  {...control}
                  inputMode="numeric"
                  placeholder={formatCount(DEFAULT_QUEUE_LIMIT)}
                  value={String(connection.limit ?? '')}
                  onChange={typeLimit}
                />
              )}
            </Field>
            <FormContext value={{ problems: own }}>
              <SettingField path={['limitBytes']} label="Size">
                {(control) => (
                  <TextWidget
                    control={control}
                    path={['limitBytes']}
                    schema={{ widget: 'size', default: DEFAULT_QUEUE_BYTES }}
                    value={connection.limitBytes}
                    onChange={(size, typing) => setLimits({ limitBytes: size as string | undefined }, typing)}
                  />
                )}
              </SettingField>
            </FormContext>
          </Section>
        </Editable>
      </div>
    </>
  );
}
