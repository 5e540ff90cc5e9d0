import type { Caller } from '@millrace/flow/api';

/** Who is signed in. It is known before any screen is drawn, and another sign-in loads the page anew. */
export const caller: Caller = { name: '', role: 'viewer' };

export const isViewer = (): boolean => caller.role === 'viewer';

export const describeCaller = (): string =>
  caller.role === 'owner' ? 'the owner' : `“${caller.name}” (${caller.role})`;

export const READ_ONLY_MESSAGE = 'A viewer can look, but not change, start, preview or test anything.';
