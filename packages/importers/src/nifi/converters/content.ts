import { type JsonObject, stringify } from '@millrace/records';
import { type Conversion, type Converter, ITS_INPUT, Unconvertible } from '../conversion.ts';
import { fieldsOfTemplate } from '../expressions.ts';
import { parseLenientJson } from '../json-text.ts';
import type { Part } from '../part.ts';

const WHOLE_TEXT = /^(\(\?s\))?\((\?s:)?\^\.\*\$\)$/;

/** Makes a record of only these fields. */
export function newRecord(set: JsonObject): Conversion {
  const pick = { name: 'Keep the new fields', type: 'Pick', config: { fields: Object.keys(set) } };
  return { type: 'UpdateRecord', config: { set }, outlets: { success: { through: [pick] } } };
}

function replaceText(part: Part): Conversion {
  const strategy = part.choice('Replacement Strategy') ?? 'regex replace';
  const search = part.text('Search Value', 'Regular Expression') ?? '(?s)(^.*$)';
  const text = part.text('Replacement Value') ?? '';
  const replacesAll =
    strategy === 'always replace' || (strategy === 'regex replace' && WHOLE_TEXT.test(search) && !/\$\d/.test(text));
  const set = replacesAll && fieldsOfTemplate(text);
  if (!set) throw new Unconvertible('It edits text, and records have fields. Rewrite it with UpdateRecord or Script.');
  part.skip('Character Set', 'Maximum Buffer Size', 'Evaluation Mode', 'Line-by-Line Evaluation Mode');
  const record = text.includes('${') ? '' : stringify(parseLenientJson(text));
  // JavaScript would round some numbers.
  const fitsScript = record && JSON.stringify(JSON.parse(record)) === record && !record.includes('__proto__');
  return fitsScript
    ? {
        type: 'Script',
        config: { code: `return ${JSON.stringify(JSON.parse(record), null, 2)};` },
        discard: ['dropped'],
      }
    : newRecord(set);
}

function getHtmlElement(part: Part): Conversion {
  const output = part.choice('Output Type');
  if (output !== 'text' && output !== 'attribute')
    throw new Unconvertible("ExtractHtml gives an element's text or attribute, not its HTML.");
  part.expect(undefined, 'Prepend Element value');
  part.expect(undefined, 'Append Element value');
  part.skip('URL', 'Destination', 'HTML Character Encoding');
  const attribute = part.fixed('Attribute Name');
  const selector =
    part.required('CSS Selector') + (output === 'attribute' ? ` @${attribute?.replace(/^abs:/, '')}` : '');
  part.differs('It reads the page from the field "body", and puts each match in the field "HTMLElement".');
  const through = [{ name: 'A record for each match', type: 'Split', config: { path: 'HTMLElement' } }];
  return {
    type: 'ExtractHtml',
    config: { selectAll: { HTMLElement: selector }, extract: [] },
    outlets: {
      success: { through },
      'element not found': { through, by: 'empty' },
      'invalid html': 'failure',
      original: ITS_INPUT,
    },
  };
}

export const contentConverters: Record<string, Converter> = {
  ReplaceText: replaceText,
  GetHTMLElement: getHtmlElement,
};
