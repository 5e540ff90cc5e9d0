import { access } from 'node:fs/promises';
import type { ReplayResult } from '@millrace/flow/api';
import { unreadableFlow } from '../../flows/checked-file.ts';
import { reportOf } from '../../headless/report.ts';
import { say } from '../../log.ts';
import type { Criteria } from '../../provenance/search.ts';
import { counted, formatCount } from '../../wording.ts';
import { audited } from '../audited.ts';
import { hasStorage, withEngine } from '../open-engine.ts';
import { EXIT_FAILED, EXIT_INVALID } from '../output.ts';
import { sayCounts, sayFailures } from '../summary.ts';
import { type AgainOptions, hasFailedSince, loadForRun, seeThrough } from './sending-again.ts';

export interface ReplayOptions extends AgainOptions, Pick<Criteria, 'where' | 'run' | 'outcome'> {
  from: string;
  dryRun?: boolean;
}

function sayPlan({ replayed, skipped, refused, writers }: ReplayResult, { from, dryRun }: ReplayOptions): void {
  const ahead = replayed > 0 && writers.length > 0 ? ` They may be written by: ${writers.join(', ')}.` : '';
  say(`${dryRun ? 'Would replay' : 'Replaying'} ${counted(replayed, 'record')} from ${from}.${ahead}`);
  for (const { count, message, code } of refused) say(`Left out ${formatCount(count)}: ${message} [${code}]`);
  const others = skipped - refused.reduce((sum, { count }) => sum + count, 0);
  const why = `that have not reached ${from}, were made by it or after it, or whose history has expired`;
  if (others > 0) say(`Left out ${formatCount(others)} ${why}.`);
  if (replayed + skipped === 0) say('No record in the history matches. `millrace provenance` shows what it has.');
}

export async function replay(file: string, options: ReplayOptions): Promise<number> {
  await access(file).catch((error) => Promise.reject(unreadableFlow(file, error)));
  if (!hasStorage(options)) {
    say(`There is no history: no flow has run with the data folder ${options.data}. Name another with --data.`);
    return EXIT_FAILED;
  }
  return withEngine(options, async (engine) => {
    const { from, where, run, outcome, dryRun } = options;
    await engine.findFlow(file);
    const controller = engine.controller(file);
    const ledger = await controller.ledger();
    const { nextPlace } = ledger;
    const isHere = dryRun || !(await controller.isElsewhere());
    if (isHere && !(await loadForRun(engine, file, ledger.runNumbered(run ?? 0) ?? ledger.run, options)))
      return EXIT_INVALID;
    const result = await controller.replay(from, { where, run, outcome }, dryRun);
    sayPlan(result, options);
    // Copies that a later run has taken the place of are meant to stay out.
    const isWhole = result.replayed > 0 && result.refused.every(({ code }) => code === 'superseded');
    if (dryRun || result.replayed === 0) return isWhole ? 0 : EXIT_FAILED;
    await audited(engine, 'replay', { file, detail: `processor: ${from}, replayed: ${result.replayed}` });
    const isThrough = await seeThrough(controller, file, options);
    if (isHere) sayCounts(await reportOf(controller));
    await sayFailures(controller, file);
    return isThrough && isWhole && !(await hasFailedSince(controller, nextPlace)) ? 0 : EXIT_FAILED;
  });
}
