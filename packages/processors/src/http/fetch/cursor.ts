// The values of HttpFetch's `onlyNewBy` field: how they compare, and which one to ask from.

import { decodeValue, numberText, plainText, type Value } from '@millrace/records';
import { timeOf } from '@millrace/sdk/kit/incremental/look-back';

const ISO = /^(\d{4}-\d\d-\d\d)(?:([T ])(\d\d:\d\d)(:\d\d)?(\.\d+)?( ?(?:Z|UTC|([+-]\d\d):?(\d\d)?))?)?$/;
const NUMBER = /^(-?\d+)(\.\d+)?$/;
const MINUTE_MS = 60_000;
export const DAY_MS = 86_400_000;

export interface Cursor {
  value: Value;
  isIso: boolean;
  /** What it is compared by. */
  rank: number | bigint;
  /** In milliseconds, if it looks like a time. A large counter does too. */
  time: number | undefined;
}

function offsetMs([, , , , , , , hours = '0', minutes = '0']: RegExpExecArray): number {
  return (60 * Number(hours) + (hours.startsWith('-') ? -1 : 1) * Number(minutes)) * MINUTE_MS;
}

/** Undefined for anything but a number or an ISO 8601 time, since other text may not sort as the API sorts it. */
export function cursorOf(value: Value | undefined): Cursor | undefined {
  if (value === undefined) return undefined;
  const text = plainText(value);
  const [, whole, fraction] = NUMBER.exec(text) ?? [];
  if (whole) return { value, isIso: false, rank: fraction ? Number(text) : BigInt(whole), time: timeOf(Number(text)) };
  const iso = ISO.exec(text);
  if (!iso) return undefined;
  const time = Date.parse(`${iso[1]}T${iso[3] ?? '00:00'}${iso[4] ?? ':00'}Z`) - offsetMs(iso);
  return Number.isNaN(time) ? undefined : { value, isIso: true, rank: time, time };
}

/**
 * A value before `high`, spelled like it, so that ties come again whether the API takes it as "from" or as "after". Given
 * `startedAt`, it is a time. It then also lies `lookBackMs` before the run's start, since pages that were read may have changed.
 */
export function before({ value, time }: Cursor, lookBackMs: number, startedAt: number | undefined): Value {
  const text = plainText(value);
  const iso = ISO.exec(text);
  const spelled = (digits: string): Value => (numberText(value) === undefined ? digits : decodeValue(digits));
  const whole = text.split('.')[0] as string;
  if (!iso && (time === undefined || startedAt === undefined))
    return spelled(`${whole === '0' ? 0 : BigInt(whole) - 1n}`);
  const earlier = Math.min(time as number, startedAt ?? Number.POSITIVE_INFINITY) - Math.max(lookBackMs, 1000);
  if (!iso) return spelled(`${Math.floor(time === Number(text) ? earlier : earlier / 1000)}`);
  const [, , separator, , seconds, fraction = '', zone = ''] = iso;
  const [day, clock = ''] = new Date(earlier + offsetMs(iso)).toISOString().split('T');
  if (!separator) return day as string;
  return `${day}${separator}${clock.slice(0, seconds ? 8 : 5)}${fraction.replace(/\d/g, '0')}${zone}`;
}
