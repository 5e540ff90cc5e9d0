import { randomUUID } from 'node:crypto';
import { DEFAULT_INPUT, relationshipsOf } from '@millrace/flow';
import { type Json, type JsonObject, parseJson } from '@millrace/records';
import { Batch, GROUP_ATTRIBUTE, NewRecords, outputOf, parentIds, StepBatch } from '@millrace/records/layout';
import {
  ABSENT_FIELD,
  absentFields,
  type Count,
  decodeChunk,
  describeProcessor,
  FieldWatch,
  INPUT_ATTRIBUTE,
  inForm,
  type OwnedStep,
  type ProcessorDefinition,
  type Sightings,
} from '@millrace/sdk';
import { TestContext, type TestSetting } from './test-context.ts';

export interface ProcessorTest extends TestSetting {
  config?: JsonObject;
  /** Records, or their JSON text. */
  input?: (JsonObject | string)[];
  attributes?: Record<string, string>;
  batchSize?: number;
  /** Giving the same one twice repeats the batches, as after a crash. */
  delivery?: string;
  /** False ends the run as if failures were held. Default: whether this processor failed no record. */
  clean?: boolean;
}

export class ProcessorRun {
  /** By relationship: the records, their exact text and their attributes. */
  readonly output: Record<string, JsonObject[]> = {};
  readonly text: Record<string, string[]> = {};
  readonly attributes: Record<string, Record<string, string>[]> = {};
  readonly counters: Record<string, number> = {};
  /** A source's position after each chunk. */
  readonly positions: Json[] = [];

  constructor(
    readonly context: TestContext,
    private readonly relationships: string[],
  ) {}

  get errors(): { code?: string; message?: string }[] {
    return (this.attributes.failure ?? []).map((it) => ({ code: it['error.code'], message: it['error.message'] }));
  }

  add(relationship: string, batch: Batch): void {
    if (batch.size === 0) return;
    if (!this.relationships.includes(relationship))
      throw new Error(`"${relationship}" is not a declared relationship.`);
    for (const [index, text] of batch.texts().entries()) {
      this.text[relationship] ??= [];
      this.output[relationship] ??= [];
      this.attributes[relationship] ??= [];
      this.text[relationship].push(text);
      this.output[relationship].push(parseJson(text) as JsonObject);
      this.attributes[relationship].push(batch.attributesOf(index));
    }
  }
}

/** Runs a processor as the engine would, and fails if it loses a record or changes its input. */
export async function runProcessor(given: ProcessorDefinition, test: ProcessorTest): Promise<ProcessorRun> {
  const definition = inForm(given, Boolean(test.input?.length));
  const config = definition.config.parse(test.config ?? {});
  const context = new TestContext(test);
  const relationships = relationshipsOf(describeProcessor(definition), test.config ?? {}).map(({ name }) => name);
  const run = new ProcessorRun(context, relationships);
  const count: Count = (name, amount) => {
    run.counters[name] = (run.counters[name] ?? 0) + amount;
  };
  for (const name of definition.counters ?? []) count(name, 0);

  const delivery = test.delivery ?? randomUUID();
  /** Used-up records, each with the group that it joined. */
  const unaccounted = new Map<string, string | undefined>();
  const emittedGroups = new Set<string | undefined>();
  const watch = new FieldWatch(definition, config);
  const sightings: Sightings = Object.create(null);
  let batches = 0;
  /** Answers how many records were emitted. */
  const apply = async (input: Batch, work: (batch: StepBatch) => unknown): Promise<number> => {
    watch.look(input, sightings);
    const before = input.toLines();
    const batch = new StepBatch(input, { base: `b${batches}`, delivery: `${delivery}-${batches++}` });
    await work(batch);
    if (!before.equals(input.toLines())) throw new Error('The processor changed its input.');
    const edit = batch.toEdit();
    for (const relationship of edit.routes.keys()) run.add(relationship, outputOf(input, edit, relationship));
    const routed = new Set([...edit.routes.values()].flat());
    for (const [index, row] of input.rows.entries())
      if (!routed.has(row)) unaccounted.set(batch.id(index), batch.attribute(index, GROUP_ATTRIBUTE));
    const arrival = batch.emitted.toArrival();
    for (const parent of parentIds(arrival.parents).flat()) unaccounted.delete(parent);
    for (const [relationship, rows] of arrival.routes) run.add(relationship, arrival.batch.select(rows));
    for (const [, group] of arrival.groups ?? []) emittedGroups.add(group.id);
    return batch.emitted.size;
  };
  const end = () => ({ clean: test.clean ?? !run.output.failure });

  let instance: Pick<OwnedStep, 'close'> | undefined;
  try {
    if (definition.form === 'source') {
      for await (const { onCommitted, ...chunk } of definition.read(config, context)) {
        const { records, unreadable } = await decodeChunk(definition, structuredClone(chunk), config);
        await apply(records, (batch) => definition.refine?.(batch, config));
        if (unreadable) run.add('failure', unreadable);
        for (const [name, amount] of Object.entries(chunk.counts ?? {})) count(name, amount);
        onCommitted?.();
        run.positions.push(JSON.parse(JSON.stringify(chunk.position)));
      }
    } else if ('encode' in definition) {
      const writer = await definition.open(config, context);
      instance = writer;
      for (const input of inputBatches(test)) {
        await apply(input, async (batch) => writer.write(structuredClone(await definition.encode(batch, config))));
        await writer.sync();
      }
      await writer.onRunEnd?.(end());
    } else {
      const step: OwnedStep = await definition.start(config, context);
      instance = step;
      for (const [name, input] of Object.entries(test.inputs ?? { [DEFAULT_INPUT]: test.input })) {
        const attributes = definition.inputs ? { ...test.attributes, [INPUT_ATTRIBUTE]: name } : test.attributes;
        for (const records of inputBatches({ ...test, input, attributes }))
          await apply(records, (batch) => step.onBatch(batch, count));
      }
      while (await apply(Batch.of([]), (batch) => step.onRunEnd?.(batch, count, end())));
    }
  } finally {
    await instance?.close?.();
    await context.close();
  }
  const lost = [...unaccounted.values()].filter((group) => !emittedGroups.has(group));
  // A query may leave records out.
  if (lost.length > 0 && definition.inputs !== 'any')
    throw new Error(`${lost.length} records were used up, but have no children.`);
  const absent = absentFields(sightings, false);
  if (absent) context.warn(ABSENT_FIELD, absent);
  return run;
}

function* inputBatches({ input = [], attributes, batchSize = 1000 }: ProcessorTest): Iterable<Batch> {
  for (let start = 0; start < input.length; start += batchSize) {
    const records = new NewRecords();
    for (const record of input.slice(start, start + batchSize)) {
      if (typeof record === 'string') records.addText(record, { attributes });
      else records.add(record, { attributes });
    }
    yield records.toArrival().batch;
  }
}
