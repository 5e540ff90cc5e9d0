// Throwaway real file servers on loopback, for tests, the soak and benchmarks.

import { type ChildProcess, execFileSync, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { machine, tmpdir, userInfo } from 'node:os';
import path from 'node:path';
import {
  CreateBucketCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  ListMultipartUploadsCommand,
  ListObjectVersionsCommand,
  PutBucketVersioningCommand,
  PutObjectCommand,
  paginateListObjectsV2,
  type S3Client,
} from '@aws-sdk/client-s3';
import { s3Client } from '@millrace/sdk/kit/files/remote/s3/client';
import { freePort, LOOPBACK } from '../apps/engine/src/local-mongo/ports.ts';
import { condaPrefix, debianFiles } from '../scripts/outside-programs.ts';

const NOBODY = 65_534;
const PASSWORD = 'test secret';

// Whatever a test gets wrong, the library must not ask a cloud's metadata address for credentials.
process.env.AWS_EC2_METADATA_DISABLED = 'true';

class FileServer {
  /** As the server has reported it. */
  port = 0;
  private child: ChildProcess | undefined;
  private readonly killOnExit = (): void => void this.child?.kill('SIGKILL');

  constructor(
    readonly folder: string,
    private readonly command: [program: string, args: string[], options: SpawnOptions],
    private readonly listening: RegExp,
  ) {
    process.once('exit', this.killOnExit);
  }

  async start(): Promise<this> {
    const [program, args, options] = this.command;
    const child = spawn(program, args, { ...options, cwd: this.folder, stdio: ['ignore', 'pipe', 'pipe'] });
    this.child = child;
    let output = '';
    this.port = await new Promise<number>((resolve, reject) => {
      child.on('error', reject).on('exit', () => reject(new Error(`${program} has ended:\n${output}`)));
      for (const stream of [child.stdout, child.stderr]) {
        stream.on('data', (data) => {
          output = (output + data).slice(-4000);
          const [, port] = this.listening.exec(output) ?? [];
          if (port) resolve(Number(port));
        });
      }
    });
    return this;
  }

  async kill(): Promise<void> {
    const { child } = this;
    if (child?.exitCode !== null || child.signalCode) return;
    child.kill('SIGKILL');
    await once(child, 'exit');
  }

  async stop(): Promise<void> {
    await this.kill();
    process.off('exit', this.killOnExit);
    rmSync(this.folder, { recursive: true, force: true });
  }
}

const KEYS = { accessKeyId: 'tester', secretAccessKey: 'test/secret+key' };

export class Minio extends FileServer {
  private buckets = 0;
  private connected: S3Client | undefined;

  static async start(): Promise<Minio> {
    const folder = mkdtempSync(path.join(tmpdir(), 'millrace-minio-'));
    const env = {
      HOME: folder,
      MINIO_ROOT_USER: KEYS.accessKeyId,
      MINIO_ROOT_PASSWORD: KEYS.secretAccessKey,
      MINIO_UPDATE: 'off',
      MINIO_CALLHOME_ENABLE: 'off',
      MINIO_BROWSER: 'off',
    };
    const program = path.join(condaPrefix('minio', ['minio-server']), 'bin/minio');
    const args = ['server', '--address', `${LOOPBACK}:${await freePort()}`, 'data'];
    return new Minio(folder, [program, args, { env }], /API: http:\/\/127\.0\.0\.1:(\d+)\s/).start();
  }

  /** For ReadFile and WriteFile. The port may be that of something in between. */
  settings(port = this.port): { s3: typeof KEYS & { endpoint: string; region: string } } {
    return { s3: { endpoint: `http://${LOOPBACK}:${port}`, region: 'us-east-1', ...KEYS } };
  }

  get client(): S3Client {
    this.connected ??= s3Client(this.settings().s3);
    return this.connected;
  }

  async newBucket({ keepsVersions = false } = {}): Promise<string> {
    const Bucket = `test-${++this.buckets}`;
    await this.client.send(new CreateBucketCommand({ Bucket }));
    if (keepsVersions)
      await this.client.send(
        new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }),
      );
    return Bucket;
  }

  /** A key for each time that it was written, of up to 1,000. */
  async versions(Bucket: string): Promise<string[]> {
    const { Versions = [] } = await this.client.send(new ListObjectVersionsCommand({ Bucket }));
    return Versions.map(({ Key = '' }) => Key);
  }

  async empty(Bucket: string): Promise<void> {
    const { Versions = [] } = await this.client.send(new ListObjectVersionsCommand({ Bucket }));
    for (const { Key, VersionId } of Versions)
      await this.client.send(new DeleteObjectCommand({ Bucket, Key, VersionId }));
  }

  async put(Bucket: string, Key: string, Body: string | Uint8Array): Promise<void> {
    await this.client.send(new PutObjectCommand({ Bucket, Key, Body }));
  }

  async get(Bucket: string, Key: string): Promise<Buffer> {
    const { Body } = await this.client.send(new GetObjectCommand({ Bucket, Key }));
    return Buffer.from((await Body?.transformToByteArray()) ?? []);
  }

  async keys(Bucket: string, Prefix = ''): Promise<string[]> {
    const keys: string[] = [];
    for await (const { Contents = [] } of paginateListObjectsV2({ client: this.client }, { Bucket, Prefix }))
      keys.push(...Contents.map(({ Key = '' }) => Key));
    return keys;
  }

  /** MinIO lists them only for a whole key. */
  async unfinishedUploads(Bucket: string, Prefix: string): Promise<number> {
    return (await this.client.send(new ListMultipartUploadsCommand({ Bucket, Prefix }))).Uploads?.length ?? 0;
  }
}

export class Sshd extends FileServer {
  readonly password = PASSWORD;
  hostKey = '';
  /** Where the user starts. */
  readonly home = path.join(this.folder, 'home');

  static async start(): Promise<Sshd> {
    const folder = mkdtempSync(path.join(tmpdir(), 'millrace-sshd-'));
    const at = (name: string): string => path.join(folder, name);
    // As root it would need an account and a folder of the machine's, and no other user can read root's cache.
    const account = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
    const root = debianFiles('openssh', ['openssh-server', 'openssh-client', 'libwrap0', 'libnss-wrapper']);
    for (const part of ['sbin', 'lib'])
      cpSync(path.join(root, 'usr', part), at(part), { recursive: true, verbatimSymlinks: true });
    const keygen = (...args: string[]): string => `${execFileSync(path.join(root, 'usr/bin/ssh-keygen'), args)}`;
    for (const [name, passphrase] of Object.entries({ host: '', user: '', locked: 'open sesame', stranger: '' }))
      keygen('-q', '-t', 'ed25519', '-N', passphrase, '-f', at(name));
    mkdirSync(at('home'));
    const config = [
      `ListenAddress ${LOOPBACK}:${await freePort()}`,
      `HostKey ${at('host')}`,
      `AuthorizedKeysFile ${at('user.pub')} ${at('locked.pub')}`,
      'Subsystem sftp internal-sftp',
      'ForceCommand internal-sftp',
      'DisableForwarding yes',
      'PidFile none',
      'StrictModes no',
    ];
    writeFileSync(at('config'), `${config.join('\n')}\n`);
    // Its one user is in files of its own, and is no account of the machine's.
    const { uid, gid } = account ?? userInfo();
    const hashed = `${execFileSync('openssl', ['passwd', '-6', PASSWORD])}`.trim();
    writeFileSync(at('passwd'), `tester:${hashed}:${uid}:${gid}::${at('home')}:/bin/false\n`);
    writeFileSync(at('group'), `tester:x:${gid}:\n`);
    const hostKey = keygen('-l', '-f', at('host.pub')).split(' ')[1] ?? '';
    if (account) execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, folder]);
    const env = {
      LD_LIBRARY_PATH: at(`lib/${machine()}-linux-gnu`),
      LD_PRELOAD: 'libnss_wrapper.so',
      NSS_WRAPPER_PASSWD: at('passwd'),
      NSS_WRAPPER_GROUP: at('group'),
    };
    const options = { env, ...account };
    const server = new Sshd(
      folder,
      [at('sbin/sshd'), ['-D', '-e', '-f', at('config')], options],
      /listening on \S+ port (\d+)\./,
    );
    return Object.assign(server, { hostKey }).start();
  }

  settings(): { sftp: { hostKey: string; keyFile: string } } {
    return { sftp: { hostKey: this.hostKey, keyFile: path.join(this.folder, 'user') } };
  }

  address(port = this.port): string {
    return `sftp://tester@${LOOPBACK}:${port}`;
  }
}
