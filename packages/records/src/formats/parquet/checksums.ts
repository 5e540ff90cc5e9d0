import { crc32 } from 'node:zlib';
import type { AsyncBuffer, RowGroup } from 'hyparquet';
import { FormatError } from '../format.ts';

// The library ignores the checksums of pages, and has no public way to reach their headers.

const [TRUE, FALSE, I16, I32, I64, BINARY, STRUCT] = [1, 2, 4, 5, 6, 8, 12];
/** The ids of a page header's fields. */
const [SIZE, CHECKSUM] = [3, 4];

/** Reads as much of Thrift's compact protocol as page headers use. */
class HeaderReader {
  at = 0;

  constructor(private readonly bytes: Buffer) {}

  /** A struct's 32-bit integers by field id, or undefined if it has a type that is not known here. */
  struct(): Map<number, number> | undefined {
    const integers = new Map<number, number>();
    for (let id = 0, head = this.bytes[this.at++]; head; head = this.bytes[this.at++]) {
      id = head >> 4 ? id + (head >> 4) : this.integer();
      const type = head & 0xf;
      if (type === I16 || type === I32 || type === I64) integers.set(id, this.integer());
      else if (type === BINARY) this.at = this.varint() + this.at;
      else if (type === STRUCT ? !this.struct() : type !== TRUE && type !== FALSE) return undefined;
    }
    return integers;
  }

  private integer(): number {
    const zigzag = this.varint();
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  private varint(): number {
    let value = 0;
    for (let scale = 1, byte = 0x80; byte & 0x80; scale *= 0x80) {
      byte = this.bytes[this.at++] ?? 0;
      value += (byte & 0x7f) * scale;
    }
    return value;
  }
}

function checkPages(chunk: Buffer, column: string): void {
  for (const reader = new HeaderReader(chunk); reader.at < chunk.length; ) {
    const header = reader.struct();
    const [size = -1, checksum] = [header?.get(SIZE), header?.get(CHECKSUM)];
    // A header that makes no sense is for the library to report.
    if (size < 0) return;
    const page = chunk.subarray(reader.at, reader.at + size);
    reader.at += size;
    if (checksum === undefined || (crc32(page) | 0) === checksum) continue;
    const why = `A page of the column "${column}" does not match its checksum`;
    throw new FormatError('invalid_parquet', `${why}, so the file is damaged. Get it again.`);
  }
}

/** The file, which checks the pages of a row group as they are first read. */
export function checking(file: AsyncBuffer, { columns }: RowGroup): AsyncBuffer {
  const unchecked = new Set(columns.flatMap(({ meta_data }) => meta_data ?? []));
  return {
    byteLength: file.byteLength,
    async slice(start, end) {
      const bytes = await file.slice(start, end);
      for (const chunk of unchecked) {
        const from = Number(chunk.dictionary_page_offset || chunk.data_page_offset) - start;
        const length = Number(chunk.total_compressed_size);
        if (from < 0 || from + length > bytes.byteLength) continue;
        checkPages(Buffer.from(bytes, from, length), chunk.path_in_schema.join('.'));
        unchecked.delete(chunk);
      }
      return bytes;
    },
  };
}
