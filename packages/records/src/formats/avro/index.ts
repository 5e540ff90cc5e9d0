import type { Format, Refusal } from '../format.ts';
import { parquet } from '../parquet/index.ts';
import type { Shape } from '../parquet/shape.ts';
import { readAvro } from './read.ts';
import { writeAvro } from './write.ts';

/** JSON can spell half of a surrogate pair, and UTF-8 cannot. */
const HALF_PAIR = /\\u[dD][89a-fA-F]/;
const NOT_UNICODE = { code: 'invalid_text', message: 'It has half of a surrogate pair, which Avro cannot hold.' };

const hasHalf = (text: string): boolean => HALF_PAIR.test(text) && /\p{Cs}/u.test(unescaped(text));
const unescaped = (text: string): string =>
  text.replace(/\\(?:u(.{4})|.)/g, (_, hex?: string) => (hex ? String.fromCharCode(Number.parseInt(hex, 16)) : ' '));

/** As for Parquet, records wait as JSON Lines until the end, when the schema is known. */
export const avro: Format<Shape> = {
  ...parquet,
  read: readAvro,
  refusals: (batch) => batch.texts().flatMap((text, index): Refusal[] => (hasHalf(text) ? [[index, NOT_UNICODE]] : [])),
  rewriting: { isNeeded: () => true, rewrite: writeAvro },
};
