import { type Catalogue, FILE_QUERY, isJsonObject } from '@millrace/flow';
import { closest, type Json, type JsonObject } from '@millrace/records';
import { ImportDraft } from '../draft.ts';
import { type Imported, type Importer, ImportRefusal } from '../importer.ts';
import { Chain, literal } from './chain.ts';
import { ConfigReader, parseConfig, type Surroundings } from './config-files.ts';
import { type Flags, pastedFlags, readFlags } from './flags.ts';
import { Options } from './options.ts';
import { PLUGINS } from './plugins.ts';

export type { Surroundings };

const MOST_PLUGINS = 1000;
const LOOPBACK = /(?<=https?:\/\/)(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?(?=[/"\s,;]|$)/gi;
const COMMAND = /^\s*(\$\s+)?((\S+\s+){0,2}\S*sugarcube\s+)?-(-[a-z]|[pcQq]\s)/;

const IN_EDITOR: Surroundings = {
  readFile(path) {
    const message = `It needs the file ${path}, which the editor cannot read. Use "millrace import sugarcube" in its folder.`;
    throw new ImportRefusal('unreadable_file', message);
  },
  rebase: (path) => path,
  environment: {},
};

/** A flow reaches this machine from a file's URL only if it names the host, so the import writes those down. */
function loopbackHostsIn(files: string[], surroundings: Surroundings): string[] {
  if (surroundings === IN_EDITOR) return [];
  return [...new Set(files.flatMap((file) => surroundings.readFile(file).match(LOOPBACK) ?? []))];
}

function rebased(query: Json, { rebase }: Surroundings): Json {
  const namesFiles = isJsonObject(query) && query.type === FILE_QUERY && typeof query.term === 'string';
  return namesFiles ? { ...query, term: rebase(query.term as string) } : query;
}

function standIn(chain: Chain): void {
  const { plugin, draft, options } = chain;
  const meant = closest(plugin, [...PLUGINS.keys()]);
  const why = `Millrace has no counterpart of this plugin${meant ? `, unless ${meant} is meant` : ''}. Replace or remove its placeholder: until then the flow does not run.`;
  const settings = literal(options.group(plugin.split('_')[0] as string));
  const inputs = chain.units.length > 0 ? chain.units : [chain.queries];
  chain.units = [chain.place(inputs, draft.placeholder(plugin, plugin, settings, why))];
}

interface Given {
  flags: Flags;
  /** A config that is not in a file. */
  config?: JsonObject;
  name?: string;
}

function convert({ flags, config, name }: Given, surroundings: Surroundings, catalogue: Catalogue): Imported {
  const reader = new ConfigReader(surroundings);
  const { queries: listed = [], ...rest } = flags.config ? reader.read(flags.config) : reader.extend(config ?? {});
  const given = new Map(flags.options);
  if (flags.plugins) given.set('plugins', flags.plugins.join());
  const options = new Options(rest, surroundings.environment, given);
  const plugins = options.list('plugins');
  if (plugins.length === 0) {
    throw new ImportRefusal(
      'no_plugins',
      'The pipeline has no plugins. Name them with -p, or under "plugins" in a config given with -c.',
    );
  }
  if (plugins.length > MOST_PLUGINS) {
    throw new ImportRefusal('too_large', `The pipeline has over ${MOST_PLUGINS} plugins. Import it in parts.`);
  }

  const draft = new ImportDraft('sugarcube', 'Sugarcube pipeline', options.text('name') ?? name ?? plugins.join(', '));
  draft.flow.description = `From the Sugarcube pipeline ${plugins.join(', ')}.`;
  const queries = [...[listed].flat(), ...flags.queries].map((query) => rebased(query, surroundings));
  const files = flags.queryFiles.map(surroundings.rebase);
  const settings = literal({ ...(queries.length > 0 && { queries }), ...(files.length > 0 && { files }) });
  const source = { id: draft.addProcessor({ type: 'Queries', name: 'Queries', config: settings }) };
  const loopbackHosts = loopbackHostsIn(flags.queryFiles, surroundings);
  const chain = new Chain(draft, options, source, { plugins, loopbackHosts, rebase: surroundings.rebase });
  for (const [at, plugin] of plugins.entries()) {
    Object.assign(chain, { plugin, later: plugins.slice(at + 1) });
    (PLUGINS.get(plugin) ?? standIn)(chain);
    if (PLUGINS.has(plugin)) draft.report('converted', plugin, 'It is part of the flow.');
  }
  chain.discardLooseEnds(catalogue);

  for (const list of reader.mixedLists) {
    const message =
      'Through "extends" this list took items of a parent\'s list, by position, as it did in Sugarcube. Check that you want them.';
    draft.report('differs', list, message);
  }
  if (files.length > 0 && surroundings.rebase('.') !== '.' && plugins.some((it) => /^(fs|csv)_/.test(it)))
    draft.report('differs', FILE_QUERY, "A relative pattern inside a query file starts at the flow's folder.");
  for (const option of options.unasked())
    draft.report('differs', option, 'No converted plugin reads this option, so it is left out.');
  return draft.finish(catalogue);
}

/** Converts the pipeline that Sugarcube would run with these arguments. Throws an ImportRefusal. */
export function importSugarcube(words: string[], surroundings: Surroundings, catalogue: Catalogue): Imported {
  return convert({ flags: readFlags(words) }, surroundings, catalogue);
}

/** A config, or a pasted command line. */
export const sugarcubeImporter: Importer = {
  recognises: (text) => COMMAND.test(text.slice(0, 1000)) || /"(plugins|extends)"\s*:\s*["[]/.test(text),
  convert: (text, catalogue, name) =>
    COMMAND.test(text.slice(0, 1000))
      ? importSugarcube(pastedFlags(text), IN_EDITOR, catalogue)
      : convert({ flags: readFlags([]), config: parseConfig(text, 'The config'), name }, IN_EDITOR, catalogue),
};
