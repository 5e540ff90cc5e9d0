import path from 'node:path';
import { parseDuration, type Schedule } from '@millrace/flow';
import { Cron } from 'croner';

/**
 * When a source is due. An interval counts from the last firing. Cron times before `activeSince` are skipped, so
 * starting a flow does not fire it for a time at which it was stopped. One that follows another flow is due once that
 * has ended well since the last firing.
 */
export function nextFiring(
  schedule: Schedule,
  firedAt: number | undefined,
  activeSince: number,
  leaderEndedAt = 0,
): number | undefined {
  if (schedule.after !== undefined)
    return leaderEndedAt > (firedAt ?? activeSince) ? leaderEndedAt : Number.POSITIVE_INFINITY;
  if (schedule.cron === undefined) {
    return firedAt === undefined ? activeSince : firedAt + (parseDuration(schedule.every ?? '') ?? 0);
  }
  const cron = new Cron(schedule.cron, { timezone: schedule.timeZone ?? 'UTC' });
  return cron.nextRun(new Date(Math.max(firedAt ?? 0, activeSince)))?.getTime();
}

export const leaderFile = (folder: string, name: string): string =>
  path.resolve(folder, name.endsWith('.json') ? name : `${name}.json`);
