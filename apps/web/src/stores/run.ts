import type { FlowStatus, ProcessorStatus } from '@millrace/flow/api';
import { api } from '../api/client.ts';
import { toast, toastError } from '../ui/index.ts';
import { openDialog } from './dialogs.ts';
import { apply } from './draft/sync.ts';
import { commitTyping } from './draft/typing.ts';
import { showStatus, useLive } from './live/live-store.ts';
import { useNesting } from './sub-flows/nesting.ts';
import { useWorkspace } from './workspace.ts';

export function currentStatus(): FlowStatus | undefined {
  return useLive.getState().flows[useWorkspace.getState().flowId];
}

export function isActive(status: FlowStatus | undefined): boolean {
  return status?.state === 'running' || status?.state === 'scheduled';
}

export function isStarted(status: ProcessorStatus | undefined): boolean {
  return status !== undefined && !['stopped', 'finished', 'disabled', 'invalid'].includes(status.state);
}

async function control(request: (flow: string) => Promise<FlowStatus>): Promise<void> {
  const { flowId } = useWorkspace.getState();
  showStatus(flowId, await request(flowId));
}

export function askToStart(): void {
  commitTyping();
  if (useNesting.getState().within) toast('A sub-flow starts with the flow around it. Go back to that one.');
  else openDialog('start');
}

/** Applies the draft first. Answers false if that failed, and throws if the start did. */
export async function start(body: { processors?: string[]; fresh?: boolean }): Promise<boolean> {
  if (!(await apply())) return false;
  await control((flow) => api('start', { flow, body }));
  return true;
}

export function startProcessors(processors: string[]): void {
  start({ processors }).catch(toastError);
}

export function stop(processors?: string[]): Promise<void> {
  return control((flow) => api('stop', { flow, body: { processors } })).catch(toastError);
}

export async function runOnce(processor: string): Promise<void> {
  if (await apply()) await control((flow) => api('runOnce', { flow, processor })).catch(toastError);
}
