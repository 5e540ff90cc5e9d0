import type { RunStamp } from '@millrace/processors';
import { type Json, stringify } from '@millrace/records';
import type { GivenQueries } from '../flows/given-queries.ts';
import type { PreparedFlow } from '../flows/prepared-flow.ts';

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
  /** What it read, once it has ended, if its sources can tell. Runs with an equal one had the same records. */
  input?: string | undefined;
}

export interface SourceProgress {
  /** The run that it last fired in, and when. */
  run: number;
  firedAt: number;
  done: boolean;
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
  return run !== undefined && run.state !== 'ended' && run.parameters === parametersOf(deployment);
}

/** Whether a run's records would go where its others went. An edited default counts as a mended setting. */
export function fits(run: Run, deployment: Asked): boolean {
  return (
    run.parameters === parametersOf(deployment) || overridesOf(run.invocation) === overridesOf(deployment.invocation)
  );
}
