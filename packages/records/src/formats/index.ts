import type { Batch } from '../batch/public.ts';
import type { Json } from '../value.ts';
import type { Format as Implementation } from './format.ts';
import { decodeOversize, isOversize } from './oversize.ts';

export { RowFinder } from './csv/rows.ts';
export { PIECE_BYTES } from './cut.ts';
export * from './format.ts';
export { gunzip, gzipped, isGzip, isGzipName } from './gzip.ts';
export { MAX_RECORD_BYTES } from './oversize.ts';
export { sourceOf, unpacked } from './source-of.ts';
export * from './stream-source.ts';
export { explainUnreadable, unreadableBatch } from './unreadable.ts';
export { wholeOf } from './whole.ts';

interface Listing {
  title: string;
  extensions: string[];
  /** It takes a file's own bytes from their start, also on resuming, and sees to their encoding itself. */
  isRaw?: boolean;
  /** A format's code and libraries load only when a flow uses it. */
  load(): Promise<Implementation>;
}

export const FORMATS = {
  jsonl: {
    title: 'JSON Lines',
    extensions: ['.jsonl', '.ndjson', '.jsonlines'],
    load: async () => (await import('./json/lines.ts')).jsonLines,
  },
  json: { title: 'JSON', extensions: ['.json'], load: async () => (await import('./json/index.ts')).json },
  csv: { title: 'CSV', extensions: ['.csv'], load: async () => (await import('./csv/index.ts')).csv },
  tsv: { title: 'TSV', extensions: ['.tsv', '.tab'], load: async () => (await import('./csv/index.ts')).tsv },
  xml: { title: 'XML', extensions: ['.xml'], isRaw: true, load: async () => (await import('./xml/index.ts')).xml },
  xlsx: {
    title: 'Excel workbook',
    extensions: ['.xlsx', '.xlsm'],
    isRaw: true,
    load: async () => (await import('./xlsx/index.ts')).xlsx,
  },
  parquet: {
    title: 'Parquet',
    extensions: ['.parquet'],
    isRaw: true,
    load: async () => (await import('./parquet/index.ts')).parquet,
  },
  avro: { title: 'Avro', extensions: ['.avro'], isRaw: true, load: async () => (await import('./avro/index.ts')).avro },
  lines: { title: 'Plain lines', extensions: ['.log'], load: async () => (await import('./lines.ts')).lines },
  whole: { title: 'Whole text', extensions: [], load: async () => (await import('./whole-text.ts')).wholeText },
  turtle: { title: 'Turtle', extensions: ['.ttl'], load: async () => (await import('./rdf.ts')).turtle },
  trig: { title: 'TriG', extensions: ['.trig'], load: async () => (await import('./rdf.ts')).trig },
  nquads: { title: 'N-Quads', extensions: ['.nq'], load: async () => (await import('./rdf.ts')).nquads },
  ntriples: { title: 'N-Triples', extensions: ['.nt'], load: async () => (await import('./rdf.ts')).ntriples },
  jsonld: { title: 'JSON-LD', extensions: ['.jsonld'], load: async () => (await import('./rdf.ts')).jsonLd },
} satisfies Record<string, Listing>;

/** A format as processors see it. */
export type Format<Layout extends Json = Json> = Implementation<Layout, Batch>;

export type FormatName = keyof typeof FORMATS;
export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[];

export const RDF_MEDIA_TYPES = {
  turtle: 'text/turtle',
  trig: 'application/trig',
  nquads: 'application/n-quads',
  ntriples: 'application/n-triples',
  jsonld: 'application/ld+json',
} satisfies Partial<Record<FormatName, string>>;

export type RdfFormatName = keyof typeof RDF_MEDIA_TYPES;
export const RDF_FORMATS = Object.keys(RDF_MEDIA_TYPES) as RdfFormatName[];

const BY_EXTENSION = new Map(FORMAT_NAMES.flatMap((name) => FORMATS[name].extensions.map((end) => [end, name])));

export function formatOfFile(name: string): FormatName | undefined {
  const plain = name.toLowerCase().replace(/\.gz$/, '');
  return BY_EXTENSION.get(plain.slice(plain.lastIndexOf('.')));
}

export function isRaw(name: FormatName): boolean {
  return (FORMATS[name] as Listing).isRaw ?? false;
}

async function load(name: FormatName): Promise<Format> {
  const format: Format = await FORMATS[name].load();
  return {
    ...format,
    decode: (piece, options) => (isOversize(piece) ? decodeOversize(piece) : format.decode(piece, options)),
  };
}

const loaded = new Map<FormatName, Promise<Format>>();

export function loadFormat(name: FormatName): Promise<Format> {
  const format = loaded.get(name) ?? load(name);
  loaded.set(name, format);
  return format;
}
