import {
  type Flow,
  type FlowProcessor,
  type FlowService,
  isJsonObject,
  own,
  type ProcessorType,
  type ServiceType,
  type SettingHints,
  soleParameter,
} from '@millrace/flow';
import type { Json } from '@millrace/records';
import { formatCount } from '../ui/format.ts';
import { humanize, serviceName } from './catalogue.ts';

/** A list as its items, and an object as the names of its fields. */
function words(value: Json | undefined): string[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value)) return value.slice(0, 10).flatMap(words);
  return isJsonObject(value) ? Object.keys(value) : [String(value)];
}

/** All before a file's name, unless that is only a pattern. */
const FOLDERS = /^.*[/\\](?=[^*/\\][^/\\]*$)/;

const brief = (value: Json | undefined): string => [...new Set(words(value))].join(', ');

/** One line with the settings that say most about a processor or service. */
export function keySettings(
  flow: Flow,
  { config }: FlowProcessor | FlowService,
  type: ProcessorType | ServiceType | undefined,
  { narrow = false } = {},
): string {
  const hints = (type?.config.properties ?? {}) as Record<string, (SettingHints & { default?: Json }) | undefined>;
  const shown = (name: string): string => {
    // Where one setting says it all, such as the URL to send to, its default is worth showing.
    const value = config[name] ?? (type?.keySettings.length === 1 ? hints[name]?.default : undefined);
    if (typeof value === 'number') return `${humanize(name).toLowerCase()} ${formatCount(value)}`;
    if (typeof value === 'boolean') return value ? humanize(name).toLowerCase() : '';
    if (typeof value !== 'string') return brief(value);
    if (hints[name]?.widget === 'service') return serviceName(flow, value);
    const text = brief(own(flow.parameters, soleParameter(value) ?? '')?.default ?? value);
    // A line that is cut short would lose a path's most telling part.
    return narrow && hints[name]?.widget === 'filePath' ? text.replace(FOLDERS, '') : text;
  };
  return (type?.keySettings ?? []).map(shown).filter(Boolean).join(' · ');
}
