import {
  type CrawlItemChange,
  type CrawlJob,
  type CrawlRowQuery,
  type CrawlRows,
  crawlItemChangeSchema,
} from '@millrace/flow/api';
import { parseJson, stringify } from '@millrace/records';
import { CrawlSource } from '../crawls/crawl-source.ts';
import { problemLines } from '../flows/checked-file.ts';
import { loadController } from '../headless/loading.ts';
import { reportOf } from '../headless/report.ts';
import { say } from '../log.ts';
import { UserError } from '../user-error.ts';
import { counted, formatCount, harmless } from '../wording.ts';
import { audited } from './audited.ts';
import { checkFlowFile, invokedAgain } from './flow-file.ts';
import { type CommonOptions, hasStorage, withEngine } from './open-engine.ts';
import { EXIT_FAILED, EXIT_INVALID, printLines, table } from './output.ts';
import { sayFailures } from './summary.ts';
import { watchRun } from './watch-run.ts';

interface CrawlOptions extends CommonOptions {
  param: Record<string, string>;
  giveUpAfter: number;
  processor?: string;
  json?: boolean;
  status?: CrawlRowQuery['status'];
  change?: CrawlRowQuery['change'];
  match?: string;
  nextFetch?: string;
  priority?: number;
  metadata?: string;
}

type Call = CrawlOptions & { source: CrawlSource; file: string; subject: string | undefined };

const listed = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .flatMap(([name, count]) => (count > 0 ? `${formatCount(count)} ${name}` : []))
    .join(', ') || 'none';

function show({ json }: Call, data: unknown, lines: string[]): Promise<void> {
  return printLines(json ? [stringify(data)] : lines.map(harmless));
}

function jobLine({ run, state, started, counters, message }: CrawlJob): string {
  return `Run ${run}, ${state.toLowerCase()}, started ${started}: ${listed(counters)}. ${message ?? ''}`.trimEnd();
}

function rowLine(row: CrawlRows['rows'][number]): string {
  if ('kind' in row) return `${row.id}  ${row.message}`;
  if ('status' in row) return `${row.status.padEnd(9)}  ${row.id}  ${row.reason ?? ''}`.trimEnd();
  return `${row.id}  ${row.reason}${row.parent ? ` Linked from ${row.parent}` : ''}`;
}

async function* rowLines(name: string, { source, status, change, match, json }: Call): AsyncIterable<string> {
  const part = match?.toLowerCase() ?? '';
  for (let cursor: string | null | undefined; cursor !== null; ) {
    // Matched here, since a search would count its hits in the whole table for every page.
    const page = await source.rows(name, { status, change, limit: 1000, cursor });
    for (const row of page.rows)
      if (row.id.toLowerCase().includes(part)) yield json ? stringify(row) : harmless(rowLine(row));
    cursor = page.next;
  }
}

function changeOf({ nextFetch, priority, metadata }: Call): CrawlItemChange {
  try {
    return crawlItemChangeSchema.parse({ nextFetch, priority, metadata: metadata && parseJson(metadata) });
  } catch {
    const advice =
      '--next-fetch as "now" or an ISO time, --priority from -1000 to 1000, and --metadata as a JSON object';
    throw new UserError('invalid', 'invalid_change', `Give ${advice}.`);
  }
}

const ACTIONS = {
  async status(call) {
    const summary = await call.source.summary();
    const [job] = await call.source.history();
    const rows = [
      ['Rows', listed(summary.tables)],
      ['Items', listed(summary.statuses)],
      ['All runs', listed(summary.counters)],
      ['Held removals', formatCount(summary.heldRemovals)],
    ];
    await show(call, summary, [...table(rows), job ? jobLine(job) : 'It has not run yet.']);
  },
  items: (call) => printLines(rowLines('items', call)),
  errors: (call) => printLines(rowLines('errors', call)),
  skipped: (call) => printLines(rowLines('skipped', call)),
  async runs({ source, json }) {
    await printLines((await source.history()).map((job) => (json ? stringify(job) : harmless(jobLine(job)))));
  },
  async why(call) {
    const answer = await call.source.explain(call.subject ?? '');
    const { id, status, message, parent } = answer;
    await show(call, answer, [`${id}: ${status}`, message, ...(parent ? [`Linked from ${parent}`] : [])]);
  },
  async set(call) {
    const item = await call.source.change(call.subject ?? '', changeOf(call));
    await show(call, item, [`Changed ${item.id}`]);
  },
  async forget({ source, subject = '' }) {
    await source.forget(subject);
    say('Forgotten. It is new when it is next found, and stored output stays.');
  },
  async clear({ source, subject }) {
    await source.clear(subject);
    say(`Emptied ${subject ?? 'the crawl database'}. Stored output stays.`);
  },
  async discard({ source }) {
    say(`Discarded ${counted(await source.settle('discard'), 'held removal')}.`);
  },
  async confirm({ source, file, giveUpAfter }) {
    const count = await source.settle('confirm');
    say(`Confirmed ${counted(count, 'removal')}.`);
    if (count === 0) return 0;
    const { controller } = source;
    const reason = await watchRun(controller, giveUpAfter);
    if (reason !== undefined)
      say(`${reason.message}\nNothing is lost: \`millrace failures retry ${file}\` goes on from here.`);
    const report = await reportOf(controller);
    await sayFailures(controller, file);
    return reason !== undefined || report.failed > 0 ? EXIT_FAILED : 0;
  },
} satisfies Record<string, (call: Call) => Promise<unknown>>;

export type CrawlAction = keyof typeof ACTIONS;

/** The actions that change something, as the audit list names them. */
const CHANGES: Partial<Record<CrawlAction, string>> = {
  set: 'changeCrawlItem',
  forget: 'forgetCrawlItem',
  clear: 'clearCrawl',
  confirm: 'settleRemovals',
  discard: 'settleRemovals',
};

function choose(sources: CrawlSource[], file: string, processor: string | undefined): CrawlSource {
  const [only, another] = sources.filter((source) => processor === undefined || source.processor === processor);
  if (only && !another) return only;
  const names = sources.map((source) => source.processor).join(' or ');
  const message = names ? `Choose with --processor: ${names}.` : `No processor in ${file} keeps a crawl database.`;
  throw new UserError('invalid', 'unknown_datasource', message);
}

export async function crawls(
  action: CrawlAction,
  file: string,
  subject: string | undefined,
  options: CrawlOptions,
): Promise<number> {
  if (!hasStorage(options)) {
    throw new UserError(
      'invalid',
      'no_data_folder',
      `Nothing has been crawled: there is no data folder at ${options.data}.`,
    );
  }
  return withEngine(options, async (engine) => {
    // The last run's parameters apply again, since they decide its rules and where its records go.
    const earlier = (await engine.controller(file).ledger()).run?.invocation;
    const checked = await checkFlowFile(file, invokedAgain(earlier, options.param), options, engine);
    const { flow, prepared } = checked;
    const controller =
      flow && prepared && (await loadController(engine, { subFlows: new Map(), ...checked, flow, prepared }, earlier));
    const sources = controller ? CrawlSource.allOf(controller) : [];
    if (sources.length === 0 && checked.problems.length > 0) {
      for (const line of problemLines(checked)) say(line);
      return EXIT_INVALID;
    }
    const source = choose(sources, file, options.processor);
    const status = (await ACTIONS[action]({ ...options, source, file, subject })) ?? 0;
    const detail = `processor: ${source.processor}${subject ? `, ${action === 'clear' ? 'table' : 'url'}: ${subject}` : ''}`;
    if (CHANGES[action]) await audited(engine, CHANGES[action], { file, detail });
    return status;
  });
}
