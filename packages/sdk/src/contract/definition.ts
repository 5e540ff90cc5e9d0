import type { ProcessorType, Relationship, ServiceType } from '@millrace/flow';
import type { FieldPath, Json, JsonObject } from '@millrace/records';
import type { Batch, StepBatch } from '@millrace/records/batch';
import type { z } from 'zod';
import type { Offer } from './capability.ts';
import type { CheckStages, ConnectionDefinition, SubscriptionDefinition } from './connection.ts';
import type { Context, ProcessorContext, Query, SourceContext, StatefulContext, StreamContext } from './context.ts';
import type { RecordView } from './per-record.ts';

type Awaitable<T> = T | Promise<T>;

/** Adds to one of the processor's counters. Counts are committed with the batch. */
export type Count = (counter: string, amount: number) => void;

/** Runs as a test, and is shown in the editor. */
export interface Example {
  title: string;
  config: JsonObject;
  /** Services by id, and files by name, that the settings refer to. */
  services?: Record<string, { type: string; config: JsonObject }>;
  files?: Record<string, string>;
  /** MongoDB collections by name, in the default database. */
  collections?: Record<string, JsonObject[]>;
  /** Documents by index and id, on the server that the setting `url` names. */
  indexes?: Record<string, Record<string, JsonObject>>;
  /** Statements that set up the SQLite file that the setting `uri` names. */
  sql?: string[];
  /** What has to happen outside while an endless source runs. The processor's own test stages that. */
  meanwhile?: string;
  /** Those of every input record. */
  attributes?: Record<string, string>;
  input: JsonObject[];
  /** The records of each named input. */
  inputs?: Record<string, JsonObject[]>;
  output: Record<string, JsonObject[]>;
}

interface Described<Config> {
  type: string;
  summary: string;
  /** Markdown: what it guarantees, and its limits. */
  description: string;
  /** A Lucide icon's name. */
  icon: string;
  /** Strict. The engine fills in parameters before parsing. */
  config: z.ZodType<Config>;
  keySettings: string[];
  /**
   * Given if all that it touches outside is its services, files that it only reads, or HTTP through our client. A flow
   * test then runs it, where it would otherwise need a stand-in.
   */
  reaches?: 'nothing' | 'services' | 'files' | 'http';
  /** The collection, table or file that it writes or looks in. A lookup waits for a branch that writes its place. */
  place?(config: Config, context: Pick<Context, 'resolvePath'>): string | undefined;
  /** Gives its form "Test connection", and pickers for tables and columns. */
  connection?: ConnectionDefinition;
}

export interface SettingProblem {
  setting: string;
  code: string;
  message: string;
  severity?: 'warning';
}

interface Declaration<Config> extends Described<Config> {
  category: ProcessorType['category'];
  keywords: string[];
  /** The preview runs a processor only if it does not write. */
  effects: ProcessorType['effects'];
  /** It writes, whatever `effects` says, while one of these settings has one of these values. */
  writesWhen?: ProcessorType['writesWhen'];
  /** Name to description. `failure` is added if it is not described here. */
  relationships: Record<string, string | Omit<Relationship, 'name'>>;
  relationshipsFrom?: string;
  /** The names of its inputs, if they differ. Each record has that of its own in `INPUT_ATTRIBUTE`. */
  inputs?: ProcessorType['inputs'];
  /** Whether, in a cluster, it stays in the process that started the flow. One with a file setting always does. */
  isLocal?(config: Config): boolean;
  /**
   * The settings that its state or position is built on. A run in which one changes starts over where that is safe,
   * and else stops. For a source or a keyed store they say instead where its data is, so that runs can tell whether
   * they share it.
   */
  stateSettings?: string[];
  /** Counters that are reported even while they are zero. */
  counters?: string[];
  examples: Example[];
  /** The fields that it expects in its input. The user is told of those that no record of a run has. */
  reads?(config: Config, firstRecords: Batch): readonly FieldPath[];
  /** Checks that are too costly for `config`, which every thread parses, or that need a file. */
  problems?(config: Config, context: Pick<Context, 'resolvePath'>): SettingProblem[];
  /** The file that it alone may write, and the setting that names it. */
  ownsFile?(config: Config, context: Pick<Context, 'resolvePath'>): { setting: string; file: string } | undefined;
  /**
   * If each run's output takes the place of the last one's: the setting to change, and how. `keeping` is the
   * value that it gets, where the flow gives none, behind a processor that emits only what is new. With `isRefused`,
   * such a flow cannot run at all.
   */
  replacesOutput?(
    config: Config,
    context: Pick<Context, 'resolvePath'>,
  ): { setting: string; advice: string; keeping?: string; isRefused?: boolean } | undefined;
  /** If it writes dates without their zone: the setting for that, which while unset is the zone that they were read in. */
  zoneSetting?(config: Config): string | undefined;
  /** Whether this file is one that it writes, whole or unfinished. The flow's sources leave those out of a folder. */
  writesFile?(config: Config, context: Pick<Context, 'resolvePath'>, file: string): boolean;
  /**
   * For a processor that writes: whether a run that starts over leaves its output as if the unfinished run had never
   * been, because it overwrites that run's work or takes it back (see `startedOver`). Default false.
   */
  canStartOver?(config: Config, context: Pick<Context, 'resolvePath'>): boolean;
  /** What it offers to the parts of the engine that serve its family, each made by a `Capability`. */
  offers?(config: Config): Offer[];
  /** If its output waits for the run's end, which an endless source rules out: the setting to change, and how. */
  waitsForRunEnd?(
    config: Config,
    context: Pick<Context, 'resolvePath'>,
  ): { setting: string; advice: string } | undefined;
}

/** Bytes that a source has read, to be decoded in any thread. */
export interface Chunk {
  /** If they fill most of their ArrayBuffer the engine takes that over, so the source must not use it again. */
  bytes: Uint8Array;
  /** What `decode` needs to know besides. It must survive `structuredClone`. */
  detail?: unknown;
  /** Where to resume once this chunk is committed. Plain JSON, with no ExactNumber. */
  position: Json;
  /** Amounts to add to the source's counters. */
  counts?: Record<string, number>;
  /**
   * Called once its records are durable. If the source is stopped before that, they may or may not be. A source may wait
   * for this before it ends. On a stop, one that is at a `yield` is closed only after the commits under way, so one
   * that is waiting for input then yields an empty chunk if it must outlast them.
   */
  onCommitted?(): void;
  /**
   * For a source that `isLocal`. Called once no queue has its records or any made from them, with the number that are
   * held as failures. It never is if some are removed from a queue by hand, or the flow stops first.
   */
  onHandled?(outcome: { failed: number }): void;
}

/**
 * Records that came from a chunk. What could not be read as a record at all goes in `unreadable`, as records such as
 * `{"text": "..."}` with the attributes `error.code` and `error.message`. Those go to `failure` and cannot be retried.
 */
export interface Decoded {
  records: Batch;
  unreadable?: Batch;
}

export interface Step {
  /** Calls may overlap. Throw a Fault for what concerns all records, and use `batch.fail` for what concerns one. */
  onBatch(batch: StepBatch, count: Count): Awaitable<void>;
  close?(): Awaitable<void>;
}

export interface RunEnd {
  /** No failure of this run is held. If some are, the hook fires again once they are retried or dropped. */
  clean: boolean;
  /** Every source before it was read to its end in this run: none was drained or left out. */
  isWhole?: boolean;
  /** Other runs, read to their end, whose last failures were retried or dropped along with this one's. */
  settledRuns?: number[];
  /** The other runs that may still complete an output. Absent where records come only once, so that all must be kept. */
  pendingRuns?: number[] | undefined;
  /** The run's counts so far, by processor. */
  counts?: Record<string, { in: number; out: Record<string, number>; counters: Record<string, number> }>;
}

/** Hooks that make records add them to `batch.emitted`; the batch is otherwise empty. Both may fire repeatedly. */
export interface OwnedStep extends Step {
  /**
   * For a definition that works `inParts`. Begins work on the records, and answers with the indexes of those that are
   * done, ascending, which `onBatch` then gets. It is asked again about the rest. None means that it has stopped.
   */
  ready?(batch: StepBatch): Promise<number[]>;
  /** The stage is stopping: what is under way may still be committed, and nothing more should begin. */
  onStopping?(): void;
  /** Called about every `timerMs` while the flow runs. */
  onTimer?(batch: StepBatch, count: Count): Awaitable<void>;
  timerMs?: number;
  /** Fires until it emits nothing, so that much can be emitted a batch at a time. */
  onRunEnd?(batch: StepBatch, count: Count, end: RunEnd): Awaitable<void>;
}

/** What a stream sink's `encode` made of a batch. Its bytes are its own: they move between threads, and are freed once written. */
export interface Payload {
  bytes: Uint8Array;
  detail?: unknown;
}

/** Takes payloads one at a time, in order. On starting, it must undo whatever its state does not vouch for. */
export interface StreamWriter {
  /** With `hasMore`, another payload of the same commit follows, and `commitState` would commit a part of a batch. */
  write(payload: Payload, hasMore?: boolean): Awaitable<void>;
  /** Makes durable all writes that have returned. It may overlap later writes. */
  sync(): Promise<void>;
  /** Called between writes. */
  onTimer?(): Awaitable<void>;
  onRunEnd?(end: RunEnd): Awaitable<void>;
  close?(): Awaitable<void>;
}

interface Previewable<Config> {
  /** What it would send for these records (a source has none), unsent. It fails those that it can tell it would refuse. */
  preview?(batch: StepBatch, config: Config): Awaitable<{ target: string; text: string }>;
}

export interface SourceDefinition<Config> extends Declaration<Config>, Previewable<Config> {
  form: 'source';
  /** Whether reading again from a position gives the same records. Standard input does not. Default true. */
  rereadable?(config: Config, context: Pick<Context, 'resolvePath'>): boolean;
  /** Identifies all that was read up to a position, if any run that reads the same gets the same records. */
  inputAt?(position: Json, config: Config): string | undefined;
  /** Whether all that was read up to a position is still as it was. Without this, it may have changed. */
  isUnchanged?(position: Json, config: Config, context: Pick<Context, 'resolvePath'>): Promise<boolean>;
  /** The queries that it stands for, which every processor of the flow can ask its context for. */
  queries?(config: Config, context: Context): Promise<Query[]>;
  /** Whether a run leaves out what earlier runs emitted. Default false. */
  incremental?(config: Config): boolean;
  /** Whether it uses its input up, as with standard input, so that no later run gets those records. Default false. */
  isStream?(config: Config, context: Pick<Context, 'resolvePath'>): boolean;
  subscription?: SubscriptionDefinition<Config>;
  /** For records of an earlier run, given by their attributes: whether what each came from is no longer there to be read. */
  areGone?(
    records: Record<string, string>[],
    config: Config,
    context: Pick<Context, 'resolvePath'>,
  ): Promise<boolean[]>;
  /** Whether it goes on until it is stopped. Default false. */
  endless?(config: Config): boolean;
  /** Throws a Fault that names the input if it cannot resume from `context.position`. */
  read(config: Config, context: SourceContext): AsyncIterable<Chunk>;
  /** Default: the bytes are valid JSON Lines. */
  decode?(chunk: Omit<Chunk, 'position'>, config: Config): Awaitable<Decoded>;
  /** Edits or fails decoded records, as a step would. Retried failures pass through it again. */
  refine?(batch: StepBatch, config: Config): void;
}

/** Runs in any thread, as several instances at once. */
export interface StepDefinition<Config> extends Declaration<Config> {
  form: 'step';
  start(config: Config, context: ProcessorContext): Awaitable<Step>;
}

/** Runs in one place, on batches that are already queued, in their order. A sink's effect is durable on return. */
export interface OwnedDefinition<Config> extends Declaration<Config>, Previewable<Config> {
  form: 'stateful' | 'sink';
  /** Whether what it does with a record depends on earlier runs. Default false. */
  remembersRuns?(config: Config): boolean;
  /** Whether each run has a state of its own, which is kept while that run's failures are held. Default false. */
  hasRunState?(config: Config): boolean;
  /** Its result depends on all of its input, so `onRunEnd` waits until no failure before it is held. Implies `hasRunState`. */
  needsAllInput?: boolean;
  /** It calls `originOf`, which is then exact also for records that steps before it have made. */
  usesOrigins?: boolean;
  /**
   * Given by a store that overwrites by key: for each record, text that is equal for records that go to one place. The
   * engine then holds a record that is retried or replayed after a later one with its key was stored.
   */
  keysOf?(batch: StepBatch, config: Config): (string | undefined)[] | undefined;
  /** Given with `keysOf` by a step that tells the first record with a key from the rest: the first's relationship. */
  firstGoesTo?: string;
  /** How many `onBatch` calls may overlap; they start in order. More than one rules out `state`. Default 1. */
  concurrency?: number | ((config: Config) => number);
  /** Its records take long and unlike times, so each part of a batch commits once it is `ready`. Its `state` may commit with any part. */
  inParts?: boolean;
  /** A source's `onHandled` does not wait for the steps after this one, but for those that get its failures. */
  repliesToSource?: boolean;
  /**
   * Each time that the run-end hook of one that `starts` rounds emits, that is a round. Before it fires again, so do
   * the hooks of those after it that `end` with a round.
   */
  rounds?: 'starts' | 'ends';
  /** Whether the rounds that it starts end although failures are held. Default false. */
  continuesAfterFailure?(config: Config): boolean;
  /** Others notice its work, so the preview runs it only when a sample is asked for. */
  previewsOnRequest?: boolean;
  /** With no input connected, it is this source instead. */
  asSource?: Pick<SourceDefinition<Config>, 'rereadable' | 'incremental' | 'read' | 'decode' | 'refine' | 'problems'>;
  start(config: Config, context: StatefulContext): Awaitable<OwnedStep>;
}

/** A sink that can undo uncommitted writes, so it needs no queue in front of it and encodes in any thread. */
export interface StreamSinkDefinition<Config> extends Declaration<Config>, Previewable<Config> {
  form: 'sink';
  /** May fail records, which it must then leave out. */
  encode(batch: StepBatch, config: Config): Awaitable<Payload>;
  /** About how often the writer's `onTimer` is called while the flow runs. */
  timerMs?(config: Config): number | undefined;
  open(config: Config, context: StreamContext): Awaitable<StreamWriter>;
}

export type ProcessorDefinition<Config = unknown> =
  SourceDefinition<Config> | StepDefinition<Config> | OwnedDefinition<Config> | StreamSinkDefinition<Config>;

export interface ServiceInstance {
  close?(): Awaitable<void>;
}

export interface ServiceDefinition<Config = unknown> extends Described<Config> {
  provides: ServiceType['provides'];
  /** Called once per thread that needs it. */
  start(config: Config, context: Context): Awaitable<ServiceInstance>;
  /** The short form of `connection`: tries all of the settings, stage by stage. */
  check?(config: Config, context: Context): Awaitable<CheckStages>;
}

export type Definition = ProcessorDefinition | ServiceDefinition;

/** The short form of a step or a sink: a function of one record. */
export interface PerRecordDefinition<Config> extends Declaration<Config>, Previewable<Config> {
  /** Default `step`. A sink runs in one place, in order, and its `success` needs no connection. */
  form?: 'step' | 'sink';
  onRecord(record: RecordView, config: Config, context: ProcessorContext): Awaitable<void>;
}

/** The short form of a source, which cannot resume: an interrupted run is drained or started over. */
export interface RecordsDefinition<Config> extends Declaration<Config> {
  endless?(config: Config): boolean;
  records(config: Config, context: SourceContext): Iterable<object> | AsyncIterable<object>;
}
