import { isJsonObject } from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import { RowFinder } from '@millrace/records/formats';
import { wantedOf } from '../content.ts';
import { type AddedStep, type Conversion, Unconvertible } from '../conversion.ts';
import { fieldsOfTemplate } from '../expressions.ts';
import { formatDownstream, isTextFormat } from '../formats.ts';
import { parseLenientJson } from '../json-text.ts';
import type { Part } from '../part.ts';
import { attributesOf } from './attributes.ts';

/** The records of JSON or JSON Lines. */
function recordsIn(text: string): JsonObject[] | undefined {
  const whole = parseLenientJson(text);
  const items = whole === undefined ? text.trim().split('\n').map(parseLenientJson) : [whole].flat();
  return items.length > 0 && items.every(isJsonObject) ? items : undefined;
}

function rowsIn(text: string, delimiter: string, columns: string[] | undefined): JsonObject[] {
  const finder = new RowFinder(text.trim(), { delimiter, quotes: true }, true);
  const rows: string[][] = [];
  while (finder.advance()) {
    if (finder.isBroken) throw new Unconvertible('Its Custom Text has a quote that is not closed.');
    if (finder.raw.trim() !== '') rows.push(finder.cells().map((cell) => cell.trim()));
  }
  const names = columns ?? rows.shift() ?? [];
  return rows.map((cells) =>
    Object.fromEntries(cells.map((cell, index) => [names[index] ?? `column_${index + 1}`, cell])),
  );
}

function generated(part: Part, text: string | undefined): { records: JsonObject[]; through: AddedStep[] } {
  if (!text) return { records: [{}], through: [] };
  const update = (name: string, config: AddedStep['config']): AddedStep[] => [{ name, type: 'UpdateRecord', config }];
  const isComputed = text.includes('${');
  const isText = isTextFormat(wantedOf(part));
  const set = !isText && isComputed && fieldsOfTemplate(text);
  if (set) return { records: [{}], through: update('Fill in the fields', { set }) };
  const records = !isText && !isComputed && recordsIn(text);
  if (records) return { records, through: [] };
  const { name, settings: { delimiter = ',', types } = {}, columns } = formatDownstream(part);
  if (name === 'csv' && !isComputed) {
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
  if (name !== 'whole' && (name || /^\s*[{[]/.test(text)))
    throw new Unconvertible('Its Custom Text cannot be turned into records. Give GenerateRecords those as JSON.');
  part.differs('Its Custom Text is in the field "text".');
  return isComputed
    ? { records: [{}], through: update('Fill in the text', { set: { text } }) }
    : { records: [{ text }], through: [] };
}

export function generateFlowFile(part: Part): Conversion {
  const text = part.text('Custom Text');
  const hasContent = /^[1-9]/.test(part.text('File Size') ?? '');
  if (!text && hasContent) part.differs('Its records are empty, where NiFi made random content.');
  const copies = Number(part.choice('Batch Size') ?? 1);
  part.skip('Data Format', 'Unique FlowFiles', 'Character Set', 'Mime Type', 'mime-type');
  const { records, through } = generated(part, text);
  const set = attributesOf(part);
  if (Object.keys(set).length > 0)
    through.push({ name: 'Set the attributes', type: 'UpdateAttribute', config: { set } });
  const count = copies > 1 && Number.isSafeInteger(copies) ? copies * records.length : undefined;
  return { type: 'GenerateRecords', config: { records, count }, outlets: { success: { through } } };
}
