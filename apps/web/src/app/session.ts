import { create } from 'zustand';
import { caller, describeCaller } from '../api/caller.ts';
import { ApiError, api, useSignedOut } from '../api/client.ts';
import { loadCatalogue } from '../stores/catalogue.ts';
import { connectLive } from '../stores/live/live-store.ts';
import { toastError } from '../ui/index.ts';

const RETRY_MS = 1000;

export const useSession = create<{ phase: 'loading' | 'unreachable' | 'ready' }>(() => ({ phase: 'loading' }));

async function load(): Promise<void> {
  if (useSession.getState().phase === 'ready') return;
  try {
    Object.assign(caller, await api('whoAmI'));
    await loadCatalogue();
    useSession.setState({ phase: 'ready' });
    connectLive();
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) return;
    useSession.setState({ phase: 'unreachable' });
    setTimeout(load, RETRY_MS);
  }
}

export async function signIn(token: string): Promise<void> {
  await api('signIn', { body: { token } });
  if (useSession.getState().phase === 'ready') {
    // What is drawn and cached is for whoever was signed in before, and this is refused for anyone else.
    if (!(await api('whoAmI').catch(() => false))) return location.reload();
  }
  useSignedOut.setState(undefined, true);
  await load();
}

export function tokenIn(link: string): string | undefined {
  return /#token=([^&\s]+)/.exec(link)?.[1];
}

async function signInFromAddress(): Promise<void> {
  const token = tokenIn(location.hash);
  if (!token) return load();
  history.replaceState(null, '', location.pathname + location.search);
  try {
    await signIn(token);
  } catch (error) {
    await load();
    if (!(error instanceof ApiError) || ![401, 403].includes(error.status)) return;
    if (useSignedOut.getState()) useSignedOut.setState(error, true);
    else toastError(`${error.message} You are still signed in as ${describeCaller()}.`);
  }
}

export function startSession(): void {
  addEventListener('hashchange', signInFromAddress);
  void signInFromAddress();
}
