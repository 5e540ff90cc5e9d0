import { FormatError, type Warning } from './format.ts';

// Finds the header of a table as people save it, be it CSV or a sheet.

/** The most that a spreadsheet holds. */
export const MAX_COLUMNS = 16_384;
export const SAMPLE_ROWS = 30;
const FIGURE = /^[-+(]?\d[\d.,:/ -]*\)?$/;
const YEAR = /^(19|20)\d\d$/;

export interface Row {
  line: number;
  raw: string;
  /** Trimmed. A row with broken quotes has none. */
  cells: string[];
  followsBlank: boolean;
}

const filled = ({ cells }: Row): number => cells.filter(Boolean).length;
export const reach = ({ cells }: Row): number => cells.findLastIndex(Boolean) + 1;
const hasFigure = (row: Row | undefined): boolean => row?.cells.some((cell) => FIGURE.test(cell)) ?? false;
const looksLikeHeader = (row: Row): boolean =>
  reach(row) > 1 && filled(row) === reach(row) && row.cells.every((cell) => !FIGURE.test(cell) || YEAR.test(cell));

/** The header is the first row, unless a later one is plainly the top of a wider table under a title. */
export function headerIndex(rows: Row[]): number {
  const index = rows.findIndex((row, at) => {
    const above = rows.slice(0, at);
    const next = rows[at + 1];
    if (at === 0 || !looksLikeHeader(row) || next?.cells.length !== row.cells.length) return false;
    const isComment = ({ raw }: Row): boolean => raw.startsWith('#');
    if (above.some((other) => reach(other) >= reach(row) || (other.cells.length === 0 && !isComment(other))))
      return false;
    const isTitle = above.every((other) => reach(other) === 1 || isComment(other));
    return row.followsBlank || (isTitle && (reach(row) > 2 || hasFigure(next)));
  });
  return Math.max(index, 0);
}

const UNIT = /^(?!n\/?a$|nan$|null$|none$)([^\d]\S{0,6}|[([].{1,20}[)\]])$/i;

/** A warning if the first of these rows, which follow the header, only gives the units of the figures below it. */
export function unitsSkipped([first, ...below]: Row[]): Warning | undefined {
  const isUnit = (cell: string, column: number): boolean =>
    UNIT.test(cell) && !FIGURE.test(cell) && below.every(({ cells }) => FIGURE.test(cells[column] ?? ''));
  if (!first?.cells.some((cell) => /[^-?.]/.test(cell)) || first.cells.length < 2 || below.length < 2) return undefined;
  if (!first.cells.every((cell, column) => cell === '' || isUnit(cell, column))) return undefined;
  return {
    code: 'units_skipped',
    message: `Line ${first.line} was skipped as a row of units. Set headerLine to read it as a record.`,
  };
}

/** Empty and repeated names are replaced, so that no column is lost. */
export function uniqueNames(written: string[]): string[] {
  const taken = new Set(written);
  const uses = new Map<string, number>();
  return written.map((given, at) => {
    const stem = given || `column_${at + 1}`;
    let count = uses.get(stem) ?? 0;
    let name: string;
    do name = ++count === 1 ? stem : `${stem}_${count}`;
    while (name !== given && taken.has(name));
    uses.set(stem, count);
    taken.add(name);
    return name;
  });
}

export function unreadableHeader({ line }: Row, code: string, reason: string): FormatError {
  return new FormatError(code, `The header on line ${line} cannot be read: ${reason}.`);
}

export function refuseAmbiguousHeader(header: Row, [second, third]: Row[]): void {
  if (!second || second.cells.length !== header.cells.length || reach(second) - filled(header) < 2) return;
  // One cell above a wide table is likely a title, whatever the next line holds.
  if (reach(header) === 1 || (looksLikeHeader(second) && hasFigure(third))) {
    const fix = `Set headerLine to ${second.line} or ${header.line} to say which it is`;
    const reason = `it leaves columns unnamed, so the next line may be the header. ${fix}`;
    throw unreadableHeader(header, 'ambiguous_header', reason);
  }
}

export function titleSkipped({ line }: Row, title: string): Warning {
  const skipped = `Line ${line} was taken as the header, and what is above it (${JSON.stringify(title)}) as a title.`;
  return { code: 'title_skipped', message: `${skipped} Set headerLine to choose the header yourself.` };
}

export function checkWidth(count: number): void {
  if (count <= MAX_COLUMNS) return;
  const message = `The records have more than ${MAX_COLUMNS} different fields, the limit for a table. Write JSON Lines, or Pick some.`;
  throw new FormatError('too_many_columns', message);
}
