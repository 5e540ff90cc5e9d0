import { withinTimerLimit } from '@millrace/sdk/kit/async/timer-limit';

/** Work that has begun and is not handed back yet, for each worker. This bounds memory, and what a crash repeats. */
const WINDOW = 256;
/** How long a result waits for others to share its commit, and how long for slower work that came before it. */
const GATHER_MS = 100;
const OVERTAKE_MS = 1000;
/** How long work that is under way may take once the stage is stopping. */
const LAST_CALL_MS = 1500;

interface Job<Result> {
  id: string;
  work: (() => Promise<Result>) | undefined;
  outcome?: Result;
  doneAt?: number;
  /** Who asks for it now, and its index there. Nobody does while its batch's last part is being committed. */
  asked?: [Question, number];
}

interface Question {
  jobs: number;
  resolve(indexes: number[]): void;
}

/** Runs jobs side by side and hands them back in their order, but for those that are slow. */
export class WorkLine<Result extends object> {
  /** In order of arrival. */
  private readonly jobs = new Map<string, Job<Result>>();
  private readonly handedBack = new Map<string, Result>();
  private readonly questions = new Set<Question>();
  private timer: NodeJS.Timeout | undefined;
  private reviewAt = Number.POSITIVE_INFINITY;
  private stopAt: number | undefined;

  constructor(private readonly workers: () => number) {}

  /** Answers with the indexes of some jobs that are done; with none, once it has stopped. A job may reject only then. */
  ready(ids: string[], work: (index: number) => Promise<Result>): Promise<number[]> {
    return new Promise((resolve) => {
      const question = { jobs: ids.length, resolve };
      this.questions.add(question);
      for (const [index, id] of ids.entries()) {
        const job = this.jobs.get(id) ?? { id, work: () => work(index) };
        job.asked = [question, index];
        this.jobs.set(id, job);
      }
      this.review();
    });
  }

  /** Takes the outcome of a job that `ready` has named. */
  take(id: string): Result | undefined {
    const outcome = this.handedBack.get(id);
    this.handedBack.delete(id);
    return outcome;
  }

  /** Begins no more jobs. Those that reject from now on count as not done. */
  stop(waitMs = LAST_CALL_MS): void {
    this.stopAt = performance.now() + waitMs;
    this.review();
  }

  private begin(job: Job<Result>, work: () => Promise<Result>): void {
    job.work = undefined;
    void Promise.allSettled([work()]).then(([settled]) => {
      if (settled.status === 'rejected') job.work = work;
      else Object.assign(job, { outcome: settled.value, doneAt: performance.now() });
      this.reviewIn(0);
    });
  }

  private reviewIn(ms: number): void {
    const at = performance.now() + ms;
    if (at >= this.reviewAt) return;
    clearTimeout(this.timer);
    this.reviewAt = at;
    this.timer = setTimeout(() => this.review(), ms);
  }

  private review(): void {
    clearTimeout(this.timer);
    this.reviewAt = Number.POSITIVE_INFINITY;
    const window: Job<Result>[] = [];
    const size = WINDOW * this.workers();
    for (const job of this.jobs.values()) if (window.push(job) === size) break;
    if (this.stopAt === undefined) this.advance(window);
    else this.windDown(window, this.stopAt);
  }

  private advance(window: Job<Result>[]): void {
    for (const job of window) if (job.work) this.begin(job, job.work);

    // One question is answered at a time, so that the commits are in the order of the answers.
    const now = performance.now();
    const isDue = ({ doneAt = now }: Job<Result>, ms: number): boolean => doneAt + ms <= now;
    const blocker = window.findIndex(({ outcome }) => !outcome);
    const free = window.filter((job, at) => job.outcome && (blocker < 0 || at < blocker || isDue(job, OVERTAKE_MS)));
    const question = free[0]?.asked?.[0];
    const part = free.filter(({ asked }) => asked?.[0] === question);
    const isWorthIt =
      part.length >= Math.min(question?.jobs ?? 0, WINDOW / 2) || part.some((job) => isDue(job, GATHER_MS));
    if (question && isWorthIt) {
      this.answer(question, part);
      this.reviewIn(0);
    } else if (window.some(({ outcome }) => outcome)) this.reviewIn(GATHER_MS / 2);
  }

  private windDown(window: Job<Result>[], stopAt: number): void {
    const leftMs = stopAt - performance.now();
    if (leftMs > 0 && window.some(({ work, outcome }) => !work && !outcome)) {
      this.reviewIn(withinTimerLimit(leftMs));
      return;
    }
    for (const question of this.questions)
      this.answer(
        question,
        window.filter(({ asked, outcome }) => outcome && asked?.[0] === question),
      );
  }

  private answer(question: Question, part: Job<Result>[]): void {
    this.questions.delete(question);
    const indexes = part.map(({ asked }) => asked?.[1] as number);
    for (const { id, outcome } of part) {
      this.jobs.delete(id);
      this.handedBack.set(id, outcome as Result);
    }
    for (const job of this.jobs.values()) if (job.asked?.[0] === question) job.asked = undefined;
    question.resolve(indexes);
  }
}
