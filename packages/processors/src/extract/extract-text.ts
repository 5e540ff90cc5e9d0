import { type FieldPath, parsePath, RecordError, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { Refusal, regexOf } from '@millrace/records/languages';
import { byFieldName, defineProcessor, setting } from '@millrace/sdk';
import { z } from 'zod';
import { checkNames, extractionSettings, textIn } from './extraction.ts';

const MOST_MATCHES = 100_000;

const regex = z
  .string()
  .min(1)
  .meta({ placeholder: 'Regular expression' })
  .transform((text, context) => {
    try {
      const compiled = regexOf(text);
      const names = Object.entries<number>(compiled.namedGroups()).sort(([, a], [, b]) => a - b);
      return { compiled, names, groups: compiled.groupCount() };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      context.addIssue(error.message);
      return z.NEVER;
    }
  });

type Regex = z.output<typeof regex>;
/** The whole match, and then its groups. One that took no part is null. */
type Match = (string | null)[];

const config = z
  .strictObject({
    pattern: setting(
      regex.optional(),
      'Pattern',
      'Each named group sets the field of its name, as in (?<level>\\w+): (?<message>.*).',
    ),
    select: setting(
      byFieldName(regex).default({}),
      'Fields by pattern',
      "Each field gets its pattern's first group, or with none the whole match.",
      { keyTitle: 'Field' },
    ),
    all: setting(z.boolean().default(false), 'Every match', 'Each field gets a list, with an item for every match.'),
    ...extractionSettings(),
  })
  .superRefine(({ pattern, select, into }, context) => {
    const names = Object.keys(select);
    if (into === 'fields') checkNames(names, 'select', context);
    if (pattern ? pattern.names.length === 0 : names.length === 0) {
      const message = 'Give a pattern with a named group, such as (?<code>\\d+), or add a field by pattern.';
      context.addIssue({ code: 'custom', path: ['pattern'], message });
    }
  });

type Config = z.output<typeof config>;

/** A match of no characters, which `(.*)` has at every line's end, is none. */
function matchesOf({ compiled, groups }: Regex, text: string, wantsAll: boolean): Match[] {
  const matcher = compiled.matcher(text);
  const matches: Match[] = [];
  while (matcher.find()) {
    if (matcher.end() > matcher.start()) matches.push(Array.from({ length: groups + 1 }, (_, at) => matcher.group(at)));
    if (!wantsAll) break;
    if (matches.length > MOST_MATCHES)
      throw new RecordError('too_many_matches', `A pattern matches over ${MOST_MATCHES} times. Split the text first.`);
  }
  return matches;
}

function* attributesOf(
  name: string | undefined,
  { names, groups }: Regex,
  matches: Match[],
): Iterable<[string, Match[0] | undefined]> {
  if (name !== undefined)
    yield* [
      [name, matches[0]?.[Math.min(groups, 1)]],
      [`${name}.0`, matches[0]?.[0]],
    ] as [string, string][];
  for (const [at, match] of matches.entries()) {
    for (const [group, number] of names)
      yield [`${name === undefined ? '' : `${name}.`}${group}${at > 0 ? `.${at}` : ''}`, match[number]];
    for (let number = 1; name !== undefined && number <= groups; number++)
      yield [`${name}.${at * groups + number}`, match[number]];
  }
}

function start({ pattern, select, all, field, into }: Config) {
  const searches = [...(pattern ? [[undefined, pattern] as const] : []), ...Object.entries(select)].map(
    ([name, it]) => {
      const fields = (): [FieldPath, number][] =>
        name === undefined ? it.names.map(([group, at]) => [[group], at]) : [[parsePath(name), Math.min(it.groups, 1)]];
      return { name, regex: it, fields: into === 'fields' ? fields() : [] };
    },
  );

  function extract(batch: StepBatch, index: number): void {
    const text = textIn(batch, index, field) ?? '';
    let isMatched = false;
    for (const { name, regex: it, fields } of searches) {
      const matches = matchesOf(it, text, all);
      if (matches.length === 0) continue;
      isMatched = true;
      for (const [path, group] of fields) {
        const values: Value[] = matches.map((match) => match[group] ?? null);
        batch.set(index, path, all ? values : (values[0] ?? null));
      }
      if (into === 'attributes')
        for (const [key, value] of attributesOf(name, it, matches)) if (value) batch.setAttribute(index, key, value);
    }
    if (!isMatched) batch.route(index, 'unmatched');
  }

  return { onBatch: (batch: StepBatch): void => batch.each((index) => extract(batch, index)) };
}

export const extractText = defineProcessor<Config>({
  type: 'ExtractText',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'regex',
  summary: 'Takes fields from a text by regular expressions.',
  description:
    "Patterns have Java's syntax, as in expressions, and match anywhere in the text. A pattern that does not match, " +
    'or matches no characters, sets nothing. Values are text: UpdateRecord converts them.\n\n' +
    'As attributes, a pattern named `x` also sets `x.0` to the whole match, `x.1` and on to its groups, counting on ' +
    'through later matches, and `x.NAME` to a named group. An empty group sets no attribute.',
  keywords: ['regex', 'regular expression', 'pattern', 'parse', 'log', 'grok', 'capture', 'match'],
  keySettings: ['pattern', 'select'],
  config,
  relationships: {
    success: 'Records in which a pattern matched, with its values.',
    unmatched: 'Records in which none did, or that have no text, unchanged.',
    failure: 'The field is a list or an object, or a value could not be placed.',
  },
  examples: [
    {
      title: 'Parse the lines of a log',
      config: { pattern: '^(?<level>[A-Z]+) (?<message>.*)', select: { order: 'order (\\d+)' } },
      input: [{ text: 'WARN order 17 is late' }, { text: '---' }],
      output: {
        success: [{ text: 'WARN order 17 is late', level: 'WARN', message: 'order 17 is late', order: '17' }],
        unmatched: [{ text: '---' }],
      },
    },
    {
      title: 'List the tags in a note',
      config: { field: 'note', select: { tags: '#(\\w+)' }, all: true },
      input: [{ note: 'New #green and #oolong teas' }],
      output: { success: [{ note: 'New #green and #oolong teas', tags: ['green', 'oolong'] }] },
    },
  ],
  reads: ({ field }) => field.reads,
  start,
});
