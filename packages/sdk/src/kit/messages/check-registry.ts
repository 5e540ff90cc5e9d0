import type { CheckStages } from '../../contract/connection.ts';
import type { Context } from '../../contract/context.ts';
import { SchemaRegistry } from './registry.ts';
import type { RegistrySettings } from './settings.ts';

/** The last stage of "Test connection", if the settings name a registry. */
export async function checkRegistry(settings: RegistrySettings | undefined, context: Context): Promise<CheckStages> {
  if (!settings) return [];
  const [name, registry] = ['Schema registry', new SchemaRegistry(settings, context)];
  try {
    return [{ name, ok: true, message: `Subjects: ${(await registry.subjects()).length}.` }];
  } catch (error) {
    return [{ name, ok: false, message: (error as Error).message }];
  } finally {
    await registry.close();
  }
}
