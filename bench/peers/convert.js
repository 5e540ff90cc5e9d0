// Converts a file as a plain script would, by the extensions, on a good library for each format. It streams where the
// library does. With a third argument it also converts four CSV columns.
import { once } from 'node:events';
import { createReadStream, createWriteStream, readFileSync } from 'node:fs';
import { createGunzip, createGzip } from 'node:zlib';

const [input, output, isTyped] = process.argv.slice(2);
const textOf = (file) =>
  (file.endsWith('.gz') ? createReadStream(file).pipe(createGunzip()) : createReadStream(file)).setEncoding('utf8');

async function* linesOf(file) {
  let rest = '';
  for await (const chunk of textOf(file)) {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop();
    yield lines;
  }
}

/** Each gives its records to `take`, some at a time. */
const READERS = {
  async jsonl(take) {
    for await (const lines of linesOf(input)) await take(lines.map((line) => JSON.parse(line)));
  },
  async log(take) {
    for await (const lines of linesOf(input)) await take(lines.map((text) => ({ text })));
  },
  async json(take) {
    const records = JSON.parse(readFileSync(input, 'utf8'));
    for (let at = 0; at < records.length; at += 1000) await take(records.slice(at, at + 1000));
  },
  async csv(take) {
    const { default: Papa } = await import('papaparse');
    const chunk = ({ data }) => {
      for (const row of isTyped ? data : []) {
        row.id = Number(row.id);
        row.total = Number(row.total);
        row.ts = { $date: new Date(row.ts).toISOString() };
        row.paid = row.paid === 'true';
      }
      take(data);
    };
    await new Promise((complete) => Papa.parse(textOf(input), { header: true, skipEmptyLines: true, chunk, complete }));
  },
  async xml(take) {
    const parser = new (await import('saxes')).SaxesParser();
    const records = [];
    let record = {};
    let text = '';
    parser.on('text', (found) => {
      text = found;
    });
    parser.on('closetag', ({ name }) => {
      if (name !== 'record') record[name] = text;
      else {
        records.push(record);
        record = {};
      }
    });
    for await (const chunk of textOf(input)) {
      parser.write(chunk);
      await take(records.splice(0));
    }
  },
  async xlsx(take) {
    const [names, ...rows] = await (await import('read-excel-file/node')).readSheet(input);
    await take(rows.map((row) => Object.fromEntries(names.map((name, at) => [name, row[at]]))));
  },
  async parquet(take) {
    const { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } = await import('hyparquet');
    const { compressors } = await import('hyparquet-compressors');
    const file = await asyncBufferFromFile(input);
    const metadata = await parquetMetadataAsync(file);
    let rowStart = 0;
    for (const group of metadata.row_groups) {
      const rowEnd = rowStart + Number(group.num_rows);
      const records = await parquetReadObjects({ file, metadata, compressors, rowStart, rowEnd });
      for (const record of records)
        for (const name in record) if (typeof record[name] === 'bigint') record[name] = Number(record[name]);
      await take(records);
      rowStart = rowEnd;
    }
  },
};

function textWriter(spell, ending = '') {
  const file = createWriteStream(output);
  const stream = output.endsWith('.gz') ? createGzip() : file;
  if (stream !== file) stream.pipe(file);
  stream.setMaxListeners(0);
  let isFirst = true;
  return {
    async take(records) {
      if (records.length === 0) return;
      const hasRoom = stream.write(spell(records, isFirst));
      isFirst = false;
      if (!hasRoom) await once(stream, 'drain');
    },
    end: () => stream.end(ending),
  };
}

function gathering(write) {
  const all = [];
  return { take: (records) => records.map((record) => all.push(record)), end: () => write(all, Object.keys(all[0])) };
}

const escaped = (value) => String(value).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const element = (record) =>
  `<record>${Object.entries(record)
    .map(([name, value]) => `<${name}>${escaped(value)}</${name}>`)
    .join('')}</record>\n`;

const WRITERS = {
  jsonl: () => textWriter((records) => `${records.map((record) => JSON.stringify(record)).join('\n')}\n`),
  log: () => textWriter((records) => records.map(({ text }) => `${text}\n`).join('')),
  json: () =>
    textWriter(
      (records, isFirst) => (isFirst ? '[' : ',\n') + records.map((record) => JSON.stringify(record)).join(',\n'),
      ']',
    ),
  xml: () =>
    textWriter((records, isFirst) => (isFirst ? '<records>\n' : '') + records.map(element).join(''), '</records>\n'),
  async csv() {
    const { default: Papa } = await import('papaparse');
    return textWriter((records, header) => `${Papa.unparse(records, { header, newline: '\n' })}\n`);
  },
  async xlsx() {
    const { default: write } = await import('write-excel-file/node');
    return gathering((records, names) => write([names, ...records.map(Object.values)]).toFile(output));
  },
  async parquet() {
    const { parquetWriteFile } = await import('hyparquet-writer');
    return gathering((records, names) =>
      parquetWriteFile({
        filename: output,
        columnData: names.map((name) => ({ name, data: records.map((record) => record[name]) })),
      }),
    );
  },
};

const formatOf = (file) => file.replace(/\.gz$/, '').split('.').at(-1);
const writer = await WRITERS[formatOf(output)]();
await READERS[formatOf(input)](writer.take);
await writer.end();
