import { randomUUID } from 'node:crypto';
import { on } from 'node:events';
// biome-ignore lint/style/noRestrictedImports: a script that is stuck can be ended only with its thread.
import { Worker } from 'node:worker_threads';
import { Fault } from '@millrace/sdk';
import { DRIVER, SCRIPT_PARAMETERS } from './driver.ts';

/** The sandbox reports this often, so a record gets its time limit and at most this much more. */
const SLICE_MS = 20;
/** QuickJS cannot be interrupted inside a built-in function. A thread that stays silent for this much more is ended. */
const GRACE_MS = 2000;

export interface Limits {
  timeLimit: number;
  memoryLimit: number;
}

/** What a script did to one record, besides returning. */
export interface Outcome {
  route?: string;
  attributes?: Record<string, unknown>;
  logs?: string[];
  error?: string;
  stopped?: 'time' | 'memory';
  stack?: string;
}

export interface Answer {
  json: string;
  /** The result is the very object that the script was given. */
  isInPlace?: boolean;
  outcome?: Outcome;
}

/** Answers as DRIVER gives them. A batch's wait as text, which costs the garbage collector nothing. */
interface Answers {
  text: string;
  count: number;
}

interface Report extends Answers {
  stopped?: { reason: 'time' | 'memory'; stack: string };
}

interface Thread {
  worker: Worker;
  reports: AsyncIterator<unknown[]>;
}

function add(answers: Answers, { text, count }: Answers): void {
  if (count > 0) answers.text += `${text}\n`;
  answers.count += count;
}

const unanswered = (outcome: Outcome): Answers => ({ text: `null\n${JSON.stringify(outcome)}`, count: 1 });

function outcomeIn(line: string): Outcome {
  try {
    return JSON.parse(line);
  } catch {
    return { error: 'it has replaced a built-in function that its answer is written with' };
  }
}

function answersIn({ text, count }: Answers): Answer[] {
  const lines = text.split('\n');
  const answers: Answer[] = [];
  for (let at = 0; at < 2 * count; at += 2) {
    const line = lines[at] as string;
    const outcome = lines[at + 1];
    answers.push({
      json: line.trimStart(),
      isInPlace: line[0] === ' ',
      outcome: outcome ? outcomeIn(outcome) : undefined,
    });
  }
  return answers;
}

/** A user's script in QuickJS, in a thread of its own, which is replaced whenever the script passes a limit. */
export class Sandbox {
  readonly mark = `${randomUUID().slice(-12)}:`;
  private thread: Promise<Thread> | undefined;
  private turn: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  constructor(
    private readonly code: string,
    private readonly limits: Limits,
  ) {}

  /** The input has two lines for each record, as DRIVER takes them. */
  run(input: string, count: number): Promise<Answer[]> {
    const answers = this.turn.then(() => this.answerAll(input, count));
    this.turn = answers.catch(() => {});
    return answers.then(answersIn);
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.endThread();
  }

  private async answerAll(input: string, count: number): Promise<Answers> {
    const answers: Answers = { text: '', count: 0 };
    let lines: string[] | undefined;
    // After a thread is lost, records go in one by one until the one at fault is found.
    let isSearching = false;
    while (answers.count < count && !this.isClosed) {
      const size: number = isSearching ? 1 : count - answers.count;
      if (size < count) lines ??= input.split('\n');
      const rest = lines?.slice(2 * answers.count, 2 * (answers.count + size)).join('\n') ?? input;
      const lost = await this.answerSome(rest, size, answers);
      if (lost && size === 1) add(answers, unanswered({ stopped: lost }));
      if (lost) isSearching = size > 1;
    }
    if (this.isClosed) throw new Fault('stopped', 'The script was stopped.', { passing: true });
    return answers;
  }

  /** Adds answers until all are in or a limit is passed. Says why, if the thread was lost without a last report. */
  private async answerSome(input: string, count: number, answers: Answers): Promise<Outcome['stopped']> {
    this.thread ??= this.startThread();
    const { worker, reports } = await this.thread;
    const wanted = answers.count + count;
    let isSilent = false;
    const watchdog = setTimeout(() => {
      isSilent = true;
      void worker.terminate();
    }, this.limits.timeLimit + GRACE_MS);
    worker.postMessage({ input, count });
    try {
      while (answers.count < wanted) {
        const [report] = (await reports.next()).value as [Report];
        watchdog.refresh();
        add(answers, report);
        if (!report.stopped) continue;
        add(answers, unanswered({ stopped: report.stopped.reason, stack: report.stopped.stack }));
        await this.endThread();
        break;
      }
      if (isSilent) await this.endThread();
      return undefined;
    } catch {
      await this.endThread();
      return isSilent ? 'time' : 'memory';
    } finally {
      clearTimeout(watchdog);
    }
  }

  private async startThread(): Promise<Thread> {
    const { timeLimit, memoryLimit } = this.limits;
    const source = `(function (${SCRIPT_PARAMETERS.join()}) { 'use strict'; ${this.code}\n})`;
    const worker = new Worker(new URL('./sandbox-thread.js', import.meta.url), {
      workerData: { source, driver: DRIVER, mark: this.mark, sliceMs: SLICE_MS, timeLimit, memoryLimit },
      // Enough for QuickJS to reach its own stack limit first, which a script can be told about.
      resourceLimits: { stackSizeMb: 16 },
      execArgv: [],
      env: {},
    });
    const reports = on(worker, 'message', { close: ['exit'] });
    await reports.next().catch((error: Error) => {
      throw new Fault('script_syntax', `The script cannot start: ${error.message}.`);
    });
    return { worker, reports };
  }

  private async endThread(): Promise<void> {
    const thread = this.thread?.catch(() => undefined);
    this.thread = undefined;
    await (await thread)?.worker.terminate();
  }
}
