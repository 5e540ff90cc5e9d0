import { lagText } from '@millrace/flow';
import type { Subscription } from '@millrace/flow/api';
import { Subscriptions } from '../connections/subscriptions.ts';
import { problemLines } from '../flows/checked-file.ts';
import { say } from '../log.ts';
import { audited } from './audited.ts';
import { checkFlowFile, invokedAgain } from './flow-file.ts';
import { type CommonOptions, hasStorage, withEngine } from './open-engine.ts';
import { EXIT_INVALID, printLines } from './output.ts';

interface SlotOptions extends CommonOptions {
  param: Record<string, string>;
  drop?: string;
  json?: boolean;
}

function lineOf({ processor, kind, name, lag, isActive, note, problem }: Subscription): string {
  const use = isActive !== undefined && (isActive ? 'in use' : 'idle');
  const facts = [name ? `${kind} ${name}` : kind, use, lag && lagText(lag)].filter(Boolean);
  return [`${processor}: ${facts.join(', ')}.`, note, problem].filter(Boolean).join(' ');
}

/** `millrace slots`. */
export async function slots(file: string, options: SlotOptions): Promise<number> {
  if (!hasStorage(options)) {
    say(`Nothing has run: there is no data folder at ${options.data}.`);
    return EXIT_INVALID;
  }
  return withEngine(options, async (engine) => {
    // The last run's parameters apply again, since they may name the server.
    const earlier = (await engine.controller(file).ledger()).run?.invocation;
    const checked = await checkFlowFile(file, invokedAgain(earlier, options.param), options, engine);
    if (!checked.prepared) {
      for (const line of problemLines(checked)) say(line);
      return EXIT_INVALID;
    }
    const subscriptions = new Subscriptions(engine, checked.prepared);
    if (options.drop !== undefined) {
      await subscriptions.drop(options.drop);
      await audited(engine, 'dropSubscription', { file, detail: `processor: ${options.drop}` });
      say('It is dropped. To read from that source again, run the flow with --fresh.');
      return 0;
    }
    const all = await subscriptions.list();
    if (all.length === 0) say('The flow has no replication slot or consumer group.');
    await printLines(all.map((slot) => (options.json ? JSON.stringify(slot) : lineOf(slot))));
    return 0;
  });
}
