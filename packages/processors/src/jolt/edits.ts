// The operations that need no paths: default, remove, cardinality and sort.
import { isJsonObject } from '@millrace/flow';
import { isScalar, type Json, type JsonObject, RecordError, toValue, type Value } from '@millrace/records';
import { type Container, childOf, isIndex, keysOf, type Run, type Transform } from './run.ts';
import { alphabetically, checkFixed, eachEntry, longestFirst, SpecError, starMatcher } from './spec.ts';

/** Gives a value, or what is absent, its defaults. */
type Fill = (value: Value | undefined, run: Run) => Value;

function fillOf(spec: Json, isList: boolean): Fill {
  if (!isJsonObject(spec)) {
    const fallback = toValue(spec);
    return (value, run) => value ?? run.copy(fallback, true);
  }
  const rules = eachEntry(spec, (written, value) => {
    checkFixed(written);
    const name = written.replace(/\[\]$/, '');
    const names = name === '*' ? undefined : name.split('|');
    if (isList && names && !names.every(isIndex)) throw new SpecError('The keys below a list are indexes, or *.');
    // Single names come first, since only they add keys. Then the fewer the choices, the earlier.
    return [{ name, names, rank: names?.length ?? Number.MAX_VALUE, fill: fillOf(value, name !== written) }];
  }).sort((a, b) => a.rank - b.rank || (a.rank > 1 ? alphabetically(a.name, b.name) : 0));
  return (value, run) => {
    const container = value ?? (isList ? [] : new Map());
    if (isScalar(container) || Array.isArray(container) !== isList) return container;
    for (const { names = keysOf(container), rank, fill } of rules) {
      for (const key of names) {
        const child = childOf(container, key);
        if (rank === 1 || child !== undefined) run.put(container, key, fill(child, run));
      }
    }
    return container;
  };
}

export function defaults(spec: JsonObject): Transform {
  const forObject = fillOf(spec, false);
  const fitsList = Object.keys(spec).every((key) => /^(\*|\d+(\|\d+)*)(\[\])?$/.test(key));
  const forList = fitsList && fillOf(spec, true);
  return (input, run) => {
    if (!Array.isArray(input)) return forObject(input, run);
    if (forList) return forList(input, run);
    throw new RecordError('jolt_failed', 'The operation "default" got a list, and its keys are not indexes or *.');
  };
}

export function remove(spec: JsonObject): Transform {
  const rules = eachEntry(spec, (alternatives, value) => {
    checkFixed(alternatives);
    if (value !== '' && !isJsonObject(value)) throw new SpecError('Give "" to remove it, or an object of its keys.');
    const inner = value === '' ? undefined : remove(value);
    return alternatives.split('|').map((key) => ({ key, match: starMatcher(key.split('*')), inner }));
  });
  const chosen = (container: Container, { key, match }: (typeof rules)[number]): string[] => {
    if (!key.includes('*')) return childOf(container, key) === undefined ? [] : [key];
    return key === '*' || !Array.isArray(container) ? keysOf(container).filter(match) : [];
  };
  return (input, run) => {
    if (isScalar(input)) return input;
    const gone = new Set<string>();
    for (const rule of rules) {
      for (const key of chosen(input, rule)) {
        if (rule.inner) run.put(input, key, rule.inner(childOf(input, key) ?? null, run));
        else gone.add(key);
      }
    }
    if (Array.isArray(input)) return input.filter((_, index) => !gone.has(String(index)));
    for (const key of gone) input.delete(key);
    return input;
  };
}

export function cardinality(spec: Json): Transform {
  if (spec === 'ONE') return (value) => (Array.isArray(value) ? (value[0] ?? null) : value);
  if (spec === 'MANY') return (value) => (Array.isArray(value) ? value : value === null ? [] : [value]);
  if (!isJsonObject(spec)) throw new SpecError('Give "ONE", "MANY", or an object of its keys.');
  const all = eachEntry(spec, (key, value) => {
    checkFixed(key);
    if (key === '@' && isJsonObject(value)) throw new SpecError('Give "ONE" or "MANY".');
    return [{ key, match: starMatcher(key.split('*')), apply: cardinality(value) }];
  });
  const itself = all.find(({ key }) => key === '@');
  const rules = all
    .filter((rule) => rule !== itself)
    .sort((a, b) => Number(a.key.includes('*')) - Number(b.key.includes('*')) || longestFirst(a.key, b.key));
  return (given, run) => {
    const value = itself ? itself.apply(given, run) : given;
    if (isScalar(value)) return value;
    for (const key of keysOf(value)) {
      const rule = rules.find(({ match }) => match(key));
      if (rule) run.put(value, key, rule.apply(childOf(value, key) ?? null, run));
    }
    return value;
  };
}

/** Keys that start with ~ come first. */
export function sortKeys(value: Value): Value {
  if (isScalar(value)) return value;
  if (Array.isArray(value)) return value.map(sortKeys);
  const entries = Array.from(value, ([key, item]) => [key, sortKeys(item)] as const);
  return new Map(entries.sort(([a], [b]) => Number(b[0] === '~') - Number(a[0] === '~') || alphabetically(a, b)));
}
