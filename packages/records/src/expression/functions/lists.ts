import { integerOf } from '../../language/numbers.ts';
import { Refusal } from '../../language/refusal.ts';
import { type Item, isTrue, textOf } from '../../language/text.ts';
import { type ExpressionFunction, eager } from './define.ts';

function delimitedField(subject: Item, position: Item, ...options: Item[]): string {
  const [delimiter = ',', quoteMark = '"', escapeMark = '\\', strip] = options.map(textOf);
  if ([delimiter, quoteMark, escapeMark].some((mark) => [...mark].length !== 1)) {
    throw new Refusal('The delimiter, the quote and the escape must each be one character.');
  }
  const wanted = integerOf(position) ?? 0;
  const keepsMarks = !isTrue(strip);
  let [field, number, isQuoted, isEscaped] = ['', 1, false, false];
  for (const character of textOf(subject)) {
    const isMark = !isEscaped && (character === quoteMark || character === escapeMark);
    if (isMark && character === quoteMark) isQuoted = !isQuoted;
    if (character === delimiter && !isEscaped && !isQuoted) number++;
    else if (number === wanted && (keepsMarks || !isMark)) field += character;
    if (number > wanted) break;
    isEscaped = isMark && character === escapeMark && character !== quoteMark;
  }
  return field;
}

function ofItems(name: string, help: string, change: (items: string[]) => string[]): ExpressionFunction {
  return eager(`${name}(delimiter)`, help, (subject, between) => {
    const [text, delimiter] = [textOf(subject), textOf(between)];
    return delimiter === '' ? text : change(text.split(delimiter)).join(delimiter);
  });
}

export const lists: ExpressionFunction[] = [
  eager(
    'getDelimitedField(position, delimiter?, quote?, escape?, strip?)',
    'One cell of a CSV line, counted from 1.',
    delimitedField,
  ),
  ofItems('unique', 'Without repeated items.', (items) => [...new Set(items)]),
  ofItems('compactDelimitedList', 'Without empty items.', (items) => items.filter(Boolean)),
  ofItems('trimDelimitedList', 'Without empty items at either end.', (items) =>
    items.slice(items.findIndex(Boolean), items.findLastIndex(Boolean) + 1),
  ),
];
