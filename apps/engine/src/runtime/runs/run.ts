import { type Json, stringify } from '@millrace/records';
import type { RunStamp } from '@millrace/sdk';
import type { GivenQueries } from '../../flows/given-queries.ts';
import type { PreparedFlow } from '../../flows/prepared-flow.ts';

/** How the command line was asked for a run, less the secrets, so that its failures can be retried in the same way. */
export interface Invocation {
  given: Record<string, string>;
  /** Variables that give parameters, where this process's own environment does not. */
  environment: Record<string, string>;
  workingDirectory: string;
  queries?: GivenQueries | undefined;
}

/** A flow has one run at a time. Retrying or replaying records after its end reopens it. */
export interface Run {
  number: number;
  state: 'open' | 'reopened' | 'ended';
  stamp?: RunStamp;
  /** The parameters that are not secret, as text that can be compared. */
  parameters: string;
  invocation?: Invocation;
  /** Another run began before its sources were read to their end, so its outputs are never complete. */
  isAbandoned?: boolean;
  /** The unfinished runs that it does again from the start. */
  startedOver?: Pick<Run, 'number' | 'stamp'>[] | undefined;
  /** It gave way unfinished to a run with other parameters. The next run with its own takes back what it has added. */
  remains?: { hasAdded: boolean; positions: [source: string, position: Json][] } | undefined;
  /** The earlier runs whose additions a later run may still take back. */
  leftUnfinished?: number[] | undefined;
  /** It has ended with no failure held, and so has set off the flows that follow it. */
  hasEndedWell?: boolean | undefined;
  /** It was finished without reading its sources to their end. */
  isDrained?: boolean;
  /** It was begun by a flow that follows its schedules, as it does again when this run is resumed. */
  followsSchedules?: boolean;
  /** Once it has ended, what it read: the JSON of pairs of a source and its input, for the sources that can tell. */
  input?: string | undefined;
  /** Steps with `hasRunState` keep theirs apart for it. Not so in an endless flow, or in an earlier release's run. */
  hasOwnState?: boolean;
  /** By processor, the digest of the settings that its work in this run is built on. */
  settings?: Record<string, string>;
  /** By processor, the file that this run replaces. */
  files?: Record<string, string>;
  /** The processors whose file a later run has taken. */
  replaced?: string[];
  /** Once it has ended, the steps that have not given their result, since failures before them are held. */
  waiting?: string[];
  /** A task id from when it first ended. What it makes after that is as old as this. */
  endId?: string;
}

export interface SourceProgress {
  /** The run that it last fired in, and when. */
  run: number;
  firedAt: number;
  done: boolean;
  /** It has not begun, since processors that it comes after have not finished. It counts as done meanwhile. */
  isWaiting?: boolean | undefined;
  position?: Json;
  previousPosition?: Json;
}

/** A flow as it is being asked to run. */
interface Asked {
  prepared: PreparedFlow;
  invocation?: Invocation | undefined;
}

export function parametersOf({ prepared }: Asked): string {
  const textOf = (value: Json): string => (typeof value === 'string' ? value : stringify(value));
  return JSON.stringify(
    Object.entries(prepared.parameters)
      .map(([name, value]) => [name, textOf(value)])
      .sort(),
  );
}

/** The values that were given from outside the flow file, as text that can be compared. */
export function overridesOf(invocation: Invocation | undefined): string {
  return JSON.stringify(
    Object.entries({
      ...invocation?.given,
      ...invocation?.environment,
      ...(invocation?.queries && { '-Q': invocation.queries }),
    }).sort(),
  );
}

export function mayResume(run: Run | undefined, deployment: Asked): boolean {
  return run !== undefined && run.state !== 'ended' && fits(run, deployment);
}

/** Whether a run's records would go where its others went. An edited default counts as an edited setting. */
export function fits(run: Run, deployment: Asked): boolean {
  return (
    run.parameters === parametersOf(deployment) || overridesOf(run.invocation) === overridesOf(deployment.invocation)
  );
}
