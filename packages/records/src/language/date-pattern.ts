import { quote } from '../typed.ts';
import { memo } from './memo.ts';
import { Refusal } from './refusal.ts';

/** A run of one letter, text that stands for itself, or a part in brackets that may be absent. */
export type DatePart = { letter: string; count: number } | string | DatePart[];

export const MONTHS = 'January February March April May June July August September October November December'.split(
  ' ',
);
export const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

const LETTERS = 'GyuYQqMLwWdDFEecahHkKmsSnAVzOXxZ';
/** Stand-alone forms, which English does not tell apart. */
const SAME_AS: Record<string, string> = { L: 'M', q: 'Q', c: 'e' };
const LONGEST_PATTERN = 200;

/** Reads a pattern of Java's DateTimeFormatter. */
export const datePatternOf = memo((pattern: string): DatePart[] => {
  const refuse = (why: string): never => {
    throw new Refusal(`${quote(pattern)} is not a date pattern such as yyyy-MM-dd'T'HH:mm: ${why}.`);
  };
  if (pattern.length > LONGEST_PATTERN) refuse('it is too long');
  const whole: DatePart[] = [];
  const open = [whole];
  for (const [token, letter, quoted] of pattern.matchAll(/([a-zA-Z])\1*|'((?:[^']|'')*)'|./gs)) {
    const parts = open.at(-1) ?? whole;
    if (letter && !LETTERS.includes(letter)) refuse(`${letter} means nothing, so put it in single quotes`);
    else if (letter) parts.push({ letter: SAME_AS[letter] ?? letter, count: token.length });
    else if (quoted !== undefined) parts.push(quoted.replaceAll("''", "'") || "'");
    else if (token === "'") refuse('a quote is never closed');
    else if (token === ']') open.pop();
    else if (token !== '[') parts.push(token);
    else {
      const optional: DatePart[] = [];
      parts.push(optional);
      open.push(optional);
    }
  }
  return whole;
});

/** Milliseconds since 1970. Unlike Date.UTC, it takes the year 50 for what it says. */
export function dayStart(year: number, monthIndex: number, day: number): number {
  return new Date(0).setUTCFullYear(year, monthIndex, day);
}
