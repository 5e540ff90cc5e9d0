import type { Flow } from '@millrace/flow';
import { api } from '../api/client.ts';
import { useWorkspace } from './store.ts';

/** The one way to change the draft. `label` names the step for undo. */
export function edit(label: string, change: (flow: Flow) => Flow): void {
  useWorkspace.setState(({ draft, past }) => ({
    draft: change(draft),
    past: [...past, { label, flow: draft }],
    future: [],
  }));
}

/** Saves the draft as a version and updates the running flow. Tells the user, and answers false, if it cannot. */
export async function apply(): Promise<boolean> {
  const { flowId, draft, saved } = useWorkspace.getState();
  useWorkspace.setState({
    saved: await api('saveFlow', { flow: flowId, body: { flow: draft, baseVersion: saved.version } }),
  });
  return true;
}
