import { inspect } from 'node:util';
import { Fault } from '@millrace/sdk';
import { CommanderError } from 'commander';
import { say } from '../log.ts';
import { UserError } from '../user-error.ts';
import { commandLine } from './grammar/command-line.ts';
import { EXIT_FAILED, EXIT_INVALID } from './output.ts';
import { unlessStopped } from './signals.ts';

const TUNE_AFTER_MS = 1000;

function statusOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_INVALID;
  if (!(error instanceof UserError || error instanceof Fault)) {
    say(inspect(error), { level: 'error' });
    return EXIT_FAILED;
  }
  say(`${error.message} [${error.code}]`, { level: 'error' });
  const isInvalid = error instanceof UserError && (error.refusal === 'invalid' || error.refusal === 'not_found');
  return isInvalid ? EXIT_INVALID : EXIT_FAILED;
}

const flushed = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((resolve) => stream.write('', resolve));

// A changed flag voids Node's compiled code, for all that it loads later and for each new thread. So this waits.
setTimeout(async () => {
  // On a machine with much memory, V8 lets each thread's garbage grow to four times what is in use.
  (await import('node:v8')).setFlagsFromString('--heap-growing-percent=150');
}, TUNE_AFTER_MS).unref();

// A closed pipe shows in the writes that it fails.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

let status = 0;
await commandLine((code) => {
  status = code;
})
  .parseAsync()
  .catch((error) => {
    status = statusOf(error);
  });
await unlessStopped(Promise.all([flushed(process.stdout), flushed(process.stderr)]));
// An input that is still open, such as a terminal, would keep the process alive.
process.exit(status);
