import { stringify } from '@millrace/records';
import type { Catalogue, SettingHints } from '../catalogue.ts';
import type { Flow, FlowProcessor } from '../schema.ts';

/** The names of a processor's settings that hold a service's id. */
export function serviceSettings({ type }: FlowProcessor, catalogue: Catalogue): string[] {
  const settings = catalogue.processors.find((known) => known.type === type)?.config.properties ?? {};
  return Object.entries(settings as Record<string, SettingHints>).flatMap(([name, { widget }]) =>
    widget === 'service' ? name : [],
  );
}

/** The ids of the processors that use a service. */
export function usersOfService(flow: Flow, service: string, catalogue: Catalogue): string[] {
  return Object.entries(flow.processors)
    .filter(([, processor]) => serviceSettings(processor, catalogue).some((name) => processor.config[name] === service))
    .map(([id]) => id);
}

export function usesParameter({ processors, services, connections }: Flow, name: string): boolean {
  return stringify([processors, services, connections]).includes(`#{${name}}`);
}
