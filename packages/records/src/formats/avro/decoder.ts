import { isUtf8 } from 'node:buffer';
import { MAX_DEPTH } from '../../batch/skip.ts';
import { quoted } from '../../json-text.ts';
import { RecordError } from '../../record-error.ts';
import { MAX_RECORD_BYTES, OVER_THE_LIMIT } from '../oversize.ts';
import { binary, date, decimal, float, interval, json, real, time, timestamp, uuid } from '../parquet/values.ts';
import { type Leaf, type Schema, timeDigits } from './schema.ts';

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
/** So many bytes of a variable-length integer fit a double. */
const SHORT_BYTES = 7;
const MAX_DECIMAL_BYTES = 1000;

export const invalid = (reason: string): RecordError => new RecordError('invalid_avro', reason);

export class EndOfData extends RecordError {
  constructor() {
    super('invalid_avro', 'it ends in the middle of a value');
  }
}

/** Items such as null take no bytes, so a few bytes can stand for any amount of text. */
function limited(text: string): string {
  if (text.length > MAX_RECORD_BYTES) throw new RecordError('record_too_large', `a record is ${OVER_THE_LIMIT}`);
  return text;
}

/** Turns Avro's binary encoding straight into JSON text, so that no number passes through a double. */
export class AvroDecoder {
  at = 0;
  /** The last record had a string that is not UTF-8. Those after it can still be read. */
  hasBadText = false;

  constructor(private readonly bytes: Buffer) {}

  get isAtEnd(): boolean {
    return this.at === this.bytes.length;
  }

  /** A value that is not an object becomes the field `value`. */
  record(schema: Schema): string {
    this.hasBadText = false;
    let type = schema;
    while (type.type === 'union') type = this.chosen(type.branches);
    const text = this.value(type, 0);
    return type.type === 'record' || type.type === 'map' ? text : `{"value":${text}}`;
  }

  value(schema: Schema, depth: number): string {
    if (depth > MAX_DEPTH) throw new RecordError('too_deep', `it nests deeper than the limit of ${MAX_DEPTH} levels`);
    switch (schema.type) {
      case 'union':
        return this.value(this.chosen(schema.branches), depth);
      case 'enum':
        return quoted(this.chosen(schema.symbols));
      case 'record': {
        let text = '';
        for (const { name, schema: inner } of schema.fields)
          text = limited(`${text}${text && ','}${quoted(name)}:${this.value(inner, depth + 1)}`);
        return `{${text}}`;
      }
      case 'array':
      case 'map': {
        let text = '';
        this.eachItem(() => {
          const key = schema.type === 'map' ? `${quoted(this.text())}:` : '';
          text = limited(`${text}${text && ','}${key}${this.value(schema.items, depth + 1)}`);
        });
        return schema.type === 'map' ? `{${text}}` : `[${text}]`;
      }
      default:
        return schema.logical ? this.logical(schema, schema.logical) : this.plain(schema);
    }
  }

  eachItem(read: () => void): void {
    for (let count = this.count(); count !== 0; count = this.count()) {
      // A negative count is followed by the block's size.
      if (count < 0) this.long();
      for (let left = Math.abs(count); left > 0; left--) read();
    }
  }

  count(): number {
    return Number(this.long());
  }

  take(length = this.count()): Buffer {
    return this.bytes.subarray(this.skip(length), this.at);
  }

  text(): string {
    const start = this.skip(this.count());
    const text = this.bytes.toString('utf8', start, this.at);
    if (text.includes('\ufffd') && !isUtf8(this.bytes.subarray(start, this.at))) this.hasBadText = true;
    return text;
  }

  private skip(length: number): number {
    if (length < 0) throw invalid('a length is negative');
    if (this.at + length > this.bytes.length) throw new EndOfData();
    this.at += length;
    return this.at - length;
  }

  private long(): number | bigint {
    let zigzag = 0;
    for (let read = 0, factor = 1; read < SHORT_BYTES; read++, factor *= 128) {
      const byte = this.bytes[this.skip(1)] as number;
      zigzag += (byte & 0x7f) * factor;
      if (byte < 0x80) return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    }
    let large = BigInt(zigzag);
    for (let shift = BigInt(7 * SHORT_BYTES); shift < 64n; shift += 7n) {
      const byte = this.bytes[this.skip(1)] as number;
      large |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80 && large >> 64n === 0n) return (large >> 1n) ^ -(large & 1n);
    }
    throw invalid('a number has more than 64 bits');
  }

  private chosen<Choice>(choices: Choice[]): Choice {
    const index = this.count();
    const choice = choices[index];
    if (choice === undefined) throw invalid(`it takes choice ${index} of a union or enum that has ${choices.length}`);
    return choice;
  }

  private plain({ type, size }: Leaf): string {
    if (type === 'string') return quoted(this.text());
    if (type === 'int' || type === 'long') return String(this.long());
    if (type === 'null') return 'null';
    if (type === 'double') return real(this.bytes.readDoubleLE(this.skip(8)));
    if (type === 'float') return float(this.bytes.readFloatLE(this.skip(4)));
    if (type !== 'boolean') return binary(this.take(type === 'fixed' ? size : undefined));
    const byte = this.bytes[this.skip(1)] as number;
    if (byte > 1) throw invalid('a boolean is neither 0 nor 1');
    return String(byte === 1);
  }

  private logical({ type, size, scale }: Leaf, logical: string): string {
    if (logical === 'date') return date(Number(BigInt.asIntN(32, BigInt(this.long()))));
    if (type === 'int' || type === 'long') {
      const [count, digits] = [BigInt(this.long()), timeDigits(logical)];
      if (logical.startsWith('timestamp')) return timestamp(count, digits);
      if (logical.startsWith('local')) return timestamp(count, digits, true).replace(/Z"$/, '"');
      const isOfADay = count >= 0n && count < 86_400n * 10n ** BigInt(digits);
      return isOfADay ? time(digits)(count as never) : String(count);
    }
    if (logical === 'uuid' && type === 'string') {
      const text = this.text();
      return UUID.test(text) ? `{"$uuid":"${text}"}` : quoted(text);
    }
    const bytes = this.take(type === 'fixed' ? size : undefined);
    if (logical === 'json') return json(bytes);
    if (logical === 'uuid') return uuid(bytes);
    if (logical === 'duration') return interval(bytes);
    if (bytes.length > MAX_DECIMAL_BYTES) throw invalid(`a decimal has more than ${MAX_DECIMAL_BYTES} bytes`);
    return decimal(scale)(bytes as never);
  }
}
