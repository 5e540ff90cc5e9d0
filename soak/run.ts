// npm run soak -- [--kills N] [--restarts N] [--failovers N] [--sql-kills N] [--kafka-kills N] [--s3-restarts N]
// [--records N] [--lanes N]
import { availableParallelism, cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { markdownTable } from '../bench/measure.ts';
import { startKafka } from '../test-support/brokers.ts';
import { Minio } from '../test-support/file-servers.ts';
import { TestMongod } from '../test-support/mongod.ts';
import { followThroughKills } from './following.ts';
import { kafkaRound } from './kafka.ts';
import { ReplicaSet } from './replica-set.ts';
import { type Command, type Round, runRound } from './round.ts';

/** One kill in this many comes while the command starts and recovers. The others come while it commits. */
const EARLY_ONE_IN = 5;
const LONGEST_LIFE = 0.7;
const OUTAGE_AFTER_MS = 250;

const number = (fallback: number) => ({ type: 'string', default: String(fallback) }) as const;
const { values } = parseArgs({
  options: {
    kills: number(1000),
    restarts: number(6),
    failovers: number(2),
    'sql-kills': number(100),
    'kafka-kills': number(50),
    's3-restarts': number(6),
    records: number(40_000),
    lanes: number(2),
  },
});
const records = Number(values.records);
const rows: string[][] = [];
const minio = await Minio.start();

/** Runs rounds while `isOpen`, and adds a row to the table. */
async function phase(
  name: string,
  { uri, disturb }: Pick<Round, 'uri' | 'disturb'>,
  isOpen: () => boolean,
  lanes = 1,
): Promise<void> {
  const started = performance.now();
  let [rounds, kills] = [0, 0];
  const lane = async (): Promise<void> => {
    while (isOpen()) {
      const round = await runRound({ uri, minio, records, disturb, isHistoryShort: rounds++ % 2 === 1 });
      kills += round.kills;
      console.error(`${name}: a run is exact. ${kills} kills so far.`);
    }
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  const seconds = ((performance.now() - started) / 1000).toFixed(0);
  rows.push([name, `${kills}`, `${rounds}`, `${rounds * records}`, `${seconds} s`]);
}

function killing(uri: string, wanted: number): Promise<void> {
  let kills = 0;
  let startMs = 0;
  const disturb = async (command: Command): Promise<boolean> => {
    if (Math.random() * EARLY_ONE_IN < 1) await sleep(startMs * (0.5 + Math.random() / 2));
    else {
      const since = performance.now();
      await command.working();
      startMs = performance.now() - since;
      // Measured against its start, a life is long enough for some work on a machine of any speed.
      await sleep(Math.random() * startMs * LONGEST_LIFE);
    }
    if (command.isOver || kills >= wanted) return false;
    command.kill();
    if ((await command.ended) === null) kills++;
    return true;
  };
  return phase('`kill -9`', { uri, disturb }, () => kills < wanted, Number(values.lanes));
}

/** Each outage begins while the job stores records. The job has to ride out every other one, and is killed after the rest. */
function withOutages(
  name: string,
  uri: string,
  wanted: number,
  outage: (count: number) => Promise<void>,
): Promise<void> {
  let count = 0;
  const disturb = async (command: Command): Promise<boolean> => {
    await command.working();
    await sleep(OUTAGE_AFTER_MS * (1 + Math.random()));
    if (command.isOver || count >= wanted) return false;
    await outage(count++);
    return count % 2 === 1;
  };
  return phase(`${wanted} ${name}`, { uri, disturb }, () => count < wanted);
}

async function following(kills: number): Promise<void> {
  if (kills === 0) return;
  const started = performance.now();
  const equal = await followThroughKills(kills, records);
  const seconds = ((performance.now() - started) / 1000).toFixed(0);
  rows.push(['SqlWatch into SqlStore, either side killed', `${kills}`, '1', `${equal}`, `${seconds} s`]);
}

async function copyingTopics(wanted: number): Promise<void> {
  if (wanted === 0) return;
  const [kafka, started] = [await startKafka(), performance.now()];
  let [rounds, kills, copied] = [0, 0, 0];
  for (; kills < wanted; rounds++) {
    const round = await kafkaRound(kafka, wanted - kills);
    kills += round.kills;
    copied += round.records;
  }
  await kafka.stop();
  const seconds = ((performance.now() - started) / 1000).toFixed(0);
  rows.push(['Kafka to a file and a topic, `kill -9`', `${kills}`, `${rounds}`, `${copied}`, `${seconds} s`]);
}

await copyingTopics(Number(values['kafka-kills']));
await following(Number(values['sql-kills']));
const server = await TestMongod.start();
try {
  await withOutages('MongoDB restarts', server.uri, Number(values.restarts), async (count) => {
    await server.halt(count % 3 === 2 ? 'SIGTERM' : 'SIGKILL');
    await server.resume();
  });
  await withOutages('MinIO restarts', server.uri, Number(values['s3-restarts']), async () => {
    await minio.kill();
    await minio.start();
  });
  const set = await ReplicaSet.start();
  await withOutages('failovers', set.uri, Number(values.failovers), () => set.failOver()).finally(() => set.stop());
  await killing(server.uri, Number(values.kills));
} finally {
  await Promise.all([server.stop(), minio.stop()]);
}
console.log(`Node ${process.version}, ${availableParallelism()} cores, ${cpus()[0]?.model}. Every run was exact.\n`);
console.log(markdownTable(['Fault', 'Kills', 'Runs', 'Records', 'Time'], rows));
