import { type ReactElement, useEffect } from 'react';
import { api } from '../api/client.ts';
import { DataPanel } from '../data-panel/data-panel.tsx';
import { closedWorkspace, useWorkspace } from './store.ts';

export default function WorkspaceScreen({ flowId }: { flowId: string }): ReactElement {
  useEffect(() => {
    void api('getFlow', { flow: flowId }).then((saved) =>
      useWorkspace.setState({ ...closedWorkspace(), flowId, saved, draft: saved.flow }),
    );
  }, [flowId]);
  return <DataPanel />;
}
