import type { Deployment } from '../runtime/plan/deployment.ts';
import { Contexts, type Host } from '../runtime/stage/contexts.ts';

export function previewContexts(deployment: Deployment, host: Host): Contexts {
  return new Contexts(
    {
      services: deployment.flow.services,
      folder: deployment.folder,
      confinement: deployment.prepared.confinement,
      secrets: deployment.prepared.secrets,
      fileWriters: deployment.fileWriters,
      querySources: deployment.querySources,
    },
    deployment.registry,
    host,
  );
}
