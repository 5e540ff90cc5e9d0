import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { parquetReadObjects } from 'hyparquet';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { ZipFile } from 'yazl';
import { read, refusal, write } from '../../../../test-support/format-rig.ts';
import { START } from './index.ts';

test.each(['xml', 'xlsx', 'parquet', 'avro'] as const)('%s resumes from every position', async (name) => {
  const bytes = await write(name, [Array.from({ length: 9000 }, (_, n) => `{"n":"${n}","m":"x"}`).join('\n')]);
  const { texts, cursors } = await read(name, bytes);
  expect([texts.length, cursors.length]).toEqual([9000, 3]);
  for (const { next, done } of cursors)
    expect((await read(name, bytes, {}, { from: next })).texts).toEqual(texts.slice(done));
});

test("XML's nil is known by its namespace, under any prefix and only where that is bound", async () => {
  const schema = 'http://www.w3.org/2001/XMLSchema-instance';
  const xml = `<teas xmlns:i="${schema}"><tea><a i:nil="true"/><b xmlns:p2="${schema}" p2:nil="1"/>
    <c xmlns:i="urn:other" i:nil="true"/><d i:nil="true"/><e p2:nil="true"/></tea></teas>`;
  expect((await read('xml', xml)).records).toEqual([
    { a: null, b: null, c: { '@i:nil': 'true' }, d: null, e: { '@p2:nil': 'true' } },
  ]);
});

describe('Parquet, column by column,', () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab "\\\né水🌊'), maxLength: 4 });
  const inner = fc
    .tuple(text, fc.option(fc.integer()))
    .map(([a, b]) => JSON.parse(`{"__proto__":${b},"a":${JSON.stringify(a)}}`));
  const rows = fc.array(
    fc.record({ t: fc.option(text), n: fc.option(fc.integer()), in: fc.option(inner), list: fc.array(text) }),
    { minLength: 1, maxLength: 40 },
  );

  test('is written as the library reads it', () =>
    fc.assert(
      fc.asyncProperty(rows, async (records) => {
        const texts = records.map((it) => JSON.stringify(it));
        const bytes = await write('parquet', [texts.join('\n')]);
        const found = await parquetReadObjects({ file: new Uint8Array(bytes).buffer, columns: ['t'] });
        expect(found.map(({ t }) => t)).toEqual(records.map(({ t }) => t));
        expect((await read('parquet', bytes)).texts).toEqual(texts);
      }),
      { seed: 61, numRuns: 60, examples: [[Array.from({ length: 700 }, (_, n) => ({ t: `é${n % 300}` }))]] },
    ));

  test('is read from any row, wherever its pages and groups end', () =>
    fc.assert(
      fc.asyncProperty(rows, fc.nat(40), fc.nat(30), fc.nat(60), async (records, done, groupRows, pageBytes) => {
        const columnData = [
          { name: 't', type: 'STRING', data: records.map(({ t }) => t) },
          { name: 'n', type: 'INT32', data: records.map(({ n }) => n) },
        ];
        const bytes = parquetWriteBuffer({ columnData, rowGroupSize: groupRows + 1, pageSize: pageBytes + 1 });
        const { texts, lines } = await read('parquet', bytes, {}, { from: { ...START, state: done } });
        expect(texts).toEqual(records.map(({ t, n }) => JSON.stringify({ t, n })).slice(done));
        expect(lines).toEqual(records.map((_, row) => row + 1).slice(done));
      }),
      { seed: 62, numRuns: 100 },
    ));
});

describe('JSON at a path', () => {
  test('is found whatever surrounds it, in any chunks, and from any position', () =>
    fc.assert(
      fc.asyncProperty(
        fc.jsonValue(),
        fc.array(fc.record({ v: fc.jsonValue() })),
        fc.integer({ min: 1, max: 40 }),
        fc.nat(2),
        async (other, items, step, indent) => {
          const text = JSON.stringify(
            { before: [other], a: { x: { items: [{}] }, items, y: other }, after: other },
            null,
            indent,
          );
          const options = { recordsPath: ['a', 'items'] };
          const { texts, bad, cursors } = await read('json', text, options, { step });
          expect([texts, bad]).toEqual([items.map((item) => JSON.stringify(item)), []]);
          for (const { next, done } of cursors.slice(0, 2))
            expect((await read('json', text, options, { from: next })).texts).toEqual(texts.slice(done));
        },
      ),
      { seed: 4, numRuns: 40 },
    ));

  test('takes every page, a lone object, and null', async () => {
    const pages = '{"d":[{"n":1.50}]}\n{"d":null}\n{"d":{"n":2}}\n';
    expect(await read('jsonl', pages, { recordsPath: ['d'] })).toMatchObject({
      texts: ['{"n":1.50}', '{"n":2}'],
      lines: [1, 3],
    });
    expect((await read('json', '[{"d":[{"n":1}]},{"d":[{"n":2}]}]', { recordsPath: ['*', 'd'] })).records).toEqual([
      { n: 1 },
      { n: 2 },
    ]);
  });

  test('says when the path is wrong or the file is cut off', async () => {
    const options = { recordsPath: ['d'] };
    await expect(read('json', '{"a":{"rows":[{}]}}', options)).rejects.toMatchObject(
      refusal('records_not_found', 'a.rows'),
    );
    await expect(read('json', '{"d":7}', options)).rejects.toMatchObject(refusal('records_not_found'));
    await expect(read('json', '{"d":[{}],"e":', options)).rejects.toMatchObject(refusal('truncated_json'));
    expect((await read('json', '{"d":[{},', options)).bad).toEqual([['truncated_json', 1]]);
  });

  test('is suggested for an object that wraps an array', async () => {
    const { records, warnings } = await read('json', '{"ok":1,"data":{"rows":[{"name":"first"},{"name":"second"}]}}\n');
    expect([records.length, warnings]).toEqual([1, [refusal('wrapped_array', 'Set recordsPath to data.rows')]]);
    expect((await read('json', '{"tags":["first","second","third"]}')).warnings).toEqual([]);
  });
});

describe('XML', () => {
  test('gives every record the same shape', async () => {
    const xml = `<shop xmlns="urn:x">
      <tea id="007"><note>malt</note><price>4</price><about>Very <b>dark</b> &amp; <![CDATA[<rich>]]></about></tea>
      <tea id="8"><note>a</note><note/><price in="EUR">5</price><__proto__ xsi:nil="true"/></tea></shop>`;
    expect(await read('xml', xml, {}, { step: 3 })).toMatchObject({
      texts: [
        '{"@id":"007","note":["malt"],"price":{"#text":"4"},"about":{"b":"dark","#text":"Very dark & <rich>"}}',
        '{"@id":"8","note":["a",""],"price":{"@in":"EUR","#text":"5"},"__proto__":null}',
      ],
      lines: [2, 3],
      warnings: [],
    });
  });

  test.each([
    [
      '<orders><order><id>1</id><line n="1"/><line n="2"/></order></orders>',
      {},
      [{ id: '1', line: [{ '@n': '1' }, { '@n': '2' }] }],
    ],
    ['<export><row><id>1</id></row></export>', {}, [{ id: '1' }]],
    ['<tea><id>1</id><name>x</name></tea>', { lists: ['name'] }, [{ id: '1', name: ['x'] }]],
    ['\n<?xml version="1.0"?><teas/>', {}, []],
    ['<r><p:a n="1"/><b><a n="2"/></b></r>', { recordElement: 'a' }, [{ '@n': '1' }, { '@n': '2' }]],
    ['<r><a n="1"/><b><a n="2"/></b></r>', { recordElement: 'b/a' }, [{ '@n': '2' }]],
  ])('finds the records of %s', async (xml, options, records) =>
    expect((await read('xml', xml, options)).records).toEqual(records),
  );

  test('says what it leaves out', async () => {
    const { records, warnings } = await read(
      'xml',
      '<rss><channel><title>t</title><item a="1"/><item a="2"/></channel></rss>',
    );
    expect([records.length, warnings]).toEqual([2, [refusal('elements_skipped', 'rss/channel/title')]]);
  });

  test.each([
    ['<r><a n="1"/><a n="1"/><b n="1"/><b n="1"/></r>', 'ambiguous_records', 'r/b'],
    ['<r>\n<a>1</a>\n<a>', 'invalid_xml', 'Line 3'],
    ['<!DOCTYPE r [<!ENTITY e "ha"><!ENTITY f "&e;&e;">]><r>&f;</r>', 'invalid_xml', 'never expanded'],
    ['<!DOCTYPE r [<!ENTITY e SYSTEM "other.txt">]><r>&e;</r>', 'invalid_xml', 'never expanded'],
    [Buffer.from('<r>\n<a>é</a></r>', 'latin1'), 'invalid_encoding', 'line 2'],
  ])('refuses %s', (xml, code, words) => expect(read('xml', xml)).rejects.toMatchObject(refusal(code, words)));

  test.each([
    Buffer.from('<?xml version="1.0" encoding="ISO-8859-1"?><r a="é"/>', 'latin1'),
    Buffer.from('\ufeff<?xml version="1.0" encoding="UTF-16"?><r a="é"/>', 'utf16le'),
    Buffer.from('\ufeff<?xml version="1.0" encoding="utf-16"?><r a="é"/>'),
  ])('follows the declared encoding (%#)', async (xml) =>
    expect((await read('xml', xml)).records).toEqual([{ '@a': 'é' }]),
  );

  test('reads back what it writes', async () => {
    const text = '{"@id":"a\\n\\"","unit price":"<1> & \\r","2":null,"tag":["x","y"],"o":{"@k":"v","#text":"t"}}';
    expect((await read('xml', await write('xml', [text]))).texts).toEqual([text]);
  });
});

describe('workbooks', () => {
  function workbook(sheets: Record<string, string>, { strings = '', properties = '' } = {}) {
    const zip = new ZipFile();
    const add = (name, xml) => zip.addBuffer(Buffer.from(xml), name);
    const names = Object.keys(sheets);
    const related = (parts) =>
      `<Relationships>${parts.map(([type, id]) => `<Relationship Id="${id}" Type="x/${type}" Target="${id}.xml"/>`).join('')}</Relationships>`;
    add('_rels/.rels', related([['officeDocument', 'workbook']]));
    add(
      '_rels/workbook.xml.rels',
      related([['styles', 'styles'], ['sharedStrings', 'strings'], ...names.map((name) => ['worksheet', name])]),
    );
    add(
      'workbook.xml',
      `<workbook>${properties}${names.map((name) => `<sheet name="${name}" r:id="${name}"/>`).join('')}</workbook>`,
    );
    add('strings.xml', `<sst>${strings}</sst>`);
    const formats =
      '<numFmt numFmtId="164" formatCode="00000"/><numFmt numFmtId="165" formatCode="0.0 &quot;days&quot;"/>';
    add(
      'styles.xml',
      `<styleSheet><numFmts>${formats}</numFmts><cellXfs>${[0, 14, 164, 165, 20, 46].map((id) => `<xf numFmtId="${id}"/>`).join('')}</cellXfs></styleSheet>`,
    );
    for (const name of names) add(`${name}.xml`, `<worksheet>${sheets[name]}</worksheet>`);
    zip.end();
    return buffer(zip.outputStream);
  }
  const cell = (value) =>
    value === null
      ? '<c/>'
      : typeof value === 'number'
        ? `<c><v>${value}</v></c>`
        : value[0] === '<'
          ? value
          : `<c t="str"><v>${value}</v></c>`;
  const rows = (...all) => all.map((cells) => `<row>${cells.map(cell).join('')}</row>`).join('');

  test('a row that repeats a long shared text past the limit stops the reading', async () => {
    const strings = `<si><t>${'x'.repeat(2 ** 20)}</t></si>`;
    const book = await workbook({ data: rows(['a'], Array(10_000).fill('<c t="s"><v>0</v></c>')) }, { strings });
    await expect(read('xlsx', book)).rejects.toMatchObject({ code: 'record_too_large' });
  });

  test.each([
    ['<c><v>0.10000000000000001</v></c>', '0.1'],
    ['<c><v>9007199254740993</v></c>', '9007199254740993'],
    ['<c s="1"><v>45770.5</v></c>', '{"$date":"2025-04-23T12:00:00.000Z"}'],
    ['<c s="1"><v>1</v></c>', '{"$date":"1900-01-01T00:00:00.000Z"}'],
    ['<c s="2"><v>815</v></c>', '"00815"'],
    ['<c s="3"><v>2.5</v></c>', '2.5'],
    ['<c s="4"><v>0.75</v></c>', '"18:00:00"'],
    ['<c s="5"><v>1.5</v></c>', '"36:00:00"'],
    ['<c><f>1+2</f><v>3</v></c>', '3'],
    ['<c t="e"><f>1/0</f><v>#DIV/0!</v></c>', '"#DIV/0!"'],
    ['<c t="b"><v>0</v></c>', 'false'],
    ['<c t="s"><v>0</v></c>', '"green\\r tea"'],
  ])('%s is %s', async (xml, json) => {
    const strings = '<si><r><t>green_x000D_</t></r><r><t> tea</t></r><rPh><t>x</t></rPh></si>';
    expect((await read('xlsx', await workbook({ a: rows(['v'], [xml]) }, { strings }))).texts).toEqual([
      `{"v":${json}}`,
    ]);
  });

  test('fails a formula whose 0 only holds its place, also in the rest of an array', async () => {
    const formulas = [
      '<c><f>1+2</f><v>0</v></c>',
      '<c><f t="array" ref="A3:A4">B1:B2</f><v>0</v></c>',
      0,
      0,
      '<c><f>1+2</f><v>3</v></c>',
    ];
    const sheets = { a: rows(['v'], ...formulas.map((it) => [it])) };
    expect(await read('xlsx', await workbook(sheets, { properties: '<calcPr fullCalcOnLoad="1"/>' }))).toMatchObject({
      records: [{ v: 0 }, { v: 3 }],
      bad: [2, 3, 4].map((line) => ['formula_without_value', line]),
    });
    expect((await read('xlsx', await workbook(sheets))).records.map(({ v }) => v)).toEqual([0, 0, 0, 0, 3]);
  });

  test('skips a last row that adds up the others', async () => {
    const book = await workbook({ a: rows(['kind', 'n'], ['green', 1], ['black', 2], ['Total', 3]) });
    expect(await read('xlsx', book)).toMatchObject({ lines: [2, 3], warnings: [refusal('totals_skipped', 'Line 4')] });
    expect((await read('xlsx', book, { keepTotals: true })).lines).toEqual([2, 3, 4]);
  });

  test('shows dates in the zone that it is given', async () => {
    const book = await write('xlsx', ['{"v":{"$date":"2026-10-20T22:00:00Z"}}'], { timeZone: 'Europe/Berlin' });
    expect((await read('xlsx', book)).records).toEqual([{ v: { $date: '2026-10-21T00:00:00.000Z' } }]);
  });

  test('knows the dates of 1904, and the time zone', async () => {
    const book = await workbook(
      { a: rows(['v'], ['<c s="1"><v>44308</v></c>']) },
      { properties: '<workbookPr date1904="1"/>' },
    );
    expect((await read('xlsx', book, { timeZone: 'Europe/Paris' })).records).toEqual([
      { v: { $date: '2025-04-22T22:00:00.000Z' } },
    ]);
  });

  test('finds a table under a title, beside a margin, with empty rows and merged cells', async () => {
    const sheet = `${rows(['Stock list'], [], [null, 'kind', 'n'], [null, 'green', 1], [null, null, 2], [], [null, null, 3], [null, 'x', '<c><f>A1</f></c>'])}<mergeCell ref="B4:B5"/>`;
    expect(await read('xlsx', await workbook({ a: sheet }))).toMatchObject({
      texts: ['{"kind":"green","n":1}', '{"kind":"green","n":2}', '{"kind":null,"n":3}'],
      lines: [4, 5, 7],
      bad: [['formula_without_value', 8]],
      warnings: [refusal('title_skipped', 'Stock list')],
    });
  });

  test('takes years for column names under a title, and asks when it cannot tell', async () => {
    const under = (header) => workbook({ a: rows(['Sales'], header, ['green', 1, 2]) });
    expect((await read('xlsx', await under(['kind', 2024, 2025]))).texts).toEqual([
      '{"kind":"green","2024":1,"2025":2}',
    ]);
    await expect(read('xlsx', await under(['kind', 10, 20]))).rejects.toMatchObject(
      refusal('ambiguous_header', 'headerLine'),
    );
  });

  test('chooses the sheet', async () => {
    const book = await workbook({ note: rows(['Read me']), May: rows(['n', 'm'], [5, 0]), June: rows(['n'], [6]) });
    expect(await read('xlsx', book)).toMatchObject({
      records: [{ n: 5 }],
      warnings: [refusal('sheets_skipped', 'June')],
    });
    for (const sheet of ['june', '3']) expect((await read('xlsx', book, { sheet })).records).toEqual([{ n: 6 }]);
    await expect(read('xlsx', book, { sheet: 'July' })).rejects.toMatchObject(refusal('sheet_not_found', 'May'));
    await expect(read('xlsx', book.subarray(0, 400))).rejects.toMatchObject(refusal('invalid_xlsx', 'cut off'));
  });

  test('writes text as text and numbers as numbers, and loses no digit', async () => {
    const book = await write('xlsx', [
      '{"t":"=1+1","z":"007","n":1.50,"big":1234567890123456}',
      '{"t":"\\u0001_x0041_😀 ","d":{"$date":"2025-04-23T10:00:00.123Z"}}',
    ]);
    expect((await read('xlsx', book)).texts).toEqual([
      '{"t":"=1+1","z":"007","n":1.5,"big":"1234567890123456","d":null}',
      '{"t":"\\u0001_x0041_😀 ","z":null,"n":null,"big":null,"d":{"$date":"2025-04-23T10:00:00.123Z"}}',
    ]);
    expect((await read('xlsx', await write('xlsx', []))).texts).toEqual([]);
  });
});

describe('Parquet', () => {
  test.each([
    [['9007199254740993', '-1', 'null']],
    [['1.5', '2', '{"$numberDouble":"NaN"}']],
    [['{"$numberDecimal":"-0.05"}', '{"$numberDecimal":"12345678901234567890.10"}']],
    [['{"$date":"1969-12-31T23:59:59.999Z"}']],
    [['{"$binary":{"base64":"/wA=","subType":"00"}}']],
    [['{"$uuid":"01234567-89ab-cdef-0123-456789abcdef"}']],
    [['[[1,null],[],null]', '[]', 'null']],
    [['{"__proto__":{"a.b":[{"c":"é"}]}}', '{"__proto__":null}', 'null']],
    [['18014398509481985', '"text"', '[true]', '{}']],
  ])('keeps the column %j', async (values) => {
    const texts = values.map((value) => `{"v":${value}}`);
    expect((await read('parquet', await write('parquet', texts))).texts).toEqual(texts);
  });

  test('has columns for every record', async () => {
    const { records } = await read('parquet', await write('parquet', ['{"a":{"x":1}}', '{"b":true,"a":{"y":"z"}}']));
    expect(records).toEqual([
      { a: { x: 1, y: null }, b: null },
      { a: { x: null, y: 'z' }, b: true },
    ]);
    expect((await read('parquet', await write('parquet', []))).records).toEqual([]);
  });

  test('reads times finer than a date as text, and refuses a cut-off file', async () => {
    const column = (name) => ({ name, type: 'INT64', converted_type: 'TIMESTAMP_MICROS', repetition_type: 'REQUIRED' });
    const columnData = [
      { name: 'a', data: [1000n, 2000n] },
      { name: 'b', data: [1000n, -1n] },
    ];
    const file = parquetWriteBuffer({ columnData, schema: [{ name: 'r', num_children: 2 }, column('a'), column('b')] });
    expect((await read('parquet', file)).records).toEqual([
      { a: { $date: '1970-01-01T00:00:00.001Z' }, b: '1970-01-01T00:00:00.001000Z' },
      { a: { $date: '1970-01-01T00:00:00.002Z' }, b: '1969-12-31T23:59:59.999999Z' },
    ]);
    await expect(read('parquet', file.slice(0, 40))).rejects.toMatchObject(refusal('invalid_parquet', 'cut off'));
  });
});

test('plain lines keep empty ones, whatever ends them', async () => {
  const { records, bad } = await read('lines', Buffer.concat([Buffer.from('\ufeffà "b"\r\n\rc\n'), Buffer.of(0xe9)]));
  expect([records, bad]).toEqual([[{ text: 'à "b"' }, { text: '' }, { text: 'c' }], [['invalid_encoding', 4]]]);
});

test('gzip is told by its bytes, may have several members, and must be whole', async () => {
  const packed = Buffer.concat([gzipSync('n\n1\n'), gzipSync('2\n')]);
  expect((await read('csv', packed, {}, { step: 1 })).records).toEqual([{ n: '1' }, { n: '2' }]);
  await expect(read('csv', packed.subarray(0, -3))).rejects.toMatchObject(refusal('truncated_gzip'));
});
