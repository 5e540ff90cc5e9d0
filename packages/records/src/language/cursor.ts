import { type FieldPath, PathError } from '../path.ts';

const DEEPEST = 64;
const LONGEST_SOURCE = 100_000;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };
const QUOTED = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"/sy;

/** What a setting refers to, as far as its text shows. */
export interface Mentions {
  reads: FieldPath[];
  /** It may read the field that is being set. */
  usesCurrent: boolean;
}

/** A place in the text of a path or an expression. Patterns given to it must be sticky. */
export class Cursor {
  at = 0;

  constructor(
    readonly text: string,
    private readonly space: RegExp = /\s*/y,
    /** Where this text starts in the setting, if it is a quoted part of one. */
    readonly offset = 0,
    private depth = 0,
    readonly mentions: Mentions = { reads: [], usesCurrent: false },
  ) {
    if (text.length > LONGEST_SOURCE) this.fail(`This is longer than ${LONGEST_SOURCE} characters`);
  }

  column(at = this.at): number {
    return this.offset + at + 1;
  }

  fail(message: string, at = this.at): never {
    throw new PathError(message, this.column(at));
  }

  expected(what: string): never {
    const found = /^(\w+|.)/su.exec(this.text.slice(this.skipSpace()))?.[0];
    return this.fail(`Expected ${what}, but ${found ? `found ${JSON.stringify(found)}` : 'the text ends'}`);
  }

  /** Takes what the pattern matches right here, with no space before it. */
  adjacent(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    if (found !== undefined) this.at += found.length;
    return found;
  }

  skipSpace(): number {
    this.adjacent(this.space);
    return this.at;
  }

  match(pattern: RegExp): string | undefined {
    this.skipSpace();
    return this.adjacent(pattern);
  }

  sees(pattern: RegExp): boolean {
    pattern.lastIndex = this.skipSpace();
    return pattern.test(this.text);
  }

  take(token: string): boolean {
    const isThere = this.text.startsWith(token, this.skipSpace());
    if (isThere) this.at += token.length;
    return isThere;
  }

  expect(token: string, what = `"${token}"`): void {
    if (!this.take(token)) this.expected(what);
  }

  /** A quoted text. Unknown escapes keep their backslash, so that '\d' reaches a regular expression. */
  quoted(): string | undefined {
    if (!this.sees(/['"]/y)) return undefined;
    const written = this.adjacent(QUOTED) ?? this.fail('This quote is never closed');
    return written.slice(1, -1).replace(/\\([nrt'"\\])/g, (_, letter) => ESCAPES[letter] ?? letter);
  }

  /** Items between commas, up to and including `close`. */
  list<Item>(close: string, item: () => Item): Item[] {
    const items: Item[] = [];
    if (this.take(close)) return items;
    do items.push(item());
    while (this.take(','));
    this.expect(close, `"," or "${close}"`);
    return items;
  }

  nested<Parsed>(parse: () => Parsed): Parsed {
    if (++this.depth > DEEPEST) this.fail(`This is nested more than ${DEEPEST} deep`);
    const parsed = parse();
    this.depth--;
    return parsed;
  }

  inner(text: string, at: number): Cursor {
    return new Cursor(text, this.space, this.offset + at, this.depth, this.mentions);
  }
}
