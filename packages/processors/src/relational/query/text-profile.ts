import { originOf } from '@millrace/flow';
import { quote } from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import { type IsoTime, NUMBER_AS_TEXT, writtenKind } from '../typed-text.ts';

const SAMPLE_SIZE = 500;
const SEVERAL = 'several';

/** The record whose values are being looked at. */
export interface Cursor {
  records: Batch;
  index: number;
}

/** What a column's values would mean to a reader, for when SQL gets them as text. */
export class TextProfile {
  /** A value that is neither a plain number nor an ISO time, and where it is. */
  odd: string | undefined;
  /** One of its times, as long as all are spelled alike. */
  model: IsoTime | typeof SEVERAL | undefined;
  hasClock = false;
  hasZone = false;
  private readonly sample: string[] = [];
  /** Values of one shape are in their real order also as text. */
  private shape: string | number | undefined;

  addNumber(digits: string): void {
    this.add(digits, this.shape === SEVERAL || digits[0] === '-' ? SEVERAL : `${digits}.`.indexOf('.'));
  }

  addTime(text: string, time: IsoTime): void {
    const { separator, clock, fraction, zone } = time;
    const model = this.model ?? time;
    const isAlike =
      model !== SEVERAL &&
      model.separator === separator &&
      model.zone === zone &&
      model.clock.length === clock.length &&
      model.fraction.length === fraction.length;
    this.model = isAlike ? model : SEVERAL;
    this.hasClock ||= clock !== '';
    this.hasZone ||= zone !== '';
    this.add(text, separator + zone);
  }

  addOther(text: string, cursor: Cursor): void {
    if (this.odd === undefined) {
      const origin = originOf(cursor.records.attributesOf(cursor.index));
      this.odd = origin ? `${quote(text)} (${origin})` : quote(text);
    }
    this.add(text, this.shape !== SEVERAL && /^\d+$/.test(text) ? text.length : SEVERAL);
  }

  /** What at least half of the first values stand for. */
  get meaning(): 'number' | 'date' | undefined {
    const kinds = this.sample.map((text) => (NUMBER_AS_TEXT.test(text) ? 'number' : writtenKind(text)));
    const isUsual = (kind: string): boolean => 2 * kinds.filter((it) => it === kind).length >= (kinds.length || 1);
    return (['number', 'date'] as const).find(isUsual);
  }

  get hasOneShape(): boolean {
    return this.shape !== SEVERAL;
  }

  private add(text: string, shape: string | number): void {
    if (this.sample.length < SAMPLE_SIZE) this.sample.push(text.slice(0, 100));
    this.shape = (this.shape ?? shape) === shape ? shape : SEVERAL;
  }
}
