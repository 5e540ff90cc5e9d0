import { type Command, Option } from 'commander';
import type { CrawlAction } from '../crawls.ts';
import { examples, giveUpAfter, type OnStatus, parameters } from './options.ts';

/** What follows the flow file in each command's example. */
const EXAMPLE_ENDINGS: Partial<Record<CrawlAction, string>> = {
  items: ' --status gone',
  errors: ' --match /shop/',
  why: ' https://example.org/shop/',
  set: ' https://example.org/shop/ --next-fetch now',
  forget: ' https://example.org/shop/',
  clear: ' errors',
};

const URL_ARGUMENT = ['<url>', 'a URL, or the path of a file'] as const;

/** `millrace crawls` and its commands. */
export function addCrawlsCommand(program: Command, onStatus: OnStatus): void {
  const crawls = program
    .command('crawls')
    .description("Look into a flow's crawl database, or change it.")
    .addHelpText(
      'after',
      examples('crawls items flow.json --status gone', 'crawls why flow.json https://example.org/a'),
    );
  const action = (name: CrawlAction, description: string): Command => {
    const command = crawls
      .command(name)
      .description(description)
      .argument('<flow>', 'the flow file')
      .option('--processor <id>', 'which one, if the flow has several')
      .option('--json', 'print JSON, as the API does')
      .addOption(parameters())
      .addOption(giveUpAfter())
      .addHelpText('after', examples(`crawls ${name} flow.json${EXAMPLE_ENDINGS[name] ?? ''}`));
    return command.action(async () => {
      const [file = '', subject] = command.args;
      onStatus(await (await import('../crawls.ts')).crawls(name, file, subject, command.optsWithGlobals()));
    });
  };
  const listing = (name: CrawlAction, description: string): Command =>
    action(name, description).option('--match <text>', 'only those whose URL contains this');

  action('status', 'Show the counts, and the latest run.');
  listing('items', 'List the known URLs.')
    .addOption(
      new Option('--status <status>', 'only those with this status').choices(
        'pending fetched redirect duplicate error excluded gone held'.split(' '),
      ),
    )
    .addOption(
      new Option('--change <change>', 'only those that were last found so').choices([
        'new',
        'updated',
        'unchanged',
        'removed',
      ]),
    );
  listing('errors', 'List the URLs that could not be fetched.');
  listing('skipped', 'List the links that a rule refused.');
  action('runs', 'List the last 50 runs.');
  action('why', 'Tell what became of any URL, or why it was not crawled.').argument(...URL_ARGUMENT);
  action('set', "Change a URL's next fetch, priority or metadata.")
    .argument(...URL_ARGUMENT)
    .option('--next-fetch <time>', '"now", or a time like 2030-01-31T09:00:00Z')
    .option('--priority <number>', 'higher goes first', Number)
    .option('--metadata <json>', 'an object to merge into its metadata');
  action('forget', 'Forget a URL, so that it is new when it is next found.').argument(...URL_ARGUMENT);
  action('clear', 'Empty a table, or the whole database. Stored output stays.').argument(
    '[table]',
    'items, errors or skipped',
  );
  action('confirm', 'Deliver the held removals.');
  action('discard', 'Discard the held removals.');
}
