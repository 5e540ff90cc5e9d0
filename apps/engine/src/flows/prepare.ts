import { dirname, resolve } from 'node:path';
import {
  conceal,
  errorAt,
  type Flow,
  flowPorts,
  own,
  type ParameterValue,
  type Problem,
  secretParameters,
  uriPasswords,
} from '@millrace/flow';
import { didYouMean } from '@millrace/records';
import type { Registry } from '@millrace/sdk';
import { type Confinement, pathResolver } from '../access/confinement.ts';
import { pathProblems } from '../access/path-problems.ts';
import { catalogueFor, fromEnvironment, pathsFrom } from './binding.ts';
import { declaredProblems } from './declared-problems.ts';
import { type GivenQueries, withGivenQueries } from './given-queries.ts';
import { withImpliedSettings } from './implied-settings.ts';
import type { PreparedFlow } from './prepared-flow.ts';
import { atItsStep, expandFlow } from './sub-flows/expand.ts';
import type { SubFlowFiles } from './sub-flows/files.ts';
import { findSteps } from './sub-flows/steps.ts';

export interface Preparation {
  file: string;
  flow: Flow;
  registry: Registry;
  confinement?: Confinement | undefined;
  /** The values given with `-p`. */
  given?: Record<string, string>;
  environment?: Record<string, string | undefined>;
  storedSecrets?: Record<string, string>;
  workingDirectory?: string;
  queries?: GivenQueries | undefined;
  /** From `readSubFlows`. */
  subFlows?: SubFlowFiles;
}

function parameterValues(preparation: Preparation): Map<string, ParameterValue> {
  const { flow, given = {}, environment = {}, storedSecrets = {}, workingDirectory = '.' } = preparation;
  const resolvePath = pathsFrom(workingDirectory);
  const values = new Map<string, ParameterValue>();
  for (const [name, parameter] of Object.entries(flow.parameters)) {
    const typed = own(given, name);
    const stored = parameter.secret ? own(storedSecrets, name) : undefined;
    const value = typed ?? fromEnvironment(name, environment) ?? stored ?? parameter.default;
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

/** Fills in a flow's parameters, checks it, and puts its sub-flows in the place of their steps. */
export function prepareFlow(preparation: Preparation): PreparedFlow {
  const { flow, registry, confinement, environment = {}, subFlows = new Map() } = preparation;
  const file = resolve(preparation.workingDirectory ?? '.', preparation.file);
  const values = parameterValues(preparation);
  const { steps, problems: ofSteps } = findSteps(file, flow, subFlows);
  const { bound: expanded, problems, secrets } = expandFlow(flow, values, { file, registry, environment, steps });
  const resolvePath = pathResolver(dirname(file), confinement);
  const { flow: bound, problems: ofImplied } = withImpliedSettings(expanded, resolvePath, registry, problems);

  const secretNames = secretParameters(flow, catalogueFor(flow, registry));
  const parameters = [...values]
    .filter(([name]) => !secretNames.has(name))
    .map(([name, { value }]) => [name, typeof value === 'string' ? conceal(value, uriPasswords(value)) : value]);
  // A run resumes only with the queries that it began with.
  if (preparation.queries) parameters.push(['-Q', preparation.queries]);
  const asked = withGivenQueries(bound, preparation.queries);
  const ofPaths = confinement ? pathProblems(bound, catalogueFor(bound, registry), dirname(file), confinement) : [];
  const declared = [
    ...ofPaths,
    ...ofImplied,
    ...declaredProblems(bound, resolvePath, registry, [...problems, ...ofPaths]),
  ].map((problem) => ({
    ...problem,
    message: conceal(problem.message, secrets),
  }));
  // A sub-flow's records are in the history of the flow that uses it.
  const isForgetful = [...steps.values()].some((step) => step.flow.keepContent === 'whileQueued');
  return {
    file,
    confinement,
    bound: isForgetful ? { ...asked.bound, keepContent: 'whileQueued' } : asked.bound,
    problems: [...unknownGiven(preparation), ...asked.problems, ...ofSteps, ...problems, ...declared].map((it) =>
      atItsStep(it, flow, steps),
    ),
    parameters: Object.fromEntries(parameters),
    secrets,
    steps: Object.fromEntries(Array.from(steps, ([id, step]) => [id, flowPorts(step.flow)])),
  };
}
