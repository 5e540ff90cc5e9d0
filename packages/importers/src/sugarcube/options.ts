import { isJsonObject } from '@millrace/flow';
import { formatPath, isNumber, type Json, type JsonObject, stringify } from '@millrace/records';
import { ImportRefusal } from '../importer.ts';

const VARIABLE = /^SUGARCUBE_(.+)$/;

/** A pipeline's options by dotted name. It notes which were asked for, so that the report can name the others. */
export class Options {
  private readonly values = new Map<string, Json>();
  private readonly asked = new Set<string>();

  /** Flags beat environment variables, which beat the config. */
  constructor(config: JsonObject, environment: Record<string, string | undefined>, flags: Map<string, string>) {
    for (const [group, value] of Object.entries(config)) {
      if (!isJsonObject(value)) this.values.set(group, value);
      else for (const [name, item] of Object.entries(value)) this.values.set(`${group}.${name}`, item);
    }
    for (const [variable, value] of Object.entries(environment)) {
      const name = VARIABLE.exec(variable)?.[1]?.toLowerCase().replaceAll('__', '.');
      if (name && value !== undefined) this.values.set(name, value);
    }
    for (const [name, value] of flags) this.values.set(name, value);
  }

  value(name: string): Json | undefined {
    this.asked.add(name);
    return this.values.get(name) ?? undefined;
  }

  text(name: string): string | undefined {
    const value = this.value(name);
    if (value === undefined || value === '') return undefined;
    return typeof value === 'string' || isNumber(value) ? String(value) : this.refuse(name, 'text');
  }

  count(name: string, least = 1): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    return Number.isInteger(Number(text)) && Number(text) >= least
      ? Number(text)
      : this.refuse(name, `a whole number from ${least}`);
  }

  isOn(name: string, fallback = false): boolean {
    const text = String(this.value(name) ?? fallback).toLowerCase();
    return /^(true|false|1|0)$/.test(text) ? text === 'true' || text === '1' : this.refuse(name, 'true or false');
  }

  /** Given as a list, or as text with commas. */
  list(name: string): string[] {
    const items = [this.value(name) ?? []]
      .flat()
      .map((item) => (typeof item === 'string' ? item : this.refuse(name, 'a list of names')));
    return items.flatMap((item) => item.split(',').map((part) => part.trim())).filter(Boolean);
  }

  /** A list of dotted paths, as a flow spells them. */
  fields(name: string): string[] {
    return this.list(name).map((path) => formatPath(path.replace(/\[(\d+)\]/g, '.$1').split('.')));
  }

  /** All that starts with `GROUP.`. */
  group(group: string): JsonObject {
    const names = [...this.values.keys()].filter((name) => name.startsWith(`${group}.`));
    return Object.fromEntries(names.map((name) => [name.slice(group.length + 1), this.value(name) ?? null]));
  }

  unasked(): string[] {
    return [...this.values.keys()].filter((name) => !this.asked.has(name));
  }

  private refuse(name: string, wanted: string): never {
    throw new ImportRefusal(
      'bad_option',
      `${name} must be ${wanted}, but it is ${stringify(this.values.get(name)).slice(0, 80)}.`,
    );
  }
}
