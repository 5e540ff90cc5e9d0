import type { ServiceCheck, Subscription, TableListing } from '@millrace/flow/api';
import type { z } from 'zod';
import type { Context, State } from './context.ts';

export type CheckStages = ServiceCheck['stages'];

/** What the editor may ask of the server behind a processor or service. None of it may write. */
export interface ConnectionDefinition<Settings = unknown> {
  /** An object of only what connecting needs, and not strict, since the other settings may not be filled in yet. The address comes first. */
  config: z.ZodType<Settings>;
  /** It connects only while this setting begins in one of these ways. */
  when?: { setting: string; startsWith: string[] };
  /** Tries the settings stage by stage, for "Test connection". What it throws becomes a failed stage. */
  check(settings: Settings, context: Context): CheckStages | Promise<CheckStages>;
  /** For settings with the hint `suggests`, and for SQL. Only the tables in `columnsOf` need their columns. */
  tables?(settings: Settings, context: Context, columnsOf: string[]): Promise<TableListing[]>;
}

export function defineConnection<Settings>(definition: ConnectionDefinition<Settings>): ConnectionDefinition {
  return definition;
}

export interface SubscriptionContext extends Context {
  state: Pick<State, 'get'>;
}

/** A source's place on a server, which outlives its runs. */
export interface SubscriptionDefinition<Config> {
  /** What the server calls it, such as "replication slot". */
  kind: string;
  /** Undefined while there is none. */
  describe(
    config: Config,
    context: SubscriptionContext,
  ): Promise<Omit<Subscription, 'processor' | 'kind' | 'canDrop'> | undefined>;
  /** Deleting the source or its flow offers this. The source is stopped by then. */
  drop?(config: Config, context: SubscriptionContext): Promise<void>;
}
