import { statSync } from 'node:fs';
import { register } from 'node:module';
import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import { builtIn } from '@millrace/processors';
import { type Definition, describeProcessor, describeService, madeBy, Registry } from '@millrace/sdk';
import { z } from 'zod';
import { UserError } from '../user-error.ts';
import type { HookSetting } from './plugin-hooks.ts';

const PREFIX = 'millrace-plugin:';

function refusal(name: string, code: string, why: string): UserError {
  return new UserError('invalid', code, `Cannot use the plug-in ${name}: ${why}`);
}

function specifierOf(name: string): string {
  const found = statSync(name, { throwIfNoEntry: false });
  if (found?.isFile()) return pathToFileURL(name).href;
  if (!name.startsWith('.') && !isAbsolute(name) && !name.includes(':')) return PREFIX + name;
  const why = found ? 'it is a folder. Name its main file, or install it with npm.' : 'there is no such file.';
  throw refusal(name, 'plugin_not_found', why);
}

async function exportsOf(name: string): Promise<unknown[]> {
  const specifier = specifierOf(name);
  try {
    return Object.values(await import(specifier));
  } catch (error) {
    const { code, message = String(error), stack = '' } = (error ?? {}) as NodeJS.ErrnoException;
    if (code === 'ERR_MODULE_NOT_FOUND' && message.includes(`'${name}'`)) {
      throw refusal(name, 'plugin_not_found', `there is no such file or package. Check the path, or npm install it.`);
    }
    const place = /file:\/\/[^\s)]+:\d+/.exec(stack)?.[0];
    const advice = code === 'ERR_UNKNOWN_FILE_EXTENSION' ? '. Compile it to JavaScript first.' : '';
    throw refusal(name, 'plugin_failed', `${message}${advice}${place ? ` (${place})` : ''}`);
  }
}

/** What a mistake in plain JavaScript would otherwise turn into an obscure fault, much later. */
const declared = z.object({
  type: z.string().regex(/^[A-Za-z][\w.-]*$/, 'Give a name of letters and digits, such as "RoundPrice"'),
  summary: z.string(),
  config: z.instanceof(z.ZodType, { error: 'Give a Zod schema, such as z.strictObject({})' }),
});
const declaredProcessor = declared.extend({
  form: z.enum(['source', 'step', 'stateful', 'sink'], 'Give "onRecord", "records", or a "form" with its functions'),
  effects: z.enum(['none', 'reads', 'writes']),
  category: z.enum(['source', 'transform', 'lookup', 'route', 'store']),
});

/** A registry with these definitions too. `name` says where they come from. */
export function withDefinitions(registry: Registry, name: string, definitions: readonly Definition[]): Registry {
  const [processors, services] = [new Map(registry.processors), new Map(registry.services)];
  for (const definition of new Set(definitions)) {
    if (madeBy(definition) === 'another copy') {
      const why = 'it brings its own copy of millrace. Have it `import` from "millrace", and do not bundle that.';
      throw refusal(name, 'plugin_invalid', why);
    }
    const isService = 'provides' in definition;
    const [issue] = (isService ? declared : declaredProcessor).safeParse(definition).error?.issues ?? [];
    if (issue) throw refusal(name, 'plugin_invalid', `"${issue.path.join()}" of ${definition.type}: ${issue.message}.`);
    const known = processors.get(definition.type) ?? services.get(definition.type);
    if (known && known !== definition) {
      throw refusal(name, 'plugin_type_taken', `there is a type "${definition.type}" already. Rename one of them.`);
    }
    try {
      if (isService) services.set(describeService(definition).type, definition);
      else processors.set(describeProcessor(definition).type, definition);
    } catch (error) {
      throw refusal(name, 'plugin_invalid', `${definition.type} cannot be described: ${(error as Error).message}`);
    }
  }
  return new Registry([...processors.values()], [...services.values()], registry.plugins);
}

/** The built-in types, and those that these files and packages export. Only an operator's words come here. */
export async function loadPlugins(names: readonly string[]): Promise<Registry> {
  if (names.length === 0) return builtIn;
  // The build puts every chunk in one folder with these two.
  register<HookSetting>(new URL('./plugin-hooks.js', import.meta.url), {
    data: {
      library: new URL('./index.js', import.meta.url).href,
      prefix: PREFIX,
      workingDirectory: pathToFileURL(`${process.cwd()}/`).href,
    },
  });
  let registry = new Registry([...builtIn.processors.values()], [...builtIn.services.values()], names);
  for (const name of names) {
    const definitions = (await exportsOf(name)).flat().filter((item): item is Definition => madeBy(item) !== undefined);
    if (definitions.length === 0) {
      throw refusal(name, 'plugin_empty', 'it exports nothing that defineProcessor or defineService made.');
    }
    registry = withDefinitions(registry, name, definitions);
  }
  return registry;
}
