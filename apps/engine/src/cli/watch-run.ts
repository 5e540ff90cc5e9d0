import { queueOwner } from '@millrace/flow';
import type { FlowController } from '../runtime/flow-controller.ts';
import type { Trouble } from '../runtime/stage-runner.ts';
import { say } from './open-engine.ts';
import { counted, formatCount } from './output.ts';
import { stopRequested } from './signals.ts';

const TICK_MS = 250;

async function showProgress(controller: FlowController): Promise<void> {
  const { processors, rate, queued, held } = await controller.status();
  const read = controller.deployment.sources().reduce((sum, id) => sum + (processors[id]?.in ?? 0), 0);
  const line = `${formatCount(read)} read, ${formatCount(rate)}/s, ${formatCount(queued)} queued, ${formatCount(held)} failed`;
  // The cursor goes back to the start, so that data on the same terminal overwrites the line.
  process.stderr.write(`\x1b[K${line}\r`);
}

async function whyStalled(controller: FlowController): Promise<string> {
  const { deployment } = controller;
  const ledger = await controller.ledger();
  const blocked = ledger.waiting().filter((queue) => !deployment.enabled().includes(queueOwner(queue)));
  const waits = blocked.map(
    (queue) =>
      `${deployment.label(queueOwner(queue))} is disabled, with ${counted(ledger.total(queue).count, 'record')} waiting.`,
  );
  return `${waits.join(' ')} Enable it, or remove its connection. [processor_disabled]`;
}

/** Follows a flow on the terminal until it ends by itself. Answers why it cannot go on, if it does not. */
export async function watchRun(controller: FlowController, giveUpAfterMs: number): Promise<string | undefined> {
  let finish: (reason: string | undefined) => void = () => {};
  const finished = new Promise<string | undefined>((resolve) => {
    finish = resolve;
  });
  const onIdle = (): void => finish(undefined);
  const onTrouble = ({ processor, message, code, passing, since, tries }: Trouble): void => {
    const about = `${processor ? `${controller.deployment.label(processor)}: ` : ''}${message} [${code}]`;
    if (!passing) finish(about);
    else if (Date.now() - since >= giveUpAfterMs) finish(`Gave up after ${tries} tries. ${about}`);
    else if (tries === 1) say(`${about} Retrying.`);
  };
  const ticker = setInterval(() => {
    if (controller.isStalled) void whyStalled(controller).then(finish);
    else if (process.stderr.isTTY) void showProgress(controller);
  }, TICK_MS);

  controller.on('idle', onIdle).on('trouble', onTrouble);
  void stopRequested().then(() => finish('Interrupted.'));
  void controller.settled().then(() => controller.isRunning || onIdle());
  const reason = await finished;
  clearInterval(ticker);
  controller.off('idle', onIdle).off('trouble', onTrouble);
  if (reason !== undefined) await controller.close();
  return reason;
}
