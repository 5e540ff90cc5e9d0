import type { Key, LogRef } from './ports.ts';

/** The flows that have run with this data folder: their file, relative to it, under each one's key. */
export const FLOWS: Key = ['flows'];
/** By the hash of a token's session. `TOKEN_NAMES` leads from a name to that key. */
export const TOKENS: Key = ['token'];
export const TOKEN_NAMES: Key = ['tokenName'];
/** The browsers that are signed in, by the hash of each one's cookie. */
export const SESSIONS: Key = ['session'];
/** By number. */
export const AUDIT: Key = ['audit'];
/** The server's lease. On a cluster there is one for each served folder. */
export const SERVE_LEASE: Key = ['serve'];
/** What a cluster's processes agree on. */
export const AGREEMENT: Key = ['cluster'];
/** On a cluster, the segments of each flow's log. */
export const SEGMENTS: Key = ['segments'];

/** Where a flow's entries are kept. Leaving out the last parts gives a prefix. */
export function keysOf(flow: string) {
  return {
    all: [flow],
    lease: [flow, 'lock'],
    /** In a cluster, the worker that was last given a processor that must be alone. */
    singleton: (processor: string): Key => [flow, 'resident', processor],
    /** After a crash, what the stage that a processor heads is trying. */
    trial: (processor: string): Key => [flow, 'trial', processor],
    /** Changes with every commit, so that other processes know when to read again. */
    revision: [flow, 'revision'],
    run: [flow, 'run'],
    /** When a run last ended with no failure held. */
    endedWell: [flow, 'endedWell'],
    nextPlace: [flow, 'nextPlace'],
    /** What other processes ask of the one that runs the flow. */
    request: (...id: [] | [string]): Key => [flow, 'request', ...id],
    /** The number of a run whose command has not yet told how it ended. */
    untold: [flow, 'untold'],
    /** The processors to start again after an engine restart. */
    started: [flow, 'started'],
    /** The time before which history has been deleted. */
    expired: [flow, 'expired'],
    /** What the server has told of its troubles, and when its sources are due. */
    alerts: [flow, 'alerts'],
    /** What became of each part of the file that it was imported from. */
    importReport: [flow, 'importReport'],
    version: (...number: [] | [number]): Key => [flow, 'version', ...number],
    secret: (...name: [] | [string]): Key => [flow, 'secret', ...name],
    earlierRun: (...number: [] | [number]): Key => [flow, 'earlier', ...number],
    source: (...id: [] | [string]): Key => [flow, 'source', ...id],
    tally: (...id: [] | [string]): Key => [flow, 'tally', ...id],
    queue: (...parts: [] | [queue: string] | [queue: string, place: number]): Key => [flow, 'queue', ...parts],
    state: (processor: string, ...key: [] | [string]): Key => [flow, 'state', processor, ...key],
    /** By task, the keys that a keyed processor has taken. */
    keyJournal: (...parts: [] | [processor: string] | [processor: string, task: string]): Key => [
      flow,
      'keys',
      ...parts,
    ],
    /** Where each base is in the log. */
    base: (...id: [] | [string]): Key => [flow, 'base', ...id],
    /** Where the traces are that concern a base's records, oldest first. */
    trace: (base: string, ref?: LogRef): Key => [flow, 'trace', base, ...(ref?.slice(0, 2) ?? [])],
    /** The keys to delete together with a segment. */
    inSegment: (...at: [] | [segment: number] | [segment: number, offset: number]): Key => [flow, 'segment', ...at],
  };
}

export type FlowKeys = ReturnType<typeof keysOf>;
