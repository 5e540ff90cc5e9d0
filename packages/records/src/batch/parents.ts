import { ByteWriter } from './byte-writer.ts';

/**
 * For each record, in `links`: how many parents it has, and for each its base's place in `bases` and how far its row is
 * from the last one in that base. Numbers take seven bits a byte, and the bytes are Base64.
 */
interface Packed {
  bases: string[];
  links: string;
}

/** Data folders of the first release have each record's list of ids. */
export type PackedParents = Packed | (readonly string[])[];

export function recordId(baseId: string, row: number): string {
  return `${baseId}.${row}`;
}

export function parseRecordId(id: string): { base: string; row: number } {
  const dot = id.lastIndexOf('.');
  return { base: id.slice(0, dot), row: Number(id.slice(dot + 1)) };
}

/** Notes the parents of new records, without a text for each. */
export class Parents {
  private readonly places = new Map<string, number>();
  private readonly lastRows: number[] = [];
  private readonly writer = new ByteWriter(64);

  /** Begins the next record. `add` must then be called that often. */
  open(count: number): void {
    this.write(count);
  }

  add(base: string, row: number): void {
    let place = this.places.get(base);
    if (place === undefined) {
      place = this.lastRows.push(0) - 1;
      this.places.set(base, place);
    }
    const step = row - this.lastRows[place]!;
    this.lastRows[place] = row;
    this.write(place);
    this.write((step << 1) ^ (step >> 31));
  }

  /** Undefined if no record has any. */
  pack(): Packed | undefined {
    if (this.places.size === 0) return undefined;
    return { bases: [...this.places.keys()], links: this.writer.written.toString('base64') };
  }

  private write(number: number): void {
    let rest = number;
    for (; rest > 0x7f; rest >>>= 7) this.writer.byte(rest | 0x80);
    this.writer.byte(rest);
  }
}

/** Each record's parents. With `within`, it may leave out those in other bases. */
export function parentIds(packed: PackedParents | undefined, within?: string): (readonly string[])[] {
  if (packed === undefined || Array.isArray(packed)) return packed ?? [];
  const bytes = Buffer.from(packed.links, 'base64');
  const lastRows = packed.bases.map(() => 0);
  let at = 0;
  const read = (): number => {
    for (let number = 0, shift = 0; ; shift += 7) {
      number |= (bytes[at]! & 0x7f) << shift;
      if (!(bytes[at++]! & 0x80)) return number;
    }
  };
  const lists: string[][] = [];
  while (at < bytes.length) {
    const ids: string[] = [];
    for (let count = read(); count > 0; count--) {
      const [place, step] = [read(), read()];
      const base = packed.bases[place]!;
      lastRows[place]! += (step >>> 1) ^ -(step & 1);
      if ((within ?? base) === base) ids.push(recordId(base, lastRows[place]!));
    }
    lists.push(ids);
  }
  return lists;
}
