import type { StartForecast } from '@millrace/flow/api';
import type { FlowRuntime, RuntimeListener } from '../control/flow-runtime.ts';
import type { Trouble } from '../stage/stage-runner.ts';
import { beginRun, unfinishedRun } from './beginning.ts';
import { mayResume } from './run.ts';
import { SETTINGS_CHANGED, settingsFault } from './settings.ts';
import type { FlowState } from './standing.ts';

const INPUT_CHANGED = 'input_changed';
/** An input that keeps changing must not keep a run starting over. */
const LEAST_PAUSE_MS = 20_000;

/** The faults that say that a run cannot go on from where it is, though a new one could. They say what to do. */
export const CANNOT_RESUME = new Set<string | undefined>([
  INPUT_CHANGED,
  SETTINGS_CHANGED,
  'cannot_resume',
  'output_settings_changed',
]);

/** What could be lost or doubled if the open run were started over after such a fault. If nothing, no person is needed. */
function whyNotStartOver({ deployment, ledger }: FlowState, code: string): string | undefined {
  if (!unfinishedRun(ledger))
    return ledger.run?.state === 'open' ? undefined : 'Its sources have been read to their end.';
  const [fleeting] = deployment.having('isStream', 'isEndless');
  if (fleeting) return `${deployment.label(fleeting)} cannot give its records again.`;
  for (const id of deployment.graph.ids.filter((it) => deployment.writes(it) && ledger.tallies.get(it)?.in)) {
    const { canStartOver, replacesOutput, isKeyed } = deployment.traits(id);
    if (!canStartOver) return `${deployment.label(id)} would send its records again.`;
    if (code === INPUT_CHANGED && !replacesOutput && !isKeyed && deployment.definition(id)?.category === 'store') {
      return `Starting over takes back what ${deployment.label(id)} has added, which the changed input may no longer have.`;
    }
  }
  return undefined;
}

/** What Start would do with this version of the flow. */
export function forecastStart(flow: FlowState): StartForecast {
  const { deployment, ledger } = flow;
  const { isEndless } = deployment;
  if (!ledger.run || ledger.run.state === 'ended') return { action: 'begin' };
  if (!mayResume(ledger.run, deployment)) return { action: 'abandon', isEndless };
  const edited = deployment.enabled().find((id) => settingsFault(flow, id));
  if (edited === undefined) return { action: 'resume', isEndless };
  const obstacle = whyNotStartOver(flow, SETTINGS_CHANGED);
  return { action: obstacle ? 'wait' : 'startOver', processor: edited, obstacle };
}

/** Starts a run over after a fault that calls for it, where no person is needed for that. */
export class Restarter {
  private isDue = false;
  private lastTime = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly runtime: FlowRuntime,
    private readonly listener: RuntimeListener,
  ) {}

  /** Passes on every trouble that it does not deal with. */
  meet(trouble: Trouble): void {
    const { runtime, listener } = this;
    const { code } = trouble;
    const isTooSoon = code !== SETTINGS_CHANGED && performance.now() - this.lastTime < LEAST_PAUSE_MS;
    const obstacle = whyNotStartOver(runtime, code);
    if (!CANNOT_RESUME.has(code) || isTooSoon || runtime.ledger.run?.state !== 'open') listener.onTrouble(trouble);
    else if (obstacle) {
      trouble.message += ` It does not start over by itself. ${obstacle}`;
      listener.onTrouble(trouble);
    } else if (!this.isDue) {
      const { number } = runtime.ledger.run;
      this.isDue = true;
      listener.exclusively(() => this.startOver(number, trouble));
    }
  }

  private async startOver(number: number, { code, processor }: Trouble): Promise<void> {
    const { runtime } = this;
    const { deployment, ledger } = runtime;
    try {
      if (ledger.run?.number !== number || runtime.started.size === 0) return;
      await runtime.stages.arrange([]);
      // Meanwhile the edit may have been undone, or a writer have begun.
      const isUndone = code === SETTINGS_CHANGED && !settingsFault(runtime, processor);
      if (isUndone || whyNotStartOver(runtime, code)) return;
      const why = code === SETTINGS_CHANGED ? 'was edited' : 'cannot go on where it stopped';
      runtime.host.remark({
        kind: 'log',
        processor,
        message: `Starting over, since ${deployment.label(processor)} ${why}. [${code}]`,
      });
      if (code !== SETTINGS_CHANGED) this.lastTime = performance.now();
      const sources = deployment.sources().filter((id) => ledger.sources.get(id)?.run === number);
      await beginRun(runtime, sources, 'redo');
    } finally {
      this.isDue = false;
      await runtime.arrange();
    }
  }
}
