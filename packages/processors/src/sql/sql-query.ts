import { defineProcessor, setting } from '@millrace/sdk';
import { lookBackSetting } from '@millrace/sdk/kit/incremental/read-in-order';
import { z } from 'zod';
import { checkSql, fieldsRead, parametersSetting } from './parameters.ts';
import { isSqlite, sqlAccess, sqlConnection, sqlUri, tableName } from './settings.ts';

const config = z
  .strictObject({
    uri: sqlUri(),
    table: setting(
      tableName().optional(),
      'Table',
      'The table or view to read, or schema.table. Give this or a query.',
      { suggests: 'tables' },
    ),
    query: setting(z.string().optional(), 'Query', 'A SELECT, in place of a table. Write each value as :name.', {
      widget: 'sql',
    }),
    parameters: parametersSetting,
    onlyNewBy: setting(
      z.string().min(1).optional(),
      'Only what is new, by',
      'A column that only ever grows, such as updated_at. Each run then reads on from where the last one ended.',
      { placeholder: 'Read everything each time', suggests: 'columns' },
    ),
    lookBack: lookBackSetting,
    onEmpty: setting(
      z.enum(['drop', 'route']).default('drop'),
      'A record with no rows',
      'With an input: what becomes of a record for which the query gives no row.',
      { advanced: true, labels: { drop: 'Ends here', route: 'Goes to empty' } },
    ),
    ...sqlAccess,
  })
  .superRefine((given, context) => {
    if ((given.table === undefined) === (given.query === undefined)) {
      context.addIssue({ code: 'custom', path: ['table'], message: 'Give either a table or a query.' });
    } else if (given.table !== undefined && given.parameters?.length) {
      const message = 'Only a query has parameters. To read some of the rows, give a query in place of the table.';
      context.addIssue({ code: 'custom', path: ['parameters'], message });
    }
    checkSql(given, ['query', given.query], context);
  });

export type QueryConfig = z.output<typeof config>;

const SHOP = [
  'create table orders (id integer primary key, customer text, total decimal(10,2))',
  "insert into orders values (1, 'c1', 19.90), (2, 'c2', 5)",
];

export const sqlQuery = defineProcessor<QueryConfig>({
  type: 'SqlQuery',
  form: 'stateful',
  category: 'source',
  effects: 'reads',
  summary: 'Reads a table or a query from PostgreSQL, MySQL or SQLite.',
  description:
    'Streams the rows on a read-only connection, with every digit and whatever the time zone. A table is read in the ' +
    'order of its primary key, and after a crash it goes on behind the last row that it kept. An interrupted read of ' +
    'a query, or of a table with no key, has to start over. With **Only what is new**, each run also looks back for ' +
    'rows that were committed late, and emits none twice. With an input, it runs for each record and emits the rows ' +
    'in its place, up to 64 MB for one record.',
  icon: 'database',
  keywords: [
    'ExecuteSQL',
    'ExecuteSQLRecord',
    'QueryDatabaseTable',
    'select',
    'postgres',
    'mysql',
    'mariadb',
    'sqlite',
    'export',
    'incremental',
    'database',
  ],
  keySettings: ['table', 'query'],
  config,
  relationships: {
    success: 'A record for each row.',
    empty: { description: 'Records for which the query gave no row.', when: { onEmpty: 'route' } },
    failure: 'Records whose values the database refused, and rows that are past the limits of a record.',
  },
  examples: [
    {
      title: 'Read a table',
      sql: SHOP,
      config: { uri: 'sqlite:shop.db', table: 'orders' },
      input: [],
      output: {
        success: [
          { id: 1, customer: 'c1', total: { $numberDecimal: '19.90' } },
          { id: 2, customer: 'c2', total: { $numberDecimal: '5.00' } },
        ],
      },
    },
    {
      title: 'Find the orders of each customer',
      sql: SHOP,
      config: {
        uri: 'sqlite:shop.db',
        query: 'select id from orders where customer = :code',
        parameters: { code: '/code' },
        onEmpty: 'route',
      },
      input: [{ code: 'c2' }, { code: 'c3' }],
      output: { success: [{ id: 2 }], empty: [{ code: 'c3' }] },
    },
  ],
  connection: sqlConnection(),
  isLocal: isSqlite,
  reads: fieldsRead,
  inParts: true,
  previewsOnRequest: true,
  start: async (settings, context) => (await import('./query/query-step.ts')).startQueryStep(settings, context),
  asSource: {
    rereadable: ({ table, onlyNewBy }) => (table ?? onlyNewBy) !== undefined,
    incremental: ({ onlyNewBy }) => onlyNewBy !== undefined,
    async *read(settings, context) {
      yield* (await import('./query/read-rows.ts')).readRows(settings, context);
    },
    decode: async (chunk) => (await import('./query/decode.ts')).decodeRows(chunk),
  },
});
