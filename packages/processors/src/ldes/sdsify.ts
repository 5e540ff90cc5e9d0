import { defineProcessor, setting, template } from '@millrace/sdk';
import { absoluteIri, baseIriSetting, contextSetting, fetchContextsSetting } from '@millrace/sdk/kit/rdf/rdf-settings';
import { z } from 'zod';

const config = z.strictObject({
  stream: setting(
    absoluteIri(),
    'Stream',
    'The IRI that names the stream, such as https://example.org/streams/levels.',
  ),
  id: setting(
    template().optional(),
    'Member id',
    'For plain records: the IRI of each member, such as https://example.org/levels/${gauge}/${time}. Values are percent-encoded.',
    { placeholder: 'The @id that the context gives' },
  ),
  context: contextSetting(),
  timestampPath: setting(
    absoluteIri().optional(),
    'Timestamp property',
    "The IRI of the property that has each member's time. With it, the stream is paged by time and can be read in order.",
  ),
  versionOfPath: setting(
    absoluteIri().optional(),
    'Version-of property',
    'The IRI of the property that names the thing of which a member is a version.',
    { advanced: true },
  ),
  title: setting(z.string().min(1).optional(), 'Title', 'What the dataset is called.', { advanced: true }),
  memberTypes: setting(
    z.array(absoluteIri()).default([]),
    'Member types',
    'Only subjects of these types are members.',
    {
      advanced: true,
      placeholder: 'Every subject with an IRI',
    },
  ),
  others: setting(z.enum(['fail', 'route']).default('fail'), 'A record with no member', 'Where it goes.', {
    advanced: true,
    labels: { fail: 'Goes to failure', route: 'Goes to unmatched' },
  }),
  baseIri: baseIriSetting(),
  fetchContexts: fetchContextsSetting(),
});

export type SdsifyConfig = z.output<typeof config>;

export const sdsify = defineProcessor({
  type: 'Sdsify',
  form: 'stateful',
  category: 'transform',
  effects: 'none',
  icon: 'share-2',
  summary: 'Makes records the members of an SDS stream.',
  description:
    'Takes RDF text in the field `rdf`, or plain records, which a JSON-LD context turns into RDF with no number ' +
    "rounded. It emits one message for each member, and the stream's metadata before the first of each run. A field " +
    'that the context does not know fails its record, as does a missing timestamp.',
  keywords: ['LDES', 'SDS', 'RDF', 'JSON-LD', 'linked data', 'member', 'context'],
  keySettings: ['stream'],
  config,
  relationships: {
    success: 'The metadata, and a message for each member.',
    unmatched: { description: 'Records in which no subject is a member.', when: { others: 'route' } },
  },
  counters: ['members'],
  examples: [
    {
      title: 'A plain record becomes a member',
      config: { stream: 'urn:levels', id: 'urn:level:${n}', context: { n: null, metres: 'urn:metres' } },
      input: [{ n: 1, metres: 2 }],
      output: {
        success: [
          {
            channel: 'metadata',
            rdf:
              '<urn:levels> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <https://w3id.org/sds#Stream> .\n' +
              '<urn:levels> <https://w3id.org/sds#dataset> <urn:levels#dataset> .\n',
          },
          {
            channel: 'data',
            id: 'urn:level:1',
            rdf:
              '<urn:level:1> <urn:metres> "2"^^<http://www.w3.org/2001/XMLSchema#integer> .\n' +
              '_:b0 <https://w3id.org/sds#payload> <urn:level:1> <https://w3id.org/sds#DataDescription> .\n' +
              '_:b0 <https://w3id.org/sds#stream> <urn:levels> <https://w3id.org/sds#DataDescription> .\n',
          },
        ],
      },
    },
  ],
  reads: ({ id }) => id?.reads ?? [],
  start: async (settings, context) => (await import('./sdsify-step.ts')).sdsifyStep(settings, context),
});
