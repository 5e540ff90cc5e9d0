import type { FlowTest } from '@millrace/flow/test-file';
import {
  isObject,
  type JsonObject,
  parseJson,
  plainText,
  stringify,
  toJson,
  toValue,
  type Value,
} from '@millrace/records';
import { Fault } from '@millrace/sdk';
import type { LookupService, Match } from '@millrace/sdk/kit/lookup/lookup-service';

export type LookupTable = NonNullable<FlowTest['lookups']>[string];
export type LookupEntries = Extract<LookupTable, unknown[]>;

/** Keys match by their text, so `7` finds `"7"`. */
function keyText(parts: (Value | undefined)[]): string | undefined {
  const isKey = (part: Value | undefined): part is Value => part != null && !Array.isArray(part) && !isObject(part);
  return parts.every(isKey) ? JSON.stringify(parts.map(plainText)) : undefined;
}

function keysOf(columns: Parameters<ReturnType<LookupService['by']>>[0]): (Value | undefined)[][] {
  return (columns[0] ?? []).map((_, row) => columns.map((column) => column[row]));
}

export function lookupFrom(id: string, table: LookupTable): LookupService {
  return {
    by(fields) {
      const [only = ''] = fields;
      if (!Array.isArray(table) && fields.length !== 1) {
        const form = `[{"key": {${fields.map((field) => `"${field}": ...`).join(', ')}}, "value": ...}]`;
        throw new Fault('invalid_test', `"${id}" is asked by several fields, so write its lookups as ${form}.`);
      }
      const entries = Array.isArray(table)
        ? table
        : Object.entries(table).map(([key, value]) => ({ key: { [only]: key }, value }));
      const matches = new Map<string | undefined, Match>();
      for (const { key, value } of entries as LookupEntries) {
        const fieldsOfKey = toValue(key) as Map<string, Value>;
        const text = fieldsOfKey.size === fields.length ? keyText(fields.map((it) => fieldsOfKey.get(it))) : undefined;
        if (text !== undefined && !matches.has(text)) matches.set(text, { json: stringify(value), several: false });
      }
      return async (columns) => keysOf(columns).map((key) => matches.get(keyText(key)) ?? null);
    },
  };
}

/** Passes lookups on to a real service, and notes what it finds in `entries`. */
export function recordingLookup(real: LookupService, entries: LookupEntries): LookupService {
  const noted = new Set(entries.map(({ key }) => stringify(key)));
  return {
    by(fields) {
      const lookUp = real.by(fields);
      return async (columns) => {
        const matches = await lookUp(columns);
        for (const [row, parts] of keysOf(columns).entries()) {
          const match = matches[row];
          const key: JsonObject = Object.fromEntries(fields.map((field, at) => [field, toJson(parts[at] ?? null)]));
          if (!match || noted.has(stringify(key))) continue;
          noted.add(stringify(key));
          entries.push({ key, value: parseJson(match.json) });
        }
        return matches;
      };
    },
  };
}
