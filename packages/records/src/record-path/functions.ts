import { stringify } from '../json-text.ts';
import { OPERATIONS, ROUND_HELP, round } from '../language/arithmetic.ts';
import { binary, bytesOf, charsetOf, fromBase64, hasherOf, namedUuid, namespaceOf } from '../language/bytes.ts';
import { formatDate } from '../language/format-date.ts';
import { type Definition, define, FunctionTable } from '../language/functions.ts';
import { fromNumeric, integerOf, operandOf, storable } from '../language/numbers.ts';
import { IncompleteDate, instantOf, parseDate } from '../language/parse-date.ts';
import { Refusal } from '../language/refusal.ts';
import { matchesPart, matchesWhole, regexOf, replaceMatches } from '../language/regex.ts';
import { type Field, membersOf, stepFrom } from '../language/selection.ts';
import { CUTS, isTrue, joined, padded, readJson, replaced, textOf } from '../language/text.ts';
import { zoneOf } from '../language/zone.ts';
import type { Value } from '../value.ts';

/** `current` is what `.` means, and `root` what `/` means. */
export type Select = (current: Field, root: Field) => Field[];

type Build = (...given: Select[]) => Select;
type PathFunction = Definition<Build>;
type Present = Exclude<Value, null>;

const YES: Field[] = [{ value: true }];
const NO: Field[] = [{ value: false }];

export const verdict = (isSo: boolean): Field[] => (isSo ? YES : NO);
export const holds = (fields: Field[]): boolean => fields.some(({ value }) => isTrue(value));

/** A function of all that each argument selects. Undefined selects nothing. */
function ofAll(signature: string, help: string, run: (...selected: Field[][]) => Value | undefined): PathFunction {
  return define<Build>(signature, help, (...given) => (current, root) => {
    const value = run(...given.map((select) => select(current, root)));
    return value === undefined ? [] : [{ value }];
  });
}

/** A function of each value that its first argument selects, and of the first that each other one selects. */
function ofEach(signature: string, help: string, run: (...values: Value[]) => Value | undefined): PathFunction {
  return define<Build>(signature, help, (subject, ...others) => (current, root) => {
    const rest = others.map((select) => select(current, root)[0]?.value ?? null);
    return stepFrom(subject(current, root), (field) => {
      const value = run(field.value ?? null, ...rest);
      return value === undefined ? [] : [{ value, name: field.name }];
    });
  });
}

/** Null selects nothing. */
function ofPresent(signature: string, help: string, run: (value: Present, ...rest: Value[]) => Value | undefined) {
  return ofEach(signature, help, (value, ...rest) => (value === null ? undefined : run(value, ...rest)));
}

function filter(signature: string, help: string, passes: (...values: Value[]) => boolean): PathFunction {
  const each = ofEach(signature, help, passes);
  const build: Build = (...given) => {
    const select = each.build(...given);
    return (current, root) => verdict(holds(select(current, root)));
  };
  return { ...each, build, isTest: true };
}

function textFilter(signature: string, help: string, passes: (text: string, other: string) => boolean): PathFunction {
  return filter(signature, help, (a, b) => a !== null && b !== null && passes(textOf(a), textOf(b)));
}

const valuesOf = (selected: Field[][]): Value[] => selected.flat().map(({ value }) => value ?? null);
const printed = (value: Value): string => (value === null ? 'null' : textOf(value));

function pairs(selected: Field[][], change: (value: Value) => Value): Value {
  if (selected.length % 2) throw new Refusal('Give a value after each name.');
  const object = new Map<string, Value>();
  for (let at = 0; at < selected.length; at += 2) {
    object.set(printed(selected[at]?.[0]?.value ?? null), change(selected[at + 1]?.[0]?.value ?? null));
  }
  return object;
}

function arithmetic(name: string, operation: keyof typeof OPERATIONS): PathFunction {
  const [help, run] = OPERATIONS[operation];
  return ofPresent(`${name}(a, b)`, help, (a, b) => (b === null ? undefined : storable(run(a, b))));
}

/** NiFi's date functions answer whatever they cannot use with the value as it was. */
function orUnchanged(value: Value, change: () => Value | undefined): Value {
  try {
    return (value === null ? undefined : change()) ?? value;
  } catch (error) {
    if (error instanceof Refusal && !(error instanceof IncompleteDate)) return value;
    throw error;
  }
}

const pad = (name: string, side: 'padStart' | 'padEnd', where: string): PathFunction =>
  ofEach(
    `${name}(text, length, pad?)`,
    `Fills the ${where} up to a length, by default with _.`,
    (text, length, fill) => (text === null ? null : padded(side, textOf(text), integerOf(length), textOf(fill))),
  );

const filters = [
  textFilter('contains(text, part)', 'Whether the text has the part in it.', (text, part) => text.includes(part)),
  textFilter('startsWith(text, part)', 'Whether the text starts with the part.', (text, part) => text.startsWith(part)),
  textFilter('endsWith(text, part)', 'Whether the text ends with the part.', (text, part) => text.endsWith(part)),
  textFilter('containsRegex(text, regex)', 'Whether some of the text matches.', matchesPart),
  textFilter('matchesRegex(text, regex)', 'Whether all of the text matches.', matchesWhole),
  filter('isEmpty(text)', 'Whether it is null or has no characters.', (text) => textOf(text) === ''),
  filter('isBlank(text)', 'Whether it is null or only white space.', (text) => textOf(text).trim() === ''),
  { ...ofAll('not(condition)', 'The opposite of a comparison or filter.', (it) => !holds(it)), isTest: true },
];

const text = [
  ofPresent('substring(text, from, to)', 'From one position up to another. -1 is the end.', (value, from, to) => {
    const whole = textOf(value);
    const [start, end] = [from, to].map(integerOf).map((at) => (at && at < 0 ? whole.length + 1 + at : at));
    return start === undefined || end === undefined ? undefined : whole.slice(Math.max(0, start), Math.max(0, end));
  }),
  ...CUTS.map(([name, help, cut]) => ofPresent(`${name}(text, mark)`, help, (it, at) => cut(textOf(it), textOf(at)))),
  ofPresent('replace(text, search, replacement)', 'Replaces every occurrence of a text.', (it, search, by) =>
    search === null || by === null ? it : replaced(textOf(it), textOf(search), textOf(by)),
  ),
  ofPresent(
    'replaceRegex(text, regex, replacement)',
    'Replaces every match. $1 is its first group.',
    (it, regex, by) => (regex === null || by === null ? it : replaceMatches(textOf(it), textOf(regex), textOf(by))),
  ),
  ofAll('concat(...values)', 'All values as one text. Null is written as null.', (...selected) =>
    joined(valuesOf(selected).map(printed), ''),
  ),
  ofAll('join(separator, ...values)', 'All values and list items, with a separator between.', (between, ...selected) =>
    joined(valuesOf(selected).flat().map(printed), textOf(between[0]?.value)),
  ),
  ofEach('trim(text)', 'Without white space at either end.', (it) => textOf(it).trim()),
  ofEach('toUpperCase(text)', 'In capitals.', (it) => textOf(it).toUpperCase()),
  ofEach('toLowerCase(text)', 'In small letters.', (it) => textOf(it).toLowerCase()),
  pad('padLeft', 'padStart', 'start'),
  pad('padRight', 'padEnd', 'end'),
];

const conversions = [
  ofEach('toDate(text, pattern, zone?)', 'Reads a date. What does not fit stays as it is.', (it, pattern, zone) =>
    orUnchanged(it, () => parseDate(textOf(it), textOf(pattern), textOf(zone))?.toValue()),
  ),
  ofEach(
    'format(date, pattern, zone?)',
    'Writes a date as text. What is no date stays as it is.',
    (it, pattern, zone) =>
      orUnchanged(it, () => {
        const instant = instantOf(it, textOf(zone));
        return instant && formatDate(instant, textOf(pattern), textOf(zone));
      }),
  ),
  ofPresent('toString(value, charset?)', 'As text. Binary is decoded, by default as UTF-8.', (it, charset) => {
    const bytes = bytesOf(it);
    return bytes ? charsetOf(textOf(charset ?? 'UTF-8')).decode(bytes) : textOf(it);
  }),
  ofPresent('toBytes(text, charset)', 'As binary.', (it, charset) =>
    binary(charsetOf(textOf(charset)).encode(textOf(it))),
  ),
  ofPresent('base64Encode(value)', 'Text or binary in Base64.', (it) => {
    const bytes = bytesOf(it);
    return bytes ? binary(Buffer.from(bytes.toString('base64'))) : Buffer.from(textOf(it)).toString('base64');
  }),
  ofPresent('base64Decode(value)', 'The text or binary that Base64 stands for.', (it) => {
    const bytes = bytesOf(it);
    return bytes ? binary(fromBase64(bytes.toString())) : charsetOf('UTF-8').decode(fromBase64(textOf(it)));
  }),
  ofPresent('escapeJson(value)', 'As JSON text.', (it) => stringify(it)),
  ofPresent(
    'unescapeJson(text, asRecord?, deep?)',
    'The value that JSON text spells. The flags change nothing.',
    (it) => readJson(textOf(it)),
  ),
  ofPresent('hash(text, algorithm)', 'The hex digest by MD2, MD5, SHA, SHA-256 or their kin.', (it, algorithm) =>
    hasherOf(textOf(algorithm))(textOf(it)),
  ),
  ofPresent('uuid5(text, namespace?)', 'A UUID that is always the same for this text.', (it, namespace) =>
    namedUuid(5, textOf(it), namespace),
  ),
];

const numbers = [
  arithmetic('add', 'sum'),
  arithmetic('subtract', 'difference'),
  arithmetic('multiply', 'product'),
  arithmetic('divide', 'quotient'),
  arithmetic('divideWhole', 'wholeQuotient'),
  ofPresent('round(number, places?)', ROUND_HELP, round),
  ofPresent('toNumber(value)', 'The number that text spells, or the milliseconds of a date.', (it) =>
    storable(fromNumeric(operandOf(it))),
  ),
];

const structure = [
  ofEach('replaceNull(value, otherwise)', 'The value, or another if it is null.', (it, otherwise) => it ?? otherwise),
  ofAll('coalesce(...values)', 'The first that is not null.', (...selected) =>
    valuesOf(selected).find((it) => it !== null),
  ),
  ofAll('count(path)', 'How many values a path selects. A list is one.', (selected) => selected.length),
  define<Build>(
    'fieldName(path)',
    'The names of the selected fields.',
    (select) => (current, root) =>
      select(current, root).map(({ name, parent }) => ({
        value: (parent?.parent && Array.isArray(parent.value) ? parent.name : name) ?? 'root',
      })),
  ),
  define<Build>(
    'anchored(root, path)',
    'A path read from each object at another path.',
    (anchors, select) => (current, root) => {
      const objects = stepFrom(anchors(current, root), (it) => (Array.isArray(it.value) ? membersOf(it) : [it]));
      return stepFrom(objects, (anchor) => (anchor.value == null ? [] : select(anchor, anchor)));
    },
  ),
  ofAll('arrayOf(...values?)', 'A list of all values.', (...selected) => valuesOf(selected)),
  ofAll('recordOf(name, value, ...more?)', 'An object of names and values.', (...all) => pairs(all, (it) => it)),
  ofAll('mapOf(name, value, ...more?)', 'An object of names and values as text.', (...all) => pairs(all, printed)),
];

export const pathFunctions = new FunctionTable<Build>(
  { Filters: filters, Text: text, Conversions: conversions, Numbers: numbers, Structure: structure },
  { regex: regexOf, zone: zoneOf, charset: charsetOf, algorithm: hasherOf, namespace: namespaceOf },
);
