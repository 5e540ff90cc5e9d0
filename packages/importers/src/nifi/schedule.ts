import { parseDuration, type Schedule, soleParameter } from '@millrace/flow';
import type { Part } from './part.ts';

/** The highest value of each field, from the second to the weekday. */
const HIGHEST = [59, 59, 23, 31, 12, 6];
const [DAY, WEEKDAY] = [3, 5];

function cronOf(period: string, isQuartz: boolean): string {
  const fields = period.split(/\s+/).map((field, index) => {
    // Quartz, in NiFi 1, counts Sunday as 1.
    const shifted =
      index === WEEKDAY && isQuartz ? field.replace(/(?<![/#\d])[1-7]/g, (day) => `${Number(day) - 1}`) : field;
    return shifted.replace('?', '*').replace(/(?<=^|,)(\d+)(?=\/)/g, `$1-${HIGHEST[index] ?? 9999}`);
  });
  // Where both a day and a weekday are given, NiFi waits for both. Cron takes either, unless a plus says so.
  if ([DAY, WEEKDAY].every((index) => (fields[index] ?? '*') !== '*')) fields[WEEKDAY] = `+${fields[WEEKDAY]}`;
  if (fields[WEEKDAY + 1] === '*') fields.pop();
  return (fields.length === WEEKDAY + 1 && fields[0] === '0' ? fields.slice(1) : fields).join(' ');
}

/** Undefined for a processor that NiFi runs as often as it can. */
export function scheduleOf({ processor, around }: Part): Schedule | undefined {
  const period = around.references.translate(processor.period, processor.group);
  if (processor.isCron) return { cron: cronOf(around.references.filled(period), processor.version < 2) };
  if (soleParameter(period)) return { every: period };
  return period === '' || parseDuration(period) === 0 || /^0+\s*\D*$/.test(period) ? undefined : { every: period };
}
