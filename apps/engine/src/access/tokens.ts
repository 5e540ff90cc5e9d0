import { createHash, randomBytes } from 'node:crypto';
import type { Token, TokenRequest } from '@millrace/flow/api';
import { TOKEN_NAMES, TOKENS } from '../storage/keys.ts';
import { type Key, type KeyValueStore, scan } from '../storage/ports.ts';
import { UserError } from '../user-error.ts';

/** The name that the token in the data folder goes by. */
export const OWNER = 'owner';

export const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** What stands for a token in the store. Tokens are 256 random bits, so a slow hash would add nothing. */
export const hashOf = (token: string): string =>
  digest(digest(`session ${token}`).toString('base64url')).toString('hex');

const keyOf = (hash: string): Key => [...TOKENS, hash];
const nameKey = (name: string): Key => [...TOKEN_NAMES, name.toLowerCase()];

/** The named tokens. The store has only their hashes, which sign nobody in. */
export class Tokens {
  constructor(private readonly store: KeyValueStore) {}

  async create({ name, role }: TokenRequest): Promise<Token & { token: string }> {
    const token = `mr_${randomBytes(32).toString('base64url')}`;
    const about: Token = { name, role, createdAt: new Date().toISOString() };
    const key = keyOf(hashOf(token));
    const writes = [[key, about] as const, [nameKey(name), key] as const];
    if (name.toLowerCase() !== OWNER && (await this.store.commit(writes, [[nameKey(name)]])))
      return { ...about, token };
    throw new UserError('conflict', 'token_exists', `There is a token named "${name}" already. Choose another name.`);
  }

  async list(): Promise<Token[]> {
    const tokens: Token[] = [];
    for await (const { value } of scan<Token>(this.store, TOKENS)) tokens.push(value);
    return tokens.sort((a, b) => a.name.localeCompare(b.name));
  }

  async revoke(name: string): Promise<void> {
    const key = await this.store.get<Key>(nameKey(name));
    if (key && (await this.store.commit([[key], [nameKey(name)]], [[nameKey(name), key]]))) return;
    throw new UserError('not_found', 'unknown_token', `There is no token named "${name}".`);
  }

  /** Asks the store each time, since another process may have revoked it. */
  find(hash: string): Promise<Token | undefined> {
    return this.store.get<Token>(keyOf(hash));
  }
}
