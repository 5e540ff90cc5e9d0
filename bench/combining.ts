import { appendFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { measure, type Usage } from './measure.ts';
import { dice } from './orders.ts';
import { comparison, comparisonTable, fileOutcome, fileToFile, inNewFolder, OUTPUT, race, runFlow } from './race.ts';
import type { Job } from './throughput.ts';

const PEER = fileURLToPath(new URL('peers/combining.js', import.meta.url));
const CUSTOMERS = 50_000;
const LINES_AT_ONCE = 10_000;

const read = (file: string): object => ({ type: 'ReadFile', config: { path: file } });
const TOTALS = 'SELECT customerId, count(*) AS orders, sum(cents) AS cents FROM records GROUP BY ALL';

const FLOWS: Record<string, object> = {
  Join: {
    millrace: 1,
    processors: {
      orders: read('orders.jsonl'),
      customers: read('customers.jsonl'),
      join: {
        type: 'Join',
        config: { on: { customerId: 'id' }, resultPath: 'customer' },
        discard: ['leftOnly', 'rightOnly'],
      },
      out: { type: 'WriteFile', config: { path: OUTPUT } },
    },
    connections: [
      { from: 'orders', to: 'join', input: 'left' },
      { from: 'customers', to: 'join', input: 'right' },
      { from: 'join', to: 'out', relationships: ['matched'] },
    ],
  },
  Sort: fileToFile('orders.jsonl', [{ type: 'Sort', config: { by: ['cents'] } }]),
  QueryRecord: fileToFile('orders.jsonl', [{ type: 'QueryRecord', config: { sql: TOTALS } }]),
};

/** Flat orders of about 180 bytes, and their customers. */
function writeInputs(folder: string, count: number): void {
  const roll = dice(21);
  const write = (name: string, total: number, recordOf: (id: number) => object): void => {
    writeFileSync(path.join(folder, name), '');
    for (let first = 0; first < total; first += LINES_AT_ONCE) {
      const ids = Array.from({ length: Math.min(LINES_AT_ONCE, total - first) }, (_, at) => first + at);
      appendFileSync(path.join(folder, name), ids.map((id) => `${JSON.stringify(recordOf(id))}\n`).join(''));
    }
  };
  write('customers.jsonl', CUSTOMERS, (id) => ({ id, name: `Customer ${id}`, region: `R${roll(40)}` }));
  write('orders.jsonl', count, (id) => ({
    id,
    customerId: roll(CUSTOMERS),
    cents: roll(1e6),
    qty: 1 + roll(9),
    sku: `P${10_000 + roll(90_000)}`,
    status: ['placed', 'packed', 'shipped'][roll(3)],
    reference: `K${roll(2 ** 30).toString(36)}`,
    note: `Leave it at door ${roll(500)} if nobody is in, and ring twice`,
  }));
}

/** Times Join, Sort and QueryRecord by turns with a script and with DuckDB alone, and checks that all agree. */
export function combining({ count, repeat, isWanted, ...job }: Job): Promise<string> {
  return inNewFolder(job.folder, async (folder) => {
    writeInputs(folder, count);
    const rows: string[][] = [];
    for (const [name, flow] of Object.entries(FLOWS).filter(([name]) => isWanted(name))) {
      const peers = ['script', 'duckdb'].map(
        (peer) => () => measure(['--max-old-space-size=8000', PEER, peer, name], folder),
      );
      const usages = await race(
        name,
        repeat,
        [...peers, () => runFlow(folder, flow)],
        fileOutcome(path.join(folder, OUTPUT)),
      );
      const [script, duckdb, ours] = usages as [Usage, Usage, Usage];
      rows.push([
        ...comparison([name], [script, ours]),
        `${duckdb.seconds.toFixed(2)} s`,
        `${(duckdb.seconds / ours.seconds).toFixed(2)}x`,
      ]);
    }
    return comparisonTable(['Step'], rows, 'Script', ['DuckDB', 'Against DuckDB']);
  });
}
