import { queueOwner } from '@millrace/flow';
import type { QueuedRecord } from '@millrace/flow/api';
import type { QueueFilter } from '../../runtime/commit/queue-reader.ts';
import type { FlowController } from '../../runtime/control/flow-controller.ts';

/** Past this many, failures are told apart by their codes alone. */
const MOST_CAUSES = 50;

export type Failure = QueuedRecord & { processor: string };

export interface Cause {
  count: number;
  first: [Failure, ...Failure[]];
}

export async function* failuresIn(
  controller: FlowController,
  queues: string[],
  filter: QueueFilter,
  most = Number.POSITIVE_INFINITY,
): AsyncIterable<Failure> {
  for (const queue of queues) {
    let count = 0;
    for await (const record of controller.records(queue, filter)) {
      yield { ...record, processor: queueOwner(queue) };
      if (++count === most) break;
    }
  }
}

/** Groups failures whose messages differ only in the values that they quote. The most frequent cause comes first. */
export async function causesOf(failures: AsyncIterable<Failure>, examples: number): Promise<Cause[]> {
  const causes = new Map<string, Cause>();
  for await (const failure of failures) {
    const { 'error.code': code, 'error.message': message = '' } = failure.attributes;
    const kind = `${failure.processor}\n${code}`;
    const wording = `${kind}\n${message.replace(/"(?:[^"\\]|\\.)*["…]|\d+/g, '')}`;
    const key = causes.has(wording) || causes.size < MOST_CAUSES ? wording : kind;
    const cause = causes.get(key);
    if (!cause) causes.set(key, { count: 1, first: [failure] });
    else if (cause.count++ < examples) cause.first.push(failure);
  }
  return [...causes.values()].sort((a, b) => b.count - a.count);
}
