import path from 'node:path';
import { originOf } from '@millrace/flow';
import type { Hit, Story, StoryStep } from '@millrace/flow/api';
import { type Change, decodeValue, diffValues, quote, stringify, type ValueObject } from '@millrace/records';
import { GROUP_ATTRIBUTE } from '@millrace/records/batch';
import { rdfChange, readableRdf } from '@millrace/records/rdf-text';
import type { Engine } from '../engine.ts';
import { say } from '../log.ts';
import { type Archive, damageIn, latestExpiry } from '../provenance/archive.ts';
import { hitOf, search } from '../provenance/search.ts';
import { Relatives, stepsOf } from '../provenance/story.ts';
import { counted, harmless } from '../wording.ts';
import { type CommonOptions, hasStorage, withEngine } from './open-engine.ts';
import { printLines, table } from './output.ts';

export interface ProvenanceOptions extends CommonOptions {
  where?: string | string[];
  run?: number;
  flow?: string;
  limit?: number;
  json?: boolean;
}

function changesOf({ before, after }: StoryStep): Change[] {
  return before === undefined || before === after ? [] : diffValues(decodeValue(before), decodeValue(after));
}

function errorOf({ event, attributes }: StoryStep): string | undefined {
  return event === 'failed' ? attributes['error.message'] : undefined;
}

function asJson({ flow, id, run, outcome, record }: Hit, steps: StoryStep[], parents: Story['parents']): string {
  return stringify({
    record: decodeValue(record),
    steps: steps.map((step) => {
      const { processor, event, time, relationship, discarded, version } = step;
      return {
        processor,
        event,
        time,
        changes: changesOf(step),
        relationship,
        discarded,
        error: errorOf(step),
        version,
      };
    }),
    parents:
      parents.total === 0
        ? undefined
        : parents.records.map(({ id, record }) => ({ id, record: record && decodeValue(record) })),
    parentCount: parents.total || undefined,
    outcome,
    attributes: steps.at(-1)?.attributes,
    flow,
    run,
    id,
  });
}

function changeText({ path: field, before, after }: Change): string {
  if (before === undefined) return `+ ${field}: ${quote(after)}`;
  return after === undefined ? `- ${field}: ${quote(before)}` : `~ ${field}: ${quote(before)} -> ${quote(after)}`;
}

const rdfLines = (value: unknown): string[] => readableRdf(value)?.split('\n') ?? [];

/** Of RDF, the statements that went and came. */
function changeLines(change: Change): string[] {
  const rdf = rdfChange(change.before, change.after);
  if (!rdf) return [changeText(change)];
  const [gone, added] = [
    rdfLines(rdf.before).map((line) => `  - ${line}`),
    rdfLines(rdf.after).map((line) => `  + ${line}`),
  ];
  return [`~ ${change.path}:`, ...gone, ...added];
}

/** A record on one line, with any RDF under it. */
function recordLines(record: string): string[] {
  const fields = decodeValue(record) as ValueObject;
  const rdf = rdfLines(fields.get('rdf'));
  return rdf.length === 0 ? [record] : [stringify(new Map([...fields].filter(([name]) => name !== 'rdf'))), ...rdf];
}

function asText({ flow, id, run, outcome, record }: Hit, steps: StoryStep[], parents: Story['parents']): string {
  const more = parents.total - parents.records.length;
  const group = steps[0]?.attributes[GROUP_ATTRIBUTE];
  const search = group ? `. To list all: --where ${GROUP_ATTRIBUTE}=${group}` : '';
  const madeFrom = [
    ...parents.records.map((parent) => `from ${parent.id}: ${parent.record ?? 'expired'}`),
    ...(more > 0 ? [`and from ${counted(more, 'more record')}${search}`] : []),
  ];
  const rows = steps.flatMap((step) => {
    const { processor, event, time, relationship, discarded, attributes } = step;
    const origin = step.before === undefined ? originOf(attributes) : undefined;
    const notes = [
      ...(origin ? [`from ${origin}`] : []),
      ...changesOf(step).flatMap(changeLines),
      ...[errorOf(step) ?? []].flat(),
      ...(discarded ? [`${relationship} is discarded`] : event === 'routed' ? [`to ${relationship}`] : []),
    ];
    return [[time, processor, event, notes[0] ?? ''], ...notes.slice(1).map((note) => ['', '', '', note])];
  });
  const lines = [
    `Record ${id} in ${flow}: ${outcome}${run === undefined ? '' : ` (run ${run})`}`,
    ...[...madeFrom, ...table(rows), ...recordLines(record)].map((line) => `  ${line}`),
    '',
  ];
  return lines.map(harmless).join('\n');
}

async function* stories(engine: Engine, options: ProvenanceOptions): AsyncIterable<string> {
  const { where = [], run, flow, json, limit = Number.POSITIVE_INFINITY } = options;
  const known = [...(await engine.knownFlows())].filter(([key]) => flow === undefined || key === engine.flowKey(flow));
  const archives = new Map(known.map(([key, file]) => [path.relative('.', file), engine.archive(key)]));
  let count = 0;
  for await (const found of search(archives, { where, run }, false)) {
    const relatives = new Relatives(archives.get(found.flow) as Archive);
    for (const row of found.rows) {
      const hit = hitOf(found.flow, found.history, row) as Hit;
      yield (json ? asJson : asText)(hit, stepsOf(found.history, row), await relatives.parentsOf(found.history, row));
      if (++count >= limit) return;
    }
  }
  const asked = [where].flat().join(' and ');
  const none = `No record ${asked ? '' : 'is '}in the history${run ? ` of run ${run}` : ''}${asked && ` has ${asked}`}.`;
  say(count === 0 ? none : `Found ${counted(count, 'record')}.`);
  const expired = await latestExpiry(archives.values());
  if (expired) say(`History before ${expired} has expired.`);
  const damage = damageIn(archives.values());
  if (damage) say(`${damage} [segment_damaged]`);
}

export async function provenance(options: ProvenanceOptions): Promise<number> {
  if (hasStorage(options)) await withEngine(options, (engine) => printLines(stories(engine, options)));
  else say(`There is no history: no flow has run with the data folder ${options.data}. Name another with --data.`);
  return 0;
}
