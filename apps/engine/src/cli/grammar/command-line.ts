import { resolve } from 'node:path';
import { parseDuration, parseQueryFlag, parseSize, QUERY_FLAG_FORM } from '@millrace/flow';
import { Command, InvalidArgumentError, Option } from 'commander';
import { version } from '../../../../../package.json' with { type: 'json' };
import { setLogFormat } from '../../log.ts';
import { DEFAULT_HISTORY_AGE, DEFAULT_HISTORY_SIZE } from '../../provenance/retention.ts';
import { addClusterCommand } from './cluster.ts';
import { addCrawlsCommand } from './crawls.ts';
import { addImportCommand } from './import.ts';
import { addOperatingCommands } from './operating.ts';
import {
  examples,
  giveUpAfter,
  namedValues,
  type OnStatus,
  parameters,
  quantity,
  refuseRepeats,
  repeatable,
  repeated,
  wholeNumber,
} from './options.ts';
import { addRecordCommands } from './records.ts';
import { addSlotsCommand } from './slots.ts';

function query(text: string): object {
  const parsed = parseQueryFlag(text, (path) => resolve(path));
  if (!parsed) throw new InvalidArgumentError(QUERY_FLAG_FORM);
  return parsed;
}

/** A mistake in a command is followed by that command's form. */
function pointToHelp(command: Command, name: string): void {
  command.showHelpAfterError(`Usage: ${name} ${command.usage()}\nSee \`${name} --help\`.`);
  for (const inner of command.commands) pointToHelp(inner, `${name} ${inner.name()}`);
}

/** The commands load their code only when they run, so that each starts quickly. */
export function commandLine(onStatus: OnStatus): Command {
  const program = new Command('millrace')
    .description('Visual dataflows with durable queues and provenance for every record.')
    .version(version)
    .option('--data <dir>', 'the data folder: queues, history and the local MongoDB', '.millrace')
    .addOption(quantity('--history-size <size>', 'the most history to keep', parseSize, DEFAULT_HISTORY_SIZE))
    .addOption(quantity('--history-age <duration>', 'how long to keep history', parseDuration, DEFAULT_HISTORY_AGE))
    .addOption(
      repeatable(
        new Option('--plugin <file or package>', 'load its processors and services; repeat it for others').argParser(
          (name, earlier: string[] = []) => [...earlier, name],
        ),
      ),
    )
    .addOption(
      new Option('--log-format <format>', 'how messages are written')
        .choices(['text', 'json'])
        .default('text')
        .env('MILLRACE_LOG_FORMAT'),
    )
    .hook('preAction', async (root) => {
      const { plugin, logFormat } = root.opts();
      setLogFormat(logFormat);
      if (plugin) root.setOptionValue('registry', await (await import('../../library/plugins.ts')).loadPlugins(plugin));
    })
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();

  program
    .command('init')
    .description('Make a folder with a working flow, its data, its test and a .gitignore.')
    .argument('[dir]', 'the folder, which need not exist', '.')
    .addHelpText('after', examples('init', 'init my-project'))
    .action(async (folder) => onStatus(await (await import('../init.ts')).init(folder)));

  program
    .command('serve')
    .description('Serve the editor and the API over a folder of flows, and print the link that signs in.')
    .argument('[dir]', 'the folder of flow files (default: ./flows if it exists, else .)')
    .option('--port <number>', 'the port (default: 8484, or a free one if that is taken)', wholeNumber(0, 65_535))
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1, this machine only)')
    .addOption(repeated('--allow-path <dir>', 'let flows touch files there too', (path) => path))
    .addOption(new Option('--tls-cert <file>', 'serve HTTPS with this PEM certificate chain').env('MILLRACE_TLS_CERT'))
    .addOption(new Option('--tls-key <file>', "that certificate's key").env('MILLRACE_TLS_KEY'))
    .addOption(
      new Option('--alert-webhook <url>', 'where to post when a run fails, stalls or is missed').env(
        'MILLRACE_ALERT_WEBHOOK',
      ),
    )
    .addOption(quantity('--stall-after <duration>', 'how long without progress is a stall', parseDuration, '5m'))
    .addHelpText('after', examples('serve', 'serve my-flows --port 9000'))
    .action(async (folder, _, command) => {
      onStatus(await (await import('../serve.ts')).serve({ ...command.optsWithGlobals(), folder }));
    });

  program
    .command('run')
    .description('Run a flow until its sources end and its queues are empty. An interrupted run resumes.')
    .argument('<flow>', 'the flow file')
    .addOption(parameters())
    .addOption(repeated('-Q, --query <type:term>', "add a query to the flow's Queries", query))
    .addOption(repeated('-q, --queries <file>', 'add the queries in a JSON or CSV file', (file) => resolve(file)))
    .option('--report <file>', 'write the counts as JSON')
    .option('--fresh', 'start over instead of resuming')
    .addOption(new Option('--drain', "finish an interrupted run's queued records, and read no more").conflicts('fresh'))
    .addOption(giveUpAfter())
    .addHelpText(
      'after',
      examples('run flows/enrich-orders.json', 'run flow.json -p input=orders.csv --report counts.json'),
    )
    .action(async (file, _, command) =>
      onStatus(await (await import('../run.ts')).run(file, command.optsWithGlobals())),
    );

  program
    .command('validate')
    .description('Show every problem in flow files, with its place.')
    .argument('<flow...>', 'the flow files')
    .addOption(parameters())
    .addHelpText('after', examples('validate flows/*.json'))
    .action(async (files, _, command) => {
      onStatus(await (await import('../validate.ts')).validate(files, command.optsWithGlobals()));
    });

  program
    .command('test')
    .description('Run flow tests, with no effect outside.')
    .argument('[path...]', 'test files, flows, or folders to search for *.test.json (default: .)')
    .option('--name <text>', 'only the tests with this in their name')
    .option('--junit <file>', 'write the results as JUnit XML')
    .addHelpText('after', examples('test', 'test flows/sort-parcels.json', 'test flows --junit results.xml'))
    .action(async (paths, _, command) => {
      onStatus(await (await import('../test.ts')).test(paths, command.optsWithGlobals()));
    });

  addRecordCommands(program, onStatus);

  program
    .command('eval')
    .description("Print an expression's text, or a path's values, as a JSON line for each record.")
    .argument('<expression>', 'text with ${...} in it, or a path')
    .argument('[file]', 'any file that ReadFile reads, or - for standard input (default: one empty record)')
    .addOption(namedValues('-a, --attribute', 'an attribute'))
    .addHelpText('after', examples("eval '/items[*]/sku' orders.jsonl", "eval '${name:toUpper()}' -a name=ada"))
    .action(async (text, file, { attribute }) => {
      onStatus(await (await import('../eval.ts')).evaluate(text, file, attribute));
    });

  program
    .command('mongo')
    .description("Start the data folder's local MongoDB and print its URI, for your own tools.")
    .addHelpText('after', examples('mongo', 'mongo --data shop/.millrace'))
    .action(async (_, command) => onStatus(await (await import('../mongo.ts')).mongo(command.optsWithGlobals())));
  addImportCommand(program, onStatus);
  addOperatingCommands(program);
  addClusterCommand(program, onStatus);
  addCrawlsCommand(program, onStatus);
  addSlotsCommand(program, onStatus);
  pointToHelp(program, program.name());
  refuseRepeats(program);

  return program;
}
