import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '@millrace/sdk';
import { MongoServerError } from 'mongodb';
import { identify, isAlive, type ProcessIdentity } from '../storage/process-identity.ts';
import { freePort, isListening, LOOPBACK } from './ports.ts';
import { findMongod } from './program.ts';
import { anonymousUri, attempt, joinOwnSet, replicaSetOptions } from './replica-set.ts';

const USER = 'millrace';
const AUTHENTICATION_FAILED = 18;
const POLL_MS = 20;
/** Recovery after a crash can take this long on a slow disk. */
const PATIENCE_MS = 300_000;

/** What `server.json` holds. Each step is written there before it is taken, so a killed engine's work can go on. */
interface Facts {
  series: string;
  password: string;
  port: number;
  process?: ProcessIdentity;
  stopping?: boolean;
}

export interface Running {
  uri: string;
  port: number;
  process: ProcessIdentity;
}

/** The mongod of one folder. Callers hold that folder's lock. */
export class Server {
  private readonly factsFile: string;
  private readonly logFile: string;
  /** A replica set with passwords demands one, even with no other member to show it to. */
  private readonly keyFile: string;
  private readonly files: string;

  constructor(
    folder: string,
    private readonly inform: (message: string) => void,
  ) {
    this.factsFile = path.join(folder, 'server.json');
    this.logFile = path.join(folder, 'mongod.log');
    this.keyFile = path.join(folder, 'member.key');
    this.files = path.join(folder, 'db');
  }

  async ensureRunning(): Promise<Running> {
    if (this.read()?.stopping) await this.stop();
    const facts = this.read();
    const adopted = facts && (await this.whenReady(facts));
    // A second try gets past a port that another program took just before mongod could.
    const running = adopted ?? (await this.start()) ?? (await this.start());
    if (running) return running;
    throw new Fault(
      'mongod_not_started',
      `The local MongoDB did not start${this.lastComplaint()}. See ${this.logFile}.`,
    );
  }

  async stop(): Promise<void> {
    const facts = this.read();
    if (!facts?.process) return;
    this.write({ ...facts, stopping: true });
    if (isAlive(facts.process)) process.kill(facts.process.pid, 'SIGTERM');
    for (const since = Date.now(); isAlive(facts.process); ) await this.pause(since, facts.process);
    this.write({ ...facts, process: undefined, stopping: undefined });
  }

  private async start(): Promise<Running | undefined> {
    const last = this.read();
    const hasData = existsSync(path.join(this.files, 'WiredTiger'));
    if (hasData && !last) {
      throw new Fault(
        'mongod_facts_missing',
        `${this.factsFile} is missing. It holds the password and version of the MongoDB files in ${this.files}. ` +
          'Restore it, or move those files away to start with an empty database.',
      );
    }
    const { file, series } = await findMongod(this.inform, hasData ? last?.series : undefined);
    const password = last?.password ?? randomBytes(24).toString('hex');
    const port = await freePort(last?.port);
    mkdirSync(this.files, { recursive: true, mode: 0o700 });
    rmSync(this.logFile, { force: true });

    const options = ['--dbpath', this.files, '--logpath', this.logFile, '--bind_ip', LOOPBACK, '--port', `${port}`];
    options.push('--auth', '--quiet', '--setParameter', 'diagnosticDataCollectionEnabled=false');
    writeFileSync(this.keyFile, randomBytes(48).toString('hex'), { mode: 0o600 });
    options.push(...replicaSetOptions, '--keyFile', this.keyFile);
    // The shell becomes mongod only once its pid is on record, so no kill leaves a server that nobody knows of.
    const [command, args] =
      process.platform === 'win32'
        ? [file, options]
        : ['/bin/sh', ['-c', 'read -r go && exec "$0" "$@"', file, ...options, '--nounixsocket']];
    // Detached, it does not get the terminal's Ctrl-C, and so outlasts the engine's last writes.
    const child = spawn(command, args, { detached: true, stdio: ['pipe', 'ignore', 'ignore'], windowsHide: true });
    child.on('error', () => {}).unref();
    if (child.pid === undefined) return undefined;
    const facts = { series, password, port, process: identify(child.pid) };
    try {
      this.write(facts);
      child.stdin.on('error', () => {}).write('\n');
    } finally {
      child.stdin.end();
    }
    return this.whenReady(facts);
  }

  /** Undefined if the process is gone, or ends first. */
  private async whenReady({ process, port, password }: Facts): Promise<Running | undefined> {
    const uri = `mongodb://${USER}:${password}@${LOOPBACK}:${port}/?authSource=admin&directConnection=true`;
    for (const since = Date.now(); process && isAlive(process); await this.pause(since, process)) {
      const isPrimary = (await isListening(port)) && (await joinOwnSet(port, uri));
      if (isPrimary && (await this.signIn(uri, port, password))) return { uri, port, process };
    }
    return undefined;
  }

  /** Creates the user if need be: a server that has none lets a client on loopback create the first. */
  private async signIn(uri: string, port: number, password: string): Promise<boolean> {
    const refusal = await attempt(uri, { ping: 1 });
    if (!(refusal instanceof MongoServerError && refusal.code === AUTHENTICATION_FAILED)) return !refusal;
    const user = { createUser: USER, pwd: password, roles: ['root'], writeConcern: { w: 1, j: true } };
    await attempt(anonymousUri(port), user);
    const again = await attempt(uri, { ping: 1 });
    if (!(again instanceof MongoServerError && again.code === AUTHENTICATION_FAILED)) return !again;
    throw new Fault(
      'mongod_password_changed',
      `The local MongoDB refuses the password of user "${USER}". If you changed it, put the new one in ${this.factsFile}.`,
    );
  }

  private async pause(since: number, { pid }: ProcessIdentity): Promise<void> {
    if (Date.now() - since < PATIENCE_MS) return sleep(POLL_MS);
    throw new Fault('mongod_stuck', `The local MongoDB (process ${pid}) does not respond. See ${this.logFile}.`);
  }

  private lastComplaint(): string {
    const log = existsSync(this.logFile) ? readFileSync(this.logFile, 'utf8') : '';
    const complaint = /"s":"[EF]".*?"msg":(.*)\}$/m.exec(log)?.[1];
    return complaint ? `: ${complaint.slice(0, 400)}` : '';
  }

  private read(): Facts | undefined {
    return existsSync(this.factsFile) ? JSON.parse(readFileSync(this.factsFile, 'utf8')) : undefined;
  }

  private write(facts: Facts): void {
    const partial = `${this.factsFile}.partial`;
    writeFileSync(partial, JSON.stringify(facts), { mode: 0o600, flush: true });
    renameSync(partial, this.factsFile);
  }
}
