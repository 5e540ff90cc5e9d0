import { isJsonObject } from '@millrace/flow';
import { isScalar, type Json, type JsonObject, type Value } from '@millrace/records';
import { compileKey, type Key, Rules } from './keys.ts';
import {
  below,
  type Evaluate,
  keyReference,
  type Level,
  lookupOf,
  ROOT_SCOPE,
  rootLevel,
  type Scope,
  type Step,
  stepsOf,
} from './paths.ts';
import { type Container, childOf, keysOf, type Run, type Transform } from './run.ts';
import { eachEntry, SpecError, splitAt, unescaped } from './spec.ts';

/** `output` has the result as its only item, so that the root is a place like any other. */
type Action = (level: Level, run: Run, output: Value[], brought?: Value) => void;

/** What lands on a taken place joins it in a list. Nothing lands below a value of another kind than the path needs. */
function write(steps: Step[], given: Value, level: Level, run: Run, output: Value[]): void {
  const keys = steps.map(({ key }) => (key ? key(level, run) : ''));
  if (keys.includes(undefined)) return;
  let container: Container = output;
  let key = '0';
  for (const [at, step] of steps.entries()) {
    let next: Value | undefined = childOf(container, key);
    if (next == null) {
      next = step.isIndex ? [] : new Map();
      run.put(container, key, next);
    }
    if (isScalar(next) || Array.isArray(next) !== step.isIndex) return;
    container = next;
    key = step.key ? (keys[at] as string) : String((next as Value[]).length);
  }
  const [value, taken] = [run.copy(given), childOf(container, key)];
  if (Array.isArray(taken)) taken.push(value);
  else run.put(container, key, taken == null ? value : [taken, value]);
}

function writes(spec: Json, scope: Scope): Action {
  const paths = (spec === null ? [] : [spec].flat()).map((path) => {
    if (typeof path === 'string') return stepsOf(path, scope);
    throw new SpecError('Give the path to write to as text, a list of paths, or null to leave the value out.');
  });
  return (level, run, output, value = level.value ?? null) => {
    for (const steps of paths) write(steps, value, level, run, output);
  };
}

/** Makes an action count as a match of the level above, which `[#2]` reads. */
function counted(action: Action): Action {
  return (level, run, output) => {
    action(level, run, output);
    (level.above as Level).match.count++;
  };
}

function actionOf(spec: Json, scope: Scope): Action {
  return isJsonObject(spec) ? descent(spec, scope) : writes(spec, scope);
}

/** A key with `@`, `$` or `#` matches nothing: it brings a value of its own whenever its parent has matched. */
function sourceOf(written: string, spec: Json, scope: Scope): Action {
  const isBranch = isJsonObject(spec);
  if (isBranch && (written === '@' || written[0] === '$'))
    throw new SpecError(`Nothing can be matched below ${written}. Give it a path to write to.`);
  const isLookup = written[0] === '@';
  const plain = actionOf(spec, [isLookup ? (scope[0] ?? 0) : 0, ...scope]);
  const action = isBranch ? counted(plain) : plain;
  if (isLookup) {
    const find = written === '@' ? (level: Level) => level.value ?? null : lookupOf(written, scope);
    return (level, run, output) => {
      const value = find(level, run);
      if (value === undefined) return;
      action({ match: level.match, value: isBranch ? value : level.value, above: level }, run, output, value);
    };
  }
  const constant = unescaped(written.slice(1));
  const textOf: Evaluate<string> = written[0] === '$' ? keyReference(written, scope) : (_, run) => run.fill(constant);
  return (level, run, output) => {
    const text = textOf(level, run);
    action(below(level, [text], level.value), run, output, text);
  };
}

function descent(spec: JsonObject, scope: Scope): Action {
  if (Object.keys(spec).length === 0) throw new SpecError('An empty object matches nothing.');
  const sources: Action[] = [];
  const rules = new Rules(
    eachEntry(spec, (alternatives, value) =>
      splitAt('|', alternatives).flatMap((written): { key: Key; action: Action }[] => {
        if (/^[@$#]/.test(written)) {
          sources.push(sourceOf(written, value, scope));
          return [];
        }
        const key = compileKey(written, scope);
        return [{ key, action: counted(actionOf(value, [key.stars, ...scope])) }];
      }),
    ),
  );
  const { literal, computed, overlap } = rules;
  return (level, run, output) => {
    for (const source of sources) source(level, run, output);
    const { value } = level;
    if (value == null) return;
    const visit = (name: string, child: Value | undefined): void => {
      const named = literal.get(name);
      const [rule, groups = [name]] = named ? [named] : (rules.firstComputed(name, level, run) ?? []);
      rule?.action(below(level, groups, child), run, output);
    };
    // A single value is matched as if it were a key, which is how a spec tests it.
    if (isScalar(value)) return visit(String(value), undefined);
    // The order shows in lists that several values land in: the spec's if the keys allow, and else the input's.
    for (const name of overlap ? [] : literal.keys()) {
      const child = childOf(value, name);
      if (child !== undefined) visit(name, child);
    }
    for (const name of computed.length > 0 ? keysOf(value) : [])
      if (overlap || !literal.has(name)) visit(name, childOf(value, name));
  };
}

export function shift(spec: JsonObject): Transform {
  const action = descent(spec, ROOT_SCOPE);
  return (input, run) => {
    const output: Value[] = [];
    action(rootLevel(input), run, output);
    return output[0] ?? null;
  };
}
