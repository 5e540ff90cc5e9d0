import { dirname, resolve } from 'node:path';
import { type Flow, isError, isPartOf, own, type Problem, parameterText } from '@millrace/flow';
import type { FlowTest } from '@millrace/flow/test-file';
import { toValue, type ValueObject } from '@millrace/records';
import type { Registry } from '@millrace/sdk';
import type { Confinement } from '../access/confinement.ts';
import { prepareFlow } from '../flows/prepare.ts';
import type { SubFlowFiles } from '../flows/sub-flows/files.ts';
import { EmbeddedEngine } from '../headless/embedded-engine.ts';
import { followRun } from '../headless/follow-run.ts';
import { heldFailures } from '../headless/report.ts';
import { Deployment } from '../runtime/plan/deployment.ts';
import { differences } from './compare.ts';
import { type LiveLookups, Staging } from './staging.ts';
import { byRelationship, invalidTest, type TestRecord } from './written-records.ts';

const TIME_LIMIT_SECONDS = 30;

export interface TestedFlow {
  file: string;
  flow: Flow;
  subFlows: SubFlowFiles;
  registry: Registry;
  confinement?: Confinement | undefined;
  /** Where the paths in a test's parameters start. */
  testFile: string;
  /** It is still being drawn, so relationships may lead nowhere yet. */
  isDraft?: boolean;
}

export interface Observation {
  /** By expected processor, then by relationship. */
  seen: Map<string, Map<string, TestRecord[]>>;
  /** Failures held by processors of which nothing is expected. */
  held: Map<string, TestRecord[]>;
  /** Why the run did not end. */
  trouble?: string;
  http: Staging['http'];
}

const isLooseEnd = ({ code }: Problem): boolean => code === 'unhandled_relationship';
const isUnfilled = ({ code }: Problem): boolean => code === 'parameter_without_value';

/** A missing value matters only to what really runs, and a missing secret only if its name will not do instead. */
function blocks(problem: Problem, { real }: Staging, { flow, registry }: Deployment): boolean {
  const [section, id] = problem.inner ?? problem.path;
  if ((section !== 'processors' && section !== 'services') || !real[section].has(String(id))) return false;
  const { type = '', config } = flow[section][String(id)] ?? {};
  return !problem.secret || !registry[section].get(type)?.config.safeParse(config).success;
}

function stage({ testFile, file, isDraft, ...tested }: TestedFlow, test: FlowTest, liveLookups?: LiveLookups): Staging {
  const given = Object.entries(test.parameters ?? {}).map(([name, value]) => [name, parameterText(value)]);
  // With no environment and no stored secret, a test gives the same result on every machine.
  const prepared = prepareFlow({
    ...tested,
    file: resolve(file),
    given: Object.fromEntries(given),
    workingDirectory: dirname(testFile),
  });
  const errors = prepared.problems.filter((problem) => isError(problem) && !(isDraft && isLooseEnd(problem)));
  const flaw = errors.find((problem) => !isUnfilled(problem));
  if (flaw) throw invalidTest(`The flow cannot run. ${flaw.message.replace(/^-p names/, 'The test gives')}`);
  const deployment = new Deployment(prepared, 0, tested.registry);
  const staging = new Staging(deployment, test, liveLookups);
  const unfilled = errors.find((problem) => blocks(problem, staging, deployment));
  if (unfilled) throw invalidTest(`The parameter "${unfilled.parameter}" has no value. Give one under "parameters".`);
  return staging;
}

/** Runs a test on a real engine of its own, with nothing kept. */
export async function observe(tested: TestedFlow, test: FlowTest, liveLookups?: LiveLookups): Promise<Observation> {
  const { registry, prepared, seen, http } = stage(tested, test, liveLookups);
  const engine = new EmbeddedEngine({ registry, environment: {}, print: () => {} });
  let timer: NodeJS.Timeout | undefined;
  const stop = new Promise<string>((expire) => {
    timer = setTimeout(
      expire,
      TIME_LIMIT_SECONDS * 1000,
      `It did not end within ${TIME_LIMIT_SECONDS} s. [test_timeout]`,
    );
  });
  try {
    const controller = engine.controller(prepared.file);
    await controller.load(prepared, 1);
    await controller.startHeadless({});
    const trouble = (await followRun(controller, { giveUpAfterMs: 0, say: () => {}, stop }))?.message;
    const held = new Map<string, TestRecord[]>();
    for await (const { processor, record, attributes } of heldFailures(controller)) {
      const step = [...seen.keys()].find((id) => isPartOf(processor, id));
      if (step === undefined && !held.has(processor)) held.set(processor, []);
      (held.get(processor) ?? seen.get(step ?? '')?.get('failure'))?.push({
        record: toValue(record) as ValueObject,
        attributes,
      });
    }
    return { seen, held, trouble, http };
  } finally {
    clearTimeout(timer);
    await engine.close();
  }
}

/** How a run differs from what the test expects, as lines to print. None if it passes. */
export function judge(test: FlowTest, { seen, held, trouble, http }: Observation): string[] {
  const ofRecords = [...seen].flatMap(([id, relationships]) => {
    const expected = byRelationship(own(test.expect, id) ?? {});
    return [...relationships].flatMap(([name, records]) =>
      differences(`${id} → ${name}`, own(expected, name) ?? 0, records, test),
    );
  });
  const lines = trouble
    ? [trouble]
    : [
        ...ofRecords,
        ...[...held].flatMap(([id, records]) => differences(`${id} → failure`, 0, records, test)),
        ...http.unused.map((request) => `The flow did not request ${request}`),
      ];
  if (lines.length === 0) return lines;
  return [
    ...lines,
    ...Array.from(http.unanswered, (request) => `"http" has no answer, so 404 was given, for ${request}`),
  ];
}
