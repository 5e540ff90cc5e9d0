import { randomUUID } from 'node:crypto';
import { rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { startKafka } from '../test-support/brokers.ts';
import { MILLRACE, measure, type Usage } from './measure.ts';
import { Fingerprint, orders } from './orders.ts';
import { chain, comparison, comparisonTable, fileOutcome, inNewFolder, OUTPUT, race } from './race.ts';
import type { Job } from './throughput.ts';

const SCRIPT = fileURLToPath(new URL('peers/kafka.js', import.meta.url));
/** What fits, with gzip, in the 20 MB that the mock cluster keeps of a topic. */
const MOST_MESSAGES = 350_000;

/** Neither contender ends, and both first wait for the group. So the time is that from the first byte to the last. */
async function untilWritten(args: string[], folder: string, bytes: number): Promise<Usage> {
  const size = (): number => statSync(path.join(folder, OUTPUT), { throwIfNoEntry: false })?.size ?? 0;
  let seconds = 0;
  const usage = await measure(args, folder, undefined, async (child) => {
    while (size() === 0 && child.exitCode === null) await sleep(2);
    const started = performance.now();
    while (size() < bytes && child.exitCode === null) await sleep(2);
    seconds = (performance.now() - started) / 1000;
    child.kill('SIGINT');
  });
  return { ...usage, seconds };
}

/** Times a topic that is reshaped into JSON Lines, by turns with a script, and checks each output. */
export function kafka({ repeat, ...job }: Job): Promise<string> {
  return inNewFolder(job.folder, async (folder) => {
    const [count, topic] = [Math.min(job.count, MOST_MESSAGES), `orders-${randomUUID()}`];
    const expected = new Fingerprint();
    let bytes = 0;
    const messages = Array.from(orders(count), (order) => {
      const { note, internal_ref, ...kept } = order;
      expected.add({ ...kept, source: 'bench' });
      bytes += Buffer.byteLength(`${JSON.stringify({ ...kept, source: 'bench' })}\n`);
      return `${order.id}|${JSON.stringify(order)}\n`;
    });
    const cluster = await startKafka();
    try {
      const { brokers } = cluster;
      await cluster.kcat(['-P', '-t', topic, '-K|', '-z', 'gzip', '-X', 'linger.ms=200'], messages.join(''));
      const flow = chain([
        { type: 'KafkaRead', config: { brokers, topic } },
        { type: 'Merge', config: { fields: { source: 'bench' } } },
        { type: 'Omit', config: { fields: ['note', 'internal_ref'] } },
        { type: 'WriteFile', config: { path: OUTPUT, mode: 'append' } },
      ]);
      writeFileSync(path.join(folder, 'flow.json'), JSON.stringify(flow));
      const contenders = [
        () => untilWritten([SCRIPT, `${brokers}`, topic, randomUUID(), OUTPUT], folder, bytes),
        () => {
          rmSync(path.join(folder, '.millrace'), { recursive: true, force: true });
          return untilWritten([MILLRACE, 'run', 'flow.json'], folder, bytes);
        },
      ];
      const usages = await race('Kafka', repeat, contenders, fileOutcome(path.join(folder, OUTPUT)), String(expected));
      return comparisonTable(['Job', 'Messages'], [comparison(['Kafka to a file', `${count}`], usages)]);
    } finally {
      await cluster.stop();
    }
  });
}
