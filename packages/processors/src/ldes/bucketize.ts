import { defineProcessor, setting } from '@millrace/sdk';
import { absoluteIri } from '@millrace/sdk/kit/rdf/rdf-settings';
import { z } from 'zod';
import { PERIODS } from './periods.ts';
import { pageSizeSetting } from './store-settings.ts';

const config = z
  .strictObject({
    by: setting(z.enum(['page', 'subject', 'time']).default('page'), 'Bucket by', 'What leads a client to a member.', {
      labels: { page: 'Page', subject: 'The value of a property', time: 'Calendar period' },
    }),
    path: setting(
      z
        .preprocess((given) => (typeof given === 'string' ? [given] : given), z.array(absoluteIri()).min(1).max(16))
        .optional(),
      'Property',
      'The IRI of the property whose value chooses the bucket. Several are followed in turn.',
      { showWhen: { by: ['subject'] } },
    ),
    period: setting(
      z.enum(PERIODS).default('month'),
      'Smallest period',
      'The tree goes from years down to this, in UTC.',
      {
        showWhen: { by: ['time'] },
      },
    ),
    pageSize: pageSizeSetting(),
    timestampPath: setting(
      absoluteIri().optional(),
      'Timestamp property',
      "The IRI of the property that has each member's time.",
      {
        advanced: true,
        placeholder: "The one in the stream's metadata",
      },
    ),
  })
  .refine(({ by, path }) => by !== 'subject' || path, { path: ['path'], message: 'Name the property to bucket by.' });

export type BucketizeConfig = z.output<typeof config>;

const IN_GRAPH = '<https://w3id.org/sds#DataDescription> .\n';
const TYPE = '<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>';
const sds = (name: string): string => `<https://w3id.org/sds#${name}>`;
const RECORD = [`_:b0 ${sds('payload')} <urn:level:1>`, `_:b0 ${sds('stream')} <urn:levels>`];
const message = (statements: string[]): { rdf: string } => ({
  rdf: `<urn:level:1> <urn:gauge> "weir" .\n${statements.map((statement) => `${statement} ${IN_GRAPH}`).join('')}`,
});

export const bucketize = defineProcessor({
  type: 'Bucketize',
  form: 'stateful',
  category: 'transform',
  effects: 'none',
  icon: 'folder-tree',
  summary: "Sorts an SDS stream's members into linked buckets.",
  description:
    'Gives each member a page: under the root, under a bucket for the value of a property, or under its year, month, ' +
    'day and hour. Full pages close. A member that is older than the newest of its bucket goes to a page for late ' +
    'ones, so none is dropped and no closed page changes. Its state survives a crash, and a member that comes again ' +
    'gets the same message again. Metadata passes unchanged.',
  keywords: ['LDES', 'SDS', 'TREE', 'fragment', 'bucketizer', 'paginate', 'linked data'],
  keySettings: ['by', 'pageSize'],
  config,
  relationships: { success: 'The messages, with their buckets and relations.' },
  counters: ['late'],
  examples: [
    {
      title: 'The first member opens the first page',
      config: { by: 'page' },
      input: [message(RECORD)],
      output: {
        success: [
          message([
            ...RECORD,
            `_:b0 ${sds('bucket')} <root/page-1/>`,
            `<root> ${TYPE} ${sds('Bucket')}`,
            `<root> ${sds('stream')} <urn:levels>`,
            `<root> ${sds('isRoot')} "true"^^<http://www.w3.org/2001/XMLSchema#boolean>`,
            `<root> ${sds('relation')} _:b1`,
            `_:b1 ${TYPE} ${sds('Relation')}`,
            `_:b1 ${sds('relationType')} <https://w3id.org/tree#Relation>`,
            `_:b1 ${sds('relationBucket')} <root/page-1/>`,
          ]),
        ],
      },
    },
  ],
  remembersRuns: () => true,
  start: async (settings, context) => new (await import('./bucketize-step.ts')).BucketizeStep(settings, context.state),
});
