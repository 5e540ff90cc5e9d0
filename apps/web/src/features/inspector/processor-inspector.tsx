import { type FlowProcessor, heldQueue, updateProcessor } from '@millrace/flow';
import { Braces, Copy, Play, Replace, Square } from 'lucide-react';
import { type ReactElement, useMemo, useState } from 'react';
import { useShallow } from 'zustand/shallow';
import { ConfigEditor } from '../../components/forms/config-editor.tsx';
import { connectionOf, serverSettings } from '../../components/forms/connection/connection.ts';
import { ConnectionTest } from '../../components/forms/connection/connection-test.tsx';
import { acceptRemedy } from '../../components/forms/connection/remedy.ts';
import { problemsUnder } from '../../components/forms/form-context.ts';
import { fieldsOf } from '../../components/forms/sample-fields.ts';
import { ProblemBanners } from '../../components/forms/setting-field.tsx';
import { copyText } from '../../components/records/field-menu.ts';
import { StateBadge } from '../../components/state-badge.tsx';
import { TypeIcon } from '../../components/type-icon.tsx';
import { processorType } from '../../stores/catalogue.ts';
import { edit, unappliedChanges } from '../../stores/draft/draft.ts';
import { apply } from '../../stores/draft/sync.ts';
import { useProcessorStatus } from '../../stores/live/live-store.ts';
import { inputNames, samplesByInput } from '../../stores/preview/inputs.ts';
import { isStarted, startProcessors, stop } from '../../stores/run.ts';
import { openQueue, useWorkspace } from '../../stores/workspace.ts';
import { Banner, Button, Editable, IconButton, plural, Tabs, toast } from '../../ui/index.ts';
import { askForType } from '../canvas/change-type.tsx';
import { addressOf, problemsOf, shownState, waitingReason } from '../canvas/processor-state.ts';
import { ImportReportButton } from '../import-export/report-button.tsx';
import { SubFlowControls, useSettingsSchema } from '../sub-flows/step-settings.tsx';
import { DocsTab } from './docs-tab.tsx';
import { InspectorHead, NameBox } from './parts.tsx';
import { Relationships } from './relationships.tsx';
import { SchedulingTab } from './scheduling-tab.tsx';
import { StatsTab } from './stats-tab.tsx';
import { SubscriptionBanner } from './subscription-banner.tsx';

type TabName = 'settings' | 'scheduling' | 'stats' | 'docs';

interface Props {
  id: string;
  processor: FlowProcessor;
}

function Head({ id, processor }: Props): ReactElement {
  const flowId = useWorkspace((state) => state.flowId);
  const status = useProcessorStatus(flowId, id);
  const problems = useWorkspace((state) => problemsOf(state, id));
  const rename = (name: string, typing: boolean): void =>
    edit('Rename', (flow) => updateProcessor(flow, id, { name: name || undefined }), { gesture: `name ${id}`, typing });
  return (
    <InspectorHead
      menu
      icon={<TypeIcon type={processorType(processor.type)} size={32} />}
      title={<NameBox value={processor.name ?? ''} placeholder={id} onChange={rename} />}
      subtitle={
        <>
          <span className="truncate">{processor.type}</span>
          <StateBadge state={shownState(status, processor.disabled, problems)} />
        </>
      }
      actions={
        isStarted(status) ? (
          <IconButton acts icon={Square} label="Stop this processor" onClick={() => stop([id])} />
        ) : (
          <IconButton
            acts
            icon={Play}
            label="Start this processor"
            disabled={processor.disabled}
            onClick={() => startProcessors([id])}
          />
        )
      }
    />
  );
}

/** What the running processor has to say. */
function StatusBanners({ id }: { id: string }): ReactElement {
  const flowId = useWorkspace((state) => state.flowId);
  const status = useProcessorStatus(flowId, id);
  const isEdited = useWorkspace((state) => unappliedChanges(state) > 0);
  const address = addressOf(status);
  const reason = (isStarted(status) && status?.reason) || waitingReason(status);
  const remedy = status?.notices.find(({ message }) => message === reason)?.remedy;
  return (
    <>
      {reason && (
        <Banner inset tone="warn">
          {reason}
          {remedy && (
            <div className="row" style={{ marginTop: 8 }}>
              <Button
                acts
                small
                onClick={() => {
                  acceptRemedy({ section: 'processors', id }, remedy);
                  // Edits that were waiting in the draft are not applied unasked.
                  return isEdited ? toast('It takes effect when you apply the draft.') : apply();
                }}
              >
                {remedy.label}
              </Button>
            </div>
          )}
        </Banner>
      )}
      {isStarted(status) && status?.information && (
        <Banner
          inset
          actions={
            address && (
              <IconButton small icon={Copy} label="Copy the address" onClick={() => copyText(address, 'the address')} />
            )
          }
        >
          {status.information}
        </Banner>
      )}
      {status && status.held > 0 && (
        <Banner
          inset
          tone="danger"
          actions={
            <Button small onClick={() => openQueue(heldQueue(id))}>
              Show
            </Button>
          }
        >
          <span aria-live="off">It holds {plural(status.held, 'failed record')}.</span>
        </Banner>
      )}
    </>
  );
}

const focusedSetting = (): string | undefined =>
  document.activeElement?.closest<HTMLElement>('[data-place]')?.dataset.place;

export function ProcessorInspector({ id, processor }: Props): ReactElement {
  const type = processorType(processor.type);
  const schema = useSettingsSchema(processor);
  const problems = problemsUnder(
    useWorkspace((state) => problemsOf(state, id)),
    ['processors', id],
  );
  const samples = useWorkspace((state) => (state.samples?.processor === id ? state.samples.input : undefined));
  const fields = useMemo(() => samples && fieldsOf(samples), [samples]);
  const names = useWorkspace(useShallow(({ draft }) => inputNames(draft, id)));
  const inputs = useMemo(
    () => new Map(Array.from(samplesByInput(samples ?? [], names), ([name, own]) => [name, fieldsOf(own)])),
    [samples, names],
  );
  const request = useWorkspace(({ revealed }) => (revealed?.processor === id ? revealed : undefined));
  const revealed = useMemo(() => request?.path && { section: request.path[0], path: request.path.slice(1) }, [request]);
  const [tab, setTab] = useState<TabName>('settings');
  const [asJson, setAsJson] = useState(false);
  const [answered, setAnswered] = useState<typeof revealed>();
  if (revealed && revealed !== answered) {
    setAnswered(revealed);
    setTab(revealed.section === 'schedule' || revealed.section === 'after' ? 'scheduling' : 'settings');
    setAsJson(false);
  }

  const part = { section: 'processors', id } as const;
  const connection = connectionOf(
    useWorkspace((state) => state.draft),
    part,
  );
  const general = problems.filter(
    ({ path: [section], code }) => section !== 'config' && section !== 'schedule' && code !== 'unhandled_relationship',
  );
  const settings = (
    <div className="inspector-body stack">
      <StatusBanners id={id} />
      {type?.subscription && <SubscriptionBanner processor={id} />}
      <ProblemBanners problems={general} />
      {!type && (
        <div className="row">
          <Button acts small icon={Replace} onClick={() => askForType(id)}>
            Change type…
          </Button>
          <ImportReportButton />
        </div>
      )}
      <SubFlowControls id={id} processor={processor} />
      <Editable>
        <ConfigEditor
          schema={asJson ? undefined : schema}
          value={processor.config}
          problems={problemsUnder(problems, ['config'])}
          revealed={revealed}
          fields={fields}
          inputs={inputs}
          part={connection && part}
          addition={connection && { below: serverSettings(connection), content: <ConnectionTest part={part} /> }}
          onChange={(config = {}, typing) =>
            edit('Change settings', (flow) => updateProcessor(flow, id, { config }), {
              gesture: typing ? `${id} ${focusedSetting()}` : undefined,
              typing,
            })
          }
        />
        <Relationships id={id} processor={processor} />
      </Editable>
    </div>
  );
  const docs = type && <DocsTab id={id} type={type} onTried={() => setTab('settings')} />;
  return (
    <>
      <Head id={id} processor={processor} />
      <Tabs<TabName>
        label="About this processor"
        value={tab}
        onChange={setTab}
        actions={
          tab === 'settings' &&
          type && (
            <IconButton
              small
              icon={Braces}
              label="Edit as JSON"
              aria-pressed={asJson}
              className="toggle"
              onClick={() => setAsJson(!asJson)}
            />
          )
        }
        tabs={[
          { value: 'settings', label: 'Settings', content: settings },
          {
            value: 'scheduling',
            label: 'Scheduling',
            content: (
              <Editable>
                <SchedulingTab
                  id={id}
                  processor={processor}
                  form={{ problems: problemsUnder(problems, ['schedule']), revealed }}
                  orderProblems={problemsUnder(problems, ['after'])}
                />
              </Editable>
            ),
          },
          { value: 'stats', label: 'Stats', content: <StatsTab id={id} /> },
          ...(docs ? [{ value: 'docs' as const, label: 'Docs', content: docs }] : []),
        ]}
      />
    </>
  );
}
