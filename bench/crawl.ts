import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { npmPeer } from '../scripts/outside-programs.ts';
import { markdownTable, measure, type Usage } from './measure.ts';
import { byTurns, comparison, comparisonTable, inNewFolder, OUTPUT, runFlow } from './race.ts';
import { pageFacts, pathOf } from './site.ts';

const CRAWLEE = '3.18.1';
const PEER = fileURLToPath(new URL('peers/crawlee.js', import.meta.url));
const SERVER = fileURLToPath(new URL('serve-site.ts', import.meta.url));
const OWN_MEMORY = fileURLToPath(new URL('report-own-memory.cjs', import.meta.url));
const CONCURRENCY = 16;

export interface CrawlJob {
  folder: string;
  pages: number;
  repeat: number;
}

async function withSite<T>(pages: number, use: (origin: string) => Promise<T>): Promise<T> {
  const server = spawn(process.execPath, ['--import', 'tsx', SERVER, String(pages)], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  try {
    const [origin] = await once(createInterface(server.stdout), 'line');
    return await use(origin);
  } finally {
    server.kill();
  }
}

function flowFor(origin: string, pages: number): object {
  return {
    millrace: 1,
    processors: {
      site: {
        type: 'Crawl',
        config: { seeds: [`${origin}/`], delay: '0s', concurrency: CONCURRENCY, maxPages: pages },
      },
      extract: { type: 'ExtractHtml', config: { extract: ['title', 'description', 'text'], keepHtml: false } },
      save: { type: 'WriteFile', config: { path: OUTPUT, mode: 'replace' } },
    },
    connections: [
      { from: 'site', to: 'extract', relationships: ['new', 'updated', 'removed'] },
      { from: 'extract', to: 'save' },
    ],
  };
}

/** Every page must be there once, with the right values. */
async function checkPages(name: string, file: string, origin: string, pages: number): Promise<void> {
  const found = new Set<number>();
  for await (const line of createInterface(createReadStream(file))) {
    const record = JSON.parse(line);
    const page = Number(/\/page\/(\d+)$/.exec(record.url)?.[1] ?? 0);
    const { title, description, paragraphs } = pageFacts(page);
    const expected = { url: origin + pathOf(page), title, description, text: paragraphs.join('\n') };
    if (found.has(page) || Object.entries(expected).some(([field, value]) => record[field] !== value)) {
      throw new Error(`${name} got ${record.url} wrong, or twice.`);
    }
    found.add(page);
  }
  if (found.size !== pages) throw new Error(`${name} found ${found.size} of ${pages} pages.`);
}

/** One crawl in a new folder, with its output checked. */
function attempt<Result>(
  name: string,
  origin: string,
  job: Omit<CrawlJob, 'repeat'>,
  run: (folder: string) => Promise<Result>,
): Promise<Result> {
  return inNewFolder(job.folder, async (folder) => {
    const result = await run(folder);
    await checkPages(name, path.join(folder, OUTPUT), origin, job.pages);
    return result;
  });
}

/** Times Millrace and Crawlee by turns on one site, and checks every output. */
export async function crawl(job: CrawlJob): Promise<string> {
  const installed = npmPeer('crawlee', { '@crawlee/cheerio': CRAWLEE });
  return withSite(job.pages, async (origin) => {
    const peer = [PEER, installed, `${origin}/`, String(CONCURRENCY), OUTPUT];
    const runs = await byTurns(job.repeat, [
      () => attempt('Crawlee', origin, job, (folder) => measure(peer, folder)),
      () => attempt('Millrace', origin, job, (folder) => runFlow(folder, flowFor(origin, job.pages))),
    ]);
    const row = comparison([`${job.pages} pages, ${CONCURRENCY} at a time`], runs);
    return comparisonTable(['Site'], [row], `Crawlee ${CRAWLEE}`);
  });
}

function cells(pages: number, { seconds, cpuSeconds, megabytes }: Usage): string[] {
  return [
    `${pages}`,
    `${seconds.toFixed(1)} s`,
    (pages / seconds).toFixed(0),
    `${cpuSeconds.toFixed(1)} s`,
    `${megabytes.toFixed(0)} MB`,
  ];
}

/** Millrace on the site, and on one ten times its size. */
export async function crawlMemory({ folder: parent, pages: fewer }: CrawlJob): Promise<string> {
  const rows: string[][] = [];
  for (const pages of [fewer, 10 * fewer]) {
    const row = await withSite(pages, (origin) =>
      attempt('Millrace', origin, { folder: parent, pages }, async (folder) => [
        ...cells(pages, await runFlow(folder, flowFor(origin, pages), ['--require', OWN_MEMORY])),
        await readFile(path.join(folder, 'own-memory'), 'utf8').catch(() => 'Linux only'),
      ]),
    );
    rows.push(row);
  }
  return markdownTable(['URLs', 'Time', 'Pages per second', 'CPU', 'Peak memory', 'Without mapped files'], rows);
}
