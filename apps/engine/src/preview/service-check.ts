import { own } from '@millrace/flow';
import type { ServiceCheck } from '@millrace/flow/api';
import type { Deployment } from '../runtime/plan/deployment.ts';
import type { Host } from '../runtime/stage/contexts.ts';
import { UserError } from '../user-error.ts';
import { previewContexts } from './contexts.ts';

/** Tries a service's settings, stage by stage. */
export async function checkService(
  deployment: Deployment,
  id: string,
  host: Host,
  signal: AbortSignal,
): Promise<ServiceCheck> {
  const { flow, registry } = deployment;
  const service = own(flow.services, id);
  if (!service) throw new UserError('not_found', 'unknown_service', `The flow has no service "${id}".`);
  const definition = registry.services.get(service.type);
  const parsed = definition?.config.safeParse(service.config);
  const problem = deployment.errors.find(({ path }) => path[0] === 'services' && path[1] === id);
  if (!definition || !parsed?.success || problem) {
    return {
      ok: false,
      stages: [{ name: 'Settings', ok: false, message: problem?.message ?? 'They are not complete.' }],
    };
  }
  const contexts = previewContexts(deployment, host);
  signal.addEventListener('abort', () => contexts.abort());
  let stages: ServiceCheck['stages'];
  try {
    stages = await definition.check(parsed.data, contexts.of(id));
  } catch (error) {
    stages = [
      { name: 'Reach', ok: false, message: signal.aborted ? 'It took too long to answer.' : (error as Error).message },
    ];
  } finally {
    await contexts.close();
  }
  return {
    ok: stages.every(({ ok }) => ok),
    stages: stages.map((it) => ({ ...it, message: deployment.redact(it.message) })),
  };
}
