import type { Chunk, SourceContext } from '@millrace/sdk';
import { type OrderedRows, type Range, readInOrder } from '@millrace/sdk/kit/incremental/read-in-order';
import type { Database } from '../database.ts';
import type { Table, TableColumn } from '../dialect.ts';
import { countRows, lastRow } from '../postgres/copy-text.ts';
import type { PostgresSession } from '../postgres/session.ts';
import { mayNest } from './decode.ts';
import type { OrderedSelect } from './ordered-select.ts';

/**
 * Reads a whole PostgreSQL table with COPY, whose bytes any thread can turn into records. Only the last row of a page
 * is ever asked for its place, so each row stands for its page.
 */
export async function* copyRows(
  { columns }: Table,
  select: OrderedSelect,
  rows: Pick<OrderedRows<Buffer>, 'name' | 'source' | 'lastPlace'>,
  database: Database,
  context: SourceContext,
): AsyncIterable<Chunk> {
  const names = columns.map(({ name }) => database.dialect.quote(name)).join(', ');
  async function* pages(range: Range): AsyncIterable<Buffer[]> {
    const [sql, cells] = select.rows(range, names, (number, column) => {
      return `current_setting('millrace.p${number}')::${(column as TableColumn).type}`;
    });
    for await (const lines of database.follow((session) => (session as PostgresSession).copyOut(sql, cells))) {
      yield new Array(countRows(lines)).fill(lines);
    }
  }
  const placeOf = select.placer(columns);
  const chunks = readInOrder<Buffer>({}, context, {
    ...rows,
    pages,
    placeOf: (lines) => placeOf(lastRow(lines)),
    encode: ([lines]) => lines as Buffer,
  });
  for await (const chunk of chunks) yield { ...chunk, detail: { copied: columns, mayNest: mayNest(columns) } };
}
