import type { FlowTest } from '@millrace/flow/test-file';
import { type JsonObject, sameValue, stringify, toValue } from '@millrace/records';
import { NewRecords, type StepBatch } from '@millrace/records/batch';
import { type Context, defineProcessor, Fault, type ProcessorDefinition, type SourceDefinition } from '@millrace/sdk';
import { z } from 'zod';
import { fromWritten, type TestRecord, writtenPath } from './written-records.ts';

export type Rules = NonNullable<FlowTest['standIns']>[string];

const ABOUT = { type: '', summary: '', effects: 'none', config: z.unknown() } as const;

function send(batch: StepBatch, index: number, relationship: string): void {
  if (relationship !== 'failure') batch.route(index, relationship);
  else
    batch.fail(
      index,
      batch.attribute(index, 'error.code') ?? 'stand_in',
      batch.attribute(index, 'error.message') ?? 'The test fails it.',
    );
}

/** A source of the test's records, by relationship. */
export function emitter(
  records: Record<string, JsonObject[]>,
  queries?: SourceDefinition<unknown>['queries'],
): ProcessorDefinition {
  const all = Object.entries(records).flatMap(([to, list]) => list.map((it) => ({ ...fromWritten(it), to })));
  return defineProcessor({
    ...ABOUT,
    form: 'source',
    ...(queries && { queries }),
    async *read(_, { position }) {
      if (position === undefined) yield { bytes: new Uint8Array(), position: all.length };
    },
    decode() {
      const made = new NewRecords();
      for (const { record, attributes } of all) made.add(record, { attributes });
      return { records: made.toBatch() };
    },
    refine: (batch) => batch.each((index) => send(batch, index, all[index]?.to ?? 'success')),
  });
}

/** Notes the records that come to it. */
export function tap(seen: TestRecord[]): ProcessorDefinition {
  const onBatch = (batch: StepBatch): void => {
    for (const [index, record] of batch.records().entries())
      seen.push({ record, attributes: batch.attributesOf(index) });
  };
  return defineProcessor({ ...ABOUT, form: 'sink', start: () => ({ onBatch }) });
}

/** Writes nothing, but fails the records that the sink can tell it would refuse. */
export function quietSink(sink: ProcessorDefinition, settings: JsonObject): ProcessorDefinition {
  const { success, data } = sink.config.safeParse(settings);
  const onBatch = async (batch: StepBatch): Promise<void> => {
    if (success && 'preview' in sink) await sink.preview?.(batch, data);
  };
  return defineProcessor({ ...ABOUT, form: 'sink', start: () => ({ onBatch }) });
}

export function followingRules(id: string, rules: Rules): ProcessorDefinition {
  const atPaths = (fields: JsonObject = {}) =>
    Object.entries(fields).map(([path, value]) => [writtenPath(path), toValue(value)] as const);
  const parsed = rules.map((rule) => ({ ...rule, when: atPaths(rule.when), set: atPaths(rule.set) }));
  const visit = (batch: StepBatch, index: number): void => {
    const rule = parsed.find(({ when }) => when.every(([path, value]) => sameValue(batch.get(index, path), value)));
    if (!rule) {
      const advice = `Add a rule for "${id}" under "standIns" that fits ${stringify(batch.record(index)).slice(0, 200)}.`;
      throw new Fault('no_stand_in', `A test does not run what reads or writes outside. ${advice}`);
    }
    const { set, emit, to = 'success' } = rule;
    for (const [path, value] of set) batch.set(index, path, value);
    for (const { record, attributes } of emit?.map(fromWritten) ?? []) {
      batch.emitted.add(record, { relationship: to, attributes, parents: [batch.id(index)], heirOf: [batch, index] });
    }
    if (emit) batch.useUp(index);
    else send(batch, index, to);
  };
  return defineProcessor({
    ...ABOUT,
    form: 'step',
    start: () => ({ onBatch: (batch) => batch.each((at) => visit(batch, at)) }),
  });
}

/** Text is a file's content, and a list of records stands for JSON Lines. */
export function filesOf({ files = {} }: FlowTest): Map<string, Uint8Array> {
  const textOf = (given: string | JsonObject[]): string =>
    typeof given === 'string' ? given : given.map((record) => `${stringify(record)}\n`).join('');
  return new Map(Object.entries(files).map(([path, given]) => [path, Buffer.from(textOf(given))]));
}

/** The real processor, whose requests and remote files the test answers for. */
export function withStandIns(
  real: ProcessorDefinition,
  given: Pick<Context, 'answerHttp' | 'standInFiles'>,
): ProcessorDefinition {
  const entries = Object.entries(real).map(([name, member]) => {
    if (name !== 'start' && name !== 'read' && name !== 'open') return [name, member];
    return [name, (config: unknown, context: Context) => member.call(real, config, { ...context, ...given })];
  });
  return Object.fromEntries(entries);
}
