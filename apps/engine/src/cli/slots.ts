import type { ReplicationSlot } from '@millrace/flow/api';
import { sizeText } from '@millrace/processors/sql';
import { problemLines } from '../flows/checked-file.ts';
import { say } from '../log.ts';
import { FlowDatabases } from '../sql/databases.ts';
import { audited } from './audited.ts';
import { checkFlowFile, invokedAgain } from './flow-file.ts';
import { type CommonOptions, hasStorage, withEngine } from './open-engine.ts';
import { EXIT_INVALID, printLines } from './output.ts';

interface SlotOptions extends CommonOptions {
  param: Record<string, string>;
  drop?: string;
  json?: boolean;
}

function lineOf({ processor, name, server, status, problem }: ReplicationSlot): string {
  if (!status) return `${processor}: ${name}. ${problem}`;
  const lag = `${sizeText(status.lagBytes)} behind, keeps ${sizeText(status.keptBytes)} of log`;
  return `${processor}: ${name} on ${server}, ${status.isActive ? 'in use' : 'idle'}, ${status.isLost ? 'lost' : lag}.`;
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
    const databases = new FlowDatabases(engine, checked.prepared);
    if (options.drop !== undefined) {
      await databases.dropSlot(options.drop);
      await audited(engine, 'dropSlot', { file, detail: `processor: ${options.drop}` });
      say('The slot is dropped. To follow the table again, run the flow with --fresh.');
      return 0;
    }
    const all = await databases.slots();
    if (all.length === 0) say('The flow has no replication slot.');
    await printLines(all.map((slot) => (options.json ? JSON.stringify(slot) : lineOf(slot))));
    return 0;
  });
}
