import { integerOf } from '../../language/numbers.ts';
import { checkLength, Refusal } from '../../language/refusal.ts';
import { matchesWhole, replaceMatches } from '../../language/regex.ts';
import { CUTS, type Item, isBlank, joined, padded, replaced, textOf } from '../../language/text.ts';
import { type ExpressionFunction, eager, lazy, ofText } from './define.ts';

function substring(subject: Item, from: Item, to?: Item): string {
  const text = textOf(subject);
  const [start = -1, end = -1] = [integerOf(from), to === undefined ? text.length : integerOf(to)];
  return start < 0 || end < start || end > text.length ? '' : text.slice(start, end);
}

function repeat(text: string, least: Item, most: Item = least): string {
  const [min = 0, max = 0] = [integerOf(least), integerOf(most)];
  if (min < 1 || max < min) throw new Refusal('The count must be 1 or more, and a maximum no less than the count.');
  checkLength(Math.max(1, text.length) * max);
  return text.repeat(min + Math.floor(Math.random() * (max - min + 1)));
}

function replaceByPattern(text: string, rules: Item): string {
  for (const rule of textOf(rules).split(',')) {
    const colon = rule.indexOf(':');
    if (colon >= 0 && matchesWhole(text, rule.slice(0, colon).trim())) return rule.slice(colon + 1).trim();
  }
  return text;
}

const pad = (name: string, side: 'padStart' | 'padEnd', where: string): ExpressionFunction =>
  ofText(`${name}(length, pad?)`, `Fills the ${where} up to a length, by default with _.`, (it, length, fill) =>
    padded(side, it, integerOf(length), textOf(fill)),
  );

const replaceRegex = (name: string, help: string, most?: number): ExpressionFunction =>
  ofText(`${name}(regex, replacement)`, `${help} $1 is its first group.`, (it, regex, by) =>
    regex === null ? it : replaceMatches(it, textOf(regex), textOf(by), most),
  );

export const text: ExpressionFunction[] = [
  ofText('toUpper()', 'In capitals.', (it) => it.toUpperCase()),
  ofText('toLower()', 'In small letters.', (it) => it.toLowerCase()),
  ofText('trim()', 'Without white space at either end.', (it) => it.trim()),
  eager('length()', 'How many characters it has.', (it) => textOf(it).length),
  eager('append(text)', 'Adds text at the end.', (it, more) => joined([textOf(it), textOf(more)], '')),
  eager('prepend(text)', 'Adds text at the start.', (it, more) => joined([textOf(more), textOf(it)], '')),
  eager('substring(from, to?)', 'From one position up to another. Empty if either is out of range.', substring),
  ...CUTS.map(([name, help, cut]) => eager(`${name}(mark)`, help, (it, mark) => cut(textOf(it), textOf(mark)))),
  ofText('replace(search, replacement)', 'Replaces every occurrence of a text.', (it, search, by) =>
    search === null ? it : replaced(it, textOf(search), textOf(by)),
  ),
  replaceRegex('replaceFirst', 'Replaces the first match.', 1),
  replaceRegex('replaceAll', 'Replaces every match.'),
  lazy('replaceNull(otherwise)', 'Another value if it is null.', (otherwise) => (it, scope) => it ?? otherwise(scope)),
  lazy(
    'replaceEmpty(otherwise)',
    'Another value if it is null or only white space.',
    (otherwise) => (it, scope) => (isBlank(it) ? otherwise(scope) : it),
  ),
  ofText(
    'replaceByPattern(rules)',
    "The text of the first rule that matches: 'a.*:first, b.*:second'.",
    replaceByPattern,
  ),
  pad('padLeft', 'padStart', 'start'),
  pad('padRight', 'padEnd', 'end'),
  ofText('repeat(count, maximum?)', 'Repeats it, or with a maximum, a random number of times.', repeat),
  lazy('evaluateELString()', 'Evaluates the expressions that its text holds.', () => (it, scope) => {
    if (!scope.evaluateText) throw new Refusal('Text that is being evaluated cannot evaluate more text.');
    return it === null ? null : scope.evaluateText(textOf(it), scope);
  }),
  ofText('toString()', 'As text.', (it) => it),
];
