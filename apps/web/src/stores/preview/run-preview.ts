import { type Flow, isFed, isPartOf, outerId, own, processorAt, referenceTo } from '@millrace/flow';
import type { Hit, Preview, PreviewRequest, Sample, SubFlows } from '@millrace/flow/api';
import { stringify } from '@millrace/records';
import { api } from '../../api/client.ts';
import { localId, runningFlow, runningId, useNesting } from '../sub-flows/nesting.ts';
import { latestHits, samplesOfHits } from './samples.ts';

interface SourceSamples {
  settings: string;
  samples: Sample[];
  fromHistory: boolean;
}

/** What each source gave, by flow and source, so that typing never reads it again. */
const kept = new Map<string, Map<string, SourceSamples>>();

export interface PreviewRun extends Preview {
  /** A source's samples are the last records that it really read. */
  fromHistory: boolean;
}

/** A request about the open flow as one about the flow that runs, which may be one around it. */
function inRunningFlow(flowId: string, request: PreviewRequest): PreviewRequest {
  const { within } = useNesting.getState();
  if (!within) return request;
  return {
    ...request,
    flow: within.rootFlow,
    drafts: { [flowId]: request.flow },
    processor: runningId(request.processor),
  };
}

/** All that decides what a source reads, as text that can be compared. */
function settingsIn(flow: Flow, subFlows: SubFlows, source: string): string {
  const processors = [source, outerId(source)].map((id) => processorAt(flow, subFlows, id));
  const settings = stringify(processors.map((it) => [it?.type, it?.config]));
  const around = [flow, ...Object.entries(subFlows).flatMap(([step, it]) => (isPartOf(source, step) ? it.flow : []))];
  const used = around.map(({ parameters }) =>
    Object.entries(parameters).filter(([name]) => settings.includes(referenceTo(name))),
  );
  return settings + stringify(used);
}

function settingsOf({ flow, drafts = {} }: PreviewRequest, source: string): string {
  const { subFlows, within } = useNesting.getState();
  const inner = Object.entries(within?.rootSubFlows ?? subFlows).map(([step, it]) => [
    step,
    { flow: own(drafts, it.id ?? '') ?? it.flow },
  ]);
  return settingsIn(flow, Object.fromEntries(inner), source);
}

/** The latest records of a source, if it read them under the settings that it has now. */
async function sourceSamplesFromHistory(
  flow: string,
  request: PreviewRequest,
  source: string,
  signal?: AbortSignal,
): Promise<Sample[]> {
  const latest = await latestHits(flow, source, signal);
  const hits = latest.filter(({ run }) => run === latest[0]?.run);
  const isCurrent = async ({ id }: Hit): Promise<boolean> => {
    const { steps, expired } = await api('getStory', { flow, record: id, signal });
    if (expired) return false;
    const then = await api('getVersion', { flow, version: String(steps[0]?.version), signal });
    return settingsIn(then.flow, then.subFlows, source) === settingsOf(request, source);
  };
  // The settings may have changed during the run, so both ends are asked. Expired history gives no samples.
  const ends = hits.filter((_, at) => at === 0 || at === hits.length - 1);
  const answers = await Promise.all(ends.map((hit) => isCurrent(hit).catch(() => false)));
  return answers.every(Boolean) ? samplesOfHits(flow, source, hits, signal) : [];
}

/** What sources gave under the settings that they have now. */
function keptFor(flow: string, request: PreviewRequest): Map<string, SourceSamples> {
  const all = request.fetch ? [] : [...(kept.get(flow) ?? [])];
  return new Map(all.filter(([source, { settings }]) => settings === settingsOf(request, source)));
}

/** All that the engine needs to repeat a preview of the open flow. */
export function fullRequest(flowId: string, given: PreviewRequest): PreviewRequest {
  const request = inRunningFlow(flowId, given);
  const sources = Array.from(keptFor(runningFlow(flowId), request), ([source, { samples }]) => [source, samples]);
  return { ...request, sources: Object.fromEntries(sources) };
}

/** Sources are read only with `fetch`. Until then, one that has run with these settings gives its latest records as samples. */
export async function runPreview(flowId: string, given: PreviewRequest, signal?: AbortSignal): Promise<PreviewRun> {
  const running = runningFlow(flowId);
  const request = inRunningFlow(flowId, given);
  const { flow, fetch } = request;
  const keep = (source: string, samples: Sample[], fromHistory: boolean): unknown =>
    kept.set(
      running,
      new Map(kept.get(running)).set(source, { settings: settingsOf(request, source), samples, fromHistory }),
    );
  const ask = (): Promise<Preview> => api('preview', { flow: running, body: fullRequest(flowId, given), signal });

  let preview = await ask();
  if (fetch) for (const [source, samples] of Object.entries(preview.sources)) keep(source, samples, false);
  for (const source of preview.unfetched) {
    // History has what reached a step, not what it fetched.
    if (isFed(flow, source)) continue;
    const samples = await sourceSamplesFromHistory(running, request, source, signal);
    if (samples.length > 0) keep(source, samples, true);
  }
  const known = keptFor(running, request);
  if (preview.unfetched.some((source) => known.has(source))) preview = await ask();
  const { error, sources } = preview;
  return {
    ...preview,
    error: error && { ...error, processor: localId(error.processor) ?? error.processor },
    fromHistory: Object.keys(sources).some((source) => known.get(source)?.fromHistory),
  };
}
