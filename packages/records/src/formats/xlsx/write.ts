import { Readable } from 'node:stream';
import { ZipFile } from 'yazl';
import { zoneOffset } from '../../convert/date-text.ts';
import { isDouble, numberParts, numberTextOf } from '../../convert/number-text.ts';
import { dateMilliseconds, plainText } from '../../typed.ts';
import type { Value } from '../../value.ts';
import type { ByteSource, WriteOptions } from '../format.ts';
import { spooledRecords } from '../spool.ts';
import { hexEscaped } from '../xml/parse.ts';
import { escapedAttribute, escapedText } from '../xml/write.ts';
import { columnName, DAY, UNIX_DAY } from './cells.ts';
import type { SheetLayout } from './layout.ts';

const HEAD = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SCHEMAS = 'http://schemas.openxmlformats.org';
const MAIN = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
const TYPE = 'application/vnd.openxmlformats-officedocument.spreadsheetml';

/** Places in `cellXfs` below. */
const STYLE = { header: 1, day: 2, time: 3, text: 4, whole: 5 };
const style = (format: number, font = 0): string =>
  `<xf numFmtId="${format}" fontId="${font}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>`;
const font = (weight: string): string => `<font>${weight}<sz val="11"/><name val="Calibri"/></font>`;
const STYLES =
  `<styleSheet ${MAIN}><numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd"/>` +
  '<numFmt numFmtId="165" formatCode="yyyy\\-mm\\-dd\\ hh:mm:ss"/></numFmts>' +
  `<fonts count="2">${font('')}${font('<b/>')}</fonts>` +
  '<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>' +
  '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>' +
  '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>' +
  `<cellXfs count="6">${style(0)}${style(49, 1)}${style(164)}${style(165)}${style(49)}${style(1)}</cellXfs>` +
  '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>';

/** Excel's calendar is wrong before March 1900, and ends with 9999. */
const [FIRST_DATE, LAST_DATE] = [Date.UTC(1900, 2, 1), Date.UTC(10_000, 0, 1)];
const EXACT_DIGITS = 15;
/** From here on, Excel would show 1.23457E+11. */
const LONG_WHOLE = /^-?\d{12,}$/;
const NOT_IN_XML = /[^\t\n\x20-\ufffd]|_(?=x[\da-f]{4}_)/gi;

function relations(...targets: [type: string, target: string][]): string {
  const items = targets.map(
    ([type, target], at) => `<Relationship Id="rId${at + 1}" Type="${RELATIONS}/${type}" Target="${target}"/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${items.join('')}</Relationships>`;
}

function fixedParts(sheet: string): Record<string, string> {
  const override = (part: string, type: string): string =>
    `<Override PartName="/xl/${part}.xml" ContentType="${TYPE}.${type}+xml"/>`;
  return {
    '[Content_Types].xml':
      `<Types xmlns="${SCHEMAS}/package/2006/content-types">` +
      '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>' +
      `<Default Extension="xml" ContentType="application/xml"/>${override('workbook', 'sheet.main')}` +
      `${override('worksheets/sheet1', 'worksheet')}${override('styles', 'styles')}</Types>`,
    '_rels/.rels': relations(['officeDocument', 'xl/workbook.xml']),
    'xl/workbook.xml': `<workbook ${MAIN} xmlns:r="${RELATIONS}"><sheets><sheet name="${escapedAttribute(sheet)}" sheetId="1" r:id="rId1"/></sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': relations(['worksheet', 'worksheets/sheet1.xml'], ['styles', 'styles.xml']),
    'xl/styles.xml': STYLES,
  };
}

/** A cell of the type text, in the format Text, stays text even when someone edits it. */
function textCell(place: string, text: string, format = STYLE.text): string {
  const content = escapedText(text.replace(NOT_IN_XML, hexEscaped));
  return `<c r="${place}" s="${format}" t="inlineStr"><is><t xml:space="preserve">${content}</t></is></c>`;
}

function fitsCell(number: string): boolean {
  const { digits, power } = numberParts(number);
  return isDouble(number) && (power < 0 || digits.length <= EXACT_DIGITS);
}

function cell(place: string, value: Value | undefined, timeZone: string | undefined): string {
  if (value === undefined || value === null) return '';
  if (typeof value === 'string') return textCell(place, value);
  if (typeof value === 'boolean') return `<c r="${place}" t="b"><v>${Number(value)}</v></c>`;
  const number = numberTextOf(value);
  if (number !== undefined && fitsCell(number)) {
    return `<c r="${place}"${LONG_WHOLE.test(number) ? ` s="${STYLE.whole}"` : ''}><v>${number}</v></c>`;
  }
  const instant = value instanceof Map && value.size === 1 ? dateMilliseconds(value.get('$date')) : undefined;
  const time = instant !== undefined && timeZone ? instant + zoneOffset(timeZone, instant) : instant;
  if (time === undefined || time < FIRST_DATE || time >= LAST_DATE) return textCell(place, plainText(value));
  return `<c r="${place}" s="${time % DAY === 0 ? STYLE.day : STYLE.time}"><v>${time / DAY + UNIX_DAY}</v></c>`;
}

async function* sheetXml(source: ByteSource, { columns, rows }: SheetLayout, timeZone?: string): AsyncIterable<Buffer> {
  const letters = columns.map((_, at) => columnName(at));
  const header = columns.map((name, at) => textCell(`${letters[at]}1`, name, STYLE.header)).join('');
  yield Buffer.from(
    `${HEAD}<worksheet ${MAIN}><dimension ref="A1:${letters.at(-1) ?? 'A'}${rows + 1}"/><sheetViews><sheetView workbookViewId="0">` +
      '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>' +
      // Wide enough that a date and time does not show as ####.
      `<sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/><sheetData><row r="1">${header}</row>`,
  );
  let row = 1;
  for await (const batch of spooledRecords(source)) {
    let xml = '';
    for (const record of batch.records()) {
      xml += `<row r="${++row}">`;
      for (const [at, name] of columns.entries()) xml += cell(`${letters[at]}${row}`, record.get(name), timeZone);
      xml += '</row>';
    }
    yield Buffer.from(xml);
  }
  yield Buffer.from('</sheetData></worksheet>');
}

export function writeWorkbook(
  source: ByteSource,
  layout: SheetLayout,
  { sheet = 'Sheet1', timeZone }: WriteOptions,
): AsyncIterable<Uint8Array> {
  const zip = new ZipFile();
  const output = zip.outputStream as Readable;
  for (const [name, xml] of Object.entries(fixedParts(sheet))) zip.addBuffer(Buffer.from(HEAD + xml), name);
  const rows = Readable.from(sheetXml(source, layout, timeZone)).on('error', (error) => output.destroy(error));
  zip.addReadStream(rows, 'xl/worksheets/sheet1.xml');
  zip.on('error', (error) => output.destroy(error));
  zip.end();
  return output;
}
