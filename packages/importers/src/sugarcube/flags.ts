import { parseQueryFlag, QUERY_FLAG_FORM } from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import { ImportRefusal } from '../importer.ts';

/** What a Sugarcube command line says. */
export interface Flags {
  config?: string;
  plugins?: string[];
  queries: JsonObject[];
  queryFiles: string[];
  /** By dotted name, such as `mongodb.uri` or `marker`. */
  options: Map<string, string>;
}

const SHORT = new Map([
  ['-c', 'config'],
  ['-p', 'plugins'],
  ['-Q', 'query'],
  ['-q', 'queries'],
  ['-M', 'marker'],
  ['-C', 'cache'],
  ['-d', 'debug'],
]);

const isFlag = (word: string): boolean => /^--?[a-z]/i.test(word);

function refuse(message: string): never {
  throw new ImportRefusal('bad_flag', message);
}

/** Each flag's long name and value. A flag with none is `true`, and `--no-name` is `false`. */
function* namedValues(words: string[]): Iterable<[name: string, value: string | undefined]> {
  for (let at = 0; at < words.length; at++) {
    const word = words[at] as string;
    if (!isFlag(word))
      refuse(`"${word}" belongs to no flag. Name a config file with -c, and repeat -Q for each query.`);
    const [, flag = word, attached] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    const name = flag.startsWith('--') ? flag.slice(2) : (SHORT.get(flag) ?? refuse(`Sugarcube has no flag ${flag}.`));
    const next = words[at + 1];
    if (attached !== undefined) yield [name, attached];
    else if (name.startsWith('no-')) yield [name.slice(3), 'false'];
    else if (next === undefined || isFlag(next)) yield [name, undefined];
    else yield [name, words[++at]];
  }
}

export function readFlags(words: string[]): Flags {
  const flags: Flags = { queries: [], queryFiles: [], options: new Map() };
  for (const [name, given] of namedValues(words)) {
    const value = (): string => given ?? refuse(`The flag for ${name} needs a value.`);
    if (name === 'config') flags.config = value();
    else if (name === 'plugins') flags.plugins = [...(flags.plugins ?? []), value()];
    else if (name === 'queries') flags.queryFiles.push(value());
    else if (name !== 'query') flags.options.set(name, given ?? 'true');
    else flags.queries.push(parseQueryFlag(value()) ?? refuse(`-Q ${value()} is no query. ${QUERY_FLAG_FORM}`));
  }
  return flags;
}

const PIECE = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\]+)/gs;
const WORD = new RegExp(`(?:${PIECE.source})+|\\S`, 'gs');

/** The flags of a pasted command line, split as a shell would. Nothing is expanded. */
export function pastedFlags(text: string): string[] {
  const words = Array.from(text.replace(/\\\r?\n/g, ' ').matchAll(WORD), ([word]) => {
    if (/^['"\\]$/.test(word)) refuse('The command has a quote that is never closed.');
    return word.replace(
      PIECE,
      (_, single, double, escaped, bare) => single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? escaped ?? bare,
    );
  });
  return words.slice(Math.max(0, words.findIndex(isFlag)));
}
