import { isJsonObject } from '@millrace/flow';
import { type JsonObject, stringify } from '@millrace/records';
import { type AddedStep, type Conversion, type Converter, ITS_INPUT, Unconvertible } from '../conversion.ts';
import { asValue, fieldStep, fieldsOfTemplate, quoted } from '../expressions.ts';
import { formatDownstream } from '../formats.ts';
import { parseLenientJson } from '../json-text.ts';
import type { Part } from '../part.ts';
import { attributeName } from '../references.ts';
import { attributesOf } from './attributes.ts';

const WHOLE_TEXT = /^(\(\?s\))?\((\?s:)?\^\.\*\$\)$/;

/** The records of JSON or JSON Lines. */
function recordsIn(text: string): JsonObject[] | undefined {
  const whole = parseLenientJson(text);
  const items = whole === undefined ? text.trim().split('\n').map(parseLenientJson) : [whole].flat();
  return items.length > 0 && items.every(isJsonObject) ? items : undefined;
}

/** The rows of a table that quotes nothing. */
function rowsIn(text: string, delimiter: string, columns: string[] | undefined): JsonObject[] {
  const rows = text
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(delimiter).map((cell) => cell.trim()));
  const names = columns ?? rows.shift() ?? [];
  return rows.map((cells) =>
    Object.fromEntries(cells.map((cell, index) => [names[index] ?? `column_${index + 1}`, cell])),
  );
}

function generated(part: Part, text: string | undefined): { records: JsonObject[]; through: AddedStep[] } {
  if (!text) return { records: [{}], through: [] };
  const update = (name: string, config: AddedStep['config']): AddedStep[] => [{ name, type: 'UpdateRecord', config }];
  const isComputed = text.includes('${');
  const set = isComputed && fieldsOfTemplate(text);
  if (set) return { records: [{}], through: update('Fill in the fields', { set }) };
  const records = !isComputed && recordsIn(text);
  if (records) return { records, through: [] };
  const { name, settings: { delimiter = ',', types } = {}, columns } = formatDownstream(part);
  if (name === 'csv' && !isComputed && !text.includes('"')) {
    const rows = rowsIn(text, String(delimiter).replace('\\t', '\t'), columns);
    return { records: rows, through: types ? update('Convert the cells', { types: columns ? 'infer' : types }) : [] };
  }
  if (name === 'lines' && !isComputed)
    return {
      records: text
        .trim()
        .split(/\r?\n/)
        .map((line) => ({ text: line })),
      through: [],
    };
  if (name || /^\s*[{[]/.test(text))
    throw new Unconvertible('Its Custom Text cannot be turned into records. Give GenerateRecords those as JSON.');
  part.differs('Its Custom Text is in the field "text".');
  return isComputed
    ? { records: [{}], through: update('Fill in the text', { set: { text } }) }
    : { records: [{ text }], through: [] };
}

function generateFlowFile(part: Part): Conversion {
  const text = part.text('Custom Text', 'generate-ff-custom-text');
  const hasContent = /^[1-9]/.test(part.text('File Size') ?? '');
  if (!text && hasContent) part.differs('Its records are empty, where NiFi made random content.');
  const copies = Number(part.choice('Batch Size') ?? 1);
  part.skip('Data Format', 'Unique FlowFiles', 'Character Set', 'character-set', 'Mime Type', 'mime-type');
  const { records, through } = generated(part, text);
  const set = attributesOf(part);
  if (Object.keys(set).length > 0)
    through.push({ name: 'Set the attributes', type: 'UpdateAttribute', config: { set } });
  const count = copies > 1 && Number.isSafeInteger(copies) ? copies * records.length : undefined;
  return { type: 'GenerateRecords', config: { records, count }, outlets: { success: { through } } };
}

/** Makes a record of only these fields. */
function newRecord(set: JsonObject): Conversion {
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

function attributesToJson(part: Part): Conversion {
  const names = part
    .fixed('Attributes List')
    ?.split(',')
    .map((name) => name.trim());
  if (part.choice('Destination') !== 'flowfile-content' || !names) {
    throw new Unconvertible('Only a list of attributes that becomes the content can be converted. Use UpdateRecord.');
  }
  part.expect(undefined, 'Attributes Regular Expression', 'attributes-to-json-regex');
  part.expect('escaped', 'JSON Handling Strategy');
  part.skip('Include Core Attributes', 'Pretty Print');
  const absent = part.flag(false, 'Null Value') ? '' : ":append('')";
  return newRecord(
    Object.fromEntries(names.map((name) => [fieldStep(name), asValue(`\${${quoted(attributeName(name))}${absent}}`)])),
  );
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
  GenerateFlowFile: generateFlowFile,
  ReplaceText: replaceText,
  AttributesToJSON: attributesToJson,
  GetHTMLElement: getHtmlElement,
};
