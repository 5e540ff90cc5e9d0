import { isObject, quote, RecordError, stringify, type Value, type ValueObject } from '@millrace/records';
import { checkDepth, MAX_DEPTH } from '@millrace/records/batch';
import { defineProcessor, setting } from '@millrace/sdk';
import { z } from 'zod';

const MOST_BYTES = 128 * 2 ** 20;
const LONGEST_LIST = 100_000;

const config = z.strictObject({
  separator: setting(z.string().min(1).max(8).default('.'), 'Separator', 'What stands between the parts of a name.'),
  lists: setting(
    z.enum(['keep', 'plain', 'spread']).default('keep'),
    'Lists',
    'In a list that stays, each object is flattened by itself.',
    { labels: { keep: 'Keep them', plain: 'Keep those of plain values', spread: 'A field for each item' } },
  ),
  brackets: setting(z.boolean().default(false), 'Indexes in brackets', 'Names an item tags[0], and not tags.0.', {
    showWhen: { lists: ['plain', 'spread'] },
  }),
  reverse: setting(z.boolean().default(false), 'Nest instead', 'Turns flat names back into objects and lists.'),
});

type Config = z.output<typeof config>;

const isPlain = (value: Value): boolean => !Array.isArray(value) && !isObject(value);

function clash(name: string): RecordError {
  return new RecordError('name_clash', `Two values would have the place ${quote(name)}. Choose another separator.`);
}

function flattened(record: ValueObject, { separator, lists, brackets }: Config): ValueObject {
  let bytes = 0;
  const add = (into: ValueObject, name: string, value: Value): void => {
    // Each name repeats those of its parents.
    bytes += name.length;
    if (bytes > MOST_BYTES) throw new RecordError('record_too_large', 'The flat names take over 128 MB.');
    if (isObject(value) && value.size > 0) {
      for (const [key, item] of value) add(into, name + separator + key, item);
    } else if (
      Array.isArray(value) &&
      (lists === 'plain' ? !value.every(isPlain) : lists === 'spread' && value.length)
    ) {
      for (const [at, item] of value.entries()) add(into, brackets ? `${name}[${at}]` : name + separator + at, item);
    } else if (into.has(name)) throw clash(name);
    else into.set(name, alone(value));
  };
  const alone = (value: Value): Value => {
    if (!isObject(value)) return Array.isArray(value) ? value.map(alone) : value;
    const flat: ValueObject = new Map();
    for (const [name, item] of value) add(flat, name, item);
    return flat;
  };
  return alone(record) as ValueObject;
}

/** A number is an index. */
function stepsOf(name: string, { separator, lists, brackets }: Config): (string | number)[] {
  const parts = name.split(separator);
  if (lists === 'keep') return parts;
  if (!brackets) return parts.map((part, at) => (at > 0 && /^(0|[1-9]\d*)$/.test(part) ? Number(part) : part));
  return parts.flatMap((part): (string | number)[] => {
    const [key = '', ...indexes] = part.split('[');
    const isItem = indexes.every((index) => /^\d+\]$/.test(index));
    return isItem ? [key, ...indexes.map((index) => Number.parseInt(index, 10))] : [part];
  });
}

type Branch = Map<string | number, Branch | { value: Value }>;

function nested(record: ValueObject, settings: Config): ValueObject {
  let padding = 0;
  const built = (node: Branch | { value: Value }): Value => {
    if (!(node instanceof Map)) return alone(node.value);
    const keys = [...node.keys()];
    if (keys.length === 0 || !keys.every((key) => typeof key === 'number'))
      return new Map(Array.from(node, ([key, child]) => [String(key), built(child)]));
    const length = keys.reduce((most, key) => Math.max(most, key + 1), 0);
    padding += length - keys.length;
    if (padding > LONGEST_LIST)
      throw new RecordError('record_too_large', `The index ${length - 1} would leave over ${LONGEST_LIST} items null.`);
    return Array.from({ length }, (_, at) => built(node.get(at) ?? { value: null }));
  };
  const alone = (value: Value): Value => {
    if (!isObject(value)) return Array.isArray(value) ? value.map(alone) : value;
    const root: Branch = new Map();
    for (const [name, item] of value) {
      const steps = stepsOf(name, settings);
      if (steps.length > MAX_DEPTH) throw new RecordError('too_deep', `A name has over ${MAX_DEPTH} parts.`);
      let branch = root;
      for (const [at, step] of steps.entries()) {
        const isLast = at === steps.length - 1;
        const taken = branch.get(step);
        const hasTwin = typeof step === 'number' ? branch.has(String(step)) : /^\d+$/.test(step) && branch.has(+step);
        if (hasTwin || (taken && (isLast || !(taken instanceof Map)))) throw clash(name);
        const next = taken ?? (isLast ? { value: item } : new Map());
        branch.set(step, next);
        branch = next as Branch;
      }
    }
    return built(root);
  };
  return alone(record) as ValueObject;
}

export const flatten = defineProcessor({
  type: 'Flatten',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'indent-decrease',
  summary: 'Turns nested fields into flat ones with joined names, or back.',
  description:
    'Fields keep their order. A typed value, such as a date, stays whole, and so does an empty object or list. A ' +
    'record in which two values would get one name fails, so none is lost.',
  keywords: ['unflatten', 'nest', 'nested', 'columns', 'dot notation', 'FlattenJson'],
  keySettings: ['separator', 'lists'],
  config,
  relationships: { success: 'The new records.', failure: 'Two values would have one place. The record is unchanged.' },
  examples: [
    {
      title: 'Names for the columns of a table',
      config: { separator: '_', lists: 'spread' },
      input: [{ id: 1, ship: { city: 'Delft', geo: [52, 4] } }],
      output: { success: [{ id: 1, ship_city: 'Delft', ship_geo_0: 52, ship_geo_1: 4 }] },
    },
    {
      title: "Nest a table's columns",
      config: { reverse: true },
      input: [{ id: 1, 'ship.city': 'Delft', 'ship.zip': '2611' }],
      output: { success: [{ id: 1, ship: { city: 'Delft', zip: '2611' } }] },
    },
  ],
  start: (settings) => ({
    onBatch(batch) {
      batch.each((index) => {
        const text = stringify((settings.reverse ? nested : flattened)(batch.record(index), settings));
        checkDepth(text);
        batch.emitted.addText(text, { parents: [batch.id(index)], heirOf: [batch, index] });
        batch.useUp(index);
      });
    },
  }),
});
