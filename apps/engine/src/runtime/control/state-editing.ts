import type { State } from '@millrace/sdk';
import { UserError } from '../../user-error.ts';
import { DurableState } from '../commit/durable-state.ts';
import { fits } from '../runs/run.ts';
import type { FlowRuntime } from './flow-runtime.ts';

export interface StateEditor {
  state: State;
  /** Commits what has been set so far. The rest is committed when the edit returns, and dropped if it throws. */
  commit(): Promise<void>;
  /** Whether the processor was started, and had more to read. */
  wasReading: boolean;
  /** Has a source read on from its last position in the latest run, so that its outputs are added to, not replaced. */
  readAgain(): Promise<void>;
}

async function readAgain(runtime: FlowRuntime, source: string): Promise<void> {
  const { deployment, ledger, committer } = runtime;
  const { run } = ledger;
  const progress = ledger.sources.get(source);
  const refusal = (code: string, why: string): UserError =>
    new UserError('conflict', code, `${deployment.label(source)} ${why}`);
  if (!run || progress?.position === undefined || !progress.done) {
    throw refusal('run_unfinished', 'has not finished its latest run. Finish that first.');
  }
  if (!fits(run, deployment))
    throw refusal('other_parameters', 'last ran with other parameters. Use the command line.');
  await committer.commit({
    run: run.state === 'ended' ? { ...run, state: 'reopened' } : run,
    sources: [[source, { ...progress, done: false }]],
  });
}

/** Stops a processor for an edit of its state. The caller starts it again, and it goes on as after any stop. */
export async function editState<T>(
  runtime: FlowRuntime,
  processor: string,
  edit: (editor: StateEditor) => Promise<T>,
): Promise<T> {
  await runtime.arrange({ without: [processor] });
  const state = new DurableState(runtime.storage, processor);
  const commit = async (): Promise<void> => {
    const { writes, committed } = state.take();
    await runtime.committer.commit({ writes });
    committed();
  };
  const wasReading = runtime.started.has(processor) && runtime.ledger.sources.get(processor)?.done === false;
  const result = await edit({ state, commit, wasReading, readAgain: () => readAgain(runtime, processor) });
  await commit();
  return result;
}
