import { type Conversion, type Step, Unconvertible } from '../../conversion.ts';
import type { Part } from '../../part.ts';
import { databaseOf } from './jdbc.ts';

/** A name that means the same with quotes and without, in every database. */
const PLAIN_NAME = /^([a-z_\d.]|#\{[^{}]+\})+$/;

export const namesIn = (list: string | undefined): string[] =>
  list?.split(',').flatMap((name) => name.trim() || []) ?? [];

/** For all processors that give rows. */
export function noteRows(part: Part): void {
  part.skip('Max Wait Time', 'Fetch Size', 'Max Rows Per FlowFile', 'Output Batch Size', 'Set Auto Commit');
  part.skip('Default Decimal Precision', 'Default Decimal Scale', 'Use Avro Logical Types', 'Database Type');
  part.differs(
    'Its connection is read-only, and no rows give no record. In JSON, decimals and times with a zone are {"$numberDecimal"} and {"$date"}.',
  );
}

/** QueryDatabaseTable and GenerateTableFetch. */
export function tableQuery(part: Part): Conversion {
  if (part.isFed) throw new Unconvertible('It reads a table for each FlowFile. Use SqlQuery.');
  const { config } = databaseOf(part);
  const table = part.required('Table Name');
  const [columns, where, custom] = ['Columns to Return', 'Additional WHERE Clause', 'Custom Query'].map((name) =>
    part.fixed(name)?.trim(),
  );
  const [onlyNewBy, ...others] = namesIn(part.fixed('Maximum-value Columns'));
  if (others.length > 0) throw new Unconvertible('It follows several Maximum-value Columns, and SqlQuery follows one.');
  if (part.dynamic((key) => key.startsWith('initial.maxvalue.')).length > 0)
    throw new Unconvertible('It starts at a given value. Use SqlQuery, with that value in its WHERE.');
  part.expect('start at beginning', 'Initial Load Strategy');
  part.expect('0', 'Maximum Number of Fragments');
  noteRows(part);
  if (onlyNewBy) part.differs("Its first run reads all rows: NiFi's place in the table is not imported.");
  const from = custom ? `(${custom.replace(/;$/, '')}) AS ${table}` : table;
  const query = `SELECT ${columns || '*'} FROM ${from}${where ? ` WHERE ${where}` : ''}`;
  const isWhole = !columns && !where && !custom && PLAIN_NAME.test(table);
  return { type: 'SqlQuery', config: { ...config, ...(isWhole ? { table } : { query }), onlyNewBy } };
}

export function sqlLookup(service: Part): Step {
  const { dialect, config } = databaseOf(service);
  const table = service.required('Table Name');
  const columns = namesIn(service.fixed('Lookup Value Columns'));
  if (columns.some((name) => !/^(\w+|\*)$/.test(name)))
    throw new Unconvertible('One of its value columns is computed.');
  // The processors that use it name the key's column.
  service.skip('Lookup Key Column', 'Cache Size', 'Clear Cache on Enabled', 'Cache Expiration');
  service.skip('Default Decimal Precision', 'Default Decimal Scale');
  service.differs('Of several rows with one key, the one with the lowest primary key is used.');
  return {
    type: 'SqlLookupService',
    config: {
      ...config,
      // NiFi writes it without quotes.
      table: dialect === 'postgres' && /^[\w.]+$/.test(table) ? table.toLowerCase() : table,
      lookupValueField: service.fixed('Lookup Value Column'),
      columns: columns.length > 0 && !columns.includes('*') ? columns : undefined,
    },
  };
}
