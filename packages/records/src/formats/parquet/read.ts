import {
  type AsyncBuffer,
  type ColumnData,
  type FileMetaData,
  parquetMetadataAsync,
  parquetRead,
  parquetSchema,
  type SchemaElement,
  type SchemaTree,
} from 'hyparquet';
import { ByteWriter, wordsOfText } from '../../batch/index.ts';
import {
  type ByteSource,
  type Cursor,
  FormatError,
  type RandomAccess,
  type ReadPiece,
  type Warning,
} from '../format.ts';
import { type EncodedRow, piecesOfRows, rowsDone } from '../parsed-rows.ts';
import { wholeOf } from '../whole.ts';
import { checking } from './checksums.ts';
import { compressors } from './codecs.ts';
import { type Field, fieldsOf, labelOf, rawElement, serializerOf } from './schema.ts';
import { countOf, isFinerThanMs, keyOf, type Serializer, serialize, timestampDigits } from './values.ts';

/** A large row group is decoded in slices of about so many values, or bytes. */
const SLICE = { values: 2_000_000, bytes: 64 * 2 ** 20 };

/** Gives a column's values in turn. They stay in the library's pages, which are far smaller than rows of them. */
class ColumnReader {
  readonly pages: ArrayLike<unknown>[] = [];
  private page: ArrayLike<unknown> = [];
  private passed = 0;

  /** The first page may start before the first row that is wanted. */
  constructor(private at = 0) {}

  next(): unknown {
    while (this.at >= this.page.length && this.passed < this.pages.length) {
      this.at -= this.page.length;
      this.page = this.pages[this.passed++] as ArrayLike<unknown>;
    }
    return this.page[this.at++];
  }
}

/** The rows from `start` up to `end`. */
interface Slice {
  start: number;
  end: number;
  readers: Map<string, ColumnReader>;
}

/** Reads a file by the schema without types. */
class ParquetFile {
  readonly root: SchemaTree;
  /** In the order of the column chunks. */
  readonly leaves: Field[];
  private readonly raw: FileMetaData;

  constructor(
    private readonly file: AsyncBuffer,
    private readonly metadata: FileMetaData,
  ) {
    this.root = parquetSchema(metadata);
    const fields = fieldsOf(this.root);
    this.leaves = fields.filter(({ element }) => !element.num_children);
    const raw = this.leaves.map((leaf) => ({ type: rawElement(leaf).type, path_in_schema: leaf.path }));
    const row_groups = metadata.row_groups.map((group) => ({
      ...group,
      columns: group.columns.map((chunk, leaf) => ({ ...chunk, meta_data: { ...chunk.meta_data, ...raw[leaf] } })),
    }));
    this.raw = { ...metadata, schema: [this.root.element, ...fields.map(rawElement)], row_groups } as FileMetaData;
  }

  async *slices(from: number, columns?: string[]): AsyncIterable<Slice> {
    let groupStart = 0;
    for (const group of this.metadata.row_groups) {
      const file = checking(this.file, group);
      const groupEnd = groupStart + Number(group.num_rows);
      const values = group.columns.reduce((sum, chunk) => sum + Number(chunk.meta_data?.num_values ?? 0), 0);
      const count = Math.ceil(Math.max(1, values / SLICE.values, Number(group.total_byte_size) / SLICE.bytes));
      const step = Math.ceil(Number(group.num_rows) / count);
      for (let start = Math.max(from, groupStart); start < groupEnd; start += step) {
        const end = Math.min(groupEnd, start + step);
        const readers = new Map<string, ColumnReader>();
        const onChunk = (page: ColumnData): void => {
          const reader = readers.get(page.columnName) ?? new ColumnReader(start - page.rowStart);
          readers.set(page.columnName, reader);
          reader.pages.push(page.columnData);
        };
        await parquetRead({
          file,
          metadata: this.raw,
          columns,
          rowStart: start,
          rowEnd: end,
          compressors,
          utf8: false,
          onChunk,
        });
        yield { start, end, readers };
      }
      groupStart = groupEnd;
    }
  }
}

function leavesAt(value: unknown, path: string[]): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => leavesAt(item, path));
  const [step, ...rest] = path;
  return step === undefined || value === null || value === undefined
    ? [value]
    : leavesAt((value as Record<string, unknown>)[step], rest);
}

/** The timestamp columns in which some value is finer than a millisecond. */
async function fineTimesOf(file: ParquetFile, warnings: Warning[]): Promise<Set<SchemaElement>> {
  const fine = new Set<SchemaElement>();
  for (const {
    element,
    path: [column = '', ...path],
    isInVariant,
  } of file.leaves) {
    const digits = timestampDigits(element) ?? 3;
    // A variant's values each have their own type.
    if (digits === 3 || isInVariant) continue;
    const isFine = (raw: unknown): boolean =>
      raw !== null && raw !== undefined && isFinerThanMs(countOf(raw as bigint | Uint8Array), digits);
    for await (const { start, end, readers } of file.slices(0, [column])) {
      const reader = readers.get(column);
      const values = Array.from({ length: end - start }, () => reader?.next());
      if (!values.some((value) => (typeof value === 'bigint' ? isFine(value) : leavesAt(value, path).some(isFine))))
        continue;
      fine.add(element);
      const kept = `"${element.name}" has times finer than a date's milliseconds, so it is read as text.`;
      warnings.push({ code: 'times_as_text', message: `${kept} Give it the type date to cut them.` });
      break;
    }
  }
  return fine;
}

async function checkEnds(whole: RandomAccess): Promise<void> {
  const text = async (start: number): Promise<string> =>
    whole.size < 8 ? '' : (await whole.slice(start, start + 4)).toString('latin1');
  const [head, tail] = [await text(0), await text(whole.size - 4)];
  if (tail === 'PAR1') return;
  const why =
    tail === 'PARE'
      ? 'It is encrypted. Decrypt it first.'
      : head === 'PAR1'
        ? 'It is cut off. Get the whole file.'
        : 'It is not Parquet. Set format to what it is.';
  throw new FormatError('invalid_parquet', why);
}

function asDamage(error: unknown): unknown {
  if (error instanceof FormatError || !(error instanceof Error) || 'syscall' in error) return error;
  return new FormatError('invalid_parquet', `It is damaged, or uses what cannot be read here: ${error.message}.`);
}

function* jsonRows(file: ParquetFile, serializers: Serializer[], { start, end, readers }: Slice): Iterable<EncodedRow> {
  const columns = file.root.children.map((child, at) => ({
    label: wordsOfText(labelOf(child, at)),
    serializer: serializers[at] as Serializer,
    reader: readers.get(keyOf(at)) ?? new ColumnReader(),
  }));
  const writer = new ByteWriter(1024);
  for (let line = start + 1; line <= end; line++) {
    writer.length = 0;
    writer.byte(0x7b);
    try {
      for (const { label, serializer, reader } of columns) {
        writer.label(label);
        writer.text(serialize(serializer, reader.next()));
      }
    } catch (error) {
      throw asDamage(error);
    }
    writer.byte(0x7d);
    yield { line, json: writer.written };
  }
}

async function* recordsOf(whole: RandomAccess, from: number, warnings: Warning[]): AsyncIterable<Iterable<EncodedRow>> {
  const buffer = {
    byteLength: whole.size,
    slice: async (start: number, end = whole.size) => (await whole.slice(start, end)).buffer as ArrayBuffer,
  };
  try {
    const file = new ParquetFile(buffer, await parquetMetadataAsync(buffer, { geoparquet: false }));
    const timesAsText = await fineTimesOf(file, warnings);
    const serializers = file.root.children.map((child) => serializerOf(child, timesAsText));
    for await (const slice of file.slices(from)) yield jsonRows(file, serializers, slice);
  } catch (error) {
    throw asDamage(error);
  }
}

export async function* readParquet(source: ByteSource, from: Cursor): AsyncIterable<ReadPiece> {
  const whole = await wholeOf(source);
  await checkEnds(whole);
  const warnings: Warning[] = [];
  yield* piecesOfRows(recordsOf(whole, rowsDone(from), warnings), from, warnings, rowsDone(from));
}
