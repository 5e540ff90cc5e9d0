import { FILE_QUERY } from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import { type Chain, type Converter, literal, PRESET } from './chain.ts';

const SEARCH_QUERY = 'elastic_query';
/** Makes a record that was read from a file the term of a query. */
const AS_QUERY = { 'query.json': `concat('{"type":"${SEARCH_QUERY}","term":', escapeJson(/), '}')` };

function index(chain: Chain): JsonObject {
  const { options } = chain;
  const url = `http://${options.text('elastic.host') ?? 'localhost'}:${options.count('elastic.port') ?? 9200}`;
  return {
    url: chain.parameter('elastic_url', url, 'The Elasticsearch or OpenSearch server.'),
    index: chain.parameter('elastic_index', options.text('elastic.index') ?? 'sugarcube', 'The index of the units.'),
    ...PRESET,
  };
}

const unlessEmpty = (names: string[]): string[] | undefined => (names.length > 0 ? literal(names) : undefined);

const combining =
  (type: string, name: string): Converter =>
  (chain) => {
    chain.step(type, name, index(chain));
    chain.refill();
  };

const supplement = combining('ElasticSupplement', 'Supplement from the index');

export const ELASTIC: Record<string, Converter> = {
  elastic_export(chain) {
    const mappings = chain.options.text('elastic.mappings');
    const store = chain.step('ElasticStore', 'Index the units', {
      ...index(chain),
      // Sugarcube overwrites the lists of a unit that it has indexed before.
      mode: 'deep',
      omit: unlessEmpty(chain.options.fields('elastic.omit_fields')),
      mappingsFile: mappings && literal(chain.pipeline.rebase(mappings)),
    });
    const settings = { message: 'Not indexed', limit: 1_000_000 };
    chain.units.push(chain.after([{ ...store, relationship: 'failure' }], 'Log', 'Note a rejected unit', settings));
  },

  elastic_import(chain) {
    const limit = chain.options.count('elastic.amount', 0) || undefined;
    if (limit)
      chain.differs('Each search stops at exactly elastic.amount hits. Sugarcube went on to the end of a page.');
    const files = chain.after([chain.queriesOf(FILE_QUERY)], 'FileQuery', 'Read the searches', { format: 'json' });
    const fromFiles = chain.after([files], 'UpdateAttribute', 'Make each a query', { set: AS_QUERY });
    const settings = { ...index(chain), fields: unlessEmpty(chain.options.list('elastic.include_fields')), limit };
    chain.add(chain.after([chain.queriesOf(SEARCH_QUERY), fromFiles], 'ElasticQuery', 'Search the units', settings));
  },

  elastic_complement: combining('ElasticComplement', 'Complement from the index'),
  elastic_supplement: supplement,
  elastic_complement_left: supplement,
};
