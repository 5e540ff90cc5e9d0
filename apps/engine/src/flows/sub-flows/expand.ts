import { basename, dirname, resolve } from 'node:path';
import {
  type Catalogue,
  errorAt,
  type Flow,
  type FlowProcessor,
  flowPorts,
  innerId,
  isError,
  isJsonObject,
  isPartOf,
  labelOf,
  mapLeaves,
  mapParts,
  outerId,
  own,
  type ParameterValue,
  type Place,
  type Problem,
  parametersIn,
  parameterText,
  referenceTo,
  secretParameters,
  settingsOf,
  warningAt,
} from '@millrace/flow';
import { didYouMean, type JsonObject } from '@millrace/records';
import type { Registry } from '@millrace/sdk';
import { type Binding, bindOne, catalogueFor, fromEnvironment, pathsFrom } from '../binding.ts';
import { inlineSteps } from './inline.ts';
import type { Step } from './steps.ts';

export interface Expansion {
  file: string;
  registry: Registry;
  environment: Record<string, string | undefined>;
  steps: ReadonlyMap<string, Step>;
}

/** A flow as one step uses it, or with an empty id the flow itself. */
interface Instance extends Step {
  id: string;
  values: ReadonlyMap<string, ParameterValue>;
  /** The secret texts of the flows around it. */
  hidden: string[];
}

const parametersOf = (step: FlowProcessor | undefined): JsonObject =>
  isJsonObject(step?.config.parameters) ? step.config.parameters : {};

/** What a step passes, else for a secret the environment's or the stored value, else the default. */
function valuesFor(id: string, step: Step, outer: Instance, bound: Flow, { environment }: Expansion) {
  const [written, filled] = [parametersOf(outer.flow.processors[id]), parametersOf(bound.processors[id])];
  const fromOuterFolder = dirname(outer.file) === dirname(step.file) ? undefined : pathsFrom(dirname(outer.file));
  const values = new Map<string, ParameterValue>();
  for (const [name, { secret, default: initial }] of Object.entries(step.flow.parameters)) {
    const passed = own(filled, name);
    if (passed === undefined) {
      const value =
        (secret ? (fromEnvironment(name, environment) ?? own(step.secrets ?? {}, name)) : undefined) ?? initial;
      if (value !== undefined) values.set(name, { value });
      continue;
    }
    const text = parameterText(own(written, name) ?? '');
    const mentioned = parametersIn(text);
    if (!mentioned.every((other) => outer.values.has(other))) continue;
    const leading = mentioned.find((other) => text.startsWith(referenceTo(other))) ?? '';
    values.set(name, { value: passed, resolvePath: outer.values.get(leading)?.resolvePath ?? fromOuterFolder });
  }
  return values;
}

function* stepProblems(id: string, { flow: inner, file }: Step, flow: Flow, registry: Registry): Iterable<Problem> {
  const label = labelOf(id, flow.processors[id]);
  const passed = Object.entries(parametersOf(flow.processors[id]));
  const secretInside = passed.length > 0 ? secretParameters(inner, catalogueFor(inner, registry)) : new Set();
  for (const [name, value] of passed) {
    const place = ['processors', id, 'config', 'parameters', name];
    if (!own(inner.parameters, name)) {
      const advice = didYouMean(name, Object.keys(inner.parameters), 'Remove it, or declare it there.');
      yield errorAt(place, 'unknown_parameter', `${label}: ${basename(file)} has no parameter "${name}". ${advice}`);
    } else if (
      secretInside.has(name) &&
      !parametersIn(parameterText(value)).some((it) => own(flow.parameters, it)?.secret)
    ) {
      const advice = 'Pass a secret parameter of this flow, so that its value stays out of files and history.';
      yield warningAt(place, 'secret_not_secret', `${label}: "${name}" is a secret in ${basename(file)}. ${advice}`);
    }
  }
  if (flowPorts(inner).outputs.includes('failure')) {
    const advice = 'Give it another id. Failures that go nowhere inside leave by "failure" as it is.';
    yield errorAt(['processors', id], 'reserved_output', `${basename(file)} has an output "failure". ${advice}`);
  }
}

/** Gives its services their final ids, and its paths the start that they have in its own folder. */
function relocated(bound: Flow, { id, file }: Instance, catalogue: Catalogue, { file: root }: Expansion): Flow {
  const fromFolder = dirname(file) === dirname(root) ? undefined : pathsFrom(dirname(file));
  const flow = mapParts(bound, catalogue, (part) => {
    const config = mapLeaves(settingsOf(part), ({ value, schema }) => {
      if (typeof value !== 'string') return value;
      if (schema.hint('widget') === 'service') return innerId(id, value);
      return schema.hint('widget') === 'filePath' && fromFolder ? fromFolder(value) : value;
    });
    return { ...part.item, config: config as JsonObject };
  });
  const services = Object.entries(flow.services).map(([service, item]) => [innerId(id, service), item]);
  return { ...flow, services: Object.fromEntries(services) };
}

/** Moves a sub-flow's problem to the id that its processor or service has while it runs, or else to its step. */
function placedInside(problem: Problem, { id, file }: Instance): Problem {
  const [section, part, ...rest] = problem.path;
  const isOfPart = (section === 'processors' || section === 'services') && part !== undefined;
  const path: Place = isOfPart ? [section, innerId(id, String(part)), ...rest] : ['processors', innerId(id, '')];
  if (problem.code !== 'parameter_without_value') return { ...problem, path };
  const advice = problem.secret ? `Pass one, or set it in ${basename(file)}.` : 'Pass one under "parameters".';
  return { ...problem, path, message: `The parameter "${problem.parameter}" has no value. ${advice}` };
}

function expand(instance: Instance, expansion: Expansion): Binding {
  const { flow, id: within } = instance;
  const { registry } = expansion;
  const steps = new Map(
    Object.keys(flow.processors).flatMap((id) => {
      const step = expansion.steps.get(innerId(within, id));
      return step ? [[id, step] as const] : [];
    }),
  );
  const subFlows = new Map(Array.from(steps, ([id, step]) => [id, step.flow]));
  const binding = bindOne(flow, registry, instance.values, subFlows, instance.hidden);
  const found = [
    ...binding.problems,
    ...[...steps].flatMap(([id, step]) => [...stepProblems(id, step, flow, registry)]),
  ];
  const problems = within === '' ? found : found.map((problem) => placedInside(problem, instance));
  const secrets = new Set(binding.secrets);
  const inners = new Map<string, Flow>();
  for (const [id, step] of steps) {
    const values = valuesFor(id, step, instance, binding.bound, expansion);
    const inner = expand({ ...step, id: innerId(within, id), values, hidden: binding.secrets }, expansion);
    inners.set(id, inner.bound);
    problems.push(...inner.problems);
    for (const secret of inner.secrets) secrets.add(secret);
  }
  const bound =
    within === '' ? binding.bound : relocated(binding.bound, instance, catalogueFor(flow, registry), expansion);
  return { bound: inlineSteps(bound, inners), problems, secrets: [...secrets].sort((a, b) => b.length - a.length) };
}

/** Binds and checks a flow and its sub-flows, and makes one flow of them. Problems are at the ids that it has. */
export function expandFlow(flow: Flow, values: Instance['values'], expansion: Expansion): Binding {
  return expand({ id: '', file: resolve(expansion.file), flow, values, hidden: [] }, expansion);
}

/** A problem of the expanded flow as its author is told it: at the step in the flow's own file. */
export function atItsStep(problem: Problem, flow: Flow, steps: Expansion['steps']): Problem {
  const [section, part] = problem.path;
  const id = section === 'processors' || section === 'services' ? String(part ?? '') : '';
  const around = [...steps].filter(([step]) => step !== id && isPartOf(id, step));
  const isDisabled = (step: string): boolean => {
    const cut = step.lastIndexOf('/');
    const including = cut < 0 ? flow : steps.get(step.slice(0, cut))?.flow;
    return own(including?.processors ?? {}, step.slice(cut + 1))?.disabled === true;
  };
  const isDormant = isError(problem) && section === 'processors' && isDisabled(id);
  const severity = isDormant || around.some(([step]) => isDisabled(step)) ? 'warning' : problem.severity;
  const [, innermost] = around.at(-1) ?? [];
  if (!innermost) return { ...problem, severity };
  const { relationship: _, ...rest } = problem;
  const message = `In ${basename(innermost.file)}: ${problem.message}`;
  return { ...rest, severity, message, path: ['processors', outerId(id), 'config', 'flow'], inner: problem.path };
}
