import { closeSync, createReadStream, mkdirSync, openSync, rmSync, statSync, writeFileSync, writeSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { MILLRACE, markdownTable, measure, median, type Usage } from './measure.ts';
import { Fingerprint, orders, type Plain } from './orders.ts';
import type { Job } from './throughput.ts';

const SCRIPT = fileURLToPath(new URL('peers/convert.js', import.meta.url));
const TYPES = { id: 'integer', total: 'number', ts: 'date', paid: 'boolean' };
/** The script's libraries hold a whole workbook in memory. */
const MOST_IN_WORKBOOK = 100_000;
/** A million records stand for the full size of the large files. */
const LARGE_BYTES_PER_RECORD = (500 * 2 ** 20) / 1e6;

const FORMATS = [
  { title: 'CSV', extension: 'csv', library: 'Papa Parse' },
  { title: 'CSV in gzip', extension: 'csv.gz', library: 'Papa Parse, zlib' },
  { title: 'JSON array', extension: 'json', library: 'JSON' },
  { title: 'XML', extension: 'xml', library: 'saxes; text' },
  { title: 'xlsx', extension: 'xlsx', library: 'read-, write-excel-file' },
  { title: 'Parquet', extension: 'parquet', library: 'hyparquet' },
  { title: 'Plain lines', extension: 'log', library: 'none' },
];

function* flatOrders(count: number): Iterable<Plain> {
  for (const { id, id_store, ts, customer, total, note } of orders(count)) {
    yield { id, id_store, ts, ...(customer as Plain), total, paid: Number(id) % 3 > 0, note: `${note}, please` };
  }
}

/** Formats differ in which types they have, so values are compared as text. */
function asText(record: Plain): Plain {
  return Object.fromEntries(
    Object.entries(record).map(([name, value]) => [
      name,
      typeof value === 'object' ? JSON.stringify(value) : String(value),
    ]),
  );
}

async function fingerprintOf(file: string, spell = asText): Promise<string> {
  const fingerprint = new Fingerprint();
  for await (const line of createInterface(createReadStream(file))) fingerprint.add(spell(JSON.parse(line)));
  return String(fingerprint);
}

/** Writes records up to a size, and gives their fingerprint. */
function writeRecords(
  file: string,
  records: Iterable<Plain>,
  spell: (record: Plain, isFirst: boolean) => string,
  { most = Number.POSITIVE_INFINITY, ending = '' } = {},
): string {
  const fingerprint = new Fingerprint();
  const descriptor = openSync(file, 'w');
  let [text, size] = ['', 0];
  for (const record of records) {
    if (size >= most) break;
    const line = spell(record, size === 0);
    fingerprint.add(asText(record));
    text += line;
    size += line.length;
    if (text.length < 2 ** 20) continue;
    writeSync(descriptor, text);
    text = '';
  }
  writeSync(descriptor, text + ending);
  closeSync(descriptor);
  return String(fingerprint);
}

function convertWithMillrace(
  folder: string,
  input: string,
  output: string,
  types?: object,
  flags: string[] = [],
): Promise<Usage> {
  rmSync(path.join(folder, '.millrace'), { recursive: true, force: true });
  const processors = {
    read: { type: 'ReadFile', config: { path: input, types } },
    write: { type: 'WriteFile', config: { path: output } },
  };
  writeFileSync(
    path.join(folder, 'flow.json'),
    JSON.stringify({ millrace: 1, name: 'Convert', processors, connections: [{ from: 'read', to: 'write' }] }),
  );
  return measure([...flags, MILLRACE, 'run', 'flow.json'], folder);
}

function check(what: string, found: string, expected: string): void {
  if (found !== expected) throw new Error(`${what} went wrong: ${found}, not ${expected}.`);
}

interface Conversion {
  title: string;
  input: string;
  output: string;
  types?: object;
  /** The fingerprint of what has been written. */
  found(): Promise<string>;
  expected: string;
}

async function compare(
  folder: string,
  repeat: number,
  { title, input, output, types, found, expected }: Conversion,
): Promise<string[]> {
  const contenders = [
    () => measure([SCRIPT, input, output, ...(types ? ['typed'] : [])], folder),
    () => convertWithMillrace(folder, input, output, types),
  ];
  const runs: Usage[][] = [[], []];
  for (let round = 0; round < repeat; round++) {
    for (const [at, run] of contenders.entries()) {
      rmSync(output, { force: true });
      runs[at]?.push(await run());
      if (round === 0) check(`${title} with ${at === 0 ? 'the script' : 'Millrace'}`, await found(), expected);
    }
  }
  const [script, millrace] = runs.map((usages) => median(usages, ({ seconds }) => seconds)) as [Usage, Usage];
  console.error(`${title}: ${script.seconds.toFixed(2)} s, ${millrace.seconds.toFixed(2)} s`);
  return [
    `${script.seconds.toFixed(2)} s`,
    `${millrace.seconds.toFixed(2)} s`,
    `**${(script.seconds / millrace.seconds).toFixed(2)}x**`,
    `${script.cpuSeconds.toFixed(1)} / ${millrace.cpuSeconds.toFixed(1)} s`,
    `${script.megabytes.toFixed(0)} / ${millrace.megabytes.toFixed(0)} MB`,
  ];
}

async function inFolder<Result>(job: Job, work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = path.join(job.folder, 'formats');
  mkdirSync(folder);
  return work(folder).finally(() => rmSync(folder, { recursive: true }));
}

/** Times each format from and to JSON Lines. The script makes the inputs, and reads the outputs back to check them. */
export function formats(job: Job): Promise<string> {
  return inFolder(job, async (folder) => {
    const rows: string[][] = [];
    const at = (name: string): string => path.join(folder, name);
    for (const { title, extension, library } of FORMATS) {
      const count = extension === 'xlsx' ? Math.min(job.count, MOST_IN_WORKBOOK) : job.count;
      const records =
        extension === 'log'
          ? Array.from(flatOrders(count), (record) => ({ text: Object.values(record).join(' ') }))
          : flatOrders(count);
      const [lines, sample, written, read] = [
        at('in.jsonl'),
        at(`in.${extension}`),
        at(`out.${extension}`),
        at('out.jsonl'),
      ];
      const expected = writeRecords(lines, records, (record) => `${JSON.stringify(record)}\n`);
      await measure([SCRIPT, lines, sample], folder);
      const add = async (conversion: Conversion): Promise<void> => {
        rows.push([conversion.title, `${count}`, library, ...(await compare(folder, job.repeat, conversion))]);
      };
      await add({ title: `Read ${title}`, input: sample, output: read, expected, found: () => fingerprintOf(read) });
      if (extension === 'csv') {
        const typed = await fingerprintOf(lines, (record) => ({
          ...record,
          id_store: `${record.id_store}`,
          ts: { $date: record.ts },
        }));
        const found = (): Promise<string> => fingerprintOf(read, (record) => record);
        await add({
          title: 'Read CSV, four typed columns',
          input: sample,
          output: read,
          types: TYPES,
          expected: typed,
          found,
        });
      }
      const found = (): Promise<string> => measure([SCRIPT, written, read], folder).then(() => fingerprintOf(read));
      await add({ title: `Write ${title}`, input: lines, output: written, expected, found });
    }
    const header = [
      'Job',
      'Records',
      "Script's library",
      'Script',
      'Millrace',
      'Speed',
      'CPU (script / Millrace)',
      'Peak memory (script / Millrace)',
    ];
    return markdownTable(header, rows);
  });
}

const csvRow = (cells: unknown[]): string =>
  `${cells.map((cell) => (`${cell}`.includes(',') ? `"${cell}"` : cell)).join(',')}\n`;

/** Converts a CSV file and a JSON array on one line, of 500 MB each, to JSON Lines under a heap of 256 MB. */
export function largeFiles(job: Job): Promise<string> {
  return inFolder(job, async (folder) => {
    const most = job.count * LARGE_BYTES_PER_RECORD;
    const files = [
      {
        name: 'large.csv',
        ending: '',
        spell: (record: Plain, isFirst: boolean) =>
          (isFirst ? csvRow(Object.keys(record)) : '') + csvRow(Object.values(record)),
      },
      {
        name: 'large.json',
        ending: ']',
        spell: (record: Plain, isFirst: boolean) => (isFirst ? '[' : ',') + JSON.stringify(record),
      },
    ];
    const rows: string[][] = [];
    for (const { name, ending, spell } of files) {
      const [input, output] = [path.join(folder, name), path.join(folder, 'out.jsonl')];
      const expected = writeRecords(input, flatOrders(Number.POSITIVE_INFINITY), spell, { most, ending });
      const usage = await convertWithMillrace(folder, input, output, undefined, ['--max-old-space-size=256']);
      check(name, await fingerprintOf(output), expected);
      const size = `${(statSync(input).size / 2 ** 20).toFixed(0)} MB`;
      rows.push([
        name,
        size,
        expected.split(' ')[0] ?? '',
        `${usage.seconds.toFixed(1)} s`,
        `${usage.megabytes.toFixed(0)} MB`,
      ]);
      for (const file of [input, output]) rmSync(file);
    }
    return markdownTable(['To JSON Lines under a 256 MB heap', 'Size', 'Records', 'Time', 'Peak memory'], rows);
  });
}
