import { own, parseDuration } from '@millrace/flow';
import { type Command, InvalidArgumentError, Option } from 'commander';

const mayRepeat = new WeakSet<Option>();

/** Marks an option whose parser gathers all of its values. */
export function repeatable(option: Option): Option {
  mayRepeat.add(option);
  return option;
}

/** Of an option that is given twice, the first value would be dropped without a word. */
export function refuseRepeats(command: Command): void {
  for (const option of command.options.filter((it) => it.required && !mayRepeat.has(it))) {
    const values = new Set<string>();
    command.on(`option:${option.name()}`, (value) => {
      if (values.add(value).size > 1)
        command.error(`error: option '${option.flags}' takes one value, and was given twice`);
    });
  }
  command.commands.forEach(refuseRepeats);
}

export function quantity(
  flags: string,
  description: string,
  parse: (text: string) => number | undefined,
  fallback: string,
): Option {
  return new Option(flags, description).default(parse(fallback), fallback).argParser((text) => {
    const amount = parse(text);
    if (amount === undefined) throw new InvalidArgumentError(`Write it like ${fallback}.`);
    return amount;
  });
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export function namedValues(flags: string, owner: string): Option {
  return repeatable(new Option(`${flags} <name=value>`, `${owner}'s value; repeat it for others`))
    .default({}, 'none')
    .argParser((text, earlier: Record<string, string>) => {
      const equals = text.indexOf('=');
      if (equals < 1) throw new InvalidArgumentError('Write it as name=value.');
      const [name, value] = [text.slice(0, equals), text.slice(equals + 1)];
      if ((own(earlier, name) ?? value) !== value)
        throw new InvalidArgumentError(`${name} has been given a value already.`);
      return { ...earlier, [name]: value };
    });
}

export const parameters = (): Option => namedValues('-p, --param', 'a parameter');

export function repeated<Item>(flags: string, description: string, parse: (text: string) => Item): Option {
  return repeatable(new Option(flags, `${description}; repeat it for others`))
    .default([], 'none')
    .argParser((text, earlier: Item[]) => [...earlier, parse(text)]);
}

export const conditions = (): Option =>
  repeated('--where <search>', 'a value, or a condition such as id=42 or "total > 100"', (text) => text);

export const ofRun = (): Option =>
  new Option('--run <number>', 'only the records of this run').argParser(wholeNumber(1, 1e9));

export const giveUpAfter = (): Option =>
  quantity('--give-up-after <duration>', 'how long to retry a server that is down', parseDuration, '10m');

export const examples = (...lines: string[]): string =>
  `\nExamples:\n${lines.map((line) => `  millrace ${line}`).join('\n')}`;

/** Takes the exit status of the command that ran. */
export type OnStatus = (status: number) => void;
