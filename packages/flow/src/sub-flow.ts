import type { JsonObject } from '@millrace/records';
import { isFed, type ProcessorType } from './catalogue.ts';
import { own } from './objects.ts';
import { parameterText } from './parameters.ts';
import type { Flow, FlowParameter, FlowProcessor } from './schema.ts';

/** The types that a flow's ports have, and the type of a step that is another flow. */
export const INPUT = 'Input';
export const OUTPUT = 'Output';
export const SUB_FLOW = 'SubFlow';

/** Gathers a sub-flow's failures if its step's `failure` is connected. No id in a file has brackets. */
const FAILURE_PORT = '(failure)';

/** A port's id is its name. */
export interface Ports {
  inputs: string[];
  outputs: string[];
}

function idsOfType({ processors }: Pick<Flow, 'processors'>, type: string): string[] {
  return Object.keys(processors).filter((id) => processors[id]?.type === type);
}

export function flowPorts(flow: Flow): Ports {
  return { inputs: idsOfType(flow, INPUT), outputs: idsOfType(flow, OUTPUT) };
}

/** The file that a step names, if it is a sub-flow. */
export function subFlowFile({ type, config }: FlowProcessor): string | undefined {
  return type === SUB_FLOW && typeof config.flow === 'string' && config.flow !== '' ? config.flow : undefined;
}

/** What a sub-flow's processor or service is called while it runs. No id in a file has a slash. */
export function innerId(step: string, id: string): string {
  return step === '' ? id : `${step}/${id}`;
}

/** The processor in the flow's own file that this one is, or is inside. */
export function outerId(id: string): string {
  return id.replace(/\/.*/s, '');
}

export function isPartOf(id: string, step: string): boolean {
  return id === step || id.startsWith(`${step}/`);
}

/** The processor from which a step's records leave by this relationship. */
export function exitOf(step: string, relationship: string): string {
  return innerId(step, relationship === 'failure' ? FAILURE_PORT : relationship);
}

/** The processor at which records enter a step. Only a sub-flow with several inputs needs to be told which. */
export function entryOf(step: string, { inputs }: Ports, input?: string): string {
  return innerId(step, input ?? inputs[0] ?? '');
}

/** A processor by its id while it runs, named after the steps around it. `subFlows` goes by those steps' ids. */
export function processorAt(
  flow: Flow,
  subFlows: Record<string, { flow: Flow }>,
  id: string,
): FlowProcessor | undefined {
  const cut = id.lastIndexOf('/');
  if (cut < 0) return own(flow.processors, id);
  const [step, name] = [id.slice(0, cut), id.slice(cut + 1)];
  const around = processorAt(flow, subFlows, step);
  const found =
    name === FAILURE_PORT
      ? { type: OUTPUT, name: 'failure', config: {} }
      : own(own(subFlows, step)?.flow.processors ?? {}, name);
  if (!around || !found) return undefined;
  return {
    ...found,
    name: `${around.name || step} › ${found.name || name}`,
    disabled: around.disabled || found.disabled,
  };
}

function parameterSettings({ parameters }: Flow): JsonObject {
  const setting = ({ secret, default: initial }: FlowParameter): JsonObject => {
    if (secret) return { type: 'string', widget: 'secret', placeholder: "The sub-flow's own" };
    return {
      ...(initial === undefined || typeof initial !== 'object' ? { type: typeof (initial ?? '') } : { widget: 'json' }),
      ...(initial !== undefined && { placeholder: parameterText(initial) }),
    };
  };
  return Object.fromEntries(
    Object.entries(parameters).map(([name, it]) => [
      name,
      { title: name, description: it.description ?? '', ...setting(it) },
    ]),
  );
}

/** The SubFlow type as it is for one flow: with that flow's outputs as relationships, and its parameters as settings. */
export function stepType(general: ProcessorType, flow: Flow): ProcessorType {
  const { inputs, outputs } = flowPorts(flow);
  const { parameters: _, ...settings } = general.config.properties as JsonObject;
  const properties = parameterSettings(flow);
  const parameters = { type: 'object', title: 'Parameters', description: 'Values for this step alone.', properties };
  return {
    ...general,
    form: inputs.length === 0 ? 'source' : 'step',
    inputs: inputs.length > 1 ? inputs : undefined,
    canBeSource: Object.keys(flow.processors).some((id) => !inputs.includes(id) && !isFed(flow, id)),
    relationships: [
      ...outputs
        .filter((name) => name !== 'failure')
        .map((name) => ({ name, description: `Records that reach the output "${name}".` })),
      ...general.relationships,
    ],
    config: {
      ...general.config,
      properties: { ...settings, ...(Object.keys(properties).length > 0 && { parameters }) },
    },
  };
}
