import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { ListenConfig } from '../http-listen.ts';
import { Refusal } from './reply.ts';

type Signature = NonNullable<ListenConfig['signature']>;

const HEADERS = { github: 'X-Hub-Signature-256', stripe: 'Stripe-Signature' };

function valuesIn(header: string, name: string): string[] {
  const parts = header.split(',').map((part) => part.trim());
  return parts.filter((part) => part.startsWith(`${name}=`)).map((part) => part.slice(name.length + 1));
}

/** Refuses a request with no signature before its body is read. What it returns checks the body, as it was sent. */
export function signatureCheck(signature: Signature, headers: IncomingHttpHeaders): (body: Buffer) => void {
  const name = HEADERS[signature.type];
  const header = `${headers[name.toLowerCase()] ?? ''}`;
  const isStripe = signature.type === 'stripe';
  // Stripe gives one for each secret while a secret is being replaced. Its other schemes must not count.
  const given = valuesIn(header, isStripe ? 'v1' : 'sha256').filter((hex) => /^[\da-f]{64}$/i.test(hex));
  const [time = ''] = valuesIn(header, 't');
  if (given.length === 0 || (isStripe && !/^\d{1,15}$/.test(time))) {
    const form = isStripe ? 't=TIME,v1=HEX' : 'sha256=HEX';
    throw new Refusal(401, 'no_signature', `Sign the body, and give the header "${name}: ${form}".`);
  }
  const ageMs = Date.now() - 1000 * Number(time);
  return (body) => {
    const hmac = createHmac('sha256', signature.secret);
    if (isStripe) hmac.update(`${time}.`);
    const expected = hmac.update(body).digest();
    if (!given.some((hex) => timingSafeEqual(Buffer.from(hex, 'hex'), expected)))
      throw new Refusal(401, 'wrong_signature', `${name} does not fit the body. Check the secret on both sides.`);
    if (isStripe && Math.abs(ageMs) > signature.tolerance) {
      const message = `The signature's time is ${Math.round(Math.abs(ageMs) / 1000)} s from this machine's. Sign it anew, or check the clocks.`;
      throw new Refusal(401, 'stale_signature', message);
    }
  };
}
