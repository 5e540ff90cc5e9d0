import { existsSync } from 'node:fs';
import { flowPorts, isError, own, type Ports, parameterText } from '@millrace/flow';
import { builtIn } from '@millrace/processors';
import { didYouMean } from '@millrace/records';
import { checkFlow, isRunnable, problemLines } from '../flows/checked-file.ts';
import { EmbeddedEngine } from '../headless/embedded-engine.ts';
import { followRun, markToldAtLast, type Unfinished } from '../headless/follow-run.ts';
import { loadController, withoutSecrets } from '../headless/loading.ts';
import { failureLine, heldFailures, reportOf } from '../headless/report.ts';
import { type Failure, FlowError, type OutputEntry, type Report, type RunFlowOptions } from '../headless/run-types.ts';
import { say } from '../log.ts';
import type { FlowController } from '../runtime/control/flow-controller.ts';
import { counted } from '../wording.ts';
import { withPortsAttached } from './attached-ports.ts';
import { Exchange } from './exchange.ts';
import { withDefinitions } from './plugins.ts';

const GIVE_UP_AFTER_MS = 10 * 60_000;

function inputsFor(
  { inputs: names }: Ports,
  { input, inputs = {}, drain }: RunFlowOptions,
): Required<RunFlowOptions>['inputs'] {
  const refusal = (message: string): FlowError => new FlowError('invalid_input', message);
  if (input && names.length !== 1) {
    throw refusal(`"input" is for a flow with one Input, and this has ${names.length}. Give "inputs" by id.`);
  }
  const given = input ? { ...inputs, [names[0] as string]: input } : inputs;
  for (const name of Object.keys(given)) {
    if (!names.includes(name)) throw refusal(`The flow has no Input "${name}". ${didYouMean(name, names)}`);
  }
  const missing = drain ? undefined : names.find((name) => !own(given, name));
  if (missing !== undefined) throw refusal(`No records are given for the Input "${missing}". For none, give [].`);
  return given;
}

async function handOverFailures(controller: FlowController, { onFailure }: RunFlowOptions): Promise<void> {
  const failures: Failure[] = [];
  for await (const failure of heldFailures(controller)) await (onFailure ? onFailure(failure) : failures.push(failure));
  const [first] = failures;
  if (!first) return;
  const message = `${counted(failures.length, 'record')} failed. ${failureLine(first.processor, first.attributes)}`;
  throw new FlowError('records_failed', message, failures);
}

export async function* execute(
  source: { file: string; text?: string },
  options: RunFlowOptions,
  isRead: boolean,
): AsyncGenerator<OutputEntry[], Report> {
  const { plugins = [], data, log = say, signal, giveUpAfterMs = GIVE_UP_AFTER_MS } = options;
  signal?.throwIfAborted();
  const registry = withDefinitions(builtIn, 'in "plugins"', plugins);
  const exchange = new Exchange();
  const { stopper } = exchange;
  const workerScript = new URL('./worker.js', import.meta.url);
  const engine = new EmbeddedEngine({
    data,
    print: log,
    registry: withPortsAttached(registry, exchange),
    // Definitions are functions, which cannot be sent to another thread.
    workerScript: plugins.length === 0 && existsSync(workerScript) ? workerScript : undefined,
  });
  const onAbort = (): void => stopper.abort(signal?.reason);
  signal?.addEventListener('abort', onAbort);
  const stop = new Promise<string>((resolve) => {
    stopper.signal.addEventListener('abort', () => {
      resolve('Stopped.');
      exchange.end();
    });
  });
  let ending: Promise<Unfinished | undefined> | undefined;
  try {
    const given = Object.entries(options.parameters ?? {}).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, parameterText(value)]],
    );
    const invocation = { given: Object.fromEntries(given), environment: {}, workingDirectory: process.cwd() };
    const secretsOf = (file: string) => engine.storedSecrets(file);
    const checked = await checkFlow({ ...source, ...invocation, registry, environment: process.env, secretsOf });
    if (!isRunnable(checked)) {
      throw new FlowError(
        'invalid_flow',
        problemLines({ ...checked, problems: checked.problems.filter(isError) }).join('\n'),
      );
    }
    for (const line of problemLines(checked)) log(line);
    const ports = flowPorts(checked.flow);
    if (!isRead && ports.outputs.length > 0) {
      throw new FlowError('outputs_unread', 'This flow has an Output, whose records would be lost. Iterate the run.');
    }
    exchange.inputs = inputsFor(ports, options);
    const controller = await loadController(engine, checked, withoutSecrets(invocation, checked.prepared));
    await controller.startHeadless(options);
    ending = followRun(controller, { giveUpAfterMs, say: log, stop, onEnd: () => exchange.end() });
    yield* exchange.batches();
    const reason = await ending;
    await markToldAtLast(engine, controller);
    stopper.signal.throwIfAborted();
    if (reason !== undefined) throw new FlowError('run_unfinished', reason.message);
    await handOverFailures(controller, options);
    return await reportOf(controller);
  } finally {
    signal?.removeEventListener('abort', onAbort);
    stopper.abort();
    await ending;
    await engine.close();
  }
}
