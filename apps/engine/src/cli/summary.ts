import { isHeldQueue } from '@millrace/flow';
import { failureLine } from '../headless/report.ts';
import type { Report } from '../headless/run-types.ts';
import { say } from '../log.ts';
import type { FlowController } from '../runtime/control/flow-controller.ts';
import { counted, formatCount } from '../wording.ts';
import { causesOf, failuresIn } from './failures/causes.ts';
import { table } from './output.ts';

const SHOWN_CAUSES = 5;
/** Of each processor's failures, so that the summary stays quick. */
const EXAMINED_FAILURES = 1000;

export function sayCounts({ processors }: Report): void {
  if (
    Object.values(processors).every((it) => it.in === 0 && Object.values(it.counters).every((count) => count === 0))
  ) {
    say('No records were handled.');
    return;
  }
  const list = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([name, count]) => `${name} ${formatCount(count)}`)
      .join(', ');
  const rows = Object.entries(processors).map(([id, it]) => [id, formatCount(it.in), list(it.out), list(it.counters)]);
  const hasCounters = rows.some((row) => row[3] !== '');
  for (const line of table([['Processor', 'In', 'Out', hasCounters ? 'Counters' : ''], ...rows], [1])) say(line);
}

export async function sayFailures(controller: FlowController, file: string): Promise<void> {
  const ledger = await controller.ledger();
  const failed = ledger.heldIn(ledger.run?.number ?? 0);
  const held = [...ledger.queues].filter(([queue]) => isHeldQueue(queue));
  const earlier = held.reduce((sum, [, { count }]) => sum + count, 0) - failed;
  if (failed > 0) {
    say(`${counted(failed, 'record')} failed and ${failed === 1 ? 'is' : 'are'} held:`);
    const queues = held.map(([queue]) => queue);
    const causes = await causesOf(failuresIn(controller, queues, { run: ledger.run?.number }, EXAMINED_FAILURES), 1);
    let untold = failed;
    for (const { first, count } of causes.slice(0, SHOWN_CAUSES)) {
      const line = failureLine(first[0].processor, first[0].attributes);
      say(`  ${line}${count > 1 ? ` (and ${formatCount(count - 1)} like it)` : ''}`);
      untold -= count;
    }
    if (untold > 0) say(`  and ${formatCount(untold)} more.`);
  }
  if (earlier > 0) say(`${counted(earlier, 'failure')} from earlier runs ${earlier === 1 ? 'is' : 'are'} still held.`);
  if (failed + earlier > 0) say(`See \`millrace failures list ${file}\`, then \`retry\` or \`drop\` them.`);
}
