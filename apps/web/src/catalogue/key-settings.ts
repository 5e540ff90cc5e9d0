import {
  type Flow,
  type FlowProcessor,
  type FlowService,
  own,
  type ProcessorType,
  type ServiceType,
  type SettingHints,
  soleParameter,
} from '@millrace/flow';
import { isNumber, type Json } from '@millrace/records';
import { formatCount, plural } from '../ui/format.ts';
import { serviceName } from './catalogue.ts';

function brief(value: Json | undefined): string {
  if (value === undefined || value === null) return '';
  if (Number.isSafeInteger(value)) return formatCount(value as number);
  if (typeof value !== 'object' || isNumber(value)) return String(value);
  if (!Array.isArray(value)) return Object.keys(value).join(', ');
  return value.some((item) => typeof item === 'object' && !isNumber(item))
    ? plural(value.length, 'item')
    : value.join(', ');
}

/** One line with the settings that say most about a processor or service. */
export function keySettings(
  flow: Flow,
  { config }: FlowProcessor | FlowService,
  type: ProcessorType | ServiceType | undefined,
): string {
  const hints = (type?.config.properties ?? {}) as Record<string, SettingHints | undefined>;
  const shown = (name: string): string => {
    const value = config[name];
    if (typeof value !== 'string') return brief(value);
    if (hints[name]?.widget === 'service') return serviceName(flow, value);
    return brief(own(flow.parameters, soleParameter(value) ?? '')?.default ?? value);
  };
  return (type?.keySettings ?? []).map(shown).filter(Boolean).join(' · ');
}
