import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect } from 'vitest';
import { Base, Batch } from '../packages/records/src/batch/index.ts';
import { type FormatName, isRaw, loadFormat, START, sourceOf } from '../packages/records/src/formats/index.ts';
import type { Json } from '../packages/records/src/value.ts';

export async function read(name: FormatName, content, options = {}, { step = 1e9, from = START } = {}) {
  const format = await loadFormat(name);
  const bytes = Buffer.from(content);
  const chunks = Array.from({ length: Math.ceil(bytes.length / step) }, (_, at) =>
    bytes.subarray(at * step, (at + 1) * step),
  );
  const whole = sourceOf(Readable.from(chunks), undefined, isRaw(name) ? 0 : from.offset);
  const source = { read: (target) => whole.read(target.subarray(0, step)) };
  const result = { texts: [], records: [], lines: [], bad: [], warnings: [], cursors: [] };
  for await (const { next, warning, ...piece } of format.read(source, from, options)) {
    const { records, unreadable } = format.decode(structuredClone(piece), options);
    result.texts.push(...records.texts());
    result.lines.push(...records.rows.map((_, at) => Number(records.attribute(at, 'file.line'))));
    result.bad.push(...unreadable.map(({ code, line }) => [code, line]));
    result.cursors.push({ next: JSON.parse(JSON.stringify(next)), done: result.texts.length });
    if (warning) result.warnings.push(warning);
  }
  return { ...result, records: result.texts.map((text) => JSON.parse(text)) };
}

/** Each text is a batch of its own. */
export async function write(name: FormatName, texts: string[], options = {}) {
  const format = await loadFormat(name);
  const parts = [];
  let layout: Json | undefined;
  const batches = texts.map((text) => new Base(Buffer.from(text))).map((base) => new Batch(base, base.index.records));
  for (const encoded of texts.length > 0 ? batches.map((batch) => format.encode(batch, options)) : [format.empty()]) {
    const added = format.add(encoded, layout, options);
    parts.push(...added.parts);
    layout = added.layout;
  }
  if (format.rewriting?.isNeeded(layout))
    return buffer(format.rewriting.rewrite(sourceOf(Readable.from(parts)), layout, options));
  return Buffer.concat([...parts, Buffer.from(format.end?.(layout, options) ?? '')]);
}

export const refusal = (code, words = '') => ({ code, message: expect.stringContaining(words) });
