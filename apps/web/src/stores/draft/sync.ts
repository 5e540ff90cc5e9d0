import { afterApplying, changedParts, mergeFlows, own, withStored } from '@millrace/flow';
import type { FlowDocument } from '@millrace/flow/api';
import { create } from 'zustand';
import { ApiError, api } from '../../api/client.ts';
import { invalidate } from '../../api/queries.ts';
import { toast, toastError } from '../../ui/index.ts';
import { catalogue, registerSubFlows } from '../catalogue.ts';
import { openDialog } from '../dialogs.ts';
import { useNesting } from '../sub-flows/nesting.ts';
import { loadNesting } from '../sub-flows/opening.ts';
import { dropSubscriptions } from '../subscriptions.ts';
import { closedWorkspace, type HistoryStep, useWorkspace } from '../workspace.ts';
import { confirmBreaking } from './dependent-flows.tsx';
import { summarise } from './describe.ts';
import { showDraft, unappliedChanges } from './draft.ts';
import { confirmLeaving } from './left-subscriptions.ts';
import { type LocalDraft, localDraft, takeDraft } from './local-draft.ts';
import { confirmApply, dropAcceptedLosses, forgetAcceptedLosses } from './queued-records.ts';
import { sendSecrets } from './secrets.ts';
import { commitTyping } from './typing.ts';

export const useApplying = create<boolean>(() => false);

/** Takes in a version that someone else saved. A draft with changes of its own is left as it is. */
function receiveVersion(latest: FlowDocument): void {
  const { flowId, saved, draft } = useWorkspace.getState();
  if (latest.id !== flowId) return;
  if (latest.createdAt !== saved.createdAt) return void useWorkspace.setState({ isReplaced: true });
  if (latest.version <= saved.version) return;
  invalidate('validateFlow', 'subFlows');
  if (changedParts(saved.flow, latest.flow).length === 0) {
    // Only a sub-flow has changed, which no draft can clash with.
    useWorkspace.setState({ saved: latest, newer: undefined });
    return;
  }
  const merged = mergeFlows({ base: saved.flow, mine: draft, theirs: latest.flow }, catalogue(), () => 'mine');
  if (changedParts(latest.flow, merged).length > 0) useWorkspace.setState({ newer: latest });
  else showDraft({ saved: latest, newer: undefined, draft: latest.flow, past: [], future: [] });
}

export async function fetchLatest(): Promise<void> {
  receiveVersion(await api('getFlow', { flow: useWorkspace.getState().flowId }));
}

/** Loads a flow into the workspace, with the draft that was chosen or that this tab kept of it. */
export async function openFlow(flow: string, signal: AbortSignal, chosen?: LocalDraft): Promise<void> {
  const latest = await api('getFlow', { flow, signal });
  const kept = chosen ?? localDraft(latest);
  let saved = latest;
  if (kept && kept.baseVersion < latest.version) {
    const base = await api('getVersion', { flow, version: String(kept.baseVersion), signal }).catch(
      (error: unknown) => {
        if (error instanceof ApiError && error.status === 404) return latest;
        throw error;
      },
    );
    saved = { ...latest, version: base.version, flow: base.flow };
  }
  // A secret that names no value has the saved flow's.
  const draft = kept
    ? withStored(kept.draft, (name, { stored }) => stored ?? own(saved.flow.parameters, name)?.stored)
    : saved.flow;
  const nesting = await loadNesting(flow, draft, signal);
  signal.throwIfAborted();
  if (kept) takeDraft(flow, kept);
  registerSubFlows(draft, nesting.subFlows);
  useNesting.setState(nesting);
  forgetAcceptedLosses();
  useWorkspace.setState({ ...closedWorkspace(), flowId: flow, saved, draft });
  receiveVersion(latest);
}

async function save(): Promise<boolean> {
  await sendSecrets();
  // Versions start again at 1 in a flow that took this one's id, so the engine would see no conflict.
  await fetchLatest();
  const state = useWorkspace.getState();
  const { flowId, draft, saved, newer, isReplaced } = state;
  if (isReplaced) {
    toastError('This flow was deleted, and another has its file now. Save this one as a new flow.');
    return false;
  }
  if (newer) {
    openDialog('conflict');
    return false;
  }
  if (unappliedChanges(state) === 0) return true;
  const { users, moved } = await api('consequences', { flow: flowId, body: { flow: draft } });
  if (!(await confirmBreaking(users)) || !(await confirmApply(draft, moved))) return false;
  const left = await confirmLeaving(draft, moved);
  if (!left) return false;
  await dropSubscriptions(flowId, left);
  const body = { flow: draft, baseVersion: saved.version, message: summarise(saved.flow, draft) };
  const applied = await api('saveFlow', { flow: flowId, body });
  invalidate('listFlows', 'listVersions', 'listServices', 'getFlow');
  const carried = (step: HistoryStep): HistoryStep => ({ ...step, flow: afterApplying(step.flow, draft) });
  useWorkspace.setState((now) =>
    now.flowId === flowId
      ? {
          saved: applied,
          // Edits that were made meanwhile stay in the draft.
          draft: now.draft === draft ? applied.flow : afterApplying(now.draft, draft),
          past: now.past.map(carried),
          future: now.future.map(carried),
        }
      : {},
  );
  await dropAcceptedLosses(flowId, applied.flow);
  const updated = users.filter(({ isUpdated }) => isUpdated).map(({ name }) => `“${name}”`);
  toast(`Applied as version ${applied.version}${updated.length > 0 ? `, and updated ${updated.join(', ')}` : ''}`);
  return true;
}

/** Saves the draft as a version and updates the running flow. Tells the user, and answers false, if it cannot. */
export async function apply(): Promise<boolean> {
  if (useApplying.getState()) return false;
  commitTyping();
  useApplying.setState(true, true);
  try {
    return await save().catch(async (error: unknown) => {
      if (!(error instanceof ApiError && error.code === 'conflict')) throw error;
      return save();
    });
  } catch (error) {
    toastError(error);
    return false;
  } finally {
    useApplying.setState(false, true);
  }
}
