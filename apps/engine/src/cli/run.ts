import { isRunnable, problemLines } from '../flows/checked-file.ts';
import type { GivenQueries } from '../flows/given-queries.ts';
import { refuseToRunAlone } from '../flows/sub-flows/alone.ts';
import { markToldAtLast } from '../headless/follow-run.ts';
import { loadController, withoutSecrets } from '../headless/loading.ts';
import { reportOf } from '../headless/report.ts';
import { say } from '../log.ts';
import type { HeadlessStart } from '../runtime/control/starting.ts';
import { CANNOT_RESUME } from '../runtime/runs/starting-over.ts';
import { counted } from '../wording.ts';
import { audited } from './audited.ts';
import { checkFlowFile } from './flow-file.ts';
import { type CommonOptions, withEngine } from './open-engine.ts';
import { EXIT_FAILED, EXIT_INVALID, writeReport } from './output.ts';
import { sayCounts, sayFailures } from './summary.ts';
import { watchRun } from './watch-run.ts';

export interface RunOptions extends CommonOptions {
  param: Record<string, string>;
  query: GivenQueries['queries'];
  queries: string[];
  report?: string;
  fresh?: boolean;
  drain?: boolean;
  giveUpAfter: number;
}

const HOW_TO_GO_ON = ': run it again to resume, or add --fresh to start over.';

function sayHowItStarts({ resumed, abandoned, left }: HeadlessStart, { fresh }: RunOptions): void {
  if (resumed) say('Resuming the interrupted run. To start over instead, add --fresh.');
  if (left) {
    const fate = left === 'kept' ? 'stays' : 'is taken back first';
    say(`An earlier run with these parameters was left unfinished. What it added ${fate}.`);
  }
  if (abandoned === undefined) return;
  const fate =
    abandoned === 0
      ? ''
      : ` The ${counted(abandoned, 'record')} in its queues are ${fresh ? 'dropped' : 'held as failures'}.`;
  if (fresh) say(`Starting over: the interrupted run is given up.${fate}`);
  else say(`The interrupted run had other parameters, and is left unfinished. Run with them again to redo it.${fate}`);
}

export async function run(file: string, options: RunOptions): Promise<number> {
  const { query, queries: files } = options;
  const queries = query.length + files.length > 0 ? { queries: query, files } : undefined;
  const invocation = { given: options.param, environment: {}, workingDirectory: process.cwd(), queries };
  const checked = await checkFlowFile(file, invocation, options);
  for (const line of problemLines(checked)) say(line);
  if (!isRunnable(checked)) {
    say('Nothing was run.');
    return EXIT_INVALID;
  }
  refuseToRunAlone(checked.flow);
  return withEngine(options, async (engine) => {
    const controller = await loadController(engine, checked, withoutSecrets(invocation, checked.prepared));
    const start = await controller.startHeadless(options);
    sayHowItStarts(start, options);
    if (start.left === 'kept') return 0;
    const [reason] = await Promise.all([
      watchRun(controller, options.giveUpAfter),
      audited(engine, 'run', { file, detail: options.fresh ? 'fresh: true' : undefined }),
    ]);
    await markToldAtLast(engine, controller);
    const report = await reportOf(controller);
    sayCounts(report);
    await sayFailures(controller, file);
    if (reason !== undefined)
      say(
        `${reason.message}\nThe run is unfinished, and keeps its place${CANNOT_RESUME.has(reason.code) ? '.' : HOW_TO_GO_ON}`,
      );
    else if (report.failed === 0) say(`Finished in ${process.uptime().toFixed(1)} s.`);
    if (options.report !== undefined) await writeReport(options.report, `${JSON.stringify(report, null, 2)}\n`);
    await engine.trimHistory();
    return reason !== undefined || report.failed > 0 ? EXIT_FAILED : 0;
  });
}
