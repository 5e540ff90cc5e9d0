// node combining.js script|duckdb JOB: joins, sorts or totals orders.jsonl into out.jsonl.
import { createReadStream, readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';

const [peer, job] = process.argv.slice(2);

const QUERIES = {
  Join: "SELECT o.*, c AS customer FROM 'orders.jsonl' o JOIN 'customers.jsonl' c ON o.customerId = c.id",
  Sort: "SELECT * FROM 'orders.jsonl' ORDER BY cents, id",
  QueryRecord: "SELECT customerId, count(*) AS orders, sum(cents)::BIGINT AS cents FROM 'orders.jsonl' GROUP BY ALL",
};

async function* lines() {
  let rest = '';
  for await (const text of createReadStream('orders.jsonl', { encoding: 'utf8', highWaterMark: 2 ** 20 })) {
    const list = (rest + text).split('\n');
    rest = list.pop();
    yield list;
  }
}

const SCRIPTS = {
  async *Join() {
    const customers = new Map(
      readFileSync('customers.jsonl', 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
        .map((it) => [it.id, it]),
    );
    for await (const list of lines()) {
      yield list.map((line) => {
        const order = JSON.parse(line);
        order.customer = customers.get(order.customerId);
        return JSON.stringify(order);
      });
    }
  },
  async *Sort() {
    const all = [];
    for await (const list of lines()) for (const line of list) all.push({ line, cents: JSON.parse(line).cents });
    all.sort((a, b) => a.cents - b.cents);
    for (let at = 0; at < all.length; at += 5000) yield all.slice(at, at + 5000).map(({ line }) => line);
  },
  async *QueryRecord() {
    const totals = new Map();
    for await (const list of lines()) {
      for (const line of list) {
        const { customerId, cents } = JSON.parse(line);
        if (!totals.has(customerId)) totals.set(customerId, { customerId, orders: 0, cents: 0 });
        const total = totals.get(customerId);
        total.orders++;
        total.cents += cents;
      }
    }
    yield Array.from(totals.values(), (total) => JSON.stringify(total));
  },
};

if (peer === 'duckdb') {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const connection = await (
    await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })
  ).connect();
  await connection.run(`COPY (${QUERIES[job]}) TO 'out.jsonl' (FORMAT json)`);
} else {
  const output = await open('out.jsonl', 'w');
  for await (const list of SCRIPTS[job]()) if (list.length > 0) await output.write(`${list.join('\n')}\n`);
  await output.sync();
}
