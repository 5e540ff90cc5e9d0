import { errorAt, leavesOf, type Part, type Problem, partsOf } from '@millrace/flow';
import { version } from '../../../../package.json' with { type: 'json' };
import { catalogueFor } from '../flows/binding.ts';
import { leavesUriUnset, usesSampleSite } from '../flows/fallbacks.ts';
import type { Deployment } from '../runtime/plan/deployment.ts';
import { nodesOf, type StagePlan } from '../runtime/plan/plan.ts';
import type { WorkerCard } from './members.ts';

export const NO_LOCAL_MONGO =
  "On a cluster the engine's local MongoDB is out of the workers' reach. Give the URI of a server that all of them reach, in the settings or as MILLRACE_MONGO_URI.";

const parts = new WeakMap<Deployment, Map<string, Part>>();

/** A processor and the services that it uses. */
function partsFor(deployment: Deployment, id: string): Part[] {
  const { flow, registry } = deployment;
  const all =
    parts.get(deployment) ??
    new Map(partsOf(flow, catalogueFor(flow, registry)).map((part) => [`${part.section} ${part.id}`, part]));
  parts.set(deployment, all);
  const names = [`processors ${id}`, ...deployment.servicesOf(id).map((service) => `services ${service}`)];
  return names.flatMap((name) => all.get(name) ?? []);
}

function isDeclaredLocal(deployment: Deployment, id: string): boolean {
  const definition = deployment.definition(id);
  return definition?.isLocal?.(definition.config.parse(deployment.processor(id).config)) === true;
}

/** Why a processor would give another result on another machine. */
export function whyHere(deployment: Deployment, id: string): string | undefined {
  const definition = deployment.definition(id);
  if (!definition || deployment.problemOf(id)) return undefined;
  if (isDeclaredLocal(deployment, id)) return 'it needs this machine';
  if (definition.reaches === 'files') return 'it uses local files';
  // Its URLs may come from the records, and so from anywhere in the flow.
  if (definition.reaches === 'http' && usesSampleSite(deployment.flow)) return 'the sample site is a local folder';
  // A stream sink's writer is here in any case, and its encoding needs no file.
  const opensFiles = !('encode' in definition);
  for (const { value, schema } of partsFor(deployment, id).flatMap(leavesOf)) {
    if (typeof value !== 'string') continue;
    if (opensFiles && schema.hint('widget') === 'filePath') return 'it uses a local file';
    if (/\bnextInt\s*\(/.test(value)) return 'nextInt() counts in one process';
  }
  return undefined;
}

function nameOf({ host, pid }: WorkerCard): string {
  return `The worker on ${host} (process ${pid})`;
}

function whyLacking(card: WorkerCard, section: Part['section'], type: string): string | undefined {
  if (card[section].includes(type)) return undefined;
  return `${nameOf(card)} does not know the type ${type}. Start it with the --plugin that defines it.`;
}

export function whyOtherVersion(card: WorkerCard): string | undefined {
  return card.version === version ? undefined : `${nameOf(card)} is Millrace ${card.version}, and this is ${version}.`;
}

/** Why a worker cannot run a stage. */
export function whyUnfit(card: WorkerCard, { head, services }: StagePlan): string | undefined {
  return [
    whyOtherVersion(card),
    ...nodesOf(head).map(({ type }) => whyLacking(card, 'processors', type)),
    ...Object.values(services).map(({ type }) => whyLacking(card, 'services', type)),
  ].find(Boolean);
}

/** What works on one machine, and cannot with these workers. */
export function clusterProblems(deployment: Deployment, workers: WorkerCard[], hasDefaultMongo: boolean): Problem[] {
  const problems = new Map<string, Problem>();
  const refuse = ({ section, id, label }: Part, path: string[], code: string, why: string): void =>
    void problems.set(`${section} ${id} ${code}`, errorAt([section, id, ...path], code, `${label}: ${why}`));
  for (const id of deployment.enabled().filter((enabled) => !deployment.problemOf(enabled))) {
    const usesWorkers = deployment.isSource(id) || !whyHere(deployment, id);
    const needsUri = !hasDefaultMongo && !isDeclaredLocal(deployment, id);
    for (const part of partsFor(deployment, id)) {
      const { section, item } = part;
      if (needsUri && leavesUriUnset(part)) refuse(part, ['config', 'uri'], 'local_mongo_on_cluster', NO_LOCAL_MONGO);
      const lack = workers.map((card) => whyLacking(card, section, item.type)).find(Boolean);
      if (lack && usesWorkers) refuse(part, ['type'], 'worker_lacks_type', lack);
    }
  }
  return [...problems.values()];
}
