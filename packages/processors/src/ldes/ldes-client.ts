import { defineProcessor, duration, secret, setting } from '@millrace/sdk';
import { networkSettings } from '@millrace/sdk/kit/http/network-settings';
import { SAMPLE_FOLDER, SAMPLE_ORIGIN } from '@millrace/sdk/kit/http/sample-origin';
import { fetchContextsSetting } from '@millrace/sdk/kit/rdf/rdf-settings';
import { z } from 'zod';

const config = z.strictObject({
  url: setting(
    z.url({ protocol: /^https?$/, error: 'Give a URL that starts with http:// or https://.' }),
    'URL',
    'The address of the stream, or of its root page.',
    { widget: 'uri' },
  ),
  ordered: setting(
    z.boolean().default(false),
    'In time order',
    'Emits the oldest first. The stream needs an ldes:timestampPath or ldes:sequencePath.',
  ),
  follow: setting(z.boolean().default(false), 'Follow', 'Keeps running, and emits new members as they are published.'),
  pollInterval: setting(
    duration().optional(),
    'Look every',
    'The time between two looks at the pages that are still open.',
    {
      showWhen: { follow: [true] },
      placeholder: 'As the stream asks, else 1m',
    },
  ),
  authorization: setting(
    secret().optional(),
    'Authorization',
    "The value of the Authorization header, which goes only to the URL's own origin.",
    { widget: 'secret', advanced: true },
  ),
  fetchContexts: fetchContextsSetting(),
  ...networkSettings,
});

export type ClientConfig = z.output<typeof config>;

export const ldesClient = defineProcessor({
  type: 'LdesClient',
  form: 'source',
  category: 'source',
  effects: 'reads',
  reaches: 'http',
  icon: 'rss',
  summary: 'Replicates and follows a Linked Data Event Stream.',
  description:
    'Emits each member once, as `id` and N-Quads in `rdf`, with `timestamp` and `versionOf` if the stream names them. ' +
    'It remembers members and closed pages across crashes and runs, so a later run fetches only open pages and emits ' +
    'only what is new. It reads Turtle, TriG, N-Quads, N-Triples and JSON-LD.',
  keywords: ['LDES', 'TREE', 'RDF', 'linked data', 'event stream', 'replicate', 'sync', 'follow', 'harvest'],
  keySettings: ['url'],
  config,
  relationships: { success: 'The members.', failure: 'Members that have no IRI, or no statements.' },
  counters: ['pages', 'passes'],
  examples: [
    {
      title: 'Read a stream of one page',
      config: { url: `${SAMPLE_ORIGIN}/levels.ttl` },
      files: {
        [`${SAMPLE_FOLDER}/levels.ttl`]:
          '@prefix tree: <https://w3id.org/tree#> . <#stream> tree:view <> ; tree:member <urn:level:1> . <urn:level:1> <urn:gauge> "weir" .',
      },
      input: [],
      output: { success: [{ id: 'urn:level:1', rdf: '<urn:level:1> <urn:gauge> "weir" .\n' }] },
    },
  ],
  incremental: () => true,
  endless: ({ follow }) => follow,
  async *read(settings, context) {
    yield* (await import('./client/replication.ts')).replicate(settings, context);
  },
  decode: async (chunk) => (await import('@millrace/sdk/kit/http/received')).decodeReceived(chunk),
});
