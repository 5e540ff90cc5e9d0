import { FILE_QUERY, UNIT } from '@millrace/flow';
import { ImportRefusal } from '../importer.ts';
import { type Converter, literal } from './chain.ts';

const MADE_UP_UNITS = 3;
const MOST_PARALLEL = 8;
/** Anything else is taken for a page, also where the server refuses a HEAD request. */
const IS_FILE =
  "${http.status:startsWith('2'):and(${'http.header.content-type':find('(?i)^(image|video|audio|application)/')}):and(${'http.header.content-type':find('(?i)^application/(xhtml|xml|json)'):not()})}";

export const SOURCES: Record<string, Converter> = {
  http_import(chain) {
    chain.differs(
      'Pages are read as the server sends them, with no browser, so no script runs. ' +
        'Images, videos and documents become units with no extracted text.',
    );
    const { loopbackHosts } = chain.pipeline;
    const request = {
      url: '${query.term}',
      concurrency: Math.min(MOST_PARALLEL, chain.options.count('http.import_parallel') ?? 1),
      allowHosts: loopbackHosts.length > 0 ? loopbackHosts : undefined,
    };
    const head = chain.after([chain.queriesOf('http_url')], 'HttpFetch', 'Ask what it is', {
      ...request,
      method: 'HEAD',
      retries: 0,
    });
    const kind = chain.after([head, { ...head, relationship: 'failure' }], 'Route', 'Page or file', {
      routes: { file: IS_FILE },
    });
    const page = chain.after([{ ...kind, relationship: 'unmatched' }], 'HttpFetch', 'Fetch the page', {
      ...request,
      format: 'text',
      resultPath: 'body',
    });
    const content = chain.after([page], 'ExtractHtml', 'Extract the content', {
      extract: ['title', 'description', 'author', 'language', 'published', 'text'],
      selectAll: { images: 'img @src' },
      urlField: 'term',
    });
    const unit = chain.after([content, { ...kind, relationship: 'file' }], 'WebUnit', 'Make the unit');
    chain.after([{ ...page, relationship: 'failure' }], 'Log', 'Skip a failed URL', {
      message: 'Skipped',
      limit: 1_000_000,
    });
    chain.add(chain.filled(unit, { rememberQuery: true }), { areFilled: true });
  },

  fs_from_json(chain) {
    chain.add(chain.after([chain.queriesOf(FILE_QUERY)], 'FileQuery', 'Read the JSON files', { format: 'json' }));
  },

  csv_import(chain) {
    const fields = literal(chain.options.fields('csv.id_fields'));
    if (fields.length === 0) {
      throw new ImportRefusal('missing_option', 'csv_import needs csv.id_fields: the columns that identify a row.');
    }
    const delimiter = chain.options.text('csv.delimiter');
    const rows = chain.after([chain.queriesOf(FILE_QUERY)], 'FileQuery', 'Read the CSV files', {
      format: 'csv',
      delimiter,
    });
    chain.add(chain.filled(rows, { fields }), { areFilled: true });
  },

  test_generate(chain) {
    if (chain.multiplex) chain.differs('The made-up units come once, and not in each batch.');
    const records = Array.from({ length: MADE_UP_UNITS }, (_, at) => ({
      id: `made-up-${at + 1}`,
      title: `Made-up unit ${at + 1}`,
      [UNIT.idFields]: ['id'],
      [UNIT.contentFields]: ['title'],
    }));
    chain.add(chain.after([], 'GenerateRecords', 'Make up units', { records }), { areDistinct: true });
  },
};
