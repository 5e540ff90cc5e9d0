import { stringify } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { prepared } from '@millrace/sdk/kit/store/keyed-store';
import { dialectOf } from '../address.ts';
import { openDatabase } from '../database.ts';
import { conditionsFor } from '../keys/by-keys.ts';
import { columnFor } from '../keys/columns.ts';
import type { StoreConfig } from '../sql-store.ts';
import { creation, tableFor } from './new-columns.ts';
import { insertion, stagedStatements } from './statements.ts';

/** The statements for these records, with the types that a new table would get. It does not connect. */
export async function statementsFor(batch: StepBatch, config: StoreConfig): Promise<string> {
  const nowhere = { resolvePath: String, signal: new AbortController().signal };
  const database = await openDatabase({ uri: `${dialectOf(config.uri)}://unused` }, nowhere);
  const { dialect } = database;
  const fields = config.key.map(([name]) => name);
  const { removals, keyOf } = prepared(batch, config, fields.length > 0 ? {} : { keyOf: () => (index) => [index] });
  const records = batch.records().filter((_, index) => !batch.hasFailed(index) && !removals.has(index));
  const table = tableFor(database.quoteTable(config.table), records, fields, dialect);
  const { name, columns } = table;
  const key = fields.map(
    (field) =>
      columnFor(table, field) ?? {
        name: field,
        kind: 'any' as const,
        type: '',
        nullable: false,
        generated: false,
        hasDefault: false,
      },
  );
  const lines: string[] = [];
  const removed = [...removals].filter((index) => !batch.hasFailed(index)).map(keyOf);
  const anyKind = key.map((column) => ({ ...column, kind: 'any' as const }));
  for (const [condition] of conditionsFor(anyKind, removed, dialect))
    lines.push(`delete from ${name} where ${condition};`, `-- ${stringify(removed)}`);
  if (columns.length === 0) return lines.join('\n');

  lines.push(`${creation(table, dialect)};`);
  if (key.length === 0 || config.mode === 'insert') lines.push(`${insertion(name, columns, 1, dialect)};`);
  else {
    const sql = stagedStatements({ table, key }, columns, dialect);
    for (const it of [
      ...sql.create,
      insertion(sql.stage, sql.columns, 1, dialect),
      ...sql.compare,
      sql.update,
      sql.insertNew,
    ])
      if (it) lines.push(`${it};`);
  }
  return `${[...lines, ...records.map((record) => `-- ${stringify(record)}`)].join('\n')}\n`;
}
