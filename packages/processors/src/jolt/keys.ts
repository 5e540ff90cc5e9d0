import { type Evaluate, type Level, nameOf, type Scope } from './paths.ts';
import type { Run } from './run.ts';
import { checkFixed, hasSign, longestFirst, type Matcher, SpecError, splitAt, starMatcher, unescaped } from './spec.ts';

/** A key of a shift or modify spec that is matched against the input's keys. */
export type Key = { written: string; stars: number } & (
  | { kind: 'literal'; name: string }
  | { kind: 'reference'; name: Evaluate<string> }
  | { kind: 'pattern'; match: Matcher }
);

export function compileKey(written: string, scope: Scope): Key {
  checkFixed(written);
  const sign = ['@', '[', ']'].find((it) => hasSign(it, written));
  if (sign) throw new SpecError(`A key cannot have ${sign} here. Write \\\\${sign} for the sign itself.`);
  const texts = splitAt('*', written).map(unescaped);
  const stars = texts.length - 1;
  if (hasSign('&', written)) {
    if (stars > 0) throw new SpecError('A key cannot have both * and &.');
    // Spelled in full, so that &1 and &(1,0) rank alike.
    const full = written.replace(/&(\d*)(?![\d(])/g, (_all, levels: string) => `&(${levels || 0},0)`);
    return { kind: 'reference', written: full, stars, name: nameOf(written, scope) };
  }
  return stars > 0
    ? { kind: 'pattern', written, stars, match: starMatcher(texts) }
    : { kind: 'literal', written, stars, name: unescaped(written) };
}

/** The rules of one object of a spec, by how their keys match. */
export class Rules<Rule extends { key: Key }> {
  readonly literal = new Map<string, Rule>();
  /** In the order in which they are tried: references, then patterns. */
  readonly computed: Rule[];

  constructor(rules: Rule[]) {
    for (const rule of rules) if (rule.key.kind === 'literal') this.literal.set(rule.key.name, rule);
    this.computed = ['reference', 'pattern'].flatMap((kind) =>
      rules.filter(({ key }) => key.kind === kind).sort((a, b) => longestFirst(a.key.written, b.key.written)),
    );
  }

  /** Whether a key could match both a literal rule and a computed one. */
  get overlap(): boolean {
    const names = [...this.literal.keys()];
    return this.computed.some(({ key }) => names.some((name) => key.kind !== 'pattern' || key.match(name)));
  }

  firstComputed(name: string, level: Level, run: Run): [Rule, groups: string[]] | undefined {
    for (const rule of this.computed) {
      const { key } = rule;
      const groups =
        key.kind === 'pattern' ? key.match(name) : key.kind === 'reference' && key.name(level, run) === name && [name];
      if (groups) return [rule, groups];
    }
    return undefined;
  }
}
