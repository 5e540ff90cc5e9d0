import type { Command } from 'commander';
import { examples, type OnStatus, parameters } from './options.ts';

export function addSlotsCommand(program: Command, onStatus: OnStatus): void {
  const command = program
    .command('slots')
    .description("Show the lag of a flow's replication slots and consumer groups, or drop one.")
    .argument('<flow>', 'the flow file')
    .option('--drop <processor>', 'drop that of this source')
    .option('--json', 'print a JSON line for each')
    .addOption(parameters())
    .addHelpText('after', examples('slots flow.json', 'slots flow.json --drop orders'));
  command.action(async (file: string) => {
    onStatus(await (await import('../slots.ts')).slots(file, command.optsWithGlobals()));
  });
}
