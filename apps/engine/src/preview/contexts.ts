import { Contexts, type Host } from '../runtime/contexts.ts';
import type { Deployment } from '../runtime/deployment.ts';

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
