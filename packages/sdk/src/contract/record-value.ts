import { ExactNumber, isObject, RecordError, stringify, type Value } from '@millrace/records';
import { MAX_DEPTH } from '@millrace/records/batch';

const unfit = (what: string): RecordError => new RecordError('not_json', `A record cannot hold ${what}.`);

/** A program's own value as record data. What JSON would silently turn into `null` or `{}` is kept or refused. */
export function recordValue(given: unknown, depth = 0): Value {
  if (typeof given === 'string' || typeof given === 'boolean' || given instanceof ExactNumber) return given;
  if (given === null || given === undefined) return null;
  if (typeof given === 'bigint') return new ExactNumber(String(given));
  if (typeof given === 'number' && Number.isFinite(given)) return given;
  if (typeof given !== 'object') throw unfit(typeof given === 'number' ? String(given) : `a ${typeof given}`);
  if (depth >= MAX_DEPTH) throw unfit(`more than ${MAX_DEPTH} levels, or itself`);
  if (given instanceof Promise) throw unfit('a promise. Await it first');
  if (given instanceof Date) {
    if (Number.isNaN(given.getTime())) throw unfit('an invalid date');
    return new Map([['$date', given.toISOString()]]);
  }
  if (given instanceof Uint8Array) {
    return recordValue({ $binary: { base64: Buffer.from(given).toString('base64'), subType: '00' } }, depth);
  }
  if (Array.isArray(given) || given instanceof Set) return Array.from(given, (item) => recordValue(item, depth + 1));
  if ('toJSON' in given && typeof given.toJSON === 'function') return recordValue(given.toJSON(), depth + 1);
  const fields = new Map<string, Value>();
  for (const [key, item] of given instanceof Map ? given : Object.entries(given)) {
    if (item !== undefined) fields.set(String(key), recordValue(item, depth + 1));
  }
  return fields;
}

export function recordText(record: unknown): string {
  const value = recordValue(record);
  if (isObject(value)) return stringify(value);
  throw new RecordError('not_an_object', `A record must be an object, not ${stringify(value).slice(0, 60)}.`);
}
