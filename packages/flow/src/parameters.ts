import { type Json, stringify } from '@millrace/records';
import { isJsonObject } from './objects.ts';
import type { Place } from './problem.ts';
import type { Flow } from './schema.ts';

/** Each `##` before a brace is one literal `#`; one left over makes it a reference. */
const MENTION = /(?<!#)(#+)\{([^{}]{1,100})\}/g;

/** Replaces each `#{name}` and undoes each `##{`. `valueFor` is also told where in the text the reference is. */
export function fillText(text: string, valueFor: (name: string, offset: number) => string): string {
  return text.replace(MENTION, (_all, hashes: string, name: string, offset: number) => {
    return '#'.repeat(hashes.length >> 1) + (hashes.length % 2 ? valueFor(name, offset) : `{${name}}`);
  });
}

/** Text that `fillText` turns into this very text. */
export function escapeText(text: string): string {
  return text.replace(MENTION, (all, hashes: string) => hashes + all);
}

/** Has each reference name another parameter. */
export function renameInText(text: string, rename: (name: string) => string): string {
  return text.replace(MENTION, (all, hashes: string, name: string) =>
    hashes.length % 2 ? `${hashes}{${rename(name)}}` : all,
  );
}

/** The parameters that a text refers to. */
export function parametersIn(text: string): string[] {
  if (!text.includes('#{')) return [];
  return [...text.matchAll(MENTION)].filter(([, hashes = '']) => hashes.length % 2).map(([, , name = '']) => name);
}

export function referenceTo(name: string): string {
  return `#{${name}}`;
}

/** The parameter that a setting consists of, if it is exactly one. */
export function soleParameter(setting: Json | undefined): string | undefined {
  const name = typeof setting === 'string' ? parametersIn(setting)[0] : undefined;
  return name !== undefined && setting === referenceTo(name) ? name : undefined;
}

export function parameterText(value: Json): string {
  return typeof value === 'string' ? value : stringify(value);
}

export interface ParameterUse {
  name: string;
  path: Place;
}

/** Every reference in the flow's settings and schedules. */
export function parameterUses({ services, processors }: Flow): ParameterUse[] {
  const uses: ParameterUse[] = [];
  const visit = (value: unknown, path: Place): void => {
    if (typeof value === 'string') for (const name of new Set(parametersIn(value))) uses.push({ name, path });
    else if (Array.isArray(value)) for (const [index, item] of value.entries()) visit(item, [...path, index]);
    else if (isJsonObject(value)) {
      for (const [key, item] of Object.entries(value)) {
        const inner = [...path, key];
        visit(key, inner);
        visit(item, inner);
      }
    }
  };
  for (const [id, { config }] of Object.entries(services)) visit({ config }, ['services', id]);
  for (const [id, { config, schedule }] of Object.entries(processors)) visit({ config, schedule }, ['processors', id]);
  return uses;
}

/** The environment variables that give a parameter its value. `mongoUri` is read as `MONGO_URI` or `MONGOURI`. */
export function environmentNames(parameter: string): [string, ...string[]] {
  const spell = (name: string): string => `MILLRACE_PARAM_${name.replace(/[^\p{L}\p{N}]/gu, '_')}`;
  const words = parameter.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, '_');
  return [spell(words).toUpperCase(), spell(parameter).toUpperCase(), spell(parameter)];
}

/** Which of these environment variables gives a parameter its value, whatever is stored for it. */
export function overridingVariable(parameter: string, variables: readonly string[]): string | undefined {
  return environmentNames(parameter).find((variable) => variables.includes(variable));
}
