import { QUERY_TYPES } from '@millrace/flow';
import { stringify, toValue, type ValueObject } from '@millrace/records';
import { NewRecords } from '@millrace/records/batch';
import { type Context, defineProcessor, Fault, filePath, jsonObject, type Query, setting } from '@millrace/sdk';
import { attributesOf, queryInText, queryOf, queryProblem } from '@millrace/sdk/kit/queries/query';
import { folded } from '@millrace/sdk/kit/values/spelling';
import { digest } from '@millrace/sdk/kit/values/value-key';
import { z } from 'zod';

const CHUNK_QUERIES = 1000;

const query = jsonObject().superRefine((given, context) => {
  const fields = toValue(given);
  const problem = fields instanceof Map && queryProblem(fields);
  if (problem) context.addIssue(problem);
});

const config = z.strictObject({
  queries: setting(
    z.array(query).default([]),
    'Queries',
    'Such as [{"type": "http_url", "term": "https://example.org"}]. A query may have any other fields.',
    { widget: 'json' },
  ),
  files: setting(
    z.array(filePath()).default([]),
    'Files',
    'JSON files with a list of queries, or tables such as CSV with the columns type and term.',
  ),
  defaultType: setting(z.string().min(1).optional(), 'Default type', 'For the queries in files that name no type.', {
    advanced: true,
  }),
});

/** Steps compare types exactly, so `HTTP URL` becomes `http_url`. A type with no known lower-case twin stays as it is. */
function withUsualTypes(all: Query[], defaultType: string | undefined): Query[] {
  const types = [defaultType ?? [], ...new Set(all.map(({ type }) => type)), ...QUERY_TYPES].flat();
  const usual = new Set(types.filter((type) => /^[a-z\d_]+$/.test(type)));
  const byFolded = new Map(Array.from(usual, (type) => [folded(type), type]));
  return all.map((query) => {
    const type = usual.has(query.type) ? undefined : byFolded.get(folded(query.type));
    return type === undefined ? query : { ...query, type, fields: new Map(query.fields).set('type', type) };
  });
}

async function allOf({ queries, files, defaultType }: z.output<typeof config>, context: Context): Promise<Query[]> {
  const lists = [queries.map((given) => queryOf(toValue(given) as ValueObject))];
  for (const file of files)
    lists.push(await (await import('./query-files.ts')).readQueryFile(file, defaultType, context));
  return withUsualTypes(lists.flat(), defaultType);
}

export const queries = defineProcessor({
  type: 'Queries',
  category: 'source',
  form: 'source',
  effects: 'reads',
  reaches: 'files',
  icon: 'list-todo',
  summary: 'Emits the things that a run should look for.',
  description:
    'A query has a `type`, a `term` and any other fields. `millrace run -Q type:term -q FILE` adds to those set ' +
    'here. Each record, and every record that is made from it, remembers its query in the attributes `query.type`, ' +
    '`query.term` and `query.json`. HttpFetch may reach a private address that a query in the flow or after `-Q` ' +
    'names, but not one that only a file names.',
  keywords: ['seeds', 'terms', 'urls', 'list', 'search', 'Sugarcube'],
  keySettings: ['queries', 'files'],
  config,
  relationships: { success: 'A record for each query.' },
  examples: [
    {
      title: 'One from the flow, and one from a table',
      config: { queries: [{ type: 'city', term: 'Ghent' }], files: ['cities.csv'] },
      files: { 'cities.csv': 'Type;Term;case\ncity;Cork;C-12\n' },
      input: [],
      output: {
        success: [
          { type: 'city', term: 'Ghent' },
          { type: 'city', term: 'Cork', case: 'C-12' },
        ],
      },
    },
  ],
  queries: allOf,
  async *read(settings, context) {
    const lines = (await allOf(settings, context)).map(({ fields }) => stringify(fields));
    if (lines.length === 0) context.warn('no_queries', 'There are no queries. Set some, or give them with -Q or -q.');
    const list = digest(lines.join());
    const resumed = context.position as { list: string; done: number } | undefined;
    if (resumed && resumed.list !== list) {
      throw new Fault(
        'input_changed',
        'The queries have changed since the run was interrupted. Start it over, with --fresh on the command line.',
      );
    }
    for (let done = resumed?.done ?? 0; done < lines.length; ) {
      const chunk = lines.slice(done, done + CHUNK_QUERIES);
      done += chunk.length;
      yield { bytes: new TextEncoder().encode(chunk.join('\n')), position: { list, done } };
    }
  },
  decode({ bytes }) {
    const records = new NewRecords();
    for (const line of new TextDecoder().decode(bytes).split('\n'))
      records.addText(line, { attributes: attributesOf(queryInText(line)) });
    return { records: records.toBatch() };
  },
});
