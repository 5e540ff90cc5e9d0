import type { Json, JsonObject } from '@millrace/records';
import type { Catalogue, SettingHints } from './catalogue.ts';
import type { Place } from './problem.ts';
import type { Flow, FlowProcessor, FlowService } from './schema.ts';

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** Looks up a name that a user chose, so that `constructor` finds nothing inherited. */
export function own<Item>(map: Readonly<Record<string, Item>>, name: string): Item | undefined {
  return Object.hasOwn(map, name) ? map[name] : undefined;
}

function alternatives(schema: Json | undefined): JsonObject[] {
  if (!isJsonObject(schema)) return [];
  const options = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  if (!Array.isArray(options)) return [schema];
  return options.flatMap(alternatives).map((option) => ({ widget: schema.widget ?? null, ...option }));
}

/** What a JSON Schema allows at one place, with unions spread out. */
export class SettingSchema {
  private constructor(private readonly options: JsonObject[]) {}

  static of(schema: JsonObject | undefined): SettingSchema {
    return new SettingSchema(alternatives(schema));
  }

  at(...path: Place): SettingSchema {
    if (this.options.length === 0) return this;
    const descend = (options: JsonObject[], step: string | number): JsonObject[] =>
      options.flatMap(({ items, properties, additionalProperties }) => {
        if (typeof step === 'number') return alternatives(items);
        return alternatives((isJsonObject(properties) ? own(properties, step) : undefined) ?? additionalProperties);
      });
    return new SettingSchema(path.reduce(descend, this.options));
  }

  /** It takes any JSON, or nothing is known about it. */
  get open(): boolean {
    return this.options.length === 0 || this.options.some(({ type }) => type === undefined);
  }

  get keys(): string[] {
    return [...new Set(this.options.flatMap(({ properties }) => Object.keys(properties ?? {})))];
  }

  wants(...types: string[]): boolean {
    return this.options.some(({ type }) => [type].flat().some((one) => types.includes(one as string)));
  }

  takesText(text: string): boolean {
    return this.options.some(
      ({ type, const: only = text, enum: choices = [only] }) =>
        [type].flat().includes('string') && (choices as Json[]).includes(text),
    );
  }

  hint<Name extends keyof SettingHints | 'description'>(name: Name): (SettingHints & { description?: string })[Name] {
    return this.options.find((option) => option[name])?.[name] as never;
  }
}

/** A processor or a service: something with settings. */
export interface Part {
  section: 'processors' | 'services';
  id: string;
  item: FlowProcessor | FlowService;
  /** How messages name it. */
  label: string;
  /** Undefined if its type is unknown. */
  schema: SettingSchema | undefined;
}

export function labelOf(id: string, item: { name?: string } | undefined): string {
  return `"${item?.name || id}"`;
}

export function partsOf(flow: Flow, catalogue: Catalogue): Part[] {
  return (['services', 'processors'] as const).flatMap((section) =>
    Object.entries<Part['item']>(flow[section]).map(([id, item]) => {
      const type = catalogue[section].find((known) => known.type === item.type);
      return { section, id, item, label: labelOf(id, item), schema: type && SettingSchema.of(type.config) };
    }),
  );
}

/** A copy of the flow in which each processor and service is what `change` makes of it. */
export function mapParts(flow: Flow, catalogue: Catalogue, change: (part: Part) => Part['item']): Flow {
  const changed = partsOf(flow, catalogue).map((part) => ({ ...part, item: change(part) }));
  const section = (name: Part['section']): Record<string, Part['item']> =>
    Object.fromEntries(changed.filter((part) => part.section === name).map(({ id, item }) => [id, item]));
  return { ...flow, services: section('services'), processors: section('processors') };
}

export interface Leaf {
  value: Json;
  /** From the top of the settings. */
  path: Place;
  schema: SettingSchema;
}

/** A copy in which each scalar is what `change` makes of it, and each key what `rename` does. */
export function mapLeaves(
  { value, path, schema }: Leaf,
  change: (leaf: Leaf) => Json,
  rename: (key: string, path: Place) => string = (key) => key,
): Json {
  const visit = (item: Json, step: string | number): Json =>
    mapLeaves({ value: item, path: [...path, step], schema: schema.at(step) }, change, rename);
  if (Array.isArray(value)) return value.map(visit);
  if (!isJsonObject(value)) return change({ value, path, schema });
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [rename(key, [...path, key]), visit(item, key)]),
  );
}

export function settingsOf({ item, schema = SettingSchema.of(undefined) }: Part): Leaf {
  return { value: item.config, path: [], schema };
}

export function leavesOf(part: Part): Leaf[] {
  const leaves: Leaf[] = [];
  const visit = (leaf: Leaf): void => {
    const { value, path, schema } = leaf;
    const children = Array.isArray(value) ? value.entries() : isJsonObject(value) && Object.entries(value);
    if (!children) return void leaves.push(leaf);
    for (const [step, child] of children) visit({ value: child, path: [...path, step], schema: schema.at(step) });
  };
  visit(settingsOf(part));
  return leaves;
}
