import { didYouMean } from '@millrace/records';
import { Cron } from 'croner';
import { labelOf } from '../parts.ts';
import { errorAt, type Place, type Problem } from '../problem.ts';
import type { FlowProcessor } from '../schema.ts';
import { isTimeZone, parseDuration } from '../units.ts';

function cronFault(cron: string): string | undefined {
  const advice = 'Give minute, hour, day, month and weekday, such as "30 6 * * MON-FRI".';
  // Croner would take text with a colon for a single date.
  if (cron.includes(':')) return `is not a cron expression. ${advice}`;
  try {
    return new Cron(cron, { timezone: 'UTC' }).nextRun() ? undefined : 'names a day that never comes.';
  } catch {
    return `is not a cron expression. ${advice}`;
  }
}

export function* scheduleProblems(id: string, processor: FlowProcessor, takesInput = false): Iterable<Problem> {
  if (!processor.schedule) return;
  const { every, cron, timeZone, after } = processor.schedule;
  const problem = (message: string, ...key: Place): Problem =>
    errorAt(['processors', id, 'schedule', ...key], 'invalid_schedule', `${labelOf(id, processor)}: ${message}`);

  if (takesInput) {
    yield problem('only a source can have a schedule; others run when records arrive. Remove it.');
    return;
  }
  if ([every, cron, after].filter((it) => it !== undefined).length !== 1)
    yield problem('a schedule needs one of "every", "cron" and "after".');
  if (every !== undefined && !parseDuration(every)) {
    yield problem(`"${every}" is not a duration above zero. Write it like 30s, 5m or 1h.`, 'every');
  }
  const fault = cron === undefined ? undefined : cronFault(cron);
  if (fault) yield problem(`"${cron}" ${fault}`, 'cron');
  if (timeZone !== undefined && !isTimeZone(timeZone)) {
    const advice = didYouMean(timeZone, Intl.supportedValuesOf('timeZone'), 'Write it like Europe/Paris.');
    yield problem(`"${timeZone}" is not a time zone. ${advice}`, 'timeZone');
  }
}
