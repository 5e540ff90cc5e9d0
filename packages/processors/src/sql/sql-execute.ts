import { stringify } from '@millrace/records';
import { defineProcessor, setting } from '@millrace/sdk';
import { z } from 'zod';
import { checkSql, fieldsRead, parametersSetting, valuesFor } from './parameters.ts';
import { isSqlite, sqlAccess, sqlConnection, sqlUri } from './settings.ts';

const config = z
  .strictObject({
    uri: sqlUri(),
    statement: setting(
      z.string(),
      'Statement',
      'One statement, or several with semicolons. Write each value as :name.',
      {
        widget: 'sql',
      },
    ),
    parameters: parametersSetting,
    ...sqlAccess,
  })
  .superRefine((given, context) => checkSql(given, ['statement', given.statement], context));

export type ExecuteConfig = z.output<typeof config>;

export const sqlExecute = defineProcessor<ExecuteConfig>({
  type: 'SqlExecute',
  form: 'sink',
  category: 'store',
  effects: 'writes',
  summary: 'Runs SQL statements, once or for each record.',
  description:
    'With an input it runs for each record, in order and in one transaction for each batch, and sets `sql.affected`. ' +
    'A record that a constraint or a type refuses fails alone. With no input it runs once, and emits one record with ' +
    '`affected`. A crash just after the database has committed repeats that batch, so write statements that can be ' +
    'repeated, or use SqlStore.',
  icon: 'square-terminal',
  keywords: ['PutSQL', 'update', 'delete', 'procedure', 'DDL', 'postgres', 'mysql', 'mariadb', 'sqlite', 'database'],
  keySettings: ['statement'],
  config,
  relationships: {
    success: 'Records whose statements were committed.',
    failure: 'Records that the database refused, with its reason.',
  },
  counters: ['affected'],
  examples: [
    {
      title: 'Set the stock of each product',
      sql: [
        'create table stock (sku text primary key, units integer check (units >= 0))',
        "insert into stock values ('A', 1)",
      ],
      config: {
        uri: 'sqlite:shop.db',
        statement: 'update stock set units = :units where sku = :sku',
        parameters: { sku: '/sku', units: '/units' },
      },
      input: [
        { sku: 'A', units: 4 },
        { sku: 'A', units: -1 },
      ],
      output: { success: [{ sku: 'A', units: 4 }], failure: [{ sku: 'A', units: -1 }] },
    },
  ],
  connection: sqlConnection({ creates: true }),
  isLocal: isSqlite,
  reads: fieldsRead,
  start: async (settings, context) => (await import('./execute.ts')).startExecuting(settings, context),
  asSource: {
    rereadable: () => false,
    async *read(settings, context) {
      yield* (await import('./execute.ts')).executeOnce(settings, context);
    },
  },
  preview(batch, settings) {
    const lines = [settings.statement.trim()];
    batch.each((index) => lines.push(`-- with ${stringify(valuesFor(settings, batch, index))}`));
    return { target: 'the database', text: lines.join('\n') };
  },
});
