import { closest, didYouMean } from '@millrace/records';
import type { z } from 'zod';
import { bindFlow, type ParameterValue } from '../bind.ts';
import { actsAsSource, type Catalogue } from '../catalogue.ts';
import { own } from '../objects.ts';
import { type Part, partsOf } from '../parts.ts';
import { standsFor } from '../placeholder.ts';
import { errorAt, isError, isWithin, type Problem } from '../problem.ts';
import type { Flow } from '../schema.ts';
import { conceal } from '../secrets.ts';
import { graphProblems } from './connections.ts';
import { checkShape } from './issues.ts';
import { parameterProblems } from './parameters.ts';
import { scheduleProblems } from './schedule.ts';
import { serviceProblems } from './services.ts';

export interface Validation {
  /** It has at least the types that the flow uses; if one of those is unknown, all. */
  catalogue: Catalogue;
  /** The schema behind a type's JSON Schema, which also knows the rules that JSON Schema cannot state. */
  settingsSchema(section: Part['section'], type: string): z.ZodType | undefined;
  values: ReadonlyMap<string, ParameterValue>;
  /** Text that no message may contain. */
  secrets: readonly string[];
  /** By step: the flow that it names, if that can be used. */
  subFlows?: ReadonlyMap<string, Flow>;
}

function unknownType({ section, id, item: { type }, label }: Part, catalogue: Catalogue): Problem {
  const original = standsFor(type);
  if (original) {
    const message = `${label} is a placeholder for ${original}, which could not be converted. Change its type, or remove it.`;
    return errorAt([section, id, 'type'], 'placeholder', message);
  }
  const [kind, other] =
    section === 'processors' ? (['processor', 'services'] as const) : (['service', 'processors'] as const);
  const names = catalogue[section].map((known) => known.type);
  const advice = catalogue[other].some((known) => known.type === type)
    ? `It belongs under "${other}".`
    : didYouMean(type, names, 'Choose another, or update Millrace.');
  return errorAt([section, id, 'type'], 'unknown_type', `${label} has the unknown ${kind} type "${type}". ${advice}`);
}

function settingProblems(part: Part, { catalogue, settingsSchema, secrets }: Validation): Problem[] {
  const { section, id, item, label, schema } = part;
  const rules = settingsSchema(section, item.type);
  if (!schema || !rules) return [unknownType(part, catalogue)];
  const { problems } = checkShape(rules, item.config, {
    label,
    noun: 'setting',
    place: [section, id, 'config'],
    schema: () => schema,
    conceal: (text) => conceal(text, secrets),
  });
  // A misspelt setting is one slip, so the one that was meant is not reported missing too.
  const misspelt = problems.filter(({ code }) => code === 'unknown_setting').map(({ path }) => String(path.at(-1)));
  return problems.filter(
    ({ code, path }) => code !== 'missing_setting' || !misspelt.some((key) => closest(key, [String(path.at(-1))])),
  );
}

/** Fills in the parameters, and finds everything that keeps the flow from running or looks unintended. */
export function validateFlow(flow: Flow, validation: Validation): { bound: Flow; problems: Problem[] } {
  const { catalogue, values, secrets } = validation;
  const bound = bindFlow(flow, catalogue, values);
  const ofParameters = [...parameterProblems(flow, (name) => values.has(name))];
  const quotingValues = [
    ...serviceProblems(bound, catalogue),
    ...Object.entries(bound.processors).flatMap(([id, processor]) => {
      const type = catalogue.processors.find((known) => known.type === processor.type);
      return [...scheduleProblems(id, processor, type && !actsAsSource(flow, id, type))];
    }),
  ];
  const others = [
    ...partsOf(bound, catalogue).flatMap((part) => settingProblems(part, validation)),
    ...quotingValues.map((problem) => ({ ...problem, message: conceal(problem.message, secrets) })),
    ...graphProblems(bound, catalogue.processors, validation.subFlows),
  ];
  // What a setting will be is not known while its parameter has no value.
  const unfilled = ofParameters.filter(isError);
  const isSettled = ({ path }: Problem): boolean => !unfilled.some((problem) => isWithin(path, problem.path));
  // A processor that is never started keeps nothing else from running.
  const isDormant = ({ path: [section, id] }: Problem): boolean =>
    section === 'processors' && own(flow.processors, String(id))?.disabled === true;
  const problems = [...ofParameters, ...others.filter(isSettled)];
  return { bound, problems: problems.map((it) => (isDormant(it) ? { ...it, severity: 'warning' } : it)) };
}
