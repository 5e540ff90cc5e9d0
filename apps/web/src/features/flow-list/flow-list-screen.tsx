import './flow-list.css';
import type { FlowSummary } from '@millrace/flow/api';
import { Plus, SearchX, Upload, Workflow } from 'lucide-react';
import { type ReactElement, useEffect, useState } from 'react';
import { isViewer } from '../../api/caller.ts';
import { invalidate, useApi } from '../../api/queries.ts';
import { openDialog } from '../../stores/dialogs.ts';
import { useLive } from '../../stores/live/live-store.ts';
import { Button, EmptyState, Pending, Screen, SearchInput } from '../../ui/index.ts';
import { importOnDrop } from '../import-export/file-drop.ts';
import { FlowRow } from './flow-row.tsx';
import { NewFlowDialog } from './new-flow-dialog.tsx';
import { TemplateCards } from './template-cards.tsx';

function FirstRun(): ReactElement {
  return (
    <div className="first-run">
      <h2>Start with a flow that works</h2>
      <p className="muted">
        Each template comes with sample data. Open one, press Start, and follow any record from step to step.
      </p>
      <TemplateCards />
      <p className="caption">Have a flow file? Drop it anywhere on this page.</p>
    </div>
  );
}

function FlowTable({ flows }: { flows: FlowSummary[] }): ReactElement {
  return (
    <table className="list-table" aria-label="Flows">
      <thead>
        <tr>
          <th>Name</th>
          <th style={{ width: 128 }}>State</th>
          <th style={{ width: 152 }} className="when-wide">
            Throughput
          </th>
          <th style={{ width: 96 }} className="amount">
            Queued
          </th>
          <th style={{ width: 184 }}>
            <span className="flow-problems">Problems</span>
          </th>
          <th style={{ width: 132 }} className="when-wide">
            Last edit
          </th>
          <th style={{ width: 56 }} aria-label="Actions" />
        </tr>
      </thead>
      <tbody>
        {flows.map((flow) => (
          <FlowRow
            key={flow.id}
            flow={flow}
            sharesName={flows.some(({ id, name }) => name === flow.name && id !== flow.id)}
          />
        ))}
      </tbody>
    </table>
  );
}

export function FlowListScreen(): ReactElement {
  const listing = useApi('listFlows', {});
  const [search, setSearch] = useState('');
  const [isCreating, setCreating] = useState(false);
  // Flows come, go and change outside this tab too.
  const versions = useLive(({ flows }) =>
    Object.entries(flows)
      .map(([id, { version }]) => `${id}/${version}`)
      .join(),
  );
  useEffect(() => {
    if (versions !== undefined) invalidate('listFlows');
  }, [versions]);

  const words = search.toLowerCase().split(/\s+/);
  const found = (listing.data ?? [])
    .filter(({ name, description = '' }) =>
      words.every((word) => `${name} ${description}`.toLowerCase().includes(word)),
    )
    .sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  const body = (): ReactElement => {
    if (!listing.data) return <Pending query={listing} />;
    if (listing.data.length === 0)
      return isViewer() ? <EmptyState icon={Workflow} title="There are no flows yet" /> : <FirstRun />;
    if (found.length > 0) return <FlowTable flows={found} />;
    const action = <Button onClick={() => setSearch('')}>Show all flows</Button>;
    return <EmptyState icon={SearchX} title={`No flow matches “${search}”`} action={action} />;
  };
  const actions = (
    <>
      {listing.data?.length !== 0 && (
        <SearchInput
          label="Search flows"
          style={{ width: 240 }}
          value={search}
          onChange={({ target }) => setSearch(target.value)}
        />
      )}
      <Button acts icon={Upload} onClick={() => openDialog('import')}>
        Import
      </Button>
      <Button acts variant="primary" icon={Plus} onClick={() => setCreating(true)}>
        New flow
      </Button>
    </>
  );
  return (
    <Screen title="Flows" actions={actions}>
      <div className="list-page" {...(!isViewer() && importOnDrop)}>
        {body()}
      </div>
      {isCreating && <NewFlowDialog onClose={() => setCreating(false)} />}
    </Screen>
  );
}
