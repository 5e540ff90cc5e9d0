import { isJsonObject, own, parseCommented } from '@millrace/flow';
import type { Json, JsonObject } from '@millrace/records';
import { ImportRefusal } from '../importer.ts';

const MOST_FILES = 200;

/** Where a pipeline is imported from. The editor has none of it. */
export interface Surroundings {
  /** A file's text, by its path from the working directory. Throws an ImportRefusal. */
  readFile(path: string): string;
  /** A path from the working directory, as the flow has to spell it. */
  rebase(path: string): string;
  environment: Record<string, string | undefined>;
}

export function parseConfig(text: string, name: string): JsonObject {
  let config: Json;
  try {
    config = parseCommented(text);
  } catch (error) {
    throw new ImportRefusal('invalid_json', `${name} cannot be read. ${(error as Error).message}`);
  }
  if (isJsonObject(config)) return config;
  throw new ImportRefusal('not_a_config', `${name} is no Sugarcube config, which is an object with "plugins".`);
}

/** Reads a config with all that it extends, just as Sugarcube does, so that the flow does what the pipeline did. */
export class ConfigReader {
  /** The lists that took items from a parent's list, which their authors seldom mean. */
  readonly mixedLists = new Set<string>();
  private files = 0;

  constructor(private readonly surroundings: Surroundings) {}

  read(path: string, children: string[] = []): JsonObject {
    if (children.includes(path)) {
      throw new ImportRefusal('extends_loop', `${[...children, path].join(' extends ')}. Remove one of these.`);
    }
    if (++this.files > MOST_FILES) throw new ImportRefusal('too_large', `It extends over ${MOST_FILES} files.`);
    return this.extend(parseConfig(this.surroundings.readFile(path), path), [...children, path]);
  }

  extend({ extends: parents = [], ...config }: JsonObject, children: string[] = []): JsonObject {
    return [parents]
      .flat()
      .reduce<JsonObject>(
        (over, parent) => this.merge(this.read(String(parent), children), over, []) as JsonObject,
        config,
      );
  }

  private merge(under: Json | undefined, over: Json, path: string[]): Json {
    if (Array.isArray(under) && Array.isArray(over)) {
      const items = [...over.map((item, at) => this.merge(under[at], item, path)), ...under.slice(over.length)];
      if (JSON.stringify(items) !== JSON.stringify(over)) this.mixedLists.add(path.join('.'));
      return items;
    }
    if (!isJsonObject(under) || !isJsonObject(over)) return over;
    const merged = Object.entries(over).map(([name, value]) => [
      name,
      this.merge(own(under, name), value, [...path, name]),
    ]);
    return { ...under, ...Object.fromEntries(merged) };
  }
}
