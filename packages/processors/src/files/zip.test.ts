import fs from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import yazl from 'yazl';
import { engine } from '../../../../test-support/file-writer-rig.ts';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { runProcessor } from '../testing/index.ts';
import { readFile } from './read-file.ts';

function zipOf(members, options = {}) {
  const zip = new yazl.ZipFile();
  for (const [name, content] of Object.entries(members)) zip.addBuffer(Buffer.from(content), name, options);
  zip.end();
  return buffer(zip.outputStream);
}

const read = async (zip, config = {}, more = {}) =>
  runProcessor(readFile, {
    config: { path: 'a.zip', ...config },
    folder: await scratchFolder({ 'a.zip': await zip }),
    ...more,
  });

async function written(name) {
  const it = await engine({ path: name });
  await it.write({ n: name });
  await it.end();
  return fs.readFileSync(it.at(name));
}

test.each([{}, { compress: false }, { forceZip64Format: true }])(
  'reads each file in its own format (%j)',
  async (options) => {
    const members = {
      'z/thé.csv': 'n\ncsv\n',
      'b.jsonl.gz': gzipSync('{"n":"gzip"}\n{"n":\n'),
      'c.xml': '<all><a><n>1</n></a><a><n>2</n></a></all>',
      'd.xlsx': await written('d.xlsx'),
      'e.parquet': await written('e.parquet'),
      '__MACOSX/z/x.csv': 'no',
      'z/.x.csv': 'no',
      'about.pdf': 'no',
    };
    const { output, attributes, errors, context } = await read(zipOf(members, options));
    expect(output.success.map(({ n }) => n)).toEqual(['gzip', '1', '2', 'd.xlsx', 'e.parquet', 'csv']);
    expect(attributes.success.at(-1)).toMatchObject({ 'file.name': 'thé.csv', 'file.line': '2' });
    expect(attributes.success.at(-1)['file.path']).toMatch(/a\.zip\/z\/thé\.csv$/);
    expect(errors).toMatchObject([{ message: expect.stringContaining('a.zip/b.jsonl.gz') }]);
    expect(context.warnings).toMatchObject([
      { code: 'zip_files_skipped', message: expect.stringContaining('about.pdf') },
    ]);
  },
);

test('zipFiles chooses, and format and encoding are about the files in it', async () => {
  const zip = zipOf({ 'x/stops.txt': Buffer.from('n\nthé\n', 'latin1'), 'x/busstops.txt': 'n\nno\n' });
  const how = { format: 'csv', encoding: 'windows-1252' };
  for (const zipFiles of ['stops.txt', 's*.txt', '*/stops.*'])
    expect((await read(zip, { ...how, zipFiles })).output.success).toEqual([{ n: 'thé' }]);
  await expect(read(zip, { ...how, zipFiles: 'y/*' })).rejects.toThrow('No file in it matches y/*');
  await expect(read(zip)).rejects.toThrow('Set format');
});

test('goes on from any position', async () => {
  const rows = (tag) => `n,tag\n${Array.from({ length: 9000 }, (_, n) => `${n},${tag}\n`).join('')}`;
  const folder = await scratchFolder({ 'a.zip': await zipOf({ 'a.csv': rows('a'), 'b.csv': rows('b') }) });
  const run = (position, more = {}) => runProcessor(readFile, { config: { path: 'a.zip', ...more }, folder, position });
  const { positions, output } = await run(undefined);
  expect([output.success.length, positions.length > 4]).toEqual([18_000, true]);
  for (const position of positions) {
    const done = position.cursor.state.index * 9000 + position.cursor.line - 2;
    expect((await run(JSON.parse(JSON.stringify(position)))).output.success ?? []).toEqual(output.success.slice(done));
  }
  await expect(run(positions[0], { zipFiles: 'b.csv' })).rejects.toMatchObject({ code: 'input_changed' });
});

test('an archive that is cut off, damaged, locked or folded onto itself is refused', async () => {
  const zip = await zipOf({ 'a.csv': `n\n${'tea\n'.repeat(100)}`, 'b.csv': 'n\n' }, { compress: false });
  const edited = (edit) => {
    const copy = Buffer.from(zip);
    edit(copy, copy.indexOf('PK\x01\x02'), copy.lastIndexOf('PK\x01\x02'));
    return read(copy);
  };
  for (const length of [0, 30, zip.length - 5])
    await expect(read(zip.subarray(0, length))).rejects.toMatchObject({ code: 'invalid_zip' });
  await expect(edited((it) => it.write('sea', it.indexOf('tea')))).rejects.toThrow(/a\.zip\/a\.csv.*checksum/);
  await expect(edited((it, first) => it.writeUInt16LE(12, first + 10))).rejects.toThrow('another way than Deflate');
  const lock = (it, first) => it.writeUInt32LE(0x8_0001, first + 8);
  await expect(edited(lock)).rejects.toThrow('password');
  await expect(edited((it, first, last) => it.copy(it, last + 16, first + 16, first + 28))).rejects.toThrow('overlap');
});
