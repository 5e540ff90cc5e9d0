import { followRun, type Unfinished } from '../headless/follow-run.ts';
import { say } from '../log.ts';
import type { FlowController } from '../runtime/control/flow-controller.ts';
import { formatCount } from '../wording.ts';
import { stopRequested } from './signals.ts';

async function showProgress(controller: FlowController): Promise<void> {
  const { processors, rate, queued, held } = await controller.status();
  const read = controller.deployment.sources().reduce((sum, id) => sum + (processors[id]?.in ?? 0), 0);
  const line = `${formatCount(read)} read, ${formatCount(rate)}/s, ${formatCount(queued)} queued, ${formatCount(held)} failed`;
  // The cursor goes back to the start, so that data on the same terminal overwrites the line.
  process.stderr.write(`\x1b[K${line}\r`);
}

/** Follows a flow on the terminal until it ends by itself. Answers why it cannot go on, if it does not. */
export function watchRun(controller: FlowController, giveUpAfterMs: number): Promise<Unfinished | undefined> {
  const onTick = process.stderr.isTTY ? () => void showProgress(controller) : undefined;
  return followRun(controller, { giveUpAfterMs, say, onTick, stop: stopRequested().then(() => 'Interrupted.') });
}
