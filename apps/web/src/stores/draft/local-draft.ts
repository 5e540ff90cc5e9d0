import { flowSchema } from '@millrace/flow';
import type { FlowDocument } from '@millrace/flow/api';
import { parseJson, stringify } from '@millrace/records';
import { z } from 'zod';
import { isViewer } from '../../api/caller.ts';
import { toastError } from '../../ui/index.ts';
import { useWorkspace } from '../workspace.ts';
import { unappliedChanges } from './draft.ts';
import { randomId } from './random-id.ts';
import { commitTyping } from './typing.ts';

const WRITE_AFTER_MS = 200;
const TAB = 'millrace.tab';

const localDraftSchema = z.object({
  baseVersion: z.number(),
  draft: flowSchema,
  /** That of its flow. */
  createdAt: z.string().optional(),
  editedAt: z.number().optional(),
});

export type LocalDraft = z.infer<typeof localDraftSchema> & { key: string };

/**
 * Names this tab, across reloads. The name is in sessionStorage only while no page of the tab is open, because a tab
 * that is duplicated or opened from this one gets a copy of that.
 */
const tab = sessionStorage.getItem(TAB) ?? randomId();
sessionStorage.removeItem(TAB);
addEventListener('pagehide', () => sessionStorage.setItem(TAB, tab));
addEventListener('pageshow', () => sessionStorage.removeItem(TAB));

/** A draft under this key belongs to no tab. No flow's id has a slash. */
const sharedKey = (flow: string): string => `millrace.draft.${flow}`;
const ownKey = (flow: string): string => `${sharedKey(flow)}/${tab}`;
const keysOf = (flow: string): string[] =>
  Object.keys(localStorage).filter((key) => `${key}/`.startsWith(`${sharedKey(flow)}/`));

/** Undefined if it cannot be read, or is of a deleted flow that had the same id. */
function read(key: string, { createdAt }: FlowDocument): LocalDraft | undefined {
  // It belongs to an editor who uses this browser too.
  if (isViewer()) return undefined;
  try {
    const kept = localDraftSchema.parse(parseJson(localStorage.getItem(key) ?? ''));
    return (kept.createdAt ?? createdAt) === createdAt ? { ...kept, key } : undefined;
  } catch {
    return undefined;
  }
}

/** This tab's draft, or else one that belongs to no tab. */
export function localDraft(saved: FlowDocument): LocalDraft | undefined {
  return read(ownKey(saved.id), saved) ?? read(sharedKey(saved.id), saved);
}

/** Those of other tabs, open or closed. The latest is first. */
export function otherDrafts(saved: FlowDocument): LocalDraft[] {
  return keysOf(saved.id)
    .flatMap((key) => (key !== ownKey(saved.id) && read(key, saved)) || [])
    .sort((a, b) => (b.editedAt ?? 0) - (a.editedAt ?? 0));
}

/** Makes a draft this tab's. A tab that is showing it keeps a copy. */
export function takeDraft(flow: string, { key }: LocalDraft): void {
  const text = localStorage.getItem(key);
  if (key === ownKey(flow) || text === null) return;
  localStorage.removeItem(key);
  localStorage.setItem(ownKey(flow), text);
}

export function forgetDrafts(flow: string): void {
  for (const key of keysOf(flow)) localStorage.removeItem(key);
}

/** Writes the open flow's draft to localStorage as it changes, until the answer is called. */
export function autosaveDraft(): () => void {
  if (isViewer()) return () => {};
  const key = ownKey(useWorkspace.getState().flowId);
  let timer: number | undefined;
  const write = (): void => {
    const state = useWorkspace.getState();
    if (unappliedChanges(state) === 0) return void localStorage.removeItem(key);
    const { version: baseVersion, createdAt } = state.saved;
    try {
      localStorage.setItem(key, stringify({ baseVersion, createdAt, editedAt: Date.now(), draft: state.draft }));
    } catch {
      toastError('The browser has no room to keep this draft. Apply it before you leave the page.');
    }
  };
  const unsubscribe = useWorkspace.subscribe((now, before) => {
    if (now.draft === before.draft && now.saved === before.saved) return;
    clearTimeout(timer);
    timer = window.setTimeout(write, WRITE_AFTER_MS);
  });
  const listening = new AbortController();
  // Before the router hears of it and takes the field away.
  for (const leaving of ['beforeunload', 'popstate'])
    addEventListener(leaving, commitTyping, { signal: listening.signal, capture: true });
  addEventListener('pagehide', write, listening);
  addEventListener('storage', (event) => event.key === key && event.newValue === null && write(), listening);
  write();
  return () => {
    clearTimeout(timer);
    unsubscribe();
    listening.abort();
    write();
  };
}
