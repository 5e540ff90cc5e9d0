import { createCipheriv, createDecipheriv, createHash, createHmac, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { keysOf } from '../storage/keys.ts';
import { deleteRange, type Key, type KeyValueStore, scan } from '../storage/ports.ts';
import { privateKey } from './private-key.ts';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

function seal(key: Buffer, value: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce);
  return Buffer.concat([nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()]).toString('base64');
}

/** Undefined if it was sealed with another key. */
function unseal(key: Buffer, sealed: string): string | undefined {
  const bytes = Buffer.from(sealed, 'base64');
  const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES)).setAuthTag(bytes.subarray(-TAG_BYTES));
  try {
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

/** In the place of a revision in a key: the entry that names the revision in use. */
const IN_USE = 0;

/** By a secret's name. */
export type Revisions = Record<string, string>;

/**
 * The values of secret parameters. They are encrypted, so a copy of the store without the key file reveals none.
 * A secret has a revision for each value that a draft or a version gave it. Its first is in use until a save chooses
 * another. If the key file was lost, the secrets count as not set, and validation asks for them again.
 */
export class SecretStore {
  constructor(
    private readonly store: KeyValueStore,
    private readonly dataFolder: string,
  ) {}

  /** Those in use, or else those of the revisions that are given. */
  async values(flowKey: string, instead: Revisions = {}): Promise<Record<string, string>> {
    const { names, inUse } = await this.contents(flowKey);
    const revisions = new Map(Object.entries({ ...inUse, ...instead }));
    const values: [string, string | undefined][] = [];
    for (const name of names) values.push([name, await this.value(flowKey, name, revisions.get(name))]);
    return Object.fromEntries(values.filter((entry): entry is [string, string] => entry[1] !== undefined));
  }

  /** With no revision, the first. */
  async value(flowKey: string, name: string, revision: string | undefined): Promise<string | undefined> {
    const sealed = await this.store.get<string>(await this.placeOf(flowKey, name, revision));
    return sealed === undefined ? undefined : unseal(await this.key(), sealed);
  }

  /** The revisions in use, of the secrets that are past their first. */
  async inUse(flowKey: string): Promise<Revisions> {
    return (await this.contents(flowKey)).inUse;
  }

  /** Like the others it cannot be guessed, so pasted text cannot ask for another flow's secret. */
  firstRevision(flowKey: string, name: string): Promise<string> {
    return this.digest([flowKey, name]);
  }

  /** Keeps a value without putting it to use. Answers its revision. */
  async add(flowKey: string, name: string, value: string, chosen?: string): Promise<string> {
    const revision = chosen ?? (await this.digest([flowKey, name, value]));
    if ((await this.value(flowKey, name, revision)) !== value) await this.write(flowKey, name, revision, value);
    return revision;
  }

  async use(flowKey: string, revisions: Revisions): Promise<void> {
    for (const [name, revision] of Object.entries(revisions)) {
      const key = [...keysOf(flowKey).secret(name), IN_USE];
      const wanted = revision === (await this.firstRevision(flowKey, name)) ? undefined : revision;
      if ((await this.store.get(key)) !== wanted) await this.store.commit([wanted ? [key, wanted] : [key]]);
    }
  }

  /** Changes the revision in use, so that no draft or version that has it brings the old value back. */
  async set(flowKey: string, name: string, value: string): Promise<void> {
    await this.write(flowKey, name, await this.store.get([...keysOf(flowKey).secret(name), IN_USE]), value);
  }

  /** Forgets the values of all revisions. */
  async delete(flowKey: string, name: string): Promise<void> {
    const revision = await this.store.get<string>([...keysOf(flowKey).secret(name), IN_USE]);
    await deleteRange(this.store, keysOf(flowKey).secret(name));
    if (revision) await this.use(flowKey, { [name]: revision });
  }

  private async contents(flowKey: string): Promise<{ names: Set<string>; inUse: Revisions }> {
    const [names, inUse] = [new Set<string>(), new Map<string, string>()];
    for await (const { key, value } of scan<string>(this.store, keysOf(flowKey).secret())) {
      names.add(String(key[2]));
      if (key[3] === IN_USE) inUse.set(String(key[2]), value);
    }
    return { names, inUse: Object.fromEntries(inUse) };
  }

  private async write(flowKey: string, name: string, revision: string | undefined, value: string): Promise<void> {
    await this.store.commit([[await this.placeOf(flowKey, name, revision), seal(await this.key(), value)]]);
  }

  private async placeOf(flowKey: string, name: string, revision: string | undefined): Promise<Key> {
    const key = keysOf(flowKey).secret(name);
    return revision === undefined || revision === (await this.firstRevision(flowKey, name)) ? key : [...key, revision];
  }

  private async digest(parts: string[]): Promise<string> {
    return createHmac('sha256', await this.key())
      .update(JSON.stringify(parts))
      .digest('hex')
      .slice(0, 32);
  }

  private async key(): Promise<Buffer> {
    return createHash('sha256')
      .update(await privateKey(join(this.dataFolder, 'secrets.key')))
      .digest();
  }
}
