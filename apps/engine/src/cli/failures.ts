import { existsSync } from 'node:fs';
import { heldQueue, isHeldQueue, queueOwner } from '@millrace/flow';
import type { QueuedRecord } from '@millrace/flow/api';
import { decodeValue, stringify } from '@millrace/records';
import type { Engine } from '../engine.ts';
import type { FlowController } from '../runtime/flow-controller.ts';
import { UserError } from '../user-error.ts';
import { checkFlowFile, isRunnable, loadController, problemLines } from './flow-file.ts';
import { type CommonOptions, say, withEngine } from './open-engine.ts';
import { counted, EXIT_FAILED, EXIT_INVALID, harmless, printLines } from './output.ts';
import { failureLine, reportOf, sayCounts, sayFailures } from './summary.ts';
import { watchRun } from './watch-run.ts';

export type FailureAction = 'list' | 'export' | 'retry' | 'drop';

export interface FailureOptions extends CommonOptions {
  processor?: string;
  where?: string;
  json?: boolean;
  param: Record<string, string>;
  giveUpAfter: number;
}

type Failure = QueuedRecord & { processor: string };

async function* failuresIn(controller: FlowController, queues: string[], where?: string): AsyncIterable<Failure> {
  for (const queue of queues) {
    for await (const record of controller.records(queue, { where })) yield { ...record, processor: queueOwner(queue) };
  }
}

async function* linesOf(
  failures: AsyncIterable<Failure>,
  action: FailureAction,
  json?: boolean,
): AsyncIterable<string> {
  for await (const { processor, id, queuedAt, attempts, attributes, record } of failures) {
    if (action === 'export') yield record;
    else if (json)
      yield stringify({ processor, id, time: queuedAt, attempts, attributes, record: decodeValue(record) });
    else
      yield `${failureLine(processor, attributes)}\n  ${harmless(record.length > 500 ? `${record.slice(0, 499)}…` : record)}`;
  }
}

/** Retries or drops, and then runs the flow as far as that takes: the records' way, and files that waited for them. */
async function settle(
  engine: Engine,
  action: 'retry' | 'drop',
  file: string,
  queues: string[],
  options: FailureOptions,
): Promise<number> {
  const { run } = await engine.controller(file).ledger();
  // The run's own parameters apply again, so that retried records go where the others went.
  const { given, environment = {}, workingDirectory = process.cwd() } = run?.invocation ?? {};
  const invocation = { given: { ...given, ...options.param }, environment, workingDirectory };
  const checked = await checkFlowFile(file, invocation, options, engine);
  if (!isRunnable(checked)) {
    for (const line of problemLines(checked)) say(line);
    say('Nothing was changed.');
    return EXIT_INVALID;
  }
  const controller = await loadController(engine, checked);
  let keys: string[] | undefined;
  if (options.where !== undefined) {
    keys = [];
    for await (const { key } of failuresIn(controller, queues, options.where)) keys.push(key);
  }
  if (action === 'drop') say(`Dropped ${counted((await controller.drop(queues, keys)).dropped, 'record')}.`);
  else {
    const { retried, skipped } = await controller.retry(queues, keys);
    say(`Retrying ${counted(retried, 'record')}.`);
    if (skipped > 0) {
      say(
        `${counted(skipped, 'failure')} cannot be retried: unreadable text, or of a processor that is gone. Mend the input and run again, or drop them.`,
      );
    }
  }
  if (run?.state === 'open') {
    say(`The flow has an interrupted run. \`millrace run ${file}\` resumes it.`);
    return 0;
  }
  const reason = await watchRun(controller, options.giveUpAfter);
  const report = await reportOf(controller);
  if (action === 'retry') sayCounts(report);
  await sayFailures(controller, file, report);
  if (reason !== undefined) say(`${reason}\nNothing is lost: \`millrace failures retry ${file}\` goes on from here.`);
  const isLeft =
    action === 'retry' && !(await failuresIn(controller, queues, options.where)[Symbol.asyncIterator]().next()).done;
  return reason !== undefined || isLeft ? EXIT_FAILED : 0;
}

export async function failures(action: FailureAction, file: string, options: FailureOptions): Promise<number> {
  if (!existsSync(file))
    throw new UserError('invalid', 'unreadable_flow', `Cannot read the flow ${file}: there is no such file.`);
  if (!existsSync(options.data)) {
    say(`No failures are held: there is no data folder at ${options.data}.`);
    return 0;
  }
  return withEngine(options, async (engine) => {
    const controller = engine.controller(file);
    const ledger = await controller.ledger();
    const isChosen = (queue: string): boolean =>
      options.processor === undefined || queue === heldQueue(options.processor);
    const queues = [...ledger.queues.keys()].filter((queue) => isHeldQueue(queue) && isChosen(queue));
    const changes = action === 'retry' || action === 'drop';
    // An earlier retry may have been cut short.
    if (changes && (queues.length > 0 || ledger.run?.state === 'reopened'))
      return settle(engine, action, file, queues, options);
    if (queues.length === 0) say('No failures are held.');
    await printLines(linesOf(failuresIn(controller, queues, options.where), action, options.json));
    return 0;
  });
}
