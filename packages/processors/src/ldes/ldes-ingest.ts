import { defineProcessor, setting } from '@millrace/sdk';
import { absoluteIri } from '@millrace/sdk/kit/rdf/rdf-settings';
import { z } from 'zod';
import { EVENT_STREAMS } from './event-streams.ts';
import { checkCollections, storeSettings } from './store-settings.ts';

const { uri, database, ...others } = storeSettings;

const config = z
  .strictObject({
    uri,
    database,
    publish: setting(
      z
        .record(z.string().regex(/^[a-z\d][\w-]{0,63}$/i, 'Give a name of letters, digits, - and _.'), absoluteIri())
        .optional(),
      'Publish',
      'Streams that anyone who can reach the engine may read, with no sign-in. Each is a name, which gives the address /ldes/NAME, and the IRI of the stream.',
      { keyTitle: 'Name', placeholder: 'Nothing is public' },
    ),
    ...others,
  })
  .superRefine(checkCollections);

const SDS = '@prefix sds: <https://w3id.org/sds#> . @prefix : <https://example.org/> .';
const METADATA = { channel: 'metadata', rdf: `${SDS} :levels a sds:Stream .` };
const MEMBER = { rdf: `${SDS} :level-1 :metres 1.25 . [] sds:stream :levels ; sds:payload :level-1 .` };
const NAMELESS = { rdf: `${SDS} [] sds:stream :levels ; sds:payload [ :metres 1.31 ] .` };

export const ldesIngest = defineProcessor({
  type: 'LdesIngest',
  form: 'sink',
  category: 'store',
  effects: 'writes',
  icon: 'list-tree',
  summary: 'Stores an SDS stream in MongoDB, and publishes it as a Linked Data Event Stream.',
  description:
    'A record is one SDS message, with RDF text in `rdf`. Its channel is the field or attribute `channel`, or is told ' +
    'from the content, so metadata and data may come by two connections and in any order. Members with no bucket are ' +
    'paged, by time if the dataset has a timestamp path. A replay changes nothing, and a crash leaves no dead link. ' +
    'The collections are those that ldes-solid-server reads. Nothing is public unless Publish names it.',
  keywords: ['LDES', 'SDS', 'TREE', 'RDF', 'linked data', 'event stream', 'publish', 'fragment', 'storage writer'],
  keySettings: ['publish', 'database'],
  config,
  // Workers have an environment of their own.
  isLocal: ({ uri }) => uri === undefined && Boolean(process.env.DB_CONN_STRING),
  relationships: {
    success: 'Messages that are stored.',
    failure: 'Messages that are not valid, that reuse an id for other content, or whose bucket is closed.',
  },
  counters: ['members', 'unchanged', 'late'],
  examples: [
    {
      title: 'Store a stream, and publish it at /ldes/levels',
      config: { publish: { levels: 'https://example.org/levels' } },
      input: [METADATA, MEMBER, NAMELESS],
      output: { success: [METADATA, MEMBER], failure: [NAMELESS] },
    },
  ],
  // A member that is stored already changes nothing.
  canStartOver: () => true,
  offers: (settings) => [
    EVENT_STREAMS.offer({
      published: settings.publish ?? {},
      open: async (context) => new (await import('./store/stream-reader.ts')).StoredStreams(settings, context),
    }),
  ],
  start: async (settings, context) => (await import('./ingest-step.ts')).ingestStep(settings, context),
  preview: async (batch, settings) => (await import('./ingest-step.ts')).previewIngest(batch, settings),
});
