import { stat } from 'node:fs/promises';
import type { Datasource } from '@millrace/flow/api';
import type { ServedFlows } from '../flows/served-flows.ts';
import { UserError } from '../user-error.ts';
import { CrawlSource } from './crawl-source.ts';

export interface Served {
  flow: string;
  source: CrawlSource;
}

const plain = (text: string): string => text.replace(/[^\w-]/g, '_');
const fullId = ({ flow, source }: Served): string => plain(`${flow}_${source.processor}`);

/** A datasource is called after its processor, and also after its flow if another has that name too. */
export async function servedSources(flows: ServedFlows): Promise<Served[]> {
  const all: Served[] = [];
  for (const { file, saved } of await flows.folder.list()) {
    if (!saved) continue;
    for (const source of CrawlSource.allOf(await flows.controller(file.id))) all.push({ flow: file.id, source });
  }
  const taken = new Set<string>();
  for (const served of all) {
    const short = plain(served.source.processor);
    const isShared = all.some((other) => other !== served && plain(other.source.processor) === short);
    let id = isShared ? fullId(served) : short;
    while (taken.has(id)) id += '_';
    served.source.id = id;
    taken.add(id);
  }
  return all;
}

export async function servedSource(flows: ServedFlows, id: string): Promise<Served> {
  const all = await servedSources(flows);
  const found = all.find(({ source }) => source.id === id) ?? all.find((served) => fullId(served) === id);
  if (found) return found;
  const known = all.map(({ source }) => source.id).join(', ') || 'none';
  throw new UserError('not_found', 'not_found', `There is no datasource "${id}". Datasources: ${known}.`);
}

/** The collections that a datasource's records are written to. */
export function collectionsOf({ controller: { deployment }, processor }: CrawlSource): string[] {
  return [...deployment.graph.downstream(processor)]
    .filter((id) => deployment.definition(id)?.effects === 'writes')
    .map((id) => deployment.processor(id).config.collection)
    .filter((collection) => typeof collection === 'string');
}

export async function describeSource({ flow, source }: Served): Promise<Datasource> {
  const { id, processor, declared, controller } = source;
  const { deployment } = controller;
  const { birthtimeMs, mtimeMs } = await stat(deployment.prepared.file);
  const [collection = null] = collectionsOf(source);
  const properties = { collection, ...declared.properties };
  const masked = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(masked) : typeof value === 'string' ? deployment.redact(value) : value;
  return {
    id,
    created: new Date(Math.min(birthtimeMs || mtimeMs, mtimeMs)).toISOString(),
    modified: new Date(mtimeMs).toISOString(),
    connector: `millrace.${declared.type}`,
    type: declared.type,
    description: deployment.processor(processor).name ?? null,
    pipeline: flow,
    processor,
    properties: Object.fromEntries(Object.entries(properties).map(([name, value]) => [name, masked(value)])),
  };
}
