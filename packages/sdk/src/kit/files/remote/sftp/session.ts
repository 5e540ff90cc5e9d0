import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import ssh2, { type ConnectConfig, type SFTPWrapper } from 'ssh2';
import { Fault } from '../../../../index.ts';
import { naming } from '../../file-fault.ts';
import { accountOf } from '../addresses.ts';
import type { SftpSettings } from '../remote-settings.ts';
import type { ServerContext } from '../server.ts';

type Done<Result> = (error?: Error | null, result?: Result) => void;

const fingerprintOf = (key: Buffer): string => `SHA256:${hash('sha256', key, 'base64').replace(/=+$/, '')}`;

function hostKeyFault(server: string, found: string, expected: string | undefined): Fault {
  const message = expected
    ? `${server} shows the host key ${found}, and not ${expected}. Someone may be posing as it, so nothing was sent. If its owner confirms the new key, set sftp.hostKey to it.`
    : `${server} shows the host key ${found}. Compare it with the one that its owner gives, and set sftp.hostKey to it.`;
  const label = expected ? 'Trust the new key' : 'Trust this key';
  return new Fault('remote_host_key', message, { remedy: { label, setting: ['sftp', 'hostKey'], value: found } });
}

async function privateKeyOf(settings: SftpSettings, context: ServerContext): Promise<string | undefined> {
  const { keyFile, privateKey, passphrase } = settings;
  const file = keyFile && context.resolvePath(keyFile);
  const text = file
    ? await naming('read', file, () => readFile(file, 'utf8')).catch((error) => {
        throw new Fault('remote_sign_in', error.message);
      })
    : privateKey;
  if (text === undefined) return undefined;
  const key = ssh2.utils.parseKey(text, passphrase);
  if (!(key instanceof Error) && key.isPrivateKey()) return text;
  const why = key instanceof Error ? key.message : 'it is a public key';
  throw new Fault('remote_sign_in', `${file ?? 'sftp.privateKey'} cannot be used as a private key: ${why}.`);
}

/** One connection to an SFTP server whose host key is the expected one. */
export class Session {
  isClosed = false;
  private readonly client = new ssh2.Client();
  private readonly waiting = new Set<(error: Error) => void>();
  private sftp: SFTPWrapper | undefined;
  private ending: Error | undefined;

  private constructor(private readonly server: string) {}

  static async open(file: string, settings: SftpSettings, context: ServerContext): Promise<Session> {
    const { user = '', host, port } = accountOf(file) ?? {};
    const { password, passphrase, hostKey } = settings;
    const session = new Session(`${host}:${port}`);
    const privateKey = await privateKeyOf(settings, context);
    const stop = (): Error => session.end(context.signal?.reason);
    context.signal?.throwIfAborted();
    context.signal?.addEventListener('abort', stop);
    await session
      .connect({ host, port, username: user, password, privateKey, passphrase }, hostKey)
      .finally(() => context.signal?.removeEventListener('abort', stop));
    return session;
  }

  /** Makes a request. It fails with a temporary Fault if the connection is lost. */
  ask<Result = void>(request: (sftp: SFTPWrapper, done: Done<Result>) => void): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.ending) return reject(this.ending);
      this.waiting.add(reject);
      const done: Done<Result> = (error, result) => {
        this.waiting.delete(reject);
        if (!error) resolve(result as Result);
        // What the server says has a number.
        else
          reject(typeof (error as { code?: unknown }).code === 'number' ? error : this.end(this.lost(error.message)));
      };
      try {
        request(this.sftp as SFTPWrapper, done);
      } catch (error) {
        // The library throws for an extension that the server lacks.
        done(Object.assign(error as Error, { code: ssh2.utils.sftp.STATUS_CODE.OP_UNSUPPORTED }));
      }
    });
  }

  /** Answers with the first reason for which it was ended. */
  end(reason: Error = this.lost('the connection was closed')): Error {
    this.ending ??= reason;
    if (!this.isClosed) this.client.end().destroy();
    this.isClosed = true;
    for (const reject of this.waiting) reject(this.ending);
    this.waiting.clear();
    return this.ending;
  }

  private lost(why: string): Fault {
    return new Fault('remote_unreachable', `The SFTP server ${this.server} is not available (${why}).`, {
      passing: true,
    });
  }

  private async connect(account: ConnectConfig, hostKey: string | undefined): Promise<void> {
    const { client, server } = this;
    const { username, password } = account;
    const refusal = `${server} does not let ${username} in. Check the user's name, and the password or key.`;
    client.on('close', () => this.end());
    client.on('error', ({ level, message }) => {
      if (level === 'client-authentication') this.end(new Fault('remote_sign_in', refusal));
      else if (level === 'handshake') this.end(new Fault('remote_error', `Cannot talk to ${server}: ${message}.`));
      else this.end(this.lost(message));
    });
    // Many servers ask for the password in this way only.
    client.on('keyboard-interactive', (_name, _instructions, _language, prompts, answer) =>
      answer(prompts.map(() => password ?? '')),
    );
    const hostVerifier = (key: Buffer): boolean => {
      if (fingerprintOf(key) !== hostKey) this.ending ??= hostKeyFault(server, fingerprintOf(key), hostKey);
      return fingerprintOf(key) === hostKey;
    };
    await this.ask((_, done) =>
      client
        .once('ready', () => done())
        .connect({ ...account, hostVerifier, tryKeyboard: password !== undefined, keepaliveInterval: 10_000 }),
    );
    client.setNoDelay(true);
    this.sftp = await this.ask<SFTPWrapper>((_, done) =>
      client.sftp((error, sftp) => {
        const isRefused = error && /subsystem|exit code/i.test(error.message);
        if (isRefused) this.end(new Fault('remote_error', `${server} does not offer SFTP to ${username}.`));
        done(error, sftp);
      }),
    );
    this.sftp.on('close', () => this.end()).on('error', (error: Error) => this.end(this.lost(error.message)));
  }
}
