import type { Value } from '../value.ts';
import { Refusal } from './refusal.ts';

const FARTHEST = 8.64e15 - 2 * 86_400_000;

export class Instant {
  constructor(
    /** Since 1970. */
    readonly milliseconds: number,
    /** Within the millisecond. */
    readonly nanoseconds = 0,
  ) {
    if (!(Math.abs(milliseconds) <= FARTHEST)) throw new Refusal(`${milliseconds} ms from 1970 is too far for a date.`);
  }

  static ofNanoseconds(total: bigint): Instant {
    const rest = ((total % 1_000_000n) + 1_000_000n) % 1_000_000n;
    return new Instant(Number((total - rest) / 1_000_000n), Number(rest));
  }

  toNanoseconds(): bigint {
    return BigInt(this.milliseconds) * 1_000_000n + BigInt(this.nanoseconds);
  }

  toString(): string {
    const finer = this.nanoseconds ? String(this.nanoseconds).padStart(6, '0').replace(/000$/, '') : '';
    return new Date(this.milliseconds).toISOString().replace('Z', `${finer}Z`);
  }

  /** A record's dates end at the millisecond. */
  toValue(): Value {
    const text = new Date(this.milliseconds).toISOString();
    return new Map([['$date', /^\d/.test(text) ? text : new Map([['$numberLong', String(this.milliseconds)]])]]);
  }
}
