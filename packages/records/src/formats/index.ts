import type { Format } from './format.ts';

export { MAX_RECORD_BYTES, PIECE_BYTES } from './cut.ts';
export * from './format.ts';
export * from './stream-source.ts';
export { explainUnreadable, unreadableBatch } from './unreadable.ts';

interface Listing {
  title: string;
  extensions: string[];
  /** A format's code and libraries load only when a flow uses it. */
  load(): Promise<Format>;
}

export const FORMATS = {
  jsonl: {
    title: 'JSON Lines',
    extensions: ['.jsonl', '.ndjson', '.jsonlines'],
    load: async () => (await import('./json-lines.ts')).jsonLines,
  },
  json: { title: 'JSON', extensions: ['.json'], load: async () => (await import('./json.ts')).json },
  csv: { title: 'CSV', extensions: ['.csv'], load: async () => (await import('./csv.ts')).csv },
  tsv: { title: 'TSV', extensions: ['.tsv', '.tab'], load: async () => (await import('./csv.ts')).tsv },
} satisfies Record<string, Listing>;

export type FormatName = keyof typeof FORMATS;
export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[];

export function formatOfFile(name: string): FormatName | undefined {
  return FORMAT_NAMES.find((format) => FORMATS[format].extensions.some((end) => name.toLowerCase().endsWith(end)));
}

const loaded = new Map<FormatName, Promise<Format>>();

export function loadFormat(name: FormatName): Promise<Format> {
  const format = loaded.get(name) ?? FORMATS[name].load();
  loaded.set(name, format);
  return format;
}
