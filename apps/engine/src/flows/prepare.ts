import { dirname, isAbsolute, join, resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import {
  type Catalogue,
  conceal,
  environmentNames,
  errorAt,
  extractSecrets,
  type Flow,
  own,
  type ParameterValue,
  type Problem,
  parameterText,
  secretParameters,
  uriPasswords,
  validateFlow,
} from '@millrace/flow';
import { describeProcessor, describeService, type Registry } from '@millrace/processors';
import { didYouMean } from '@millrace/records';
import { declaredProblems } from './declared-problems.ts';
import type { PreparedFlow } from './prepared-flow.ts';

export interface Preparation {
  file: string;
  flow: Flow;
  registry: Registry;
  /** The values given with `-p`. */
  given?: Record<string, string>;
  environment?: Record<string, string | undefined>;
  storedSecrets?: Record<string, string>;
  workingDirectory?: string;
}

/** Describing a type takes time, so only an unknown one, which needs suggestions, calls for all of them. */
export function catalogueFor(flow: Flow, registry: Registry): Catalogue {
  const used = <Definition>(items: Record<string, { type: string }>, known: ReadonlyMap<string, Definition>) =>
    Array.from(new Set(Object.values(items).map(({ type }) => type)), (type) => known.get(type));
  const processors = used(flow.processors, registry.processors);
  const services = used(flow.services, registry.services);
  if (!processors.every((it) => it !== undefined) || !services.every((it) => it !== undefined)) {
    return registry.catalogue();
  }
  return { processors: processors.map(describeProcessor), services: services.map(describeService) };
}

function parameterValues(preparation: Preparation): Map<string, ParameterValue> {
  const { flow, given = {}, environment = {}, storedSecrets = {}, workingDirectory = '.' } = preparation;
  const resolvePath = (path: string): string =>
    path === '' || path === '-' || isAbsolute(path) ? path : join(resolve(workingDirectory), path);
  const values = new Map<string, ParameterValue>();
  for (const [name, parameter] of Object.entries(flow.parameters)) {
    const typed = own(given, name);
    const fromEnvironment = environmentNames(name)
      .map((variable) => environment[variable])
      .find((text) => text !== undefined);
    const stored = parameter.secret ? own(storedSecrets, name) : undefined;
    const value = typed ?? fromEnvironment ?? stored ?? parameter.default;
    if (value !== undefined) values.set(name, { value, ...(typed !== undefined && { resolvePath }) });
  }
  return values;
}

function unknownGiven({ flow, given = {} }: Preparation): Problem[] {
  return Object.keys(given)
    .filter((name) => !own(flow.parameters, name))
    .map((name) => {
      const advice = didYouMean(name, Object.keys(flow.parameters), 'Declare it under "parameters".');
      return errorAt(
        ['parameters'],
        'unknown_parameter',
        `-p names "${name}", which the flow does not declare. ${advice}`,
      );
    });
}

/** Fills in a flow's parameters and checks it. */
export function prepareFlow(preparation: Preparation): PreparedFlow {
  const { file, flow, registry } = preparation;
  const catalogue = catalogueFor(flow, registry);
  const values = parameterValues(preparation);

  const secretNames = secretParameters(flow, catalogue);
  const secretTexts = Object.values(extractSecrets(flow, catalogue).values);
  const passwords = secretTexts.flatMap(uriPasswords);
  for (const [name, { value }] of values) {
    if (secretNames.has(name)) secretTexts.push(parameterText(value));
    passwords.push(...uriPasswords(parameterText(value)));
  }
  const secrets = [...new Set([...secretTexts, ...passwords, ...passwords.map((text) => percentDecode(text))])]
    .filter(Boolean)
    .sort((a, b) => b.length - a.length);

  const { bound, problems } = validateFlow(flow, {
    catalogue,
    settingsSchema: (section, type) => registry[section].get(type)?.config,
    values,
    secrets,
  });
  const parameters = [...values]
    .filter(([name]) => !secretNames.has(name))
    .map(([name, { value }]) => [name, typeof value === 'string' ? conceal(value, uriPasswords(value)) : value]);
  const absolute = resolve(preparation.workingDirectory ?? '.', file);
  const declared = declaredProblems(bound, dirname(absolute), registry, problems).map((problem) => ({
    ...problem,
    message: conceal(problem.message, secrets),
  }));
  return {
    file: absolute,
    bound,
    problems: [...unknownGiven(preparation), ...problems, ...declared],
    parameters: Object.fromEntries(parameters),
    secrets,
  };
}
