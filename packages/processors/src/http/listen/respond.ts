import { quote, RecordError, stringify } from '@millrace/records';
import type { Batch, StepBatch } from '@millrace/records/batch';
import { Template } from '@millrace/records/languages';
import type { Context, Step } from '@millrace/sdk';
import { headerValue } from '../fetch/request.ts';
import { type Body, encodeBody, encodeValue, filled } from '../fetch/request-body.ts';
import type { RespondConfig } from '../http-respond.ts';
import { callerOf, REQUEST_ATTRIBUTE, type Result } from './callers.ts';

function bodyOf({ body }: RespondConfig, type: string | undefined, batch: Batch, index: number, isItem: boolean): Body {
  const value = () => (body === undefined ? batch.record(index) : filled(body, batch, index));
  if (isItem) return { content: stringify(value()), type: type ?? 'application/json' };
  const isLone = body instanceof Template && body.constant === undefined && body.parts.length === 1;
  if (body !== undefined && !isLone) return encodeBody(body, type, batch, index);
  // A record's own text must not choose a type that a browser would run.
  const whole = value();
  return encodeValue(whole, type ?? (typeof whole === 'string' ? 'text/plain; charset=utf-8' : undefined));
}

/** With `isItem` the body is JSON, to go in a list. */
function resultOf(config: RespondConfig, batch: Batch, index: number, isItem: boolean): Result {
  const status = config.status.text(batch, index);
  if (!/^[2-5]\d\d$/.test(status))
    throw new RecordError('invalid_status', `The status would be ${quote(status)}. It must be from 200 to 599.`);
  const headers = Object.fromEntries(
    (config.headers ?? []).map(([name, value]) => [name.toLowerCase(), headerValue(name, value.text(batch, index))]),
  );
  const given = config.contentType?.text(batch, index) || headers['content-type'];
  const { content, type } = bodyOf(config, given && headerValue('Content-Type', given), batch, index, isItem);
  return { status: Number(status), headers: { ...headers, 'content-type': type }, body: content };
}

export function responder(config: RespondConfig, context: Context): Step {
  return {
    onBatch: (batch, count) =>
      batch.each((index) => {
        const id = batch.attribute(index, REQUEST_ATTRIBUTE);
        if (id === undefined) {
          const advice = 'It must come from an HttpListen whose answer is "record" or "list"';
          throw new RecordError('no_request', `The record has no ${REQUEST_ATTRIBUTE}. ${advice}.`);
        }
        const caller = callerOf(id);
        if (caller) return caller.add(batch.deliveryId(index), resultOf(config, batch, index, caller.wantsList));
        count('unanswered', 1);
        context.warn('caller_gone', 'A result came when its caller was no longer waiting.');
      }),
  };
}

export function describeResponses(batch: StepBatch, config: RespondConfig): { target: string; text: string } {
  const texts: string[] = [];
  batch.each((index) => {
    const { status, headers, body } = resultOf(config, batch, index, false);
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
    texts.push([status, ...lines, '', typeof body === 'string' ? body : `(${body.length} bytes)`].join('\n'));
  });
  return { target: 'the caller', text: texts.join('\n\n') };
}
