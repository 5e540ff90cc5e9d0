import { EVENT_STREAMS, type StreamStore, type StreamsDeclaration } from '@millrace/processors/event-streams';
import type { ServedFlows } from '../flows/served-flows.ts';
import { previewContexts } from '../preview/contexts.ts';
import type { Deployment } from '../runtime/plan/deployment.ts';
import type { Contexts } from '../runtime/stage/contexts.ts';

/** A processor that stores streams, as one version of its flow has it. */
export class StoringProcessor {
  private readonly contexts: Contexts;
  private store: Promise<StreamStore> | undefined;

  constructor(
    readonly flow: string,
    readonly processor: string,
    readonly declared: StreamsDeclaration,
    readonly deployment: Deployment,
    { engine }: ServedFlows,
  ) {
    this.contexts = previewContexts(deployment, engine.quietHost(deployment));
  }

  open(): Promise<StreamStore> {
    this.store ??= this.declared.open(this.contexts.of(this.processor));
    return this.store;
  }

  async close(): Promise<void> {
    await (await this.store)?.close();
    await this.contexts.close();
  }
}

/** The processors of the saved flows that declare streams. Each keeps its connection until its flow changes. */
export class StreamStores {
  private readonly known = new Map<Deployment, StoringProcessor[]>();

  constructor(private readonly flows: ServedFlows) {}

  async all(): Promise<StoringProcessor[]> {
    const current = new Map<Deployment, string>();
    for (const { file, saved } of await this.flows.folder.list())
      if (saved) current.set((await this.flows.controller(file.id)).deployment, file.id);
    for (const [deployment, processors] of this.known) {
      if (current.has(deployment)) continue;
      this.known.delete(deployment);
      for (const processor of processors) void processor.close();
    }
    return [...current].flatMap(([deployment, flow]) => {
      if (!this.known.has(deployment)) this.known.set(deployment, this.declaredIn(flow, deployment));
      return this.known.get(deployment) ?? [];
    });
  }

  async close(): Promise<void> {
    await Promise.all([...this.known.values()].flat().map((processor) => processor.close()));
  }

  private declaredIn(flow: string, deployment: Deployment): StoringProcessor[] {
    return deployment.enabled().flatMap((id) => {
      const definition = deployment.definition(id);
      if (!definition?.offers || deployment.problemOf(id)) return [];
      const declared = EVENT_STREAMS.among(definition.offers(definition.config.parse(deployment.processor(id).config)));
      if (!declared) return [];
      return new StoringProcessor(flow, id, declared, deployment, this.flows);
    });
  }
}
