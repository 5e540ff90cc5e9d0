import type { Json, JsonObject } from '@millrace/records';
import type { Definition } from '@millrace/sdk';

type Counts = Record<string, number>;

export interface Report {
  processors: Record<string, { in: number; out: Counts; counters: Counts }>;
  /** The failures that the latest run left held. */
  failed: number;
}

/** A record that failed, and that no connection took. It is as it reached the processor. */
export interface Failure {
  processor: string;
  code: string;
  message: string;
  record: JsonObject;
  attributes: Record<string, string>;
}

export class FlowError extends Error {
  override name = 'FlowError';

  constructor(
    readonly code: string,
    message: string,
    /** For `records_failed`: all of them. */
    readonly failures: Failure[] = [],
  ) {
    super(message);
  }
}

type Records = Iterable<object> | AsyncIterable<object>;

export interface RunFlowOptions {
  /** The records for the flow's one Input. For several, give `inputs` by id. */
  input?: Records;
  inputs?: Record<string, Records>;
  parameters?: Record<string, Json>;
  /** What `defineProcessor` and `defineService` made. */
  plugins?: readonly Definition[];
  /** A data folder to keep history, state and held failures in. Default: a temporary one, deleted at the end. */
  data?: string;
  /** With `data`: start over instead of resuming, or finish what an interrupted run has queued. */
  fresh?: boolean;
  drain?: boolean;
  /** Gets each failed record once the run has ended. Without it, the run throws if any failed. */
  onFailure?(failure: Failure): unknown;
  /** Gets warnings and what Log prints. Default: stderr. */
  log?(line: string): void;
  /** How long to retry a server that is down. Default: ten minutes. */
  giveUpAfterMs?: number;
  signal?: AbortSignal;
}

export interface OutputEntry {
  /** The id of the Output that it reached. */
  output: string;
  record: JsonObject;
  attributes: Record<string, string>;
}

/** A run, which begins when it is first read. Iterating it gives the records that reach its Outputs. */
export interface FlowRun extends AsyncIterable<JsonObject> {
  /** The same records, each with its output and attributes. */
  entries(): AsyncIterable<OutputEntry>;
  /** The counts, once the run has ended. It begins the run of a flow that has no Output. */
  finished(): Promise<Report>;
}
