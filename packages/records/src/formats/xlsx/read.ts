import {
  type ByteSource,
  type Cursor,
  FormatError,
  type ReadOptions,
  type ReadPiece,
  type Warning,
} from '../format.ts';
import {
  headerIndex,
  type Row,
  refuseAmbiguousHeader,
  SAMPLE_ROWS,
  titleSkipped,
  uniqueNames,
  unitsSkipped,
} from '../header.ts';
import { type ParsedRow, piecesOfRows } from '../parsed-rows.ts';
import { isTotalsRow, totalsSkipped } from '../totals.ts';
import { wholeOf } from '../whole.ts';
import { firstRowsOf, rowsOf, type SheetRow } from './sheet.ts';
import { type Sheet, Workbook } from './workbook.ts';

/** How many rows are kept to check a row of totals against. */
const SUMMED_ROWS = 1000;

interface Table {
  /** The empty columns to the left of it. */
  margin: number;
  written: string[];
  /** The first row of records. */
  line: number;
}

const listed = (sheets: Sheet[]): string => sheets.map(({ name }) => `"${name}"`).join(', ');

function namedSheet({ sheets }: Workbook, wanted: string): Sheet {
  const plain = (name: string): string => name.trim().toLowerCase();
  const sheet = sheets.find(({ name }) => plain(name) === plain(wanted)) ?? sheets[Number(wanted) - 1];
  if (sheet) return sheet;
  throw new FormatError('sheet_not_found', `It has no sheet "${wanted}". Set sheet to one of ${listed(sheets)}.`);
}

function marginOf(rows: SheetRow[]): number {
  return Math.min(...rows.map(({ cells }) => Math.max(0, cells.findIndex(Boolean))));
}

function tableOf(sample: SheetRow[], { header = true, headerLine }: ReadOptions, warnings: Warning[]): Table {
  // A title may start further left than the table under it.
  const margin = marginOf(sample.filter(({ cells }) => cells.filter(Boolean).length > 1).concat(sample.slice(-1)));
  const width = Math.max(...sample.map(({ cells }) => cells.length));
  const rows = sample.map(({ line, cells }, at): Row => {
    const texts = Array.from({ length: width }, (_, column) => cells[column]?.text.trim() ?? '');
    const raw = texts.filter(Boolean).join(' ');
    const shown = texts.slice(margin);
    if (texts.slice(0, margin).some(Boolean)) shown[0] = raw;
    return { line, raw, cells: shown, followsBlank: line > (sample[at - 1]?.line ?? line) + 1 };
  });
  const top = header && !headerLine ? headerIndex(rows) : 0;
  const first = rows[top] as Row;
  if (!header) return { margin: marginOf(sample), written: Array(width - marginOf(sample)).fill(''), line: first.line };
  if (!headerLine) refuseAmbiguousHeader(first, rows.slice(top + 1));
  if (top > 0) warnings.push(titleSkipped(first, rows[0]?.raw.slice(0, 60) ?? ''));
  const own = marginOf(sample.slice(top));
  const written = Array.from((sample[top] as SheetRow).cells.slice(own), (cell) => cell?.text.trim() ?? '');
  const units = headerLine ? undefined : unitsSkipped(rows.slice(top + 1));
  if (units) warnings.push(units);
  return { margin: own, written, line: ((units && rows[top + 1]) || first).line + 1 };
}

/** A column with no name is there only where it is filled. */
function recordMaker({ margin, written }: Table): (row: SheetRow) => ParsedRow {
  let labels: string[] = [];
  return ({ line, cells, uncalculated }) => {
    const width = Math.max(written.length, cells.length - margin);
    if (labels.length < width + margin) {
      const names = uniqueNames(Array.from({ length: width + margin }, (_, at) => written[at] ?? ''));
      labels = names.map((name) => `,${JSON.stringify(name)}:`);
    }
    let json = '';
    for (let at = 0; at < width; at++) {
      const cell = cells[margin + at];
      if (cell || at < written.length) json += `${labels[at]}${cell?.json ?? 'null'}`;
    }
    for (let at = 0; at < margin; at++) if (cells[at]) json += `,"column_${at - margin}":${cells[at]?.json}`;
    const text = `{${json.slice(1)}}`;
    if (!uncalculated) return { line, text };
    const reason = `the formula in ${uncalculated} has never been calculated. Open the workbook in a spreadsheet and save it`;
    return { line, text, problem: { code: 'formula_without_value', reason } };
  };
}

async function* recordsOf(
  book: Workbook,
  sheet: Sheet,
  options: ReadOptions,
  warnings: Warning[],
): AsyncIterable<ParsedRow[]> {
  const groups = rowsOf(book, sheet, options.timeZone);
  try {
    const first: SheetRow[] = [];
    while (first.length < SAMPLE_ROWS) {
      const { done, value } = await groups.next();
      if (done) break;
      first.push(...value.filter(({ line }) => line >= (options.headerLine ?? 0)));
    }
    if (first.length === 0) return;
    const table = tableOf(first.slice(0, SAMPLE_ROWS), options, warnings);
    const recordOf = recordMaker(table);
    // The last row so far waits, since it may turn out to be the totals of those before it.
    let recent = first.filter(({ line }) => line >= table.line);
    let isAll = true;
    yield recent.slice(0, -1).map(recordOf);
    for await (const rows of groups) {
      yield [...recent.slice(-1), ...rows].slice(0, -1).map(recordOf);
      isAll &&= recent.length <= SUMMED_ROWS;
      recent = recent.slice(-SUMMED_ROWS).concat(rows);
    }
    const textsOf = ({ cells }: SheetRow): string[] => Array.from(cells, (cell) => cell?.text.trim() ?? '');
    const last = recent.pop();
    if (!last) return;
    if (options.keepTotals || !isTotalsRow(textsOf(last), recent.map(textsOf), isAll)) yield [recordOf(last)];
    else warnings.push(totalsSkipped(last.line, textsOf(last)));
  } finally {
    await groups.return(undefined);
  }
}

/** The first visible sheet with a table on it. One with a single column may be only a note, so it comes second. */
async function likelySheet(book: Workbook, warnings: Warning[]): Promise<Sheet | undefined> {
  const filled: Sheet[] = [];
  let table: Sheet | undefined;
  for (const sheet of book.sheets.filter(({ isHidden }) => !isHidden)) {
    const rows = await firstRowsOf(book, sheet);
    if (rows.length > 0) filled.push(sheet);
    if (rows.some(({ cells }) => cells.filter(Boolean).length > 1)) table ??= sheet;
  }
  const chosen = table ?? filled[0];
  if (filled.length > 1) {
    const others = listed(filled.filter((sheet) => sheet !== chosen));
    warnings.push({
      code: 'sheets_skipped',
      message: `The sheet "${chosen?.name}" was read, and not ${others}. Set sheet to choose.`,
    });
  }
  return chosen;
}

export async function* readWorkbook(source: ByteSource, from: Cursor, options: ReadOptions): AsyncIterable<ReadPiece> {
  const book = await Workbook.open(await wholeOf(source));
  const warnings: Warning[] = [];
  const sheet = options.sheet ? namedSheet(book, options.sheet) : await likelySheet(book, warnings);
  if (sheet) yield* piecesOfRows(recordsOf(book, sheet, options, warnings), from, warnings);
}
