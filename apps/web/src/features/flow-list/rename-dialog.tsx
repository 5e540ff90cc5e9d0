import type { FlowSummary } from '@millrace/flow/api';
import type { ReactElement } from 'react';
import { api } from '../../api/client.ts';
import { invalidate } from '../../api/queries.ts';
import { NameDialog } from '../../ui/index.ts';

async function rename(id: string, name: string): Promise<void> {
  const { flow, version } = await api('getFlow', { flow: id });
  if (name === flow.name) return;
  await api('saveFlow', { flow: id, body: { flow: { ...flow, name }, baseVersion: version, message: 'Renamed' } });
  invalidate('listFlows');
}

export function RenameDialog({ flow: { id, name }, onClose }: { flow: FlowSummary; onClose(): void }): ReactElement {
  return (
    <NameDialog
      title={`Rename “${name}”`}
      description={`Its file stays ${id}.json, and keeps its queues and history.`}
      current={name}
      suggestion={name}
      action="Rename"
      onName={(chosen) => rename(id, chosen)}
      onClose={onClose}
    />
  );
}
