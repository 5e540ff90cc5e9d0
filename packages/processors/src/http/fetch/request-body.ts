import { extendedType, plainText, stringify, toValue, type Value, type ValueObject } from '@millrace/records';
import { type Escape, type Records, Template } from '@millrace/records/languages';
import type { BodyShape } from '../fetch-settings.ts';

export interface Body {
  content: string | Uint8Array;
  type: string;
}

const JSON_TYPE = 'application/json';
const FORM = /x-www-form-urlencoded/i;

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

const escapeInJson: Escape = (value, { before, lastFunction }) => {
  const isInString = before.replace(/\\.|[^"]/gs, '').length % 2 === 1;
  if (isInString) return lastFunction === 'escapeJson' ? value : JSON.stringify(value).slice(1, -1);
  return value === '' ? 'null' : isJson(value) ? value : JSON.stringify(value);
};
const escapeInForm: Escape = (value, { lastFunction }) =>
  lastFunction === 'urlEncode' ? value : `${new URLSearchParams([['', value]])}`.slice(1);
const escapeInMarkup: Escape = (value, { lastFunction }) =>
  /^escape(Xml|Html)/.test(lastFunction ?? '')
    ? value
    : value.replace(/[<>&"']/g, (sign) => `&#${sign.charCodeAt(0)};`);

function escapeFor(type: string): Escape | undefined {
  if (/json/i.test(type)) return escapeInJson;
  return FORM.test(type) ? escapeInForm : /xml|html/i.test(type) ? escapeInMarkup : undefined;
}

function typeOfText(text: string): string {
  return /^\s*[[{]/.test(text) ? JSON_TYPE : /^\s*</.test(text) ? 'application/xml' : 'text/plain; charset=utf-8';
}

export function filled(shape: BodyShape, records: Records, index: number): Value {
  if (shape instanceof Template) return shape.value(records, index);
  if (Array.isArray(shape)) return shape.map((item) => filled(item, records, index));
  if (shape instanceof Map) return new Map(Array.from(shape, ([name, item]) => [name, filled(item, records, index)]));
  return toValue(shape);
}

/** `type` is the Content-Type that the flow sets, if any. */
export function encodeValue(value: Value, type: string | undefined): Body {
  if (typeof value === 'string') return { content: value, type: type ?? typeOfText(value) };
  if (value instanceof Map && extendedType(value) === 'binary') {
    const base64 = (value.get('$binary') as ValueObject).get('base64') as string;
    return { content: Buffer.from(base64, 'base64'), type: type ?? 'application/octet-stream' };
  }
  if (!(value instanceof Map && type && FORM.test(type))) return { content: stringify(value), type: type ?? JSON_TYPE };
  const form = new URLSearchParams();
  for (const [name, items] of value)
    for (const item of [items].flat()) form.append(name, item === null ? '' : plainText(item));
  return { content: `${form}`, type };
}

export function encodeBody(shape: BodyShape, given: string | undefined, records: Records, index: number): Body {
  if (!(shape instanceof Template) || shape.parts.length <= 1) return encodeValue(filled(shape, records, index), given);
  const type = given ?? typeOfText(shape.prefix);
  return { content: shape.text(records, index, escapeFor(type)), type };
}
