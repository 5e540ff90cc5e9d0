// Java's regular expressions, for expressions where those can run them, and else for a Script.
import { Refusal, regexOf } from '@millrace/records/languages';
import { Unconvertible } from './conversion.ts';
import { piecesOf } from './expressions.ts';
import type { Part } from './part.ts';

const TOKEN = /\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]?|\(\?[a-zA-Z-]+[:)]|\(\?>|[*+?}]\+|./gs;
/** What JavaScript lacks, or would read in another way without a word. */
const JAVA_ONLY = /\\[AEGHNPQRVXZaehpvz]|\\x\{|^\(\?[a-zA-Z>-]|^[*+?}]\+$|^\[.*((?<!\\)\[|&&)|^\[\^?\]/;

const tokensOf = (pattern: string): string[] => pattern.match(TOKEN) ?? [];

export const literally = (text: string): string => text.replace(/[\\^$.|?*+()[\]{}]/g, '\\$&');

/** With a letter in the place of each expression, so that the rest can be examined. */
export function withoutExpressions(pattern: string): string {
  return piecesOf(pattern)
    .map((piece, at) => (at % 2 ? 'x' : piece))
    .join('');
}

/** As Java reads it with its flag x. */
export function withoutSpaces(pattern: string): string {
  return pattern.replace(/\\Q.*?(?:\\E|$)|\\.|\s|#[^\n]*/gs, (token) => (token[0] === '\\' ? token : ''));
}

const hasFlag = (flag: string, pattern: string): boolean =>
  tokensOf(pattern).some((token) => new RegExp(`^\\(\\?[a-zA-Z]*${flag}`).test(token));

/** How many groups it has, or why expressions cannot run it. */
export function groupsIn(part: Part, pattern: string): number | Refusal {
  part.around.spend(pattern.length * 10);
  try {
    return regexOf(part.around.references.filled(pattern)).groupCount();
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

export function checkPattern(part: Part, pattern: string): void {
  const refusal = groupsIn(part, pattern);
  if (refusal instanceof Refusal) throw new Unconvertible(`Its pattern cannot be used. ${refusal.message}`);
}

/** Whether it may match a line break. */
export function spansLines(pattern: string): boolean {
  return hasFlag('s', pattern) || /\\[nrsRWDvPpxu0AZz]|\[\^|[\r\n]/.test(pattern);
}

/** Java's `$` also matches before a line break that ends the text. */
export function ignoresLastBreak(pattern: string): boolean {
  return tokensOf(pattern).some((it) => it === '$' || it === '\\Z') && !hasFlag('s', pattern) && !hasFlag('m', pattern);
}

export function noteLineEnds(part: Part, pattern: string): void {
  const tokens = tokensOf(pattern);
  if ((tokens.includes('.') && !hasFlag('s', pattern)) || (tokens.includes('$') && hasFlag('m', pattern)))
    part.differs(
      'To its patterns, only \\n ends a line. The \\r before it in a Windows text is a character like any other.',
    );
}

/** JavaScript's source for the pattern. Throws Unconvertible, with `refusal`'s reason if JavaScript is no help. */
export function scriptRegex(part: Part, pattern: string, refusal: Refusal | number, flags = ''): string {
  const [start = '', leading = ''] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const tokens = tokensOf(pattern.slice(start.length));
  const source = tokens.map((it) => (it === '$' && !leading.includes('m') ? '(?=(?:\\r?\\n)?$)' : it)).join('');
  try {
    if (!/[#$]\{/.test(pattern) && !tokens.some((token) => JAVA_ONLY.test(token))) {
      const regex = new RegExp(source, [...new Set(leading + flags)].join(''));
      part.differs(
        "Its pattern runs as JavaScript's in a Script, whose time limit fails a record that takes too long.",
      );
      return String(regex);
    }
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  const reason = refusal instanceof Refusal ? refusal.message : 'Rewrite it as a Script.';
  throw new Unconvertible(`Its pattern cannot be used. ${reason}`);
}
