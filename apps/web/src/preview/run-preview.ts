import { type Flow, isFed, own, sameData } from '@millrace/flow';
import type { Preview, PreviewRequest, Sample } from '@millrace/flow/api';
import { stringify } from '@millrace/records';
import { api } from '../api/client.ts';
import { useWorkspace } from '../workspace/store.ts';
import { samplesFromHistory } from './samples.ts';

interface SourceSamples {
  settings: string;
  samples: Sample[];
  fromHistory: boolean;
}

/** What each source gave, by flow and source, so that typing never reads it again. */
const kept = new Map<string, SourceSamples>();

export interface PreviewRun extends Preview {
  /** A source's samples are the last records that it really read. */
  fromHistory: boolean;
}

function settingsOf({ processors, parameters }: Flow, source: string): string {
  return stringify([own(processors, source)?.config, parameters]);
}

/** Sources are read only with `fetch`. Until then, one that has run before lends its latest records. */
export async function runPreview(flowId: string, request: PreviewRequest, signal?: AbortSignal): Promise<PreviewRun> {
  const { flow, fetch } = request;
  const keep = (source: string, samples: Sample[], fromHistory: boolean): unknown =>
    kept.set(`${flowId}/${source}`, { settings: settingsOf(flow, source), samples, fromHistory });
  const keptFor = (source: string): SourceSamples | undefined => {
    const found = kept.get(`${flowId}/${source}`);
    return found?.settings === settingsOf(flow, source) && !fetch ? found : undefined;
  };
  const ask = (): Promise<Preview> => {
    const known = Object.keys(flow.processors).map((id) => [id, keptFor(id)?.samples] as const);
    const sources = Object.fromEntries(known.flatMap(([id, samples]) => (samples ? [[id, samples]] : [])));
    return api('preview', { flow: flowId, body: { ...request, sources }, signal });
  };

  let preview = await ask();
  if (fetch) for (const [source, samples] of Object.entries(preview.sources)) keep(source, samples, false);
  const applied = useWorkspace.getState().saved.flow.processors;
  for (const source of preview.unfetched) {
    // History has what reached a step, not what it fetched.
    if (isFed(flow, source)) continue;
    if (!sameData(own(applied, source)?.config ?? null, flow.processors[source]?.config)) continue;
    const samples = await samplesFromHistory(flowId, source, signal);
    if (samples.length > 0) keep(source, samples, true);
  }
  if (preview.unfetched.some(keptFor)) preview = await ask();
  return { ...preview, fromHistory: Object.keys(preview.sources).some((source) => keptFor(source)?.fromHistory) };
}
