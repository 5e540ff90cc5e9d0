import path from 'node:path';
import { DEFAULT_INPUT } from '@millrace/flow';
import { type Json, type JsonObject, toValue, type ValueObject } from '@millrace/records';
import {
  MemoryKept,
  MemoryState,
  newRunStamp,
  type Query,
  type RunStamp,
  type ServiceDefinition,
  type ServiceInstance,
  type SourceContext,
  type StatefulContext,
  type StreamContext,
  temporaryFolder,
} from '@millrace/sdk';
import { queryOf } from '@millrace/sdk/kit/queries/query';
import { builtIn } from '../built-in.ts';

export interface TestSetting {
  /** Where relative paths start. */
  folder?: string;
  mongoUri?: string;
  /** A type is a built-in one's name, or a definition. */
  services?: Record<string, { type: string | ServiceDefinition; config: JsonObject }>;
  /** The records of each named input, or their JSON text. */
  inputs?: Record<string, (JsonObject | string)[]> | undefined;
  state?: MemoryState;
  run?: number;
  runStamp?: RunStamp;
  /** The flow's queries. */
  queries?: JsonObject[];
  isReopened?: boolean;
  isEndless?: boolean;
  position?: Json;
  previousPosition?: Json;
  signal?: AbortSignal;
}

/** Stands in for the engine, and notes what it is told. */
export class TestContext implements StreamContext, SourceContext, StatefulContext {
  readonly kept = new MemoryKept();
  readonly scratchFolder = temporaryFolder;
  readonly draftFolder: string;
  readonly inputs: string[];
  readonly warnings: { code: string; message: string }[] = [];
  readonly lines: string[] = [];
  readonly state: MemoryState;
  readonly run: number;
  readonly runStamp: RunStamp;
  readonly isReopened: boolean;
  readonly isEndless: boolean;
  readonly position: Json | undefined;
  readonly previousPosition: Json | undefined;
  readonly signal: AbortSignal;
  readonly sampling = false;
  readonly processorId = 'test';
  private readonly instances = new Map<string, Promise<ServiceInstance>>();
  private readonly writes = new Map<string, number>();

  constructor(private readonly setting: TestSetting = {}) {
    this.state = setting.state ?? new MemoryState();
    this.draftFolder = path.resolve(setting.folder ?? '.', '.drafts');
    this.inputs = Object.keys(setting.inputs ?? { [DEFAULT_INPUT]: [] });
    this.run = setting.run ?? 1;
    this.runStamp = setting.runStamp ?? newRunStamp();
    this.isReopened = setting.isReopened ?? false;
    this.isEndless = setting.isEndless ?? false;
    this.position = setting.position;
    this.previousPosition = setting.previousPosition;
    this.signal = setting.signal ?? new AbortController().signal;
  }

  resolvePath = (relative: string): string => path.resolve(this.setting.folder ?? '.', relative);

  defaultOf = async (): Promise<string> => {
    if (!this.setting.mongoUri) throw new Error('This test gives no mongoUri.');
    return this.setting.mongoUri;
  };

  queries = async (): Promise<Query[]> =>
    (this.setting.queries ?? []).map((query) => queryOf(toValue(query) as ValueObject));

  conceal = (text: string): string => text;

  async commitState(): Promise<void> {}

  inform = (message: string): void => {
    this.lines.push(message);
  };

  log(line: string): void {
    this.lines.push(line);
  }

  warn = (code: string, message: string): void => {
    this.warnings.push({ code, message });
  };

  writeCount(resource: string): number {
    return this.writes.get(resource) ?? 0;
  }

  markWritten(resource: string): void {
    this.writes.set(resource, this.writeCount(resource) + 1);
  }

  service<Instance>(id: string): Promise<Instance> {
    if (!this.instances.has(id)) {
      const service = this.setting.services?.[id];
      const definition = typeof service?.type === 'string' ? builtIn.services.get(service.type) : service?.type;
      if (!service || !definition) throw new Error(`This test gives no service "${id}" of a known type.`);
      this.instances.set(id, Promise.resolve(definition.start(definition.config.parse(service.config), this)));
    }
    return this.instances.get(id) as Promise<Instance>;
  }

  async close(): Promise<void> {
    for (const instance of this.instances.values()) await instance.then((it) => it.close?.()).catch(() => {});
  }
}
