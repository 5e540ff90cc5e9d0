import { crc32 } from 'node:zlib';
import type { Flow } from '@millrace/flow';
import { type JsonObject, stringify } from '@millrace/records';
import type { RunStamp } from '@millrace/sdk';
import type { Confinement } from '../../access/confinement.ts';
import type { Reason } from '../commit/actions.ts';
import type { Run } from '../runs/run.ts';
import type { Deployment } from './deployment.ts';
import type { Link } from './graph.ts';

export interface PlanEdge {
  queue: string;
  to: string;
  relationships: string[];
  /** The input that it feeds, if the processor at its end has named ones. */
  input?: string | undefined;
  /** The processor at its end, if that is in the same stage. Otherwise the records are queued. */
  next?: PlanNode;
}

/** What a processor's work in a run depends on, besides its settings. */
export interface Standing {
  /** The latest run whose sources reach it, or 0. */
  run: number;
  /** What its state is kept under. */
  stateName: string;
  /** Why it takes no retried or replayed record any more. */
  lateRefusal?: Reason | undefined;
  /** Why it cannot work in this run. */
  fault?: Reason | undefined;
}

export interface PlanNode extends Standing {
  id: string;
  type: string;
  config: JsonObject;
  discard: string[];
  isFed: boolean;
  inputs: string[];
  /** Whether a processor after it needs the origins of the records that it makes. */
  stampsOrigins: boolean;
  /** Keeps the keys of one store apart from those of another, should its settings change. */
  keySeed?: number | undefined;
  /** Why it must not leave the process that started the flow. */
  whyHere?: string;
  edges: PlanEdge[];
}

/** Processors that a batch crosses in one thread and one commit. It is plain data, and all that a worker needs. */
export interface StagePlan {
  head: PlanNode;
  services: Flow['services'];
  /** A cluster's workers are not told. */
  folder: string | undefined;
  confinement: Confinement | undefined;
  /** Those in its own settings, so that a change to another does not restart it. */
  secrets: string[];
  isReopened: boolean;
  isEndless: boolean;
  runStamp: RunStamp | undefined;
  startedOver: Run['startedOver'];
  leftUnfinished: Run['leftUnfinished'];
  endId: Run['endId'];
  /** The flow's processors that write files. A source that listens has no use for them, and must not restart for them. */
  fileWriters: Deployment['fileWriters'];
  querySources: Deployment['querySources'];
}

export interface Situation {
  /** The processors that should be working. */
  active: ReadonlySet<string>;
  /** Whether a processor must read from queues even where it could be fused: it has a backlog, or runs once. */
  standsAlone(id: string): boolean;
  /** Processors whose outputs must be queued. */
  isCutAfter(id: string): boolean;
  standingOf(id: string): Standing;
  whyHere(id: string): string | undefined;
  run: Run | undefined;
}

/** A stage's plan is a tree, which is walked by recursion and sent to workers as JSON. */
const LONGEST_CHAIN = 100;

export function nodesOf(node: PlanNode): PlanNode[] {
  return [node, ...node.edges.flatMap(({ next }) => (next ? nodesOf(next) : []))];
}

/** Fuses processors into stages wherever repeating them after a crash does no harm. */
export function planStages(deployment: Deployment, situation: Situation): StagePlan[] {
  const { graph, flow, folder, isEndless, querySources } = deployment;

  const isRepeatable = (id: string): boolean => {
    const definition = deployment.definition(id);
    if (!definition || !situation.active.has(id)) return false;
    if (definition.form === 'source') return deployment.traits(id).isRereadable ?? true;
    return definition.form === 'step' ? definition.effects !== 'writes' : 'encode' in definition;
  };

  // Wherever a source reads, its chunks are decoded anywhere.
  const computesHere = (id: string): boolean => !deployment.isSource(id) && situation.whyHere(id) !== undefined;

  // A processor with several inputs heads a stage, so every loop that records can enter is cut somewhere.
  const canFuse = ({ from, to }: Link): boolean =>
    graph.inputs(to).length === 1 &&
    isRepeatable(from) &&
    isRepeatable(to) &&
    computesHere(from) === computesHere(to) &&
    !situation.isCutAfter(from) &&
    !situation.standsAlone(to);

  const heads = graph.ids.filter((id) => situation.active.has(id) && !graph.inputs(id).some(canFuse));
  const depths = new Map(heads.map((id) => [id, 0]));
  for (const [id, depth] of depths) {
    for (const link of graph.outputs(id)) if (canFuse(link)) depths.set(link.to, (depth + 1) % LONGEST_CHAIN);
  }
  const isFused = (link: Link): boolean => (depths.get(link.to) ?? 0) > 0;

  const node = (id: string): PlanNode => {
    const { type, config, discard = [] } = deployment.processor(id);
    const edges = graph.outputs(id).flatMap((link): PlanEdge[] => {
      const { queue, to } = link;
      return deployment.waysOf(link).map((way) => ({ queue, to, ...way, next: isFused(link) ? node(to) : undefined }));
    });
    const isFed = graph.inputs(id).length > 0;
    const stampsOrigins = deployment.downstreamWith(id, 'usesOrigins').some((other) => other !== id);
    const { isKeyed, settings = '' } = deployment.traits(id);
    const keySeed = isKeyed ? crc32(settings) : undefined;
    return {
      id,
      type,
      config,
      discard,
      isFed,
      inputs: deployment.inputsOf(id),
      stampsOrigins,
      keySeed,
      ...situation.standingOf(id),
      whyHere: situation.whyHere(id),
      edges,
    };
  };

  return graph.ids
    .filter((id) => depths.get(id) === 0)
    .map((id) => {
      const head = node(id);
      const used = new Set(nodesOf(head).flatMap((member) => deployment.servicesOf(member.id)));
      const services = Object.fromEntries(Object.entries(flow.services).filter(([service]) => used.has(service)));
      const settings = stringify([head, services, querySources]);
      const secrets = deployment.prepared.secrets.filter((secret) => settings.includes(stringify(secret).slice(1, -1)));
      const { state = 'open', stamp: runStamp, startedOver, leftUnfinished, endId } = situation.run ?? {};
      return {
        head,
        services,
        folder,
        confinement: deployment.prepared.confinement,
        secrets,
        // Records come at once when a run that has ended is reopened, so its stages must be ready for that.
        isReopened: state !== 'open',
        endId,
        isEndless,
        runStamp,
        startedOver,
        leftUnfinished,
        fileWriters: deployment.isSource(id) && isRepeatable(id) ? deployment.fileWriters : [],
        querySources,
      };
    });
}
