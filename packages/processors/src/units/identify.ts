import { UNIT } from '@millrace/flow';
import { type FieldPath, formatPath, listOf, RecordError, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { defineProcessor, fieldPath, type RunStamp, type Step, setting } from '@millrace/sdk';
import { ownQuery } from '@millrace/sdk/kit/queries/query';
import { EMPTY_HASH, hasherOf } from '@millrace/sdk/kit/units/hash';
import { presetSetting } from '@millrace/sdk/kit/units/rules';
import { entryHash } from '@millrace/sdk/kit/units/sugarcube';
import { z } from 'zod';
import { refill } from './refill.ts';

const FOR_UNITS = { showWhen: { preset: ['sugarcube'] } };

const config = z
  .strictObject({
    fields: setting(
      z.array(fieldPath()).default([]),
      'Fields',
      'The fields that identify a record, in order. With the preset, they serve the units that name none.',
    ),
    resultPath: setting(fieldPath().optional(), 'Result path', 'Where the hash goes. The preset has its own place.', {
      widget: 'fieldPath',
      creates: true,
      placeholder: 'hash',
    }),
    preset: presetSetting(
      'Fills in each record as a unit: both hashes, the typed lists, the fetch date and the marker.',
    ),
    source: setting(z.string().min(1).optional(), 'Source', 'What a unit that names no source gets as one.', FOR_UNITS),
    rememberQuery: setting(
      z.boolean().default(false),
      'Remember the query',
      "Adds the query that a unit comes from to the unit's own list, so that it is stored with it.",
      FOR_UNITS,
    ),
    marker: setting(z.string().min(1).optional(), 'Marker', 'Marks the units that this run has seen.', {
      ...FOR_UNITS,
      placeholder: '40 random hex digits for each run',
    }),
  })
  .superRefine(({ fields, preset, resultPath, source, marker, rememberQuery }, context) => {
    const refuse = (name: string, message: string): void => context.addIssue({ code: 'custom', path: [name], message });
    if (preset && resultPath) refuse('resultPath', 'The preset has its own place for the hash. Remove one of them.');
    if (!preset && fields.length === 0) refuse('fields', 'Name the fields to hash, or choose a preset.');
    for (const [name, value] of Object.entries({ source, marker, rememberQuery }))
      if (value && !preset) refuse(name, 'It applies only with a preset.');
  });

type Config = z.output<typeof config>;

function hashing(fields: FieldPath[], resultPath: FieldPath): Step {
  const lacking = `The record has no ${listOf(fields.map(formatPath), 'or')}, so nothing identifies it.`;
  const hasher = hasherOf(fields);
  return {
    onBatch: (batch) =>
      batch.each((index) => {
        const id = hasher(batch, index);
        if (id === EMPTY_HASH) throw new RecordError('no_identity', lacking);
        batch.set(index, resultPath, id);
      }),
  };
}

function addOwnQuery(batch: StepBatch, index: number): void {
  const query = ownQuery(batch, index);
  const listed = [batch.get(index, [UNIT.queries]) ?? []].flat();
  if (!query) return;
  const entry = new Map<string, Value>().set('type', query.type).set('term', query.term);
  const isListed = listed.some((other) => other instanceof Map && entryHash(other) === entryHash(entry));
  if (!isListed) batch.set(index, [UNIT.queries], [...listed, entry]);
}

function filling({ fields, source, rememberQuery, marker }: Config, { id, startedAt }: RunStamp): Step {
  const sighting = { marker: marker ?? id, startedAt, source };
  const idFields = JSON.stringify(fields.map((path) => path.join('.')));
  return {
    onBatch(batch) {
      if (batch.fieldNames().includes(UNIT.stray)) batch.removeAll([UNIT.stray]);
      batch.setAttributeAll('run.marker', sighting.marker);
      batch.each((index) => {
        if (fields.length > 0 && !batch.get(index, [UNIT.idFields])) batch.setText(index, UNIT.idFields, idFields);
        if (rememberQuery) addOwnQuery(batch, index);
      });
      refill(batch, sighting);
    },
  };
}

export const identify = defineProcessor({
  type: 'Identify',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'hash',
  summary: 'Gives each record a hash of the fields that identify it.',
  description:
    'The hash is SHA-256, in hex, of the JSON list of the values. A missing field is left out, and a record with ' +
    'none of them fails. With the Sugarcube preset it fills in a unit as Sugarcube does after each plugin: a hash ' +
    'that is there stays, and a unit that has none of its id fields gets no id hash. Records then also get the ' +
    'attribute `run.marker`.',
  keywords: ['hash', 'id', 'sha256', 'fingerprint', 'key', 'unit', 'Sugarcube'],
  keySettings: ['fields', 'preset'],
  config,
  relationships: { success: 'Records with their hash.', failure: 'Records that have none of the fields.' },
  examples: [
    {
      title: 'Know a page by its address',
      config: { fields: ['url'] },
      input: [{ url: 'https://yemeniarchive.org' }, { title: 'No address' }],
      output: {
        success: [
          {
            url: 'https://yemeniarchive.org',
            hash: '7748f388df6b711d588bc17bd24878aaeb0692a4885f3e8dbc5b88cebc5f4cab',
          },
        ],
        failure: [{ title: 'No address' }],
      },
    },
  ],
  reads: ({ fields }) => fields,
  start: (settings, context) =>
    settings.preset ? filling(settings, context.runStamp) : hashing(settings.fields, settings.resultPath ?? ['hash']),
});
