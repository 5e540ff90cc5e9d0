import { type Flow, own } from '@millrace/flow';
import type { Preview } from '@millrace/flow/api';
import { CircleSlash, Send, Wrench } from 'lucide-react';
import { type ReactElement, type ReactNode, useMemo, useState } from 'react';
import { RecordTable } from '../../components/records/record-table.tsx';
import { RecordViewer, TextLines, type View } from '../../components/records/record-viewer.tsx';
import { processorName, relationshipNames } from '../../stores/catalogue.ts';
import { Badge, Banner, EmptyState, type Tab, Tabs } from '../../ui/index.ts';

/** No relationship can have this name. */
const WOULD_SEND = '>';

function Routed({ preview, name, view }: { preview: Preview; name: string; view: View }): ReactElement {
  const records = useMemo(
    () =>
      (own(preview.output, name) ?? []).map(({ record, from, attributes }) => ({
        record,
        ...(from !== undefined && { before: preview.input[from]?.record, number: from + 1 }),
        error: attributes?.['error.message'],
      })),
    [preview, name],
  );
  if (records.length === 0) return <EmptyState icon={CircleSlash} title={`No sample goes to ${name}`} />;
  if (name !== 'failure') return <RecordViewer label="Output" records={records} view={view} />;
  const errors = new Set(records.map(({ error }) => error));
  const why = {
    title: 'Error',
    width: 320,
    cell: ({ error }: { error?: string }) => <span title={error}>{error}</span>,
  };
  return (
    <div className="pane">
      <Banner tone="danger">{records[0]?.error}</Banner>
      {view === 'table' && errors.size > 1 ? (
        <RecordTable label="Output" records={records} about={[why]} />
      ) : (
        <RecordViewer label="Output" records={records} view={view} />
      )}
    </div>
  );
}

function WouldSend({ target, text }: NonNullable<Preview['wouldSend']>): ReactElement {
  return (
    <div className="pane">
      <Banner icon={Send}>
        Nothing is written. For these samples, a run would send this to <code>{target}</code>
      </Banner>
      <TextLines label="What would be sent" lines={text.trimEnd().split('\n')} />
    </div>
  );
}

interface PreviewOutputProps {
  flow: Flow;
  processor: string;
  preview: Preview;
  view: View;
  /** Offered beside the reason that it could not run. */
  remedy?: ReactNode;
  /** Shown beside the tabs. */
  actions?: ReactNode;
}

/** What a processor makes of the samples: a tab per relationship, each record marked against its input. */
export function PreviewOutput({ flow, processor, preview, view, remedy, actions }: PreviewOutputProps): ReactElement {
  const [chosen, setChosen] = useState<string>();
  const { error, output, wouldSend } = preview;
  if (error) {
    return (
      <div className="pane">
        <EmptyState icon={Wrench} title={`${processorName(flow, error.processor)} cannot run yet`} action={remedy}>
          {error.message}
        </EmptyState>
      </div>
    );
  }
  const definition = own(flow.processors, processor);
  const names = [...new Set([...(definition ? relationshipNames(definition) : []), ...Object.keys(output)])];
  const count = (name: string): number => own(output, name)?.length ?? 0;
  const tabs: Tab<string>[] = [
    ...(wouldSend ? [{ value: WOULD_SEND, label: 'Would send', content: <WouldSend {...wouldSend} /> }] : []),
    // A writer knows some records that it would refuse, but only the real write can tell which it would take.
    ...(wouldSend ? names.filter((name) => name === 'failure' && count(name) > 0) : names).map((name) => ({
      value: name,
      label: (
        <>
          {name} <Badge tone={name === 'failure' && count(name) > 0 ? 'danger' : 'neutral'}>{count(name)}</Badge>
        </>
      ),
      content: <Routed preview={preview} name={name} view={view} />,
    })),
  ];
  const busiest = wouldSend?.text ? WOULD_SEND : (names.find((name) => count(name) > 0) ?? names[0] ?? '');
  const shown = tabs.find(({ value }) => value === chosen)?.value ?? busiest;
  return <Tabs label="Relationships" value={shown} onChange={setChosen} tabs={tabs} actions={actions} />;
}
