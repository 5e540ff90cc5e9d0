import { Fault, type ProcessorContext } from '@millrace/sdk';
import type { Engine } from '../engine.ts';
import { previewContexts } from '../preview/contexts.ts';
import type { Deployment } from '../runtime/plan/deployment.ts';

const TIMEOUT_MS = 60_000;

/** Lets a processor or service ask its server something outside a run. It throws only Faults, free of secrets. */
export async function asking<Answer>(
  engine: Engine,
  deployment: Deployment,
  id: string,
  ask: (context: ProcessorContext) => Answer | Promise<Answer>,
): Promise<Answer> {
  const contexts = previewContexts(deployment, engine.quietHost(deployment));
  const context = contexts.of(id);
  const timer = setTimeout(() => contexts.abort(), TIMEOUT_MS);
  try {
    return await ask(context);
  } catch (error) {
    if (context.signal.aborted) throw new Fault('timed_out', 'It took too long to answer.');
    const { code = 'unexpected', passing, remedy }: Partial<Fault> = error instanceof Fault ? error : {};
    throw new Fault(code, context.conceal((error as Error).message), { passing, remedy });
  } finally {
    clearTimeout(timer);
    await contexts.close();
  }
}
