import type { StepBatch } from '@millrace/records/batch';
import type { OwnedStep, State } from '@millrace/sdk';
import { withinTimerLimit } from '@millrace/sdk/kit/async/timer-limit';
import type { Pace } from './pace.ts';

interface Question {
  batch: StepBatch;
  resolve(indexes: number[]): void;
}

/** Lets queued records go at their pace. It holds none itself: those that are not due stay in their queue. */
export class ThrottleStep implements OwnedStep {
  /** Batches by their first waiting record. One keeps its place, with no question, while a part of it is committed. */
  private readonly line: { first: string; question?: Question | undefined }[] = [];
  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;

  constructor(
    private readonly pace: Pace,
    private readonly state: State,
  ) {}

  ready(batch: StepBatch): Promise<number[]> {
    if (this.isStopped) return Promise.resolve([]);
    return new Promise((resolve) => {
      const place = { first: batch.deliveryId(0), question: { batch, resolve } };
      if (this.line[0]?.first === place.first) this.line[0] = place;
      else this.line.push(place);
      this.reviewIn(0);
    });
  }

  /** A new run or a restart must not let a record go early. */
  onBatch(batch: StepBatch): void {
    this.state.set('last', { at: Date.now(), count: batch.size });
  }

  onStopping(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
    for (const { question } of this.line.splice(0)) question?.resolve([]);
  }

  close(): void {
    this.onStopping();
  }

  private reviewIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.review(), withinTimerLimit(Math.ceil(ms)));
  }

  /** Answers one question in a turn of the event loop, so that the commits are in the order of the answers. */
  private review(): void {
    const question = this.line[0]?.question;
    if (!question) return;
    const now = performance.now();
    const waitMs = this.pace.waitAt(now);
    this.reviewIn(waitMs);
    if (waitMs > 0) return;
    const count = this.pace.take(question.batch.size, now);
    if (count === question.batch.size) this.line.shift();
    else this.line[0] = { first: question.batch.deliveryId(count) };
    question.resolve(Array.from({ length: count }, (_, index) => index));
  }
}
