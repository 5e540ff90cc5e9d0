// npm run bench -- [PART]... [--records N] [--pages N] [--repeat N]
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { crawl, crawlMemory } from './crawl.ts';
import { editor } from './editor.ts';
import { formats, largeFiles } from './formats.ts';
import { history } from './history.ts';
import { processors } from './processors.ts';
import { throughput } from './throughput.ts';
import { WORKLOADS, writeInput } from './workloads.ts';

const PARTS: readonly string[] = [
  ...WORKLOADS,
  'processors',
  'formats',
  'large-files',
  'crawl',
  'crawl-memory',
  'history',
  'editor',
];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    records: { type: 'string', default: '1000000' },
    pages: { type: 'string', default: '20000' },
    repeat: { type: 'string', default: '3' },
  },
});
const unknown = positionals.find((name) => !PARTS.includes(name));
if (unknown) throw new Error(`There is no benchmark "${unknown}". Choose from ${PARTS.join(', ')}.`);
const isChosen = (name: string): boolean => positionals.length === 0 || positionals.includes(name);

const folder = mkdtempSync(path.join(tmpdir(), 'millrace-bench-'));
try {
  const count = Number(values.records);
  const input = path.join(folder, 'orders.jsonl');
  const job = { folder, input, count, expected: writeInput(input, count), repeat: Number(values.repeat) };
  console.log(
    `${count} orders, median of ${job.repeat}. Node ${process.version}, ${availableParallelism()} cores, ${cpus()[0]?.model}.\n`,
  );
  if (WORKLOADS.some(isChosen)) console.log(`${await throughput(WORKLOADS.filter(isChosen), job)}\n`);
  if (isChosen('processors')) console.log(`${await processors(job)}\n`);
  if (isChosen('formats')) console.log(`${await formats(job)}\n`);
  if (isChosen('large-files')) console.log(`${await largeFiles(job)}\n`);
  const site = { folder, pages: Number(values.pages), repeat: job.repeat };
  if (isChosen('crawl')) console.log(`${await crawl(site)}\n`);
  if (isChosen('crawl-memory')) console.log(`${await crawlMemory(site)}\n`);
  if (isChosen('history')) console.log(`${await history(job)}\n`);
  if (isChosen('editor')) console.log(`${await editor()}\n`);
} finally {
  rmSync(folder, { recursive: true });
}
