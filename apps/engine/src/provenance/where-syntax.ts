import { type FieldPath, PathError, parsePath } from '@millrace/records';

export type Operator = '=' | '!=' | '<' | '<=' | '>' | '>=';

/** One thing that a search asks of a record. With no path, any field may have the value. */
export interface Term {
  path?: FieldPath;
  operator: Operator;
  text: string;
  /** Quotes ask for text only. */
  isQuoted: boolean;
}

const QUOTED = /^"(.*)"$|^'(.*)'$/s;
const OPERATOR = /[!<>=]=|[<>=]/;
/** Quotes count only around a whole value, so that the one in `O'Brien` opens nothing. */
const QUOTES_OR_JOINT = /(?<=^|[\s<>=])(?:"[^"]*"|'[^']*')(?=\s|$)|\s(and|or)(?=\s)/gi;

function termOf(value: string, operator: Operator = '=', path?: FieldPath): Term {
  const quoted = QUOTED.exec(value.trim());
  return { path, operator, text: quoted ? (quoted[1] ?? quoted[2] ?? '') : value.trim(), isQuoted: quoted !== null };
}

/** `path OPERATOR value`, if the text can be read so. */
function fieldTerm(text: string, operators: RegExp): Term | undefined {
  const found = operators.exec(text);
  if (!found) return undefined;
  const operator = found[0].startsWith('=') ? '=' : (found[0] as Operator);
  try {
    return termOf(text.slice(found.index + found[0].length), operator, parsePath(text.slice(0, found.index).trim()));
  } catch (error) {
    if (error instanceof PathError) return undefined;
    throw error;
  }
}

const partTerm = (text: string): Term => (!QUOTED.test(text.trim()) && fieldTerm(text, OPERATOR)) || termOf(text);

/** The texts between `and` and `or`, each with the word before it. */
function split(query: string): { joint: string; text: string }[] {
  const joints = [...query.matchAll(QUOTES_OR_JOINT)].filter(([, word]) => word);
  return [undefined, ...joints].map((joint, at) => ({
    joint: joint?.[0] ?? '',
    text: query.slice(joint ? joint.index + joint[0].length : 0, joints[at]?.index),
  }));
}

/** In `title = War and Peace`, the last word goes on with the value, and is no condition of its own. */
function continues(before: Term, next: Term): boolean {
  const isWords = ({ isQuoted, text }: Term): boolean => !isQuoted && Number.isNaN(Number(text));
  return before.path !== undefined && isWords(before) && next.path === undefined && !next.isQuoted;
}

/** Lists of terms that must all hold, of which one list must. `and` binds tighter than `or`. */
function alternativesOf(query: string): Term[][] {
  const parts: { joint: string; text: string; last: Term }[] = [];
  for (const { joint, text } of split(query)) {
    const [before, term] = [parts.at(-1), partTerm(text)];
    if (before && continues(before.last, term)) before.text += joint + text;
    else parts.push({ joint, text, last: term });
  }
  const alternatives: Term[][] = [];
  for (const { joint, text } of parts) {
    if (!/and/i.test(joint)) alternatives.push([]);
    alternatives.at(-1)?.push(partTerm(text));
  }
  return alternatives;
}

/**
 * The ways to read a search. A record matches if it meets all terms of any one. A value such as a URL has signs and
 * words of its own, so the search is also read as one value, and as one field with all after the first `=` as its value.
 */
export function readingsOf(query: string): Term[][] {
  const whole = fieldTerm(query, /=(=\s)?/);
  const readings = [[termOf(query)], ...(whole ? [[whole]] : []), ...alternativesOf(query.trim())];
  return [...new Map(readings.map((terms) => [JSON.stringify(terms), terms])).values()];
}
