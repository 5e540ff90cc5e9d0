import { afterApplying, changedParts, mergeFlows, own, withStored } from '@millrace/flow';
import type { FlowDocument } from '@millrace/flow/api';
import { create } from 'zustand';
import { ApiError, api } from '../api/client.ts';
import { invalidate } from '../api/queries.ts';
import { openDialog } from '../app/dialogs.ts';
import { catalogue, knowSubFlows } from '../catalogue/catalogue.ts';
import { placeOf } from '../sub-flows/opening.ts';
import { usePlace } from '../sub-flows/place.ts';
import { mayBreak } from '../sub-flows/users.tsx';
import { toast, toastError } from '../ui/index.ts';
import { summarise } from '../versions/describe.ts';
import { showDraft, unappliedChanges } from './draft.ts';
import { type KeptDraft, keptDraft, takeDraft } from './kept-draft.ts';
import { dropAcceptedLosses, forgetAcceptedLosses, mayApply } from './queued-records.ts';
import { sendSecrets } from './secrets.ts';
import { closedWorkspace, type HistoryStep, useWorkspace } from './store.ts';
import { commitTyping } from './typing.ts';

export { commitTyping };

export const useApplying = create<boolean>(() => false);

/** Takes in a version that someone else saved. A draft with changes of its own is left as it is. */
function meetVersion(latest: FlowDocument): void {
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
  meetVersion(await api('getFlow', { flow: useWorkspace.getState().flowId }));
}

/** Loads a flow into the workspace, with the draft that was chosen or that this tab kept of it. */
export async function openFlow(flow: string, signal: AbortSignal, chosen?: KeptDraft): Promise<void> {
  const latest = await api('getFlow', { flow, signal });
  const kept = chosen ?? keptDraft(latest);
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
  const place = await placeOf(flow, draft, signal);
  signal.throwIfAborted();
  if (kept) takeDraft(flow, kept);
  knowSubFlows(draft, place.subFlows);
  usePlace.setState(place);
  forgetAcceptedLosses();
  useWorkspace.setState({ ...closedWorkspace(), flowId: flow, saved, draft });
  meetVersion(latest);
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
  if (!(await mayBreak(users)) || !(await mayApply(draft, moved))) return false;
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
