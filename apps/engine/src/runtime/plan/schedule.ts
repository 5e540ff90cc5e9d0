import { parseDuration, type Schedule } from '@millrace/flow';
import { Cron } from 'croner';

/**
 * When a source is due. An interval counts from the last firing. Cron times before `activeSince` are skipped, so
 * starting a flow does not fire it for a time at which it was stopped.
 */
export function nextFiring(schedule: Schedule, firedAt: number | undefined, activeSince: number): number | undefined {
  if (schedule.cron === undefined) {
    return firedAt === undefined ? activeSince : firedAt + (parseDuration(schedule.every ?? '') ?? 0);
  }
  const cron = new Cron(schedule.cron, { timezone: schedule.timeZone ?? 'UTC' });
  return cron.nextRun(new Date(Math.max(firedAt ?? 0, activeSince)))?.getTime();
}
