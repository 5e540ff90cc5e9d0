import { connectionQueue, DEFAULT_INPUT, queueOwner } from '@millrace/flow';
import type { Hit, Sample } from '@millrace/flow/api';
import { decodeValue, type ValueObject } from '@millrace/records';
import { create } from 'zustand';
import { api } from '../../api/client.ts';
import { openDataTab, reveal, selectedProcessor, useWorkspace } from '../workspace.ts';
import { inputNames, ofInput, samplesByInput } from './inputs.ts';

export const MOST_SAMPLES = 20;

export interface ChosenSamples {
  origin: 'Pasted' | 'From a queue' | 'From history' | 'From an example';
  samples: Sample[];
}

/** By flow and processor. A processor that has none here gets its samples from upstream. */
const useChosen = create<{ chosen: ReadonlyMap<string, ChosenSamples | undefined> }>(() => ({ chosen: new Map() }));

const keyOf = (processor: string): string => `${useWorkspace.getState().flowId}/${processor}`;

export function useChosenSamples(processor: string): ChosenSamples | undefined {
  return useChosen(({ chosen }) => chosen.get(keyOf(processor)));
}

/** A failure is tried afresh, as in a retry. Text that a source could not read is no record, and stays a failure. */
function withoutError({ record, attributes = {} }: Sample): Sample {
  const fields = decodeValue(record) as ValueObject;
  const isUnreadable = fields.size === 1 && fields.has('text');
  const kept = Object.entries(attributes).filter(([name]) => isUnreadable || !name.startsWith('error.'));
  return { record, attributes: Object.fromEntries(kept) };
}

/** Given samples replace those of their own named inputs. The other inputs keep those that are shown. */
function withOtherInputs(processor: string, given: Sample[]): Sample[] {
  const { draft, samples } = useWorkspace.getState();
  const names = inputNames(draft, processor);
  if (names.length === 0) return given.slice(0, MOST_SAMPLES);
  const shown = samplesByInput(samples?.processor === processor ? samples.input : [], names);
  return [...samplesByInput(given, names)].flatMap(([name, own]) =>
    (own.length > 0 ? own : (shown.get(name) ?? [])).slice(0, MOST_SAMPLES),
  );
}

/** Previews a processor of the open flow on these samples or, with none, on what comes from upstream. */
export function previewOn(processor: string, given: ChosenSamples | undefined): void {
  const samples = withOtherInputs(processor, given?.samples ?? []).map(withoutError);
  useChosen.setState(({ chosen }) => ({
    chosen: new Map(chosen).set(keyOf(processor), given && { ...given, samples }),
  }));
  if (selectedProcessor(useWorkspace.getState()) !== processor) reveal(processor);
  openDataTab('preview');
}

export async function latestHits(flow: string, processor: string, signal?: AbortSignal): Promise<Hit[]> {
  return (await api('searchProvenance', { query: { flow, processor, limit: MOST_SAMPLES }, signal })).hits;
}

/** These records as they were when they reached a saved processor. */
export async function samplesOfHits(
  flow: string,
  processor: string,
  hits: Hit[],
  signal?: AbortSignal,
): Promise<Sample[]> {
  if (hits.length === 0) return [];
  const body = { processor, records: hits.map(({ id }) => id), dryRun: true };
  return (await api('replay', { flow, body, signal })).arrived;
}

export async function samplesFromHistory(flow: string, processor: string): Promise<Sample[]> {
  return samplesOfHits(flow, processor, await latestHits(flow, processor));
}

/** A queued record gets the name of its input only when it is taken, from its connection. */
export function queuedAsSamples(queue: string, records: Sample[]): Sample[] {
  const { draft } = useWorkspace.getState();
  const connections = draft.connections.filter((it) => connectionQueue(it) === queue);
  if (connections.length === 0 || inputNames(draft, queueOwner(queue)).length === 0) return records;
  return connections.flatMap(({ input = DEFAULT_INPUT }) => ofInput(records, input));
}

export async function samplesFromQueue(flow: string, queue: string): Promise<Sample[]> {
  return queuedAsSamples(queue, (await api('listQueue', { flow, queue, query: { limit: MOST_SAMPLES } })).records);
}
