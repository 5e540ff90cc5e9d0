import { addressOf, conceal, leavesOf, mapLeaves, partsOf, replaceUriPasswords, settingsOf } from '@millrace/flow';
import type { StartSettings } from '@millrace/flow/api';
import type { JsonObject } from '@millrace/records';
import type { Registry } from '@millrace/sdk';
import { catalogueFor } from './binding.ts';
import type { PreparedFlow } from './prepared-flow.ts';

/** Where each processor will read or write. Only the engine knows, since variables and steps give parameters. */
export function startSettings({ bound, secrets }: PreparedFlow, registry: Registry): StartSettings {
  const catalogue = catalogueFor(bound, registry);
  const shown = (text: string): string => {
    if (secrets.includes(text)) return addressOf(text) ?? '***';
    // A password such as `live` must not hide the database of that name.
    const hidden = replaceUriPasswords(text, () => '***');
    return hidden === text
      ? conceal(text, secrets)
      : conceal(
          hidden,
          secrets.filter((it) => !text.includes(`:${it}@`)),
        );
  };
  const processors = partsOf(bound, catalogue).filter(({ section }) => section === 'processors');
  const settings = processors.map((part) => {
    const { keySettings: keys = [], connection } =
      catalogue.processors.find(({ type }) => type === part.item.type) ?? {};
    const all = mapLeaves(settingsOf(part), ({ value }) => (typeof value === 'string' ? shown(value) : value));
    const config = Object.entries(all as JsonObject).filter(([name]) => keys.includes(name));
    const addresses = leavesOf(part).filter(
      ({ path: [name], schema }) =>
        (schema.hint('widget') === 'uri' || name === connection?.settings[0]) && !keys.includes(String(name)),
    );
    const { database } = all as JsonObject;
    const server = [
      addresses.map(({ value }) => shown(String(value))).join(', '),
      typeof database === 'string' && `database ${database}`,
    ];
    return [part.id, { config: Object.fromEntries(config), server: server.filter(Boolean).join(' · ') || undefined }];
  });
  return Object.fromEntries(settings);
}
