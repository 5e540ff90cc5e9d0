import { extractSubFlow, freeName, withPositions } from '@millrace/flow';
import type { ReactElement } from 'react';
import { api } from '../../api/client.ts';
import { invalidate } from '../../api/queries.ts';
import { catalogue } from '../../stores/catalogue.ts';
import { closeDialog } from '../../stores/dialogs.ts';
import { edit } from '../../stores/draft/draft.ts';
import { sendSecrets } from '../../stores/draft/secrets.ts';
import { showSubFlows } from '../../stores/sub-flows/opening.ts';
import { select, useWorkspace } from '../../stores/workspace.ts';
import { NameDialog, plural } from '../../ui/index.ts';
import { movableProcessors } from '../canvas/canvas-store.ts';

async function makeSubFlow(ids: string[], name: string): Promise<void> {
  const { flowId, draft } = useWorkspace.getState();
  const { subFlow, replaced } = extractSubFlow(withPositions(draft), ids, name, catalogue());
  await sendSecrets();
  const made = await api('createFlow', { body: { flow: subFlow } });
  invalidate('listFlows');
  const id = freeName(made.id, Object.keys(draft.processors));
  const flow = replaced(id, `${made.id}.json`);
  showSubFlows(flow, await api('subFlows', { flow: flowId, body: { flow } }));
  edit('Make sub-flow', () => flow);
  select({ processors: [id] });
}

export function MakeSubFlowDialog(): ReactElement {
  const { draft } = useWorkspace.getState();
  const ids = movableProcessors();
  return (
    <NameDialog
      title="Make a sub-flow"
      description={`A new flow gets the selection (${plural(ids.length, 'processor')}), and one step takes its place here. Other flows can use it too.`}
      suggestion={`${draft.name} part`}
      action="Make sub-flow"
      onName={(name) => makeSubFlow(ids, name)}
      onClose={closeDialog}
    />
  );
}
