import type { Property } from './model.ts';
import table from './properties.json' with { type: 'json' };

export interface KnownProperty {
  /** Its newest display name first, then its keys and older names. */
  names: string[];
  /** Undefined if it has none, or if NiFi's versions disagree. */
  defaultValue: string | undefined;
  /** Some of its other values. */
  choices: string[];
}

/**
 * NiFi's own properties, in versions 1.5 to 2.11. The table maps a list of types to their properties, and the names of
 * a property to its default and its other choices.
 */
const KNOWN = new Map<string, KnownProperty[]>();
for (const [types, properties] of Object.entries<Record<string, (string | null)[]>>(table)) {
  const known = Object.entries(properties).map(([names, [initial, ...choices]]) => {
    return { names: names.split('|'), defaultValue: initial ?? undefined, choices: choices.map(String) };
  });
  for (const type of types.split(' ')) KNOWN.set(type, [...(KNOWN.get(type) ?? []), ...known]);
}

/** Kafka's processors have the version of their client in their type, as in `ConsumeKafka_2_6`. */
export const unversioned = (type: string): string => type.replace(/(?<=Kafka(Record)?)_\d+_\d+$/, '');

export const knownProperties = (type: string): KnownProperty[] => KNOWN.get(unversioned(type)) ?? [];

/** Adds what exports leave out. None has all names of a property, and few have its default. */
export function described(type: string, property: Property): Property {
  const key = property.key.toLowerCase();
  const known = knownProperties(type).find(({ names }) => names.some((name) => name.toLowerCase() === key));
  if (!known || property.isDynamic) return property;
  return {
    ...property,
    isDynamic: false,
    aliases: known.names,
    displayName: property.displayName ?? known.names[0],
    defaultValue: property.defaultValue ?? known.defaultValue,
  };
}

/** Whether it is set to something other than its default. Empty text counts only where it switches a default off. */
function isChanged({ value, defaultValue = '' }: Property): boolean {
  return value !== undefined && value.toLowerCase() !== defaultValue.toLowerCase();
}

/** The sentence for the report, if any of these properties differs from its default. */
export function notCarriedOver(properties: Iterable<Property>): string | undefined {
  const names = [...properties].filter(isChanged).map(({ key, displayName }) => displayName ?? key);
  return names.length > 0 ? `These settings are not carried over: ${names.join(', ')}.` : undefined;
}
