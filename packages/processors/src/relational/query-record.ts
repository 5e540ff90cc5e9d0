import { DEFAULT_INPUT } from '@millrace/flow';
import { defineProcessor, duration, setting, size } from '@millrace/sdk';
import { z } from 'zod';
import { SqlShape } from './query/sql-shape.ts';

export const queryRecord = defineProcessor({
  type: 'QueryRecord',
  category: 'transform',
  form: 'stateful',
  effects: 'none',
  icon: 'table-properties',
  summary: "Runs a SQL query over a run's records.",
  description:
    `Each input is a table, named by its connection's \`input\`, or else \`${DEFAULT_INPUT}\`. The SQL is DuckDB's, and ` +
    'can reach no file, network or extension. Column types come from all records: numbers are exact up to 38 digits, ' +
    'dates are in UTC, and objects and lists are structs and lists. A field of text that spells numbers or ISO 8601 ' +
    'times is those or text, as the query needs; times that it orders and that have several zones come out in UTC. ' +
    'It refuses to put numbers or dates in alphabetical order, as it would have to with `n/a`, `4,50` or `12/01/2027` ' +
    'among them, unless you write `COLLATE C`. `/` and `avg` give doubles.\n\n' +
    'It waits for the end of the run and for the failures before it. A query that only filters and computes also ' +
    'works behind an endless source, keeps the bytes of the fields that it passes on, and fails alone a record that ' +
    "it cannot compute. A result's parents are its own rows, up to 1,000 of each table. With DISTINCT, UNION, WITH or " +
    "a subquery in FROM they are all of the run's input.",
  keywords: ['sql', 'select', 'where', 'group by', 'window', 'join', 'report', 'DuckDB'],
  keySettings: ['sql'],
  config: z.strictObject({
    sql: setting(
      z
        .string()
        .regex(/\S/, 'Write a query, such as SELECT * FROM records.')
        .refine((sql) => !sql.includes('${'), 'SQL reads fields by their names, not with ${...}.'),
      'Query',
      'One SELECT.',
      { widget: 'sql' },
    ),
    memory: setting(
      size().prefault('192MB'),
      'Memory',
      'What does not fit goes to the data folder, as far as the query allows.',
      { advanced: true },
    ),
    timeout: setting(duration().prefault('10m'), 'Time limit', 'A query that takes longer stops the run.', {
      advanced: true,
    }),
  }),
  inputs: 'any',
  relationships: {
    success: 'A record for each row of the result.',
    failure: 'Records with a value that the query cannot compute with.',
  },
  examples: [
    {
      title: 'Sales per city',
      config: { sql: 'SELECT city, sum(total) AS total FROM records GROUP BY city ORDER BY city' },
      input: [
        { city: 'Cork', total: 0.1 },
        { city: 'Graz', total: 5 },
        { city: 'Cork', total: 0.2 },
      ],
      output: {
        success: [
          { city: 'Cork', total: 0.3 },
          { city: 'Graz', total: 5 },
        ],
      },
    },
  ],
  isLocal: () => true,
  needsAllInput: true,
  rounds: 'ends',
  waitsForRunEnd: ({ sql }) =>
    new SqlShape(sql).isPerRecord
      ? undefined
      : { setting: 'sql', advice: 'Only filter and compute, or use Collect with a window.' },
  start: async (settings, context) => (await import('./query/querying.ts')).startQuerying(settings, context),
});
