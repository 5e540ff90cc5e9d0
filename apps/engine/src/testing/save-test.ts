import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { freeName, own } from '@millrace/flow';
import type { Sample, SaveTestRequest } from '@millrace/flow/api';
import { emptyTestFile, type FlowTest, formatTestFile } from '@millrace/flow/test-file';
import { diffValues, type JsonObject, parseJson, toJson } from '@millrace/records';
import type { LookupService } from '@millrace/sdk/kit/lookup/lookup-service';
import type { Engine } from '../engine.ts';
import { replaceFile } from '../flows/flow-files.ts';
import type { PreparedFlow } from '../flows/prepared-flow.ts';
import { previewContexts } from '../preview/contexts.ts';
import { sampledOutputs } from '../preview/preview.ts';
import { Deployment } from '../runtime/plan/deployment.ts';
import { Serial } from '../runtime/serial.ts';
import type { Contexts } from '../runtime/stage/contexts.ts';
import { UserError } from '../user-error.ts';
import { type LookupEntries, recordingLookup } from './lookup-stand-in.ts';
import { judge, type Observation, observe, type TestedFlow } from './run-test.ts';
import { runsInTests } from './staging.ts';
import { loadTestFile } from './test-files.ts';

type Input = NonNullable<FlowTest['input']>;
type Spell = (samples: Sample[]) => JsonObject[];

const writing = new Serial();
const refusal = (message: string): UserError => new UserError('invalid', 'cannot_save_test', message);

const plain: Spell = (samples) => samples.map(({ record }) => parseJson(record) as JsonObject);
const withAttributes: Spell = (samples) =>
  samples.map(({ record, attributes = {} }) => ({ $record: parseJson(record), $attributes: attributes }));

/** Whether a test has to be told what a processor gives. */
function isOutside(deployment: Deployment, id: string): boolean {
  const definition = deployment.definition(id);
  if (definition?.form === 'sink') return false;
  return !definition || definition.form === 'source' || definition.reaches === 'http' || !runsInTests(deployment, id);
}

/** The preview's samples as a test's input: those that were chosen, or else what came from outside, upstream. */
async function inputsOf(
  deployment: Deployment,
  request: SaveTestRequest,
  contexts: Contexts,
): Promise<(spell: Spell) => Input> {
  const { processor, samples } = request;
  const { graph, prepared } = deployment;
  if (!own(prepared.steps, processor) && isOutside(deployment, deployment.known(processor))) {
    throw refusal(
      `${deployment.label(processor)} works outside the flow, so a test would only stand in for it. Choose a processor after it.`,
    );
  }
  const outputs = await sampledOutputs(deployment, request, contexts);
  const upstream = new Set(graph.ids.filter((id) => id === processor || id.startsWith(`${processor}/`)));
  for (const id of samples ? [] : upstream) {
    if (!isOutside(deployment, id)) for (const { from } of graph.inputs(id)) upstream.add(from);
  }
  const given = [...upstream].filter((id) => isOutside(deployment, id) && outputs.get(id)?.size);
  return (spell) => {
    const input: Input = samples ? { [processor]: spell(samples) } : {};
    for (const id of given) {
      const sent = [...(outputs.get(id) ?? [])].filter(
        ([name]) => name !== 'failure' || graph.outputs(id).some((link) => link.relationships.includes(name)),
      );
      const isPlainSource = deployment.isSource(id) && sent.length === 1 && sent[0]?.[0] === 'success';
      const spelled = Object.fromEntries(sent.map(([name, records]) => [name, spell(records)]));
      input[id] = (isPlainSource && spelled.success) || spelled;
    }
    return input;
  };
}

function expectationOf({ seen, held, trouble }: Observation): FlowTest['expect'] {
  if (trouble) throw refusal(trouble);
  const all = [...seen, ...Array.from(held, ([id, records]) => [id, new Map([['failure', records]])] as const)];
  const spelled = all.map(([id, relationships]) => {
    const lists = [...relationships]
      .filter(([, records]) => records.length > 0)
      .map(([name, records]) => [
        name,
        records.map(({ record, attributes: { 'error.code': code } }) =>
          name === 'failure' && code
            ? { $record: toJson(record), $attributes: { 'error.code': code } }
            : toJson(record),
        ),
      ]);
    return [id, Object.fromEntries(lists)];
  });
  return Object.fromEntries(spelled);
}

/** The fields that differ between two runs, such as a time or a random id. */
function changingFields(first: Observation, second: Observation): string[] {
  const records = ({ seen }: Observation) => [...seen.values()].flatMap((it) => [...it.values()].flat());
  const others = records(second);
  return [
    ...new Set(
      records(first).flatMap(({ record }, at) => diffValues(record, others[at]?.record).map(({ path }) => path)),
    ),
  ];
}

/** Asks the real lookup services once, then finds the plainest test that passes with their answers alone. */
async function testFrom(
  tested: TestedFlow,
  deployment: Deployment,
  request: SaveTestRequest,
  contexts: Contexts,
): Promise<FlowTest> {
  const input = await inputsOf(deployment, request, contexts);
  const lookups: Record<string, LookupEntries> = {};
  const asked = { name: request.name, input: input(withAttributes), lookups, expect: { [request.processor]: {} } };
  if (Object.keys(asked.input).length === 0)
    throw refusal('There are no samples to make a test of. Fetch or paste some.');
  const recorded: typeof lookups = {};
  const live = await observe(tested, asked, async (id) => {
    recorded[id] ??= [];
    const entries = recorded[id];
    return recordingLookup(await contexts.of(request.processor).service<LookupService>(id), entries);
  });
  if (live.trouble) throw refusal(deployment.redact(live.trouble));
  Object.assign(lookups, recorded);

  const first = await observe(tested, asked);
  const again = await observe(tested, asked);
  const ignore = changingFields(first, again).filter(Boolean);
  const { expect: _, ...setting } = asked;
  const test: FlowTest = {
    ...setting,
    lookups: Object.keys(lookups).length > 0 ? lookups : undefined,
    ignore: ignore.length > 0 ? ignore : undefined,
    expect: expectationOf(first),
  };
  for (const candidate of [{ ...test, input: input(plain) }, test]) {
    if (judge(candidate, await observe(tested, candidate)).length === 0) return candidate;
  }
  throw refusal('These samples give another result each time, so a test of them would not pass.');
}

/** Adds what a preview shows to the tests beside a flow. Answers with the name that the test got. */
export async function saveTest(
  engine: Engine,
  tested: TestedFlow,
  draft: PreparedFlow,
  request: SaveTestRequest,
): Promise<string> {
  const deployment = new Deployment(draft, 0, engine.registry);
  const contexts = previewContexts(deployment, engine.quietHost(deployment));
  const test = await testFrom(tested, deployment, request, contexts).finally(() => contexts.close());
  const { testFile } = tested;
  return writing.run(async () => {
    const { file, problems } = existsSync(testFile)
      ? await loadTestFile(testFile)
      : { file: emptyTestFile(), problems: [] };
    if (!file)
      throw refusal(
        `${basename(testFile)} has to be mended first. Line ${problems[0]?.line ?? 1}: ${problems[0]?.message}`,
      );
    const name = freeName(
      test.name,
      file.tests.map((other) => other.name),
      ' ',
    );
    await replaceFile(testFile, formatTestFile({ ...file, tests: [...file.tests, { ...test, name }] }));
    return name;
  });
}
