import type { Batch } from '../../batch/index.ts';
import { memo } from '../../language/memo.ts';
import { isObject, plainText } from '../../typed.ts';
import type { Value } from '../../value.ts';
import type { Refusal, WriteOptions } from '../format.ts';
import { hexEscaped } from './parse.ts';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };
const START = 'A-Za-z_\\u00c0-\\u00d6\\u00d8-\\u00f6\\u00f8-\\u02ff\\u0370-\\u037d\\u037f-\\u1fff\\u3001-\\ud7ff';
/** A colon too, since its prefix would have no namespace. */
const NOT_IN_NAME = new RegExp(`^[^${START}]|[^${START}\\d.-]|_(?=x[\\dA-Fa-f]{4}_)|^x(?=mlns$)`, 'g');
/** How JSON spells the characters that XML 1.0 cannot hold in any way. */
const FORBIDDEN = /(?<!\\)(?:\\\\)*(\\[bf]|\\u00(?!0[9ad])[01][\da-f]|\\ufff[ef])|([\ufffe\uffff])/i;

const entityOf = (character: string): string => ENTITIES[character] ?? `&#${character.charCodeAt(0)};`;
export const escapedText = (text: string): string => text.replace(/[&<>\r]/g, entityOf);
export const escapedAttribute = (text: string): string => text.replace(/[&<"\t\r\n]/g, entityOf);

const nameOf = memo((field: string): string =>
  field === 'xml:lang' ? field : field.replace(NOT_IN_NAME, hexEscaped) || '_',
);
const isScalar = (value: Value): boolean => value !== null && !Array.isArray(value) && !isObject(value);

function element(name: string, value: Value): string {
  if (value === null) return `<${name} xsi:nil="true"/>`;
  if (Array.isArray(value)) return `<${name}>${value.map((item) => element('item', item)).join('')}</${name}>`;
  if (!isObject(value)) return `<${name}>${escapedText(plainText(value))}</${name}>`;
  let attributes = '';
  let content = '';
  for (const [field, item] of value) {
    if (field === '#text' && isScalar(item)) content += escapedText(plainText(item));
    else if (field[0] === '@' && isScalar(item))
      attributes += ` ${nameOf(field.slice(1))}="${escapedAttribute(plainText(item))}"`;
    else if (Array.isArray(item)) for (const each of item) content += element(nameOf(field), each);
    else content += element(nameOf(field), item);
  }
  return `<${name}${attributes}>${content}</${name}>`;
}

export function* forbiddenCharacters(batch: Batch): Iterable<Refusal> {
  for (const [index, text] of batch.texts().entries()) {
    const [, spelled, raw] = /\\[bfu]|[\ufffe\uffff]/.test(text) ? (FORBIDDEN.exec(text) ?? []) : [];
    if (!spelled && !raw) continue;
    yield [
      index,
      {
        code: 'invalid_character',
        message: `XML cannot hold the character ${spelled ?? 'U+FFFF'}. Remove it, or write JSON.`,
      },
    ];
  }
}

export function encodeXml(batch: Batch, { recordElement = 'record' }: WriteOptions): Buffer {
  const name = nameOf(recordElement);
  return Buffer.from(
    batch
      .records()
      .map((record) => `  ${element(name, record)}\n`)
      .join(''),
  );
}

export const opening = ({ rootElement = 'records' }: WriteOptions): string =>
  `<?xml version="1.0" encoding="UTF-8"?>\n<${nameOf(rootElement)} xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">\n`;

export const closing = ({ rootElement = 'records' }: WriteOptions): string => `</${nameOf(rootElement)}>\n`;
