import type { Format } from '../format.ts';
import { decodeParsedRows } from '../parsed-rows.ts';
import { readXml } from './read.ts';
import { closing, encodeXml, forbiddenCharacters, opening } from './write.ts';

export const xml: Format<true> = {
  read: readXml,
  decode: decodeParsedRows,
  refusals: forbiddenCharacters,
  encode: (batch, options) => ({ bytes: encodeXml(batch, options) }),
  add: ({ bytes }, layout, options) => ({
    parts: layout ? [bytes] : [Buffer.from(opening(options)), bytes],
    layout: true,
  }),
  end: (layout, options) => (layout ? '' : opening(options)) + closing(options),
};
