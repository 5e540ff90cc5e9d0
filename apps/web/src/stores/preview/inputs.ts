import { DEFAULT_INPUT, type Flow, INPUT_ATTRIBUTE, own } from '@millrace/flow';
import type { Sample } from '@millrace/flow/api';
import { processorType } from '../catalogue.ts';

/** A processor's named inputs: those of its type, or the tables that its connections name. Most have none. */
export function inputNames(flow: Flow, id: string): string[] {
  const { inputs = [] } = processorType(own(flow.processors, id)?.type) ?? {};
  if (inputs !== 'any') return inputs;
  const names = flow.connections.filter(({ to }) => to === id).map(({ input = DEFAULT_INPUT }) => input);
  return names.length > 0 ? [...new Set(names)] : [DEFAULT_INPUT];
}

export function ofInput(samples: Sample[], input: string | undefined): Sample[] {
  if (input === undefined) return samples;
  return samples.map(({ record, attributes }) => ({ record, attributes: { ...attributes, [INPUT_ATTRIBUTE]: input } }));
}

/** A sample that names no input is of the first, as the engine takes it. Empty for a processor with no named inputs. */
export function samplesByInput(samples: Sample[], names: string[]): Map<string, Sample[]> {
  const groups = new Map(names.map((name): [string, Sample[]] => [name, []]));
  for (const sample of names.length > 0 ? samples : []) {
    const name = sample.attributes?.[INPUT_ATTRIBUTE] ?? names[0] ?? '';
    groups.set(name, [...(groups.get(name) ?? []), sample]);
  }
  return groups;
}
