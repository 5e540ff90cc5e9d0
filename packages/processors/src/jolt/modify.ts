import { isJsonObject } from '@millrace/flow';
import {
  didYouMean,
  isScalar,
  type Json,
  type JsonObject,
  numberFromText,
  toValue,
  type Value,
} from '@millrace/records';
import { checkFirstArgument, FUNCTIONS } from './functions.ts';
import { compileKey, type Key, Rules } from './keys.ts';
import { below, type Evaluate, type Level, lookupOf, ROOT_SCOPE, readerOf, rootLevel, type Scope } from './paths.ts';
import { type Container, childOf, keysOf, type Run, type Transform } from './run.ts';
import { eachEntry, SpecError, splitAt } from './spec.ts';

/** Whether a place that has this may be written. */
type Mode = (present: Value | undefined) => boolean;

export const overwrite: Mode = () => true;
export const whereNull: Mode = (present) => present == null;
export const whereAbsent: Mode = (present) => present === undefined;

/** A key that starts with one of these has its own mode. */
const MODES = new Map([
  ['+', overwrite],
  ['~', whereNull],
  ['_', whereAbsent],
]);

/** Undefined if it has nothing to give. */
type Source = Evaluate<Value | undefined>;

function constant(value: Value): Source {
  return (_level, run) => run.copy(value, true);
}

function lookup(written: string, scope: Scope): Source | undefined {
  if (written === '@') return (level) => level.value;
  if (written[0] === '@') return lookupOf(written, scope);
  return written[0] === '^' ? readerOf(written.slice(1), scope, (_level, run) => run.context) : undefined;
}

function argumentTexts(list: string): string[] {
  const texts = [''];
  let depth = 0;
  for (const [token] of list.matchAll(/'[^']*'|./gs)) {
    depth += token === '(' ? 1 : token === ')' ? -1 : 0;
    if (token === ',' && depth === 0) texts.push('');
    else texts[texts.length - 1] += token;
  }
  if (depth !== 0) throw new SpecError('Its parentheses do not pair up.');
  return texts.map((text) => text.trim());
}

function literalOf(written: string): Value {
  if (/^'.*'$/s.test(written)) return written.slice(1, -1);
  if (/^(true|false)$/i.test(written)) return written.toLowerCase() === 'true';
  const [, sign, digits] = /^(?:\+|(-))?0*(\d+(?:\.\d+)?)$/.exec(written) ?? [];
  return digits ? numberFromText((sign ?? '') + digits) : written;
}

function call(written: string, scope: Scope): Source {
  const [, name, list] = /^=\s*(\w+)\s*(?:\((.*)\))?\s*$/s.exec(written) ?? [];
  if (!name) throw new SpecError(`"${written}" is not a call such as =toUpper or =concat(@(1,a),'-').`);
  const apply = FUNCTIONS.get(name);
  if (!apply) throw new SpecError(`There is no function ${name}. ${didYouMean(name, FUNCTIONS.keys())}`.trim());
  const texts = list === undefined ? ['@'] : argumentTexts(list);
  const [first = ''] = texts;
  if (!/^[@^]/.test(first)) checkFirstArgument(name, literalOf(first));
  const sources = texts.map((text) => lookup(text, scope) ?? constant(literalOf(text)));
  return (level, run) => {
    const given = sources.map((source) => source(level, run));
    return given.length === 1 && given[0] === undefined ? undefined : apply(given.map((it) => it ?? null));
  };
}

/** A list gives the first of its items that has something to give. */
function leafOf(spec: Json, scope: Scope): Source {
  const sources = (Array.isArray(spec) && spec.length > 0 ? spec : [spec]).map((each) => {
    if (typeof each !== 'string') return constant(toValue(each));
    return each[0] === '=' ? call(each, scope) : (lookup(each, scope) ?? constant(each));
  });
  return (level, run) => {
    for (const source of sources) {
      const value = source(level, run);
      if (value !== undefined) return run.copy(value);
    }
    return undefined;
  };
}

/** `write` puts a value in the level's place, if the mode allows. */
type Action = (level: Level, run: Run, write: (value: Value) => void) => void;

interface Rule {
  key: Key;
  isIndex: boolean;
  /** Its key ends in `?`, so it leaves alone what is absent. */
  needsValue: boolean;
  mode: Mode;
  action: Action;
}

function ruleOf(written: string, spec: Json, usual: Mode, scope: Scope): Rule {
  const own = MODES.get(written[0] ?? '');
  const needsValue = /(?<!\\)\?$/.test(written);
  const name = written.slice(own ? 1 : 0, needsValue ? -1 : undefined);
  if (/^[$#]/.test(name)) throw new SpecError(`A key cannot start with ${name[0]} here. Write \\\\${name[0]}.`);
  const index = /^\[(\d+)\]$/.exec(name)?.[1];
  const key = compileKey(index ?? name, scope);
  const inner = [key.stars, ...scope];
  const rule = { key, isIndex: index !== undefined, needsValue, mode: own ?? usual };
  if (isJsonObject(spec) && Object.keys(spec).length > 0) return { ...rule, action: descent(spec, usual, inner) };
  const source = leafOf(spec, inner);
  const action: Action = (level, run, write) => {
    const value = source(level, run);
    if (value !== undefined) write(value);
  };
  return { ...rule, action };
}

function descent(spec: JsonObject, mode: Mode, scope: Scope): Action {
  const all = eachEntry(spec, (keys, value) => splitAt('|', keys).map((key) => ruleOf(key, value, mode, scope)));
  const needsList = all.some(({ isIndex }) => isIndex);
  const needsObject = all.some(({ isIndex, key }) => !isIndex && key.written !== '*');
  if (needsList && needsObject) throw new SpecError('Keys of a list, such as [0], cannot stand beside names.');
  const rules = new Rules(all);
  const length = all.reduce(
    (most, { isIndex, needsValue, key }) => (isIndex && !needsValue ? Math.max(most, Number(key.written) + 1) : most),
    0,
  );

  function edit(container: Container, level: Level, run: Run): void {
    const given = Array.isArray(container) ? container.length : Infinity;
    if (Array.isArray(container)) run.pad(container, length);
    const visit = (rule: Rule, groups: string[]): void => {
      const [name = ''] = groups;
      const child = childOf(container, name);
      // The nulls that pad a list count as absent.
      const present = child === null && Number(name) >= given ? undefined : child;
      if (rule.needsValue && present === undefined) return;
      rule.action(below(level, groups, present), run, (value) => {
        if (rule.mode(present)) run.put(container, name, value);
      });
    };
    for (const [name, rule] of rules.literal) visit(rule, [name]);
    for (const name of rules.computed.length > 0 ? keysOf(container) : []) {
      // A pattern also gets the keys that were named, except where a list is defined.
      if (needsList && mode === whereAbsent && rules.literal.has(name)) continue;
      const found = rules.firstComputed(name, level, run);
      if (found) visit(...found);
    }
  }

  return (level, run, write) => {
    if (level.value == null && (needsList || needsObject)) {
      level.value = needsList ? [] : new Map();
      write(level.value);
    }
    const { value = null } = level;
    if (!isScalar(value) && !(Array.isArray(value) ? needsObject : needsList)) edit(value, level, run);
  };
}

export function modify(spec: JsonObject, mode: Mode): Transform {
  const action = descent(spec, mode, ROOT_SCOPE);
  return (input, run) => {
    action(rootLevel(input), run, () => {});
    return input;
  };
}
