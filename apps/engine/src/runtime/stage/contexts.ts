import { mkdir, rm } from 'node:fs/promises';
import path from 'node:path';
import { crc32 } from 'node:zlib';
import { conceal, type Flow, type FlowProcessor } from '@millrace/flow';
import {
  type Context,
  Fault,
  newRunStamp,
  type ProcessorContext,
  type Query,
  type Registry,
  type RunStamp,
  type ServiceInstance,
  type SourceDefinition,
  temporaryFolder,
} from '@millrace/sdk';
import { type Confinement, pathResolver } from '../../access/confinement.ts';
import { spellingsOf } from './concealing.ts';

export interface Remark {
  kind: 'inform' | 'warn' | 'log';
  processor: string;
  code?: string;
  message: string;
}

/** What a thread needs from the engine. In a worker, calls travel as messages. */
export interface Host extends Pick<Context, 'leaseLeftMs' | 'relay'> {
  defaultOf(name: string): Promise<string>;
  /** Given in the flow's own thread: a folder for its steps' temporary files. */
  scratch?: string;
  /** Given there too: a folder for its sinks' unfinished files. */
  drafts?: string;
  remark(remark: Remark): void;
  /** Given on a cluster's worker, which has none of the files that queries may be in. */
  queries?: (() => Promise<Query[]>) | undefined;
  /** Shared by all threads. Resources that hash to one slot only make caches drop more than they must. */
  writeCounts: Int32Array;
}

export function newWriteCounts(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(4096));
}

interface FlowFacts {
  services: Flow['services'];
  /** Absent on a cluster's worker. */
  folder?: string | undefined;
  confinement: Confinement | undefined;
  secrets: readonly string[];
  /** Outside a run, as in the preview, one is made up. */
  runStamp?: RunStamp;
  fileWriters?: Pick<FlowProcessor, 'type' | 'config'>[];
  querySources?: Pick<FlowProcessor, 'type' | 'config'>[];
}

/** Makes processors' contexts, and starts each service when it is first asked for. */
export class Contexts {
  private readonly instances = new Map<string, Promise<ServiceInstance>>();
  private readonly aborter = new AbortController();
  private readonly madeUpStamp = newRunStamp();
  private queries: Promise<Query[]> | undefined;

  constructor(
    private readonly flow: FlowFacts,
    private readonly registry: Registry,
    private readonly host: Host,
  ) {}

  of(processor: string): ProcessorContext {
    const { host } = this;
    const secrets = spellingsOf(this.flow.secrets);
    const slot = (resource: string): number => crc32(resource) % host.writeCounts.length;
    const context: ProcessorContext = {
      processorId: processor,
      signal: this.aborter.signal,
      runStamp: this.flow.runStamp ?? this.madeUpStamp,
      queries: () => {
        this.queries ??= host.queries?.() ?? this.readQueries(context);
        return this.queries;
      },
      resolvePath: (relative) => this.resolvePath(relative),
      defaultOf: (name) => host.defaultOf(name),
      conceal: (text) => conceal(text, secrets),
      inform: (message) => host.remark({ kind: 'inform', processor, message }),
      warn: (code, message) => host.remark({ kind: 'warn', processor, code, message }),
      log: (message) => host.remark({ kind: 'log', processor, message }),
      writeCount: (resource) => Atomics.load(host.writeCounts, slot(resource)),
      markWritten: (resource) => void Atomics.add(host.writeCounts, slot(resource), 1),
      leaseLeftMs: host.leaseLeftMs,
      relay: host.relay,
      service: <Instance>(id: string) => {
        if (!this.instances.has(id)) this.instances.set(id, this.startService(id, context));
        return this.instances.get(id) as Promise<Instance>;
      },
    };
    return context;
  }

  /** Tells the files that the flow's own processors write. */
  ownOutputs(): (file: string) => boolean {
    const context = { resolvePath: (relative: string) => this.resolvePath(relative) };
    const writers = (this.flow.fileWriters ?? []).map(({ type, config }) => {
      const definition = this.registry.processors.get(type);
      return { definition, config: definition?.config.parse(config) };
    });
    return (file) => writers.some(({ definition, config }) => definition?.writesFile?.(config, context, file));
  }

  async scratchFolder(processor: string): Promise<string> {
    if (!this.host.scratch) return temporaryFolder();
    const folder = path.join(this.host.scratch, encodeURIComponent(processor));
    // A process that was killed has left its files.
    await rm(folder, { recursive: true, force: true });
    await mkdir(folder, { recursive: true });
    return folder;
  }

  draftFolder(processor: string): string {
    if (!this.host.drafts) throw new Error('A writer is opened only in the thread of its flow.');
    return path.join(this.host.drafts, encodeURIComponent(processor));
  }

  abort(): void {
    this.aborter.abort();
  }

  async close(): Promise<void> {
    this.abort();
    await Promise.allSettled(Array.from(this.instances.values(), async (instance) => (await instance).close?.()));
  }

  private resolvePath(relative: string): string {
    const { folder, confinement } = this.flow;
    if (folder !== undefined) return pathResolver(folder, confinement)(relative);
    const advice = 'A processor that uses files needs a filePath() setting, or isLocal in its definition.';
    throw new Fault(
      'file_on_worker',
      `${relative} is on the machine that started the flow, not on a worker. ${advice}`,
    );
  }

  private async readQueries(context: Context): Promise<Query[]> {
    const lists = (this.flow.querySources ?? []).map(({ type, config }) => {
      const source = this.registry.processors.get(type) as SourceDefinition<unknown>;
      return source.queries?.(source.config.parse(config), context) ?? [];
    });
    return (await Promise.all(lists)).flat();
  }

  private async startService(id: string, context: Context): Promise<ServiceInstance> {
    const service = this.flow.services[id];
    const definition = service && this.registry.services.get(service.type);
    if (!definition) throw new Fault('unknown_service', `The flow has no service "${id}".`);
    return definition.start(definition.config.parse(service.config), context);
  }
}
