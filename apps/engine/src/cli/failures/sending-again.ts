import { setTimeout as sleep } from 'node:timers/promises';
import { isHeldQueue } from '@millrace/flow';
import type { Engine } from '../../engine.ts';
import { isRunnable, problemLines } from '../../flows/checked-file.ts';
import { loadController } from '../../headless/loading.ts';
import { say } from '../../log.ts';
import { queueEntries } from '../../runtime/commit/queue-items.ts';
import type { FlowController } from '../../runtime/control/flow-controller.ts';
import type { Run } from '../../runtime/runs/run.ts';
import { counted } from '../../wording.ts';
import { checkFlowFile, invokedAgain } from '../flow-file.ts';
import type { CommonOptions } from '../open-engine.ts';
import { watchRun } from '../watch-run.ts';

const POLL_MS = 100;
/** How long records may stand still in a flow that another process runs, before the command leaves them to it. */
const PATIENCE_MS = 15_000;

export interface AgainOptions extends CommonOptions {
  param: Record<string, string>;
  giveUpAfter: number;
}

/** Loads a flow under a run's own parameters, so that records go where the others went. Says why if it is invalid. */
export async function loadForRun(
  engine: Engine,
  file: string,
  run: Run | undefined,
  options: AgainOptions,
): Promise<FlowController | undefined> {
  const checked = await checkFlowFile(file, invokedAgain(run?.invocation, options.param), options, engine);
  if (isRunnable(checked)) return loadController(engine, checked, run?.invocation);
  for (const line of problemLines(checked)) say(line);
  say('Nothing was changed.');
  return undefined;
}

async function waitForOther(controller: FlowController): Promise<boolean> {
  for (let left = Number.NaN, since = 0; ; await sleep(POLL_MS)) {
    const { late, run } = await controller.ledger();
    if (late === 0 && run?.state !== 'reopened') return true;
    if (late !== left) [left, since] = [late, performance.now()];
    if (performance.now() - since < PATIENCE_MS) continue;
    say(`The running flow has not finished with them: ${counted(late, 'record')} still to go. It goes on by itself.`);
    return false;
  }
}

/** Waits until the flow has dealt with a change to its queues. Answers false, and says why, if it has not. */
export async function seeThrough(
  controller: FlowController,
  file: string,
  { giveUpAfter }: AgainOptions,
): Promise<boolean> {
  if (await controller.isElsewhere()) return waitForOther(controller);
  const { run, late } = await controller.ledger();
  if (!controller.isRunning && run?.state === 'open') {
    const waiting = late > 0 ? ` Nothing is sent until then: ${counted(late, 'record')} still to go.` : '';
    say(
      `The flow has an interrupted run. \`millrace run ${file}\` resumes it, as does starting it in the editor.${waiting}`,
    );
    return late === 0;
  }
  const reason = await watchRun(controller, giveUpAfter);
  if (reason) say(`${reason.message}\nNothing is lost: \`millrace failures retry ${file}\` goes on from here.`);
  return !reason;
}

/** Whether a retried or replayed record has failed, at any step, since the flow's queues had got to this place. */
export async function hasFailedSince({ storage }: FlowController, start: number): Promise<boolean> {
  for await (const { queue, place, item } of queueEntries(storage))
    if (isHeldQueue(queue) && place >= start && item.late) return true;
  return false;
}
