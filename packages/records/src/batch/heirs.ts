import type { Batch } from './batch.ts';
import { type Cell, type Column, cellAt } from './column.ts';

/** Notes whose attributes new records get, and then gathers them a column at a time. */
export class Heirs {
  private readonly batches: (Batch | undefined)[] = [];
  private readonly rows: number[] = [];

  set(heir: number, batch: Batch, index: number): void {
    this.batches[heir] = batch;
    this.rows[heir] = batch.rows[index]!;
  }

  /** `others` has the cells of those among `size` records that were not noted here. */
  columns(size: number, others: ReadonlyMap<string, Cell[]>): Map<string, Column> {
    const sources = [...new Set(this.batches)].flatMap((batch) => batch ?? []);
    const names = new Set([...others.keys(), ...sources.flatMap(({ attributes }) => [...attributes.keys()])]);
    const isAll = this.batches.length === size && !this.batches.includes(undefined);
    const columnOf = (name: string): Column => {
      const [first, ...rest] = sources.map(({ attributes }) => attributes.get(name));
      if (isAll && typeof first === 'string' && rest.every((column) => column === first)) return first;
      return (isAll ? this.counting(name) : undefined) ?? this.cells(name, size, others.get(name));
    };
    return new Map(Array.from(names, (name) => [name, columnOf(name)]));
  }

  /** Line numbers that still count up need no cells. */
  private counting(name: string): number | undefined {
    const { batches, rows } = this;
    let start: number | undefined;
    for (let heir = 0; heir < rows.length; heir++) {
      const column = batches[heir]!.attributes.get(name);
      if (typeof column !== 'number') return undefined;
      start ??= column + rows[heir]!;
      if (column + rows[heir]! !== start + heir) return undefined;
    }
    return start;
  }

  private cells(name: string, size: number, cells: Cell[] = new Array(size)): Column {
    const { batches, rows } = this;
    for (let heir = 0; heir < rows.length; heir++) {
      const batch = batches[heir];
      if (batch) cells[heir] = cellAt(batch.attributes.get(name), rows[heir]!);
    }
    const [first] = cells;
    let same = 0;
    while (same < size && cells[same] === first) same++;
    return first !== undefined && same === size ? first : cells;
  }
}
