import type { Cell, Content } from '../dialect.ts';

export function cellOfTagged(letter: string, text: string): Cell;
export function taggedCell(cell: Cell): string;
/** The cells of all lines in one list. `contents` has an item for each column. */
export function cellsOfLines(lines: Buffer, contents: readonly Content[]): Cell[];
