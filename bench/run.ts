// npm run bench -- [PART]... [--records N] [--pages N] [--repeat N] [--only TEXT]
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { cluster } from './cluster.ts';
import { combining } from './combining.ts';
import { crawl, crawlMemory } from './crawl.ts';
import { editor } from './editor.ts';
import { formats, largeFiles } from './formats.ts';
import { history } from './history.ts';
import { kafka } from './kafka.ts';
import { latency } from './latency.ts';
import { ldes } from './ldes.ts';
import { processors } from './processors.ts';
import { s3 } from './s3.ts';
import { scale } from './scale.ts';
import { shapes } from './shapes.ts';
import { sqlExport } from './sql-export.ts';
import { sqlStore } from './sql-store.ts';
import { stalled } from './stalled.ts';
import { start } from './start.ts';
import { type Job, throughput } from './throughput.ts';
import { units } from './units.ts';
import { wide } from './wide.ts';
import { writeInput } from './workloads.ts';

/** Each answers with its tables. */
const PARTS: Record<string, (job: Job & { pages: number }) => Promise<string>> = {
  orders: throughput,
  scale,
  stalled,
  start,
  latency,
  processors,
  combining,
  'sql-export': sqlExport,
  'sql-store': sqlStore,
  s3,
  kafka,
  shapes,
  wide,
  units,
  formats,
  'large-files': largeFiles,
  crawl,
  'crawl-memory': crawlMemory,
  ldes,
  history,
  editor,
  cluster,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    records: { type: 'string', default: '1000000' },
    pages: { type: 'string', default: '20000' },
    repeat: { type: 'string', default: '3' },
    only: { type: 'string', default: '' },
  },
});
const names = Object.keys(PARTS);
const unknown = positionals.find((name) => !names.includes(name));
if (unknown) throw new Error(`There is no benchmark "${unknown}". Choose from ${names.join(', ')}.`);

const folder = mkdtempSync(path.join(tmpdir(), 'millrace-bench-'));
try {
  const count = Number(values.records);
  const input = path.join(folder, 'orders.jsonl');
  const job = {
    folder,
    input,
    count,
    expected: writeInput(input, count),
    repeat: Number(values.repeat),
    pages: Number(values.pages),
    isWanted: (row: string) => new RegExp(values.only, 'i').test(row),
  };
  console.log(
    `${count} orders, median of ${job.repeat}. Node ${process.version}, ${availableParallelism()} cores, ${cpus()[0]?.model}.\n`,
  );
  for (const [name, part] of Object.entries(PARTS)) {
    if (positionals.length === 0 || positionals.includes(name)) console.log(`${await part(job)}\n`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
