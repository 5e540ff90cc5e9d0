import type { WorkerLoad } from '@millrace/flow/api';
import type { TaskResult } from '../runtime/stage/task.ts';

/** Counts what a worker does. */
export class LoadMeter {
  private readonly underWay = { tasks: 0, requests: 0 };
  private records = 0;
  private requests = 0;
  private last = this.totals();

  get isIdle(): boolean {
    return this.underWay.tasks + this.underWay.requests === 0;
  }

  async task<Result extends TaskResult>(head: string, running: Promise<Result>): Promise<Result> {
    this.underWay.tasks++;
    const result = await running.finally(() => this.underWay.tasks--);
    this.records += result.tallies.get(head)?.in ?? 0;
    return result;
  }

  request<Answer>(sending: Promise<Answer>): Promise<Answer> {
    this.underWay.requests++;
    this.requests++;
    return sending.finally(() => this.underWay.requests--);
  }

  /** With rates over the time since the last call. */
  take(): WorkerLoad {
    const [before, now] = [this.last, this.totals()];
    const rateOf = (name: keyof typeof now): number => (now[name] - before[name]) / (now.seconds - before.seconds);
    this.last = now;
    return {
      ...this.underWay,
      rate: rateOf('records'),
      requestRate: rateOf('requests'),
      records: this.records,
      cpu: rateOf('cpuSeconds'),
      memory: process.memoryUsage.rss(),
    };
  }

  private totals(): Record<'seconds' | 'cpuSeconds' | 'records' | 'requests', number> {
    const { user, system } = process.cpuUsage();
    const { records, requests } = this;
    return { seconds: performance.now() / 1000, cpuSeconds: (user + system) / 1e6, records, requests };
  }
}
