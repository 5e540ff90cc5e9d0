import type * as Duck from '@duckdb/node-api';
import { type DuckDBType, DuckDBTypeId, type DuckDBValue } from '@duckdb/node-api';
import { parseValue, quoted, stringify } from '@millrace/records';
import type { ColumnType } from './column-type.ts';

const LATEST_MICROSECOND = 8_640_000_000_000_000_000n;
const WRAPPERS = new Map([
  ['decimal', '$numberDecimal'],
  ['int32', '$numberInt'],
  ['int64', '$numberLong'],
  ['double', '$numberDouble'],
  ['objectId', '$oid'],
  ['uuid', '$uuid'],
]);

type Spell = (value: DuckDBValue) => string;

/** ISO 8601 text to the millisecond, and the three digits after that. */
function instantOf(micros: bigint): [time: string, micros: string] {
  const rest = ((micros % 1000n) + 1000n) % 1000n;
  return [new Date(Number((micros - rest) / 1000n)).toISOString(), `${rest}`.padStart(3, '0')];
}

/** A date where nothing is lost, and else ISO 8601 text. */
function instantJson({ micros }: Duck.DuckDBTimestampTZValue): string {
  if (micros > LATEST_MICROSECOND || micros < -LATEST_MICROSECOND) return micros > 0n ? '"infinity"' : '"-infinity"';
  const [time, rest] = instantOf(micros);
  return rest === '000' ? `{"$date":"${time}"}` : `"${time.slice(0, -1)}${rest}Z"`;
}

/** A time that came as text is text again, and is spelled as its column was if that had one spelling. */
function timeSpeller({ profile: { model, hasZone } }: ColumnType): Spell {
  const usual = typeof model === 'object' ? model : undefined;
  const zone = usual?.zone ?? (hasZone ? 'Z' : '');
  const offset = usual ? Date.parse(`${usual.day}T${usual.clock}Z`) - usual.seconds * 1000 : 0;
  return (value) => {
    const [time, micros] = instantOf((value as Duck.DuckDBTimestampValue).micros + BigInt(offset) * 1000n);
    const clock = time.slice(11, -1) + micros;
    const kept = usual ? clock.slice(0, usual.clock.length + usual.fraction.length) : clock.replace(/\.?0+$/, '');
    return `"${time.slice(0, 10)}${usual?.separator ?? 'T'}${kept}${zone}"`;
  };
}

/** A value that was passed on from the input gets the type that it had there. */
function respelled(text: string, isNumber: boolean, spelling: string | undefined): string {
  const wrapper = WRAPPERS.get(spelling ?? '');
  if (wrapper) return `{"${wrapper}":${quoted(text)}}`;
  return isNumber && spelling !== 'text' ? text : quoted(text);
}

function spellerOfValues(type: DuckDBType, from: ColumnType | undefined, decimals: string): Spell {
  const isTime = type.typeId === DuckDBTypeId.TIMESTAMP || type.typeId === DuckDBTypeId.TIMESTAMP_TZ;
  if (isTime && from?.kind === 'time' && from.profile.hasClock) return timeSpeller(from);
  switch (type.typeId) {
    case DuckDBTypeId.LIST:
    case DuckDBTypeId.ARRAY: {
      const item = spellerOf(type.valueType, from?.items, decimals);
      return (value) => `[${(value as Duck.DuckDBListValue).items.map(item)}]`;
    }
    case DuckDBTypeId.STRUCT: {
      const fields = type.entryNames.map(
        (name, at) => [name, spellerOf(type.entryTypes[at] as DuckDBType, from?.fields.get(name), decimals)] as const,
      );
      return (value) =>
        `{${fields.map(([name, spell]) => `${quoted(name)}:${spell((value as Duck.DuckDBStructValue).entries[name] ?? null)}`)}}`;
    }
    case DuckDBTypeId.MAP: {
      const item = spellerOf(type.valueType, undefined, decimals);
      return (value) =>
        `{${(value as Duck.DuckDBMapValue).entries.map((entry) => `${quoted(`${entry.key}`)}:${item(entry.value)}`)}}`;
    }
    case DuckDBTypeId.DECIMAL: {
      const spelling = from?.spelling ?? decimals;
      const keepsZeros = from ? from.hasFixedScale : spelling === 'decimal';
      return (value) =>
        respelled(keepsZeros ? `${value}` : `${value}`.replace(/(\.\d*[1-9])0+$|\.0+$/, '$1'), true, spelling);
    }
    case DuckDBTypeId.VARCHAR:
      if (type.alias === 'JSON') return (value) => stringify(parseValue(value as string));
      return (value) => respelled(value as string, from?.kind === 'number' && from.spelling !== 'text', from?.spelling);
    case DuckDBTypeId.TIMESTAMP_TZ:
      return (value) => instantJson(value as Duck.DuckDBTimestampTZValue);
    case DuckDBTypeId.TIMESTAMP:
    case DuckDBTypeId.TIMESTAMP_S:
    case DuckDBTypeId.TIMESTAMP_MS:
    case DuckDBTypeId.TIMESTAMP_NS:
      return (value) => quoted(`${value}`.replace(' ', 'T'));
    case DuckDBTypeId.UUID:
      return (value) => `{"$uuid":"${value}"}`;
    case DuckDBTypeId.BLOB:
      return (value) =>
        `{"$binary":{"base64":"${Buffer.from((value as Duck.DuckDBBlobValue).bytes).toString('base64')}","subType":"00"}}`;
    default:
      return (value) => {
        if (typeof value === 'boolean') return `${value}`;
        if (typeof value === 'number' && !Number.isFinite(value)) return `{"$numberDouble":"${value}"}`;
        return respelled(`${value}`, typeof value === 'number' || typeof value === 'bigint', from?.spelling);
      };
  }
}

/** Spells a result column's values as JSON. `from` is the input's column that it passes on, and `decimals` how computed ones are spelled. */
export function spellerOf(type: DuckDBType, from: ColumnType | undefined, decimals: string): Spell {
  const spell = spellerOfValues(type, from, decimals);
  return (value) => (value === null ? 'null' : spell(value));
}
