import { queueOwner } from '@millrace/flow';
import type { Engine } from '../engine.ts';
import type { FlowController } from '../runtime/control/flow-controller.ts';
import type { Trouble } from '../runtime/stage/stage-runner.ts';
import { counted } from '../wording.ts';

const TICK_MS = 250;

export interface Following {
  giveUpAfterMs: number;
  say(line: string): void;
  onTick?(): void;
  /** Called before an unfinished run's work is stopped. */
  onEnd?(): void;
  /** Ends the wait, with this reason. */
  stop: Promise<string>;
}

/** Why a run cannot go on. The message shows the code, if there is one. */
export interface Unfinished {
  message: string;
  code?: string;
}

async function whyStalled(controller: FlowController): Promise<Unfinished> {
  const { deployment } = controller;
  const ledger = await controller.ledger();
  const blocked = ledger.waiting().filter((queue) => !deployment.enabled().includes(queueOwner(queue)));
  const waits = blocked.map(
    (queue) =>
      `${deployment.label(queueOwner(queue))} is disabled, with ${counted(ledger.total(queue).count, 'record')} waiting.`,
  );
  const code = 'processor_disabled';
  return { message: `${waits.join(' ')} Enable it, or remove its connection. [${code}]`, code };
}

/** Waits until a flow ends by itself. Answers why it cannot go on, if it does not. */
export async function followRun(
  controller: FlowController,
  { giveUpAfterMs, say, onTick, onEnd, stop }: Following,
): Promise<Unfinished | undefined> {
  let finish: (reason: Unfinished | undefined) => void = () => {};
  const finished = new Promise<Unfinished | undefined>((resolve) => {
    finish = resolve;
  });
  const onIdle = (): void => finish(undefined);
  const onTrouble = ({ processor, message, code, passing, since, tries }: Trouble): void => {
    const about = `${processor ? `${controller.deployment.label(processor)}: ` : ''}${message} [${code}]`;
    if (!passing) finish({ message: about, code });
    else if (Date.now() - since >= giveUpAfterMs) finish({ message: `Gave up after ${tries} tries. ${about}`, code });
    else if (tries === 1) say(`${about} Retrying.`);
  };
  const ticker = setInterval(() => {
    if (controller.isStalled) void whyStalled(controller).then(finish);
    else onTick?.();
  }, TICK_MS);

  controller.on('idle', onIdle).on('trouble', onTrouble);
  controller.troubles.forEach(onTrouble);
  void stop.then((message) => finish({ message }));
  void controller.settled().then(() => controller.isRunning || onIdle());
  const reason = await finished;
  clearInterval(ticker);
  onEnd?.();
  controller.off('idle', onIdle).off('trouble', onTrouble);
  if (reason !== undefined) await controller.close();
  return reason;
}

/** Until its caller has been told of it, a run that has ended counts as interrupted, and would be resumed. */
export async function markToldAtLast(engine: Engine, controller: FlowController): Promise<void> {
  const { store, keys } = controller.storage;
  const number = (await controller.ledger()).run?.number;
  engine.atLast(() => store.commit([[keys.untold]], [[keys.untold, number]]));
}
