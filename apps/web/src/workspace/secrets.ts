import { api } from '../api/client.ts';
import { invalidate } from '../api/queries.ts';
import { toastError } from '../ui/index.ts';
import { useWorkspace } from './store.ts';

/** Values that the engine does not have yet. They wait in memory only. */
const unsent = new Map<string, { flow: string; name: string; value: string }>();
let sending: Promise<void> = Promise.resolve();

/** Resolves once the engine has every secret that was typed so far. */
export function sendSecrets(): Promise<void> {
  const send = async (): Promise<void> => {
    for (const [key, secret] of unsent) {
      const { flow, name, value } = secret;
      await api('setSecret', { flow, name, body: { value } });
      if (unsent.get(key) === secret) unsent.delete(key);
      useWorkspace.setState(({ flowId, saved }) =>
        flowId === flow ? { saved: { ...saved, secretsSet: [...new Set([...saved.secretsSet, name])] } } : {},
      );
      invalidate('testService', 'validateFlow');
    }
  };
  sending = sending.then(send, send);
  return sending;
}

/** Hands values to the engine, by the name of their secret parameter. */
export function storeSecrets(values: Record<string, string>): void {
  const flow = useWorkspace.getState().flowId;
  for (const [name, value] of Object.entries(values)) unsent.set(`${flow}/${name}`, { flow, name, value });
  if (unsent.size > 0) sendSecrets().catch(toastError);
}
