import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, isListening, LOOPBACK } from '../apps/engine/src/local-mongo/ports.ts';
import { findServer } from '../scripts/outside-programs.ts';

/** A throwaway real nats-server with JetStream on loopback, for tests and benchmarks. */
export class TestNats {
  readonly url: string;
  private readonly killOnExit = (): void => void this.child.kill('SIGKILL');

  private constructor(
    readonly name: string,
    readonly port: number,
    private readonly monitorPort: number,
    private readonly folder: string,
    readonly child: ChildProcess,
  ) {
    this.url = `nats://${LOOPBACK}:${port}`;
    process.once('exit', this.killOnExit);
  }

  /** `more` is further text for its configuration file, and `jetstream` for that block of it. */
  static async start(more = '', name = 'only', jetstream = ''): Promise<TestNats> {
    const [port, folder] = [await freePort(), await mkdtemp(path.join(tmpdir(), 'millrace-nats-'))];
    const monitorPort = await freePort();
    const [file, log] = [path.join(folder, 'nats.conf'), path.join(folder, 'nats.log')];
    const place = `server_name: ${name}\nlisten: "${LOOPBACK}:${port}"\nhttp: "${LOOPBACK}:${monitorPort}"\nlog_file: "${log}"`;
    await writeFile(file, `${place}\njetstream { store_dir: "${folder}"\n${jetstream} }\n${more}\n`);
    const child = spawn(findServer('nats-server'), ['-c', file], { stdio: ['ignore', 'ignore', 'inherit'] });
    const server = new TestNats(name, port, monitorPort, folder, child);
    while (!(await isListening(port))) {
      if (child.exitCode !== null) throw new Error(`nats-server ended:\n${await readFile(log, 'utf8')}`);
      await sleep(25);
    }
    return server;
  }

  static async startThree(): Promise<TestNats[]> {
    const ports = [await freePort(), await freePort(), await freePort()];
    const routes = ports.map((port) => `"nats://${LOOPBACK}:${port}"`).join(', ');
    const clustered = (port: number): string =>
      `cluster { name: test, listen: "${LOOPBACK}:${port}", routes: [${routes}] }`;
    return Promise.all(ports.map((port, at) => TestNats.start(clustered(port), `n${at}`)));
  }

  async bytesSent(): Promise<number> {
    const response = await fetch(`http://${LOOPBACK}:${this.monitorPort}/varz`);
    return ((await response.json()) as { out_bytes: number }).out_bytes;
  }

  /** Kills the process and deletes its files. */
  async stop(): Promise<void> {
    process.off('exit', this.killOnExit);
    if (this.child.kill('SIGKILL')) await once(this.child, 'exit');
    await rm(this.folder, { recursive: true, force: true });
  }
}
