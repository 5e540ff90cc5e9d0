import { access } from 'node:fs/promises';
import { isHeldQueue, queueOwner } from '@millrace/flow';
import { decodeValue, stringify } from '@millrace/records';
import type { Engine } from '../../engine.ts';
import { unreadableFlow } from '../../flows/checked-file.ts';
import { failureLine, reportOf } from '../../headless/report.ts';
import { say } from '../../log.ts';
import type { FlowController } from '../../runtime/control/flow-controller.ts';
import { overridesOf, type Run } from '../../runtime/runs/run.ts';
import { counted, formatCount, harmless } from '../../wording.ts';
import { audited } from '../audited.ts';
import { hasStorage, withEngine } from '../open-engine.ts';
import { EXIT_FAILED, EXIT_INVALID, printLines } from '../output.ts';
import { sayCounts, sayFailures } from '../summary.ts';
import { causesOf, type Failure, failuresIn } from './causes.ts';
import { type AgainOptions, hasFailedSince, loadForRun, seeThrough } from './sending-again.ts';

export type FailureAction = 'list' | 'export' | 'retry' | 'drop';

export interface FailureOptions extends AgainOptions {
  processor: string[];
  where: string[];
  run?: number;
  json?: boolean;
}

interface Mending {
  action: 'retry' | 'drop';
  file: string;
  queues: string[];
  options: FailureOptions;
}

const EXAMPLES_PER_CAUSE = 10;

async function* grouped(failures: AsyncIterable<Failure>): AsyncIterable<string> {
  for (const { count, first } of await causesOf(failures, EXAMPLES_PER_CAUSE)) {
    yield harmless(`${counted(count, 'failure')} of ${first[0].processor} [${first[0].attributes['error.code']}]`);
    for (const { processor, attributes, record } of first) {
      yield `  ${failureLine(processor, attributes)}`;
      yield `    ${harmless(record.length > 500 ? `${record.slice(0, 499)}…` : record)}`;
    }
    if (count > first.length) yield `  and ${formatCount(count - first.length)} more. --json lists them all.`;
  }
}

async function* asJson(failures: AsyncIterable<Failure>, action: FailureAction): AsyncIterable<string> {
  for await (const { processor, id, run, queuedAt: time, attempts, attributes, record } of failures) {
    yield action === 'export'
      ? record
      : stringify({ processor, id, run, time, attempts, attributes, record: decodeValue(record) });
  }
}

async function hasAny(controller: FlowController, queues: string[], options: FailureOptions): Promise<boolean> {
  for await (const _ of failuresIn(controller, queues, options)) return true;
  return false;
}

/** Retries or drops failures, and runs the flow as far as that takes. Answers the exit status. */
async function settle(
  engine: Engine,
  controller: FlowController,
  { action, file, queues, options }: Mending,
): Promise<number> {
  let keys: string[] | undefined;
  if (options.where.length > 0 || options.run !== undefined) {
    keys = [];
    for await (const { key } of failuresIn(controller, queues, options)) keys.push(key);
  }
  if (action === 'drop') {
    const { dropped } = await controller.drop(queues, { keys });
    await audited(engine, 'dropRecords', { file, detail: `dropped: ${dropped}` });
    say(`Dropped ${counted(dropped, 'record')}.`);
  } else {
    const { retried, skipped } = await controller.retry(queues, { keys });
    await audited(engine, 'retryRecords', { file, detail: `retried: ${retried}` });
    say(`Retrying ${counted(retried, 'record')}.`);
    const why =
      'unreadable text, damaged in the data folder, or of a processor that is gone. Have their source give them again, corrected, or drop them';
    if (skipped > 0) say(`${counted(skipped, 'failure')} cannot be retried: ${why}.`);
  }
  return (await seeThrough(controller, file, options)) ? 0 : EXIT_FAILED;
}

async function settleAll(engine: Engine, runs: Run[], mending: Mending): Promise<number> {
  const { action, file, queues, options } = mending;
  const controller = engine.controller(file);
  const { nextPlace } = await controller.ledger();
  // The process that runs the flow has its parameters, which this one may lack.
  const isElsewhere = await controller.isElsewhere();
  const kinds = new Map(runs.toReversed().map((run) => [isElsewhere || overridesOf(run.invocation), run]));
  for (const run of runs.filter((it) => [...kinds.values()].includes(it))) {
    if (!isElsewhere && !(await loadForRun(engine, file, run, options))) return EXIT_INVALID;
    const status = await settle(engine, controller, mending);
    if (action === 'retry' && !isElsewhere) sayCounts(await reportOf(controller));
    if (status !== 0) return status;
  }
  await sayFailures(controller, file);
  if (action === 'drop') return 0;
  if (await hasAny(controller, queues, options)) return EXIT_FAILED;
  return (await hasFailedSince(controller, nextPlace)) ? EXIT_FAILED : 0;
}

export async function failures(action: FailureAction, file: string, options: FailureOptions): Promise<number> {
  await access(file).catch((error) => Promise.reject(unreadableFlow(file, error)));
  if (!hasStorage(options)) {
    say(`No failures are held: there is no data folder at ${options.data}.`);
    return 0;
  }
  return withEngine(options, async (engine) => {
    await engine.findFlow(file);
    const controller = engine.controller(file);
    const ledger = await controller.ledger();
    const { processor: holders } = options;
    const isChosen = (queue: string): boolean => holders.length === 0 || holders.includes(queueOwner(queue));
    const queues = [...ledger.queues.keys()].filter((queue) => isHeldQueue(queue) && isChosen(queue));
    // An earlier retry may have been cut short, with no failure left to show for it.
    const runs = [
      ...(ledger.run?.state === 'reopened' ? [ledger.run] : []),
      ...(queues.length > 0 ? ledger.runsWithFailures() : []).filter(
        ({ number }) => number === (options.run ?? number),
      ),
    ];
    if ((action === 'retry' || action === 'drop') && runs.length > 0) {
      return settleAll(engine, [...new Set(runs)], { action, file, queues, options });
    }
    const by = holders.length === 0 ? '' : ` by a processor with the id "${holders.join('" or "')}"`;
    if (queues.length === 0) say(`No failures are held${by}.`);
    else if (!(await hasAny(controller, queues, options))) say('None of the held failures matches.');
    const found = failuresIn(controller, queues, options);
    await printLines(action === 'export' || options.json ? asJson(found, action) : grouped(found));
    return 0;
  });
}
