import {
  extractSecrets,
  type Flow,
  type FlowProcessor,
  overridingVariable,
  own,
  storedAs,
  subFlowFile,
  withStored,
} from '@millrace/flow';
import { api } from '../../api/client.ts';
import { invalidate } from '../../api/queries.ts';
import { toastError } from '../../ui/index.ts';
import { catalogue } from '../catalogue.ts';
import { useNesting } from '../sub-flows/nesting.ts';
import { useWorkspace } from '../workspace.ts';
import { randomId } from './random-id.ts';

/** Values that the engine does not have yet. They wait in memory only. */
const unsent = new Set<{ flow: string; name: string; revision: string; body: { value: string } }>();
let sending: Promise<void> = Promise.resolve();

/** Resolves once the engine has every secret that was typed so far. */
export function sendSecrets(): Promise<void> {
  const send = async (): Promise<void> => {
    for (const secret of unsent) {
      await api('keepSecret', secret).catch((error: { status?: number }) => {
        // A refusal would come again, and keep every later Apply from going through.
        if (error.status === 404 || error.status === 409) unsent.delete(secret);
        throw error;
      });
      unsent.delete(secret);
      invalidate('testConnection', 'validateFlow', 'startSettings');
    }
  };
  sending = sending.then(send, send);
  return sending;
}

export function sendSecretsSoon(): void {
  if (unsent.size > 0) sendSecrets().catch(toastError);
}

/** Hands values to the engine, by their parameter. The flow that is answered names them; no other is changed by them. */
export function withSecretValues(flow: Flow, values: Record<string, string>): Flow {
  if (Object.keys(values).length === 0) return flow;
  const { id, createdAt } = useWorkspace.getState().saved;
  const named = withStored(flow, (name, { stored }) => {
    const value = own(values, name);
    if (value === undefined) return stored;
    const revision = randomId();
    unsent.add({ flow: id, name, revision, body: { value } });
    return storedAs({ flow: id, createdAt, name, revision }, value);
  });
  sendSecretsSoon();
  return named;
}

/** The secrets that are written out in a draft, and the draft without them. */
export function secretsIn(draft: Flow): ReturnType<typeof extractSecrets> {
  const { variables } = useWorkspace.getState().saved;
  const secretsOfStep = (step: FlowProcessor): string[] => {
    const id = Object.keys(draft.processors).find((it) => subFlowFile(step) && draft.processors[it] === step);
    const { parameters = {} } = own(useNesting.getState().subFlows, id ?? '')?.flow ?? {};
    return Object.keys(parameters).filter((name) => parameters[name]?.secret);
  };
  return extractSecrets(draft, catalogue(), {
    isTaken: (name) => overridingVariable(name, variables) !== undefined,
    secretsOfStep,
  });
}
