import { Argument, type Command, Option } from 'commander';
import {
  conditions,
  examples,
  giveUpAfter,
  type OnStatus,
  ofRun,
  parameters,
  repeated,
  wholeNumber,
} from './options.ts';

/** The commands that find records, and send them on again. */
export function addRecordCommands(program: Command, onStatus: OnStatus): void {
  program
    .command('failures')
    .description("List, export, retry or drop a flow's held failures.")
    .addArgument(new Argument('<action>').choices(['list', 'export', 'retry', 'drop']))
    .argument('<flow>', 'the flow file')
    .addOption(repeated('--processor <id>', 'only those that this processor holds', (id) => id))
    .addOption(conditions())
    .addOption(ofRun())
    .option('--json', 'list them as JSON Lines, with their attributes')
    .addOption(parameters())
    .addOption(giveUpAfter())
    .addHelpText(
      'after',
      examples(
        'failures list flow.json',
        'failures export flow.json > failed.jsonl',
        'failures retry flow.json --processor save',
      ),
    )
    .action(async (action, file, _, command) => {
      onStatus(await (await import('../failures/failures.ts')).failures(action, file, command.optsWithGlobals()));
    });

  program
    .command('replay')
    .description('Send records in the history to a processor again, as they once reached it.')
    .argument('<flow>', 'the flow file')
    .requiredOption('--from <processor>', 'the id of the processor')
    .addOption(conditions())
    .addOption(ofRun())
    .addOption(
      new Option('--outcome <outcome>', 'only those that ended so').choices([
        'delivered',
        'queued',
        'failed',
        'discarded',
        'dropped',
        'transformed',
      ]),
    )
    .option('--dry-run', 'only tell what would be replayed')
    .addOption(parameters())
    .addOption(giveUpAfter())
    .addHelpText(
      'after',
      examples('replay flow.json --where id=42 --from convert', 'replay flow.json --outcome failed --from convert'),
    )
    .action(async (file, { where, run, outcome }, command) => {
      if (where.length === 0 && !run && !outcome)
        command.error('error: choose the records with --where, --run or --outcome');
      onStatus(await (await import('../failures/replay.ts')).replay(file, command.optsWithGlobals()));
    });

  program
    .command('provenance')
    .description('Tell the story of each record that had a value at any step, oldest first.')
    .addOption(conditions())
    .addOption(ofRun())
    .option('--flow <file>', 'only in this flow')
    .option('--limit <number>', 'stop after this many records', wholeNumber(1, 1e9))
    .option('--json', 'print a JSON line per record')
    .addHelpText(
      'after',
      examples('provenance --where id=42', 'provenance --where customer.email=ada@example.org --json'),
    )
    .action(async (_, command) =>
      onStatus(await (await import('../provenance.ts')).provenance(command.optsWithGlobals())),
    );
}
