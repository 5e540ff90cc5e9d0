import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MongoClient } from 'mongodb';
import { MILLRACE } from '../bench/measure.ts';
import type { Minio } from '../test-support/file-servers.ts';
import { checkJob, checkStory, prepareJob } from './job.ts';

const POLL_MS = 10;
const STALL_MS = 180_000;

export interface Round {
  uri: string;
  minio: Minio;
  records: number;
  /** Whether history expires while the job runs. If not, provenance is checked too. */
  isHistoryShort: boolean;
  /** Called whenever the job has been started. Answers whether to kill it. */
  disturb(command: Command): Promise<boolean>;
}

/** The built command line, at work in a folder. */
export class Command {
  stdout = '';
  stderr = '';
  isOver = false;
  readonly ended: Promise<number | null>;
  readonly kill: () => void;
  private readonly segmentsBefore: Set<string>;

  constructor(
    private readonly folder: string,
    args: string[],
  ) {
    this.segmentsBefore = new Set(this.segments());
    const child = spawn(process.execPath, [MILLRACE, ...args], { cwd: folder });
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].on('data', (data) => {
        this[name] += data;
      });
    }
    this.kill = () => void child.kill('SIGKILL');
    process.on('exit', this.kill);
    this.ended = once(child, 'close').then(([status]) => {
      process.off('exit', this.kill);
      this.isOver = true;
      return status;
    });
  }

  /** Waits until it begins to commit records, or has ended. */
  async working(): Promise<void> {
    const deadline = Date.now() + STALL_MS;
    while (!this.isOver && this.segments().every((name) => this.segmentsBefore.has(name))) {
      assert(Date.now() < deadline, `The run in ${this.folder} does not go on:\n${this.stderr}`);
      await sleep(POLL_MS);
    }
  }

  private segments(): string[] {
    const log = path.join(this.folder, '.millrace', 'log');
    return existsSync(log) ? readdirSync(log).flatMap((flow) => readdirSync(path.join(log, flow))) : [];
  }
}

/** Runs the job to its end, however often it is killed, and checks the result. After a fault its folder stays. */
export async function runRound({ uri, minio, records, isHistoryShort, disturb }: Round): Promise<{ kills: number }> {
  const folder = mkdtempSync(path.join(tmpdir(), 'millrace-soak-'));
  const client = new MongoClient(uri, { serverSelectionTimeoutMS: STALL_MS, writeConcern: { w: 'majority' } });
  const database = client.db(path.basename(folder));
  const bucket = { minio, name: await minio.newBucket({ keepsVersions: true }) };
  let kills = 0;
  try {
    await prepareJob(folder, database, uri, bucket, records);
    for (let isFinished = false; !isFinished; ) {
      const command = new Command(folder, ['run', 'flow.json', ...(isHistoryShort ? ['--history-size', '4MB'] : [])]);
      if (await disturb(command)) command.kill();
      const status = await command.ended;
      if (status === null) kills++;
      else assert.equal(status, 0, command.stderr);
      isFinished = command.stderr.includes('Finished in');
    }
    await checkJob(folder, database, bucket, records);
    if (!isHistoryShort) {
      const search = new Command(folder, ['provenance', '--json', '--where', `n=${records - 1 - kills * 97}`]);
      await search.ended;
      checkStory(search.stdout);
    }
    await database.dropDatabase();
    await minio.empty(bucket.name);
  } catch (cause) {
    throw new Error(`The round in ${folder} failed after ${kills} kills.`, { cause });
  } finally {
    await client.close();
  }
  rmSync(folder, { recursive: true });
  return { kills };
}
