import { zoneOffset } from '../convert/date-text.ts';
import { quote } from '../typed.ts';
import { memo } from './memo.ts';
import { Refusal } from './refusal.ts';

export const DAY = 86_400_000;

export interface Zone {
  id: string;
  /** How many milliseconds its clocks are ahead of UTC at a time. */
  offsetAt(time: number): number;
  /** Such as CET, or Central European Time. */
  nameAt(time: number, style: 'short' | 'long'): string;
}

const FIXED = /^(?:Z|(?:UTC?|GMT)?(?:([+-])(\d\d?)(?::?([0-5]\d))?)?)$/i;

/** Abbreviations that name one offset all year. Intl would read some as places, with summer time. */
const HOURS_AHEAD = new Map(
  Object.entries({ EST: -5, EDT: -4, CST: -6, CDT: -5, MST: -7, MDT: -6, PDT: -7, BST: 1, CEST: 2, EEST: 3 }),
);

function placeZone(id: string): Zone {
  // Asking Intl is slow, and on most days the clocks do not change.
  const atMidnight = memo((day: number) => zoneOffset(id, day * DAY));
  const namer = memo(
    (timeZoneName: 'short' | 'long') => new Intl.DateTimeFormat('en-US', { timeZone: id, timeZoneName }),
  );
  return {
    id,
    offsetAt(time) {
      const day = Math.floor(time / DAY);
      return atMidnight(day) === atMidnight(day + 1) ? atMidnight(day) : zoneOffset(id, time);
    },
    nameAt: (time, style) => namer(style).formatToParts(time).at(-1)?.value ?? id,
  };
}

/** The empty name is UTC. */
export const zoneOf = memo((id: string): Zone => {
  const [isFixed, sign = '+', hours = HOURS_AHEAD.get(id.toUpperCase()), minutes = 0] = FIXED.exec(id) ?? [];
  if ((isFixed !== undefined || hours !== undefined) && Number(hours ?? 0) <= 18) {
    const offset = (sign === '-' ? -60_000 : 60_000) * (Number(hours ?? 0) * 60 + Number(minutes));
    return { id: id || 'UTC', offsetAt: () => offset, nameAt: () => id || 'UTC' };
  }
  try {
    zoneOffset(id, 0);
  } catch {
    throw new Refusal(`${quote(id)} is not a time zone such as Europe/Paris, UTC or +02:00.`);
  }
  return placeZone(id);
});
