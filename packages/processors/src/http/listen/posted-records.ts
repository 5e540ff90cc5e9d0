import type { IncomingMessage } from 'node:http';
import { PassThrough, Readable } from 'node:stream';
import { isSecretName } from '@millrace/flow';
import { stringify, type Value } from '@millrace/records';
import { Batch } from '@millrace/records/batch';
import { FormatError } from '@millrace/records/formats';
import { bodyChunks, gather } from '@millrace/sdk/kit/http/body';
import { declaredCharset, mediaType } from '@millrace/sdk/kit/http/charset';
import { HttpError } from '@millrace/sdk/kit/http/http-error';
import { asChunks, formatOfType, piecesOf } from '../message.ts';
import { formRecord, multipartRecord } from './forms.ts';
import { mayLackBody } from './methods.ts';
import { Refusal } from './reply.ts';

export interface Posted {
  /** JSON Lines, each ended. */
  lines: Buffer;
  count: number;
}

async function bodyOf(request: IncomingMessage, maxBytes: number, check?: (sent: Buffer) => void): Promise<Buffer> {
  const tooLarge = (): Refusal =>
    new Refusal(413, 'too_large', `A body may have up to ${maxBytes} bytes. Send fewer records at a time.`);
  if (Number(request.headers['content-length']) > maxBytes) throw tooLarge();
  // Giving up on the request itself would close the socket before the refusal is sent.
  const copy = new PassThrough();
  request.on('error', (error) => copy.destroy(error)).pipe(copy);
  try {
    const encoding = request.headers['content-encoding'];
    if (!check) return await gather(bodyChunks(copy, encoding, maxBytes));
    const sent = await gather(bodyChunks(copy, undefined, maxBytes));
    check(sent);
    return encoding ? await gather(bodyChunks(Readable.from([sent]), encoding, maxBytes)) : sent;
  } catch (error) {
    request.unpipe(copy).resume();
    if (error instanceof Refusal) throw error;
    if (error instanceof HttpError && error.kind === 'too-large') throw tooLarge();
    throw new Refusal(400, 'unreadable_body', `Nothing was accepted: ${(error as Error).message}.`);
  }
}

const asPosted = (record: Value): Posted => ({ lines: Buffer.from(`${stringify(record)}\n`), count: 1 });

/** Most webhooks send one object on one line, which needs no cutting into pieces. */
function soleRecord(body: Buffer): Posted | undefined {
  const end = body.indexOf('\n');
  if (body[0] !== 0x7b || (end >= 0 && end < body.length - 1) || Batch.ofLines(body).size !== 1) return undefined;
  return { lines: end < 0 ? Buffer.concat([body, Buffer.from('\n')]) : body, count: 1 };
}

/** All of a request's records. Throws a Refusal if any part of it cannot be read. */
export async function postedRecords(
  request: IncomingMessage,
  url: URL,
  maxBytes: number,
  check?: (sent: Buffer) => void,
): Promise<Posted> {
  const body = await bodyOf(request, maxBytes, check);
  if (body.length === 0 && mayLackBody(request.method)) {
    const query = formRecord(Buffer.from(url.search.slice(1)));
    return asPosted(new Map([...query].filter(([name]) => !isSecretName(name))));
  }
  if (body.length === 0)
    throw new Refusal(400, 'empty_body', 'The request has no body. Send a JSON object, or a list of them.');
  const contentType = request.headers['content-type'];
  const type = mediaType(contentType);
  const encoding = declaredCharset(contentType);
  if (type === 'multipart/form-data') return asPosted(await multipartRecord(body, contentType as string));
  // curl labels whatever it sends as a form.
  if (type === 'application/x-www-form-urlencoded' && /^[^\s[{=]+=/.test(body.toString('latin1', 0, 1000)))
    return asPosted(formRecord(body, encoding));
  const format = formatOfType(type) ?? 'json';
  const sole = (encoding ?? 'utf-8') === 'utf-8' && format.startsWith('json') && soleRecord(body);
  if (sole) return sole;

  const parts: Buffer[] = [];
  let count = 0;
  try {
    for await (const { records, unreadable } of piecesOf(asChunks(body), format, { encoding })) {
      const [bad] = unreadable;
      if (bad) throw new FormatError(bad.code, `Line ${bad.line} cannot be read: ${bad.reason}.`);
      parts.push(records.toLines());
      count += records.size;
    }
  } catch (error) {
    throw error instanceof FormatError ? new Refusal(400, error.code, `Nothing was accepted. ${error.message}`) : error;
  }
  return { lines: Buffer.concat(parts), count };
}
