import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import path from 'node:path';
import { freePort, LOOPBACK } from '../apps/engine/src/local-mongo/ports.ts';
import { debianProgram } from '../scripts/outside-programs.ts';

export interface Broker {
  stop(): Promise<void>;
}

/** Runs a client to its end, and answers with what it printed. */
export function runClient(program: string, args: string[], input: string | Buffer = ''): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { maxBuffer: 2 ** 30 }, (error, out) =>
      error ? reject(error) : resolve(out),
    );
    child.stdin?.on('error', () => {}).end(input);
  });
}

/** Starts a server, and waits until it says that it is ready. */
async function started(program: string, args: string[], ready: RegExp) {
  const child: ChildProcess = spawn(program, args, { stdio: ['pipe', 'ignore', 'pipe'] });
  const kill = (): void => void child.kill('SIGKILL');
  process.once('exit', kill);
  let log = '';
  const match = await new Promise<RegExpExecArray>((resolve, reject) => {
    child.once('exit', () => reject(new Error(`${program} ended:\n${log}`)));
    child.stderr?.on('data', (data) => {
      log = (log + data).slice(-10_000);
      const found = ready.exec(log);
      if (found) resolve(found);
    });
  });
  const stop = async (signal: NodeJS.Signals = 'SIGKILL'): Promise<void> => {
    process.off('exit', kill);
    if (child.kill(signal)) await once(child, 'exit');
  };
  return { match, stop };
}

/** The least that works. The mock cluster keeps a first member waiting for 3 s, and may time it out meanwhile. */
export const SESSION_TIMEOUT = process.env.MILLRACE_TEST_KAFKA ? '6s' : '4s';

export interface TestKafka extends Broker {
  brokers: string[];
  /** Runs kcat against it. */
  kcat(args: string[], input?: string | Buffer): Promise<string>;
}

/**
 * The brokers in MILLRACE_TEST_KAFKA, or else librdkafka's mock cluster. That makes a topic with four partitions when
 * it is first named, and keeps the last 5 MB of each.
 */
export async function startKafka(given = process.env.MILLRACE_TEST_KAFKA): Promise<TestKafka> {
  const program = debianProgram('kcat');
  const using = (list: string, stop: Broker['stop']): TestKafka => ({
    brokers: list.split(','),
    kcat: (args, input) => runClient(program, ['-b', list, '-q', ...args], input),
    stop,
  });
  if (given) return using(given, async () => {});
  // kcat insists on an address, although the mock cluster takes its place.
  const unused = createServer((socket) => socket.destroy()).listen(0, LOOPBACK);
  await once(unused.unref(), 'listening');
  const address = `${LOOPBACK}:${(unused.address() as AddressInfo).port}`;
  const args = ['-P', '-t', 'unused', '-b', address, '-X', 'test.mock.num.brokers=3'];
  const { match, stop } = await started(program, args, /replaced with (\S+)\n/);
  return using(match[1] as string, () => stop().finally(() => unused.close()));
}

export interface TestMosquitto extends Broker {
  url: string;
  /** For mosquitto_pub and mosquitto_sub. */
  args: string[];
  /** Stops it in good order, and starts it again on its port. */
  restart(): Promise<void>;
}

/** `more` is further text for its configuration file. */
export async function startMosquitto(more = 'allow_anonymous true'): Promise<TestMosquitto> {
  const [port, folder] = [await freePort(), await mkdtemp(path.join(tmpdir(), 'millrace-mosquitto-'))];
  const file = path.join(folder, 'mosquitto.conf');
  const lines = [`user ${userInfo().username}`, 'persistence true', `persistence_location ${folder}/`];
  await writeFile(file, [...lines, 'max_queued_messages 0', `listener ${port} ${LOOPBACK}`, more, ''].join('\n'));
  const start = () => started(debianProgram('mosquitto'), ['-c', file], /version \S+ running/);
  let server = await start();
  return {
    url: `mqtt://${LOOPBACK}:${port}`,
    args: ['-h', LOOPBACK, '-p', `${port}`],
    async restart() {
      await server.stop('SIGTERM');
      server = await start();
    },
    stop: () => server.stop().then(() => rm(folder, { recursive: true })),
  };
}
