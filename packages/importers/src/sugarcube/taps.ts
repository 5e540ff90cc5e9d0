import { ImportRefusal } from '../importer.ts';
import { type Chain, type Converter, literal, type Outlet } from './chain.ts';

const SELECTIONS: Record<string, (chain: Chain) => Outlet[] | undefined> = {
  data: (chain) => chain.units,
  queries: (chain) => [chain.queries],
  stats(chain) {
    chain.differs("The statistics are the counts of the flow's processors.");
    const fed = chain.units.length > 0 ? chain.units : [chain.queries];
    const summary =
      chain.multiplexEnd && chain.queries.id === chain.multiplexEnd && chain.units.length === 0
        ? { id: chain.multiplexEnd }
        : chain.after(fed, 'MultiplexEnd', 'At the end', { continueOnError: true });
    return [chain.after([summary], 'Pick', 'Take the counts', { fields: ['counts'] })];
  },
  plugins: (chain) => [
    chain.after([], 'GenerateRecords', 'List the plugins', { records: [{ plugins: literal(chain.pipeline.plugins) }] }),
  ],
  cfg: (chain) => void chain.differs('cfg is not printed: the flow file is the configuration.'),
  cache: (chain) => void chain.differs("cache is not printed: a flow's processors keep their own state."),
};

/** The records less `tap.exclude`, up to `tap.limit` of each chunk. */
function trimmed(chain: Chain, records: Outlet[], chunkSize?: number): Outlet[] {
  const fields = literal(chain.options.fields('tap.exclude'));
  const limit = chain.options.count('tap.limit', 0);
  const cut =
    limit === undefined && !chunkSize
      ? records
      : [chain.after(records, 'Slice', 'Count off the units', { limit, chunkSize })];
  return fields.length > 0 ? [chain.after(cut, 'Omit', 'Exclude fields', { fields })] : cut;
}

/** A tap that takes the units as they are sits in their line, so that later plugins come after it. */
function write(chain: Chain, records: Outlet[], name: string, path: string, format: string): void {
  const writer = chain.after(records, 'WriteFile', name, { path, format });
  if (records === chain.units && records.length > 0) chain.units = [writer];
}

export const TAPS: Record<string, Converter> = {
  tap_printf(chain) {
    const selected = chain.options.list('tap.select');
    for (const name of selected.length > 0 ? selected : ['data']) {
      if (!Object.hasOwn(SELECTIONS, name)) {
        throw new ImportRefusal(
          'bad_option',
          `tap.select cannot be "${name}". Choose from ${Object.keys(SELECTIONS).join(', ')}.`,
        );
      }
      const records = SELECTIONS[name]?.(chain);
      if (records) write(chain, trimmed(chain, records), `Print the ${name === 'data' ? 'units' : name}`, '-', 'jsonl');
    }
  },

  tap_writef(chain) {
    chain.differs('Dates are written as {"$date": ...}, so that they are still dates when they are read again.');
    const chunkSize = chain.options.count('tap.chunk_size');
    const name = chain.options.text('tap.filename');
    const place = (path: string): string => literal(chain.pipeline.rebase(path));
    const file = name ? place(name).replace(/\$(?=\$*\{)/g, '$$$$') : place('data-${run.marker}.json');
    const path = chunkSize ? `${file.replace(/\.json$/, '')}-\${slice.offset}.json` : file;
    write(chain, trimmed(chain, chain.units, chunkSize), 'Write the units', path, 'json');
  },
};
