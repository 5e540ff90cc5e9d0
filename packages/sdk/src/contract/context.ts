import { randomBytes } from 'node:crypto';
import type { Json, Value, ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { RelayedAnswer, RelayedRequest } from '../kit/http/relayed.ts';

/** Replayed records have this attribute, with one value for each replay. */
export const REPLAY_ATTRIBUTE = 'replay.id';

export { INPUT_ATTRIBUTE } from '@millrace/flow';

/** The code with which `resolvePath` refuses the engine's own files. */
export const PRIVATE_PATH = 'path_private';

/** A cluster's workers, as places for HTTP requests to go out from. */
export interface Relay {
  readonly workers: number;
  /** `byHost` keeps a host's requests on one worker. If a worker is lost, another makes the request again. */
  send(request: RelayedRequest, spread: 'evenly' | 'byHost'): Promise<RelayedAnswer>;
}

export type AnswerHttp = (request: {
  url: URL;
  method: string;
  body?: Uint8Array | string | undefined;
}) => RelayedAnswer;

/** What processors and services get from the engine. */
export interface Context {
  /** Fires when the processor is stopped. Pass it to anything that may wait. */
  signal: AbortSignal;
  /** The absolute form of a path. Throws if the flow may not touch it, so pass it every file that you open. */
  resolvePath(path: string): string;
  /** The engine's value for an unset setting with this `defaultFrom`. It may have to start a server for that. */
  defaultOf(name: string): Promise<string>;
  /** The text without the flow's secrets, for what goes into a record or its attributes. */
  conceal(text: string): string;
  /** Tells the user something once, however often it is said: the server in use, say. */
  inform(message: string): void;
  /** Reports something that stops no record. Repeats of a code are counted. */
  warn(code: string, message: string): void;
  /** A number shared by all threads of this engine, which `markWritten` raises. Caches compare it. */
  writeCount(resource: string): number;
  markWritten(resource: string): void;
  /** Given on a worker to what must be alone: for how long no other instance can begin. Write nothing after that. */
  leaseLeftMs?: (() => number) | undefined;
  /** Given on a worker to what must be alone. */
  relay?: Relay | undefined;
  /** Given in a flow test, where it answers every request at once and none is sent. */
  answerHttp?: AnswerHttp;
  /** Given in a flow test: by path, the files that stand in for those on servers. */
  standInFiles?: ReadonlyMap<string, Uint8Array>;
}

/** Tells a run from every other, of any flow. It is the same in all threads and after a resume. */
export interface RunStamp {
  /** 40 random hex digits. */
  id: string;
  startedAt: number;
}

export function newRunStamp(): RunStamp {
  return { id: randomBytes(20).toString('hex'), startedAt: Date.now() };
}

/** Something that a run is asked to look for. */
export interface Query {
  type: string;
  term: Value;
  /** All of it, with the type and the term. */
  fields: ValueObject;
  /** It was read from a file, and not written in the flow or on the command line. */
  isFromFile?: boolean;
}

export interface ProcessorContext extends Context {
  runStamp: RunStamp;
  /** All that the flow's sources declare as `queries`, in order. */
  queries(): Promise<Query[]>;
  /** Its id in the flow. */
  processorId: string;
  /** The running instance of the service with this id. */
  service<Instance>(id: string): Promise<Instance>;
  /** Prints a line for the user: on stderr, never among the data. */
  log(line: string): void;
}

/** A processor's own keys. Changes are committed with the batch, so a crash keeps both or neither. */
export interface State {
  get(key: string): Promise<Json | undefined>;
  /** In key order, past the key `after`. Order and prefixes count up to a key's 300th or first control character. */
  entries(prefix?: string, after?: string): AsyncIterable<[key: string, value: Json]>;
  set(key: string, value: Json): void;
  delete(key: string): void;
}

/** For the processors that run in one place only: stateful steps and sinks. */
export interface OwnerContext extends ProcessorContext {
  state: State;
  /**
   * The number of the latest run whose sources reach this processor. It is the same after a resume, and when
   * failures are retried or records replayed after that run has ended. An instance lives within one run.
   */
  run: number;
  /** That run had ended, and only retried or replayed records come now: they add to outputs and replace none. */
  isReopened: boolean;
  /** The unfinished runs that this one does again from the start. What they added to an output must be taken back. */
  startedOver?: readonly { number: number; stamp?: RunStamp | undefined }[] | undefined;
  /** The flow has a source that never ends, and so does not give its records again in a new run. */
  isEndless?: boolean;
}

export interface KeptBatch {
  /** As they arrived. Edits to it go nowhere. */
  records: StepBatch;
  /** Their ids and attributes alone, which take little memory. */
  outline: StepBatch;
}

/** Records that stay on disk for a step with `hasRunState`, without being copied. Changes are committed with the batch. */
export interface Kept {
  /** Keeps those of the current batch that have not failed. */
  add(batch: StepBatch): void;
  /** In the order of their arrival: those of one input, or all. */
  batches(input?: string): AsyncIterable<KeptBatch>;
  count(): Promise<number>;
  clear(): Promise<void>;
}

/** For stateful steps, and sinks that take queued batches. */
export interface StatefulContext extends OwnerContext {
  /** The names of its inputs that are connected. */
  inputs: readonly string[];
  /** Only for a step that `isLocal`, as is the folder. */
  kept: Kept;
  /** An empty folder of its own in the data folder, which it removes when it is done. */
  scratchFolder(): Promise<string>;
}

export interface StreamContext extends OwnerContext {
  /** A folder of its own in the data folder, which outlasts a restart. It may have to be made. */
  draftFolder: string;
  /** Earlier unfinished runs that a later one may still start over. What taking them back needs must be kept. */
  leftUnfinished?: readonly number[] | undefined;
  /** Commits the state as it is now, for what must be known after a crash that comes before the next commit. */
  commitState(): Promise<void>;
}

export interface SourceContext extends ProcessorContext {
  /** What it has set when it yields a chunk, or ends, is committed with that. It lasts from run to run. */
  state: State;
  /** The number of the run that it fires in. */
  run: number;
  /** The `position` of the last committed chunk, when a run resumes. */
  position: Json | undefined;
  /** The last position of the previous finished run, for sources that read only what is new. */
  previousPosition: Json | undefined;
  /** Whether one of the flow's own processors writes this file. */
  isOwnOutput?(file: string): boolean;
  /** Only a sample is wanted: do not wait for input, and take nothing that a real run would miss. */
  sampling: boolean;
}
