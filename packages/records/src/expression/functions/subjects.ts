import { randomBytes, randomUUID } from 'node:crypto';
import { Instant } from '../../language/instant.ts';
import { fromNumeric, integerOf, storable } from '../../language/numbers.ts';
import { matchesWhole } from '../../language/regex.ts';
import { type Item, joined, textOf } from '../../language/text.ts';
import type { Value } from '../../value.ts';
import { namesIn, readerOf, type Scope } from '../scope.ts';
import { type ExpressionFunction, eager, lazy } from './define.ts';
import { percentEncoded } from './encoding.ts';

/** What nextInt() counts on. An engine's threads must all be given the same `cell`, or numbers would repeat. */
export const sequence = { cell: new BigInt64Array(new SharedArrayBuffer(8)) };

function uri(...parts: Item[]): string {
  const [scheme, user, host, , path, query, fragment] = parts.map(textOf);
  const port = integerOf(parts[3]) ?? -1;
  const part = (before: string, text = '', unsafe = /[^\w.~!$&'()*+,;=:@/?[\]-]+/g): string =>
    text && before + percentEncoded(text, unsafe);
  const userInfo = user ? `${part('', user, /[^\w.~!$&'()*+,;=:-]+/g)}@` : '';
  const authority = host ? `//${userInfo}${part('', host, /[^\w.:[\]-]+/g)}${port < 0 ? '' : `:${port}`}` : '';
  const rest = part('', path, /[^\w.~!$&'()*+,;=:@/-]+/g) + part('?', query) + part('#', fragment);
  return (scheme ? `${scheme}:` : '') + authority + rest;
}

function subject(signature: string, help: string, run: (...given: Item[]) => Item): ExpressionFunction {
  return { ...eager(signature, help, (_, ...given) => run(...given)), startsExpression: true };
}

export const subjects: ExpressionFunction[] = [
  subject('literal(value)', 'The value itself.', (value) => value),
  subject('now()', 'The present time.', () => new Instant(Date.now())),
  subject('UUID()', 'A random UUID.', () => randomUUID()),
  subject('random()', 'A random whole number from 0 to 2^63 - 1.', () =>
    fromNumeric(randomBytes(8).readBigUInt64BE() >> 1n),
  ),
  subject('nextInt()', 'A number that goes up by one at each use, from 0 when the engine starts.', () =>
    Number(Atomics.add(sequence.cell, 0, 1n)),
  ),
  subject('getUri(scheme, user, host, port, path, query, fragment)', 'A URI made of its parts.', uri),
];

const named = (scope: Scope, names: Item[]): Value[] => names.map((name) => storable(readerOf(textOf(name))(scope)));

function matching(scope: Scope, patterns: Item[]): Value[] {
  const isWanted = (name: string): boolean => patterns.some((pattern) => matchesWhole(name, textOf(pattern)));
  return named(scope, namesIn(scope).filter(isWanted));
}

function delineated(_: Scope, [list = null, delimiter]: Item[]): Value[] {
  if (Array.isArray(list) || list === null) return list ?? [];
  const items = textOf(list).split(textOf(delimiter));
  // As in Java, empty items at the end do not count.
  return items.length === 1 ? items : items.slice(0, items.findLastIndex(Boolean) + 1);
}

function spreading(signature: string, help: string, run: (scope: Scope, given: Item[]) => Value[]): ExpressionFunction {
  return {
    ...lazy(
      signature,
      help,
      (...given) =>
        (_, scope) =>
          run(
            scope,
            given.map((evaluate) => evaluate(scope)),
          ),
    ),
    startsExpression: true,
    spreads: signature.startsWith('any') ? 'any' : 'all',
  };
}

function reducing(signature: string, help: string, run: (items: Value[], ...given: Item[]) => Item) {
  return {
    ...eager(signature, help, (it, ...given) => run(Array.isArray(it) ? it : [storable(it)], ...given)),
    reduces: true,
  };
}

export const manyValues: ExpressionFunction[] = [
  spreading('anyAttribute(...names)', 'Whether what follows holds for any of these.', named),
  spreading('allAttributes(...names)', 'Whether what follows holds for all of these.', named),
  spreading('anyMatchingAttribute(...regex)', 'Whether it holds for any whose name matches.', matching),
  spreading('allMatchingAttributes(...regex)', 'Whether it holds for all whose names match.', matching),
  spreading('anyDelineatedValue(list, delimiter)', 'Whether it holds for any item of a text or list.', delineated),
  spreading('allDelineatedValues(list, delimiter)', 'Whether it holds for all items of a text or list.', delineated),
  reducing('join(separator)', 'The values, or the items of a list, as one text.', (items, separator) =>
    joined(items.map(textOf), textOf(separator)),
  ),
  reducing(
    'count()',
    'How many values, or items of a list, are not null or false.',
    (items) => items.filter((it) => it !== null && it !== false).length,
  ),
];
