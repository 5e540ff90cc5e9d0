import type { Matcher, RE2JS } from 're2js';
import { quote } from '../typed.ts';
import { memo } from './memo.ts';
import { onDemand } from './on-demand.ts';
import { checkLength, Refusal } from './refusal.ts';

const re2 = onDemand<typeof import('re2js')>('re2js');

const LONGEST_PATTERN = 10_000;
const POSIX = /^(ASCII|Alnum|Alpha|Blank|Cntrl|Digit|Graph|Lower|Print|Punct|Space|Upper|XDigit)$/;
const VERTICAL = '\\n-\\r\\x{85}\\x{2028}\\x{2029}';
const CLASSES: Record<string, string> = { '\\h': '\\t\\p{Zs}', '\\v': VERTICAL, '\\e': '\\x1b' };
const TOKEN =
  /\\Q.*?(?:\\E|$)|\\[pP]\{\w+\}|\\u[\da-fA-F]{4}|\\.|\(\?[a-zA-Z-]+[:)]|\(\?(?:[=!>]|<[=!])|[*+?}]\+|\[\^?\]?|&&|./gs;

function unsupported(what: string): never {
  throw new Refusal(`Regular expressions run in linear time, so they cannot have ${what}.`);
}

function translateEscape(token: string, inClass: boolean): string {
  const members = (list: string): string => (inClass ? list : `[${list}]`);
  if (/^\\[1-9k]$/.test(token)) unsupported(`a back-reference such as ${token}`);
  if (token.startsWith('\\u') && token.length === 6) return `\\x{${token.slice(2)}}`;
  // A backslash at the very end can only mean itself.
  if (token === '\\') return '\\\\';
  if (token === '\\R') return `(?:\\r\\n|[${VERTICAL}])`;
  if (token === '\\Z') return '\\z';
  if (CLASSES[token]) return members(CLASSES[token]);
  const [, letter, name] = /^\\([pP])\{(\w+)\}$/.exec(token) ?? [];
  if (!name) return token;
  if (POSIX.test(name)) return members(`[:${letter === 'P' ? '^' : ''}${name.toLowerCase()}:]`);
  return `\\${letter}{${name.replace(/^Is/, '').replace(/^(Alphabetic|Letter)$/, 'L')}}`;
}

/** Java's syntax as RE2's. What RE2 would read differently without a word is refused. */
function translate(pattern: string): string {
  let inClass = false;
  return pattern.replace(TOKEN, (token) => {
    if (token.startsWith('\\')) return translateEscape(token, inClass);
    if (inClass) {
      if (token === '&&' || token.startsWith('[')) {
        throw new Refusal('A character class cannot hold another. Write \\[ for a bracket.');
      }
      inClass = token !== ']';
      return token;
    }
    inClass = token.startsWith('[');
    if (/^\(\?<?[=!>]$/.test(token)) unsupported(`a look-around or atomic group such as ${token}...)`);
    if (/^[*+?}]\+$/.test(token)) unsupported(`the possessive quantifier ${token}`);
    // Case folding knows Unicode and lines end at \n anyway, and to RE2 the flag U means "lazy".
    return token.startsWith('(?') ? token.replace(/[uUd]/g, '').replace('(?)', '') : token;
  });
}

export const regexOf = memo((pattern: string): RE2JS => {
  if (pattern.length > LONGEST_PATTERN) throw new Refusal(`The pattern is over ${LONGEST_PATTERN} characters long.`);
  const { RE2JS, RE2JSException } = re2();
  try {
    return RE2JS.compile(translate(pattern));
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    throw new Refusal(`${quote(pattern)} is not a regular expression: ${error.message.replace(/^.*?: /, '')}.`);
  }
});

export function matchesWhole(text: string, pattern: string): boolean {
  return regexOf(pattern).testExact(text);
}

export function matchesPart(text: string, pattern: string): boolean {
  return regexOf(pattern).test(text);
}

function expand(replacement: string, match: Matcher): string {
  const groups = match.groupCount();
  let length = 0;
  return replacement.replace(/\\(.)|\$(\d+)|\$\{(\w+)\}/gs, (written, escaped, digits = '', name) => {
    if (escaped) return escaped;
    // As in Java, $12 is group 1 and then a 2 unless there are twelve groups.
    const used = Number(digits.slice(0, 2)) <= groups ? 2 : 1;
    const group = name ?? Number(digits.slice(0, used));
    if (name ? !Object.hasOwn(match.pattern().namedGroups(), name) : group > groups) {
      throw new Refusal(`The pattern has no group for ${written}. Write \\$ for a dollar sign.`);
    }
    const text = (match.group(group) ?? '') + digits.slice(used);
    length += text.length;
    checkLength(length);
    return text;
  });
}

/** The replacement may name groups as `$1` or `${name}`. */
export function replaceMatches(text: string, pattern: string, replacement: string, most = Infinity): string {
  const match = regexOf(pattern).matcher(text);
  let result = '';
  let end = 0;
  for (let count = 0; count < most && match.find(); count++) {
    result += text.slice(end, match.start()) + expand(replacement, match);
    end = match.end();
    checkLength(result.length);
  }
  return result + text.slice(end);
}
