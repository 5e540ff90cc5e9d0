import { randomBytes } from 'node:crypto';
import { AGREEMENT } from '../storage/keys.ts';
import type { KeyValueStore } from '../storage/ports.ts';
import { UserError } from '../user-error.ts';

const FORMAT = 1;

/** What all processes of a cluster must agree on. The first of them writes it into the store. */
export interface Agreement {
  format: number;
  /** Part of all its names in NATS, so that clusters can share servers. */
  id: string;
  /** Seals what processes send each other. NATS never sees it, and MongoDB never sees what it seals. */
  secret: string;
  leaseMs: number;
}

export async function agreementOf(store: KeyValueStore, leaseMs: number): Promise<Agreement> {
  const found = await store.get<Agreement>(AGREEMENT);
  if (found?.format === FORMAT) return found;
  if (found) {
    const message = `The cluster's state has format ${found.format}, and this release reads format ${FORMAT}. Upgrade Millrace.`;
    throw new UserError('invalid', 'newer_cluster', message);
  }
  const [id, secret] = [randomBytes(6).toString('hex'), randomBytes(32).toString('base64')];
  await store.commit([[AGREEMENT, { format: FORMAT, id, secret, leaseMs } satisfies Agreement]], [[AGREEMENT]]);
  return agreementOf(store, leaseMs);
}

export async function amend(store: KeyValueStore, agreement: Agreement): Promise<void> {
  await store.commit([[AGREEMENT, agreement]]);
}
