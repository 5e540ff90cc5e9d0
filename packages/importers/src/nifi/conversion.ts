import type { JsonObject } from '@millrace/records';
import type { Processor } from './model.ts';
import type { Part } from './part.ts';

/** Why a part becomes a placeholder. The message is a sentence for the report. */
export class Unconvertible extends Error {}

export interface Step {
  type: string;
  /** Undefined settings are left out. */
  config: Record<string, JsonObject[string] | undefined>;
}

/** A processor that is added beside the converted one, where one of NiFi's does the work of several. */
export interface AddedStep extends Step {
  name: string;
}

/** What leaves by this relationship in NiFi is the processor's input, so what feeds the processor goes there too. */
export const ITS_INPUT = Symbol('its input');

/** What takes the place of one of NiFi's relationships. With an empty list, nothing goes that way. */
export type Outlet =
  | string
  | string[]
  | typeof ITS_INPUT
  /** Records go `from` the processor through the steps, and leave `by` the last. Both default to `success`. */
  | { from?: string | string[]; through: AddedStep[]; by?: string };

export interface Conversion extends Step {
  /** Records pass these steps on their way to it. */
  before?: AddedStep[];
  /** For a processor with several inputs: the one that gets what another sends by a relationship. */
  inputFrom?(from: Processor, relationship: string): string;
  /** By NiFi's relationship. Others keep their names. */
  outlets?: Record<string, Outlet>;
  /** Relationships whose records NiFi had no name for, and dropped. */
  discard?: string[];
  /** It has nothing to do, and only holds the original's place. */
  isIdle?: boolean;
  /** It is a source that needs no schedule. */
  isEndless?: boolean;
}

/** Throws Unconvertible. */
export type Converter = (part: Part) => Conversion;

export function passOn(outlets?: Conversion['outlets']): Conversion {
  return { type: 'UpdateAttribute', config: { set: {} }, outlets, isIdle: true };
}

export function settingsOf({ config }: Step): JsonObject {
  return Object.fromEntries(Object.entries(config).filter(([, value]) => value !== undefined)) as JsonObject;
}

/** Makes a record of only these fields. */
export function newRecord(set: JsonObject): Conversion {
  const pick = { name: 'Keep the new fields', type: 'Pick', config: { fields: Object.keys(set) } };
  return { type: 'UpdateRecord', config: { set }, outlets: { success: { through: [pick] } } };
}
