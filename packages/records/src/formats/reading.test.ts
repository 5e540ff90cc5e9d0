import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Batch } from '../batch/index.ts';
import {
  type FormatName,
  loadFormat,
  MAX_RECORD_BYTES,
  PIECE_BYTES,
  type ReadOptions,
  START,
  StreamSource,
  toUtf8,
  unreadableBatch,
} from './index.ts';

function sourceOf(bytes: Buffer, step = Number.POSITIVE_INFINITY) {
  let at = 0;
  return {
    async read(target) {
      const count = bytes.copy(target, 0, at, Math.min(bytes.length, at + step));
      at += count;
      return count;
    },
  };
}

async function readFrom(name: FormatName, source, options: ReadOptions = {}, from = START) {
  const format = await loadFormat(name);
  const result = { records: [], lines: [], bad: [], pieces: [], warnings: [] };
  for await (const { next, warning, ...piece } of format.read(source, from, options)) {
    const moved = structuredClone(piece, { transfer: [piece.bytes.buffer] });
    const { records, unreadable } = format.decode(moved, options);
    for (const [index, text] of records.texts().entries()) {
      result.records.push(text);
      result.lines.push(Number(records.attribute(index, 'file.line')));
    }
    result.bad.push(...unreadable.map(({ bytes, ...rest }) => ({ ...rest, text: bytes.toString() })));
    const [before, badBefore] = [result.records.length, result.bad.length];
    result.pieces.push({ next: JSON.parse(JSON.stringify(next)), before, badBefore, size: moved.bytes.length });
    if (warning) result.warnings.push(warning.message);
  }
  return result;
}

/** Reads it whole, in small steps, and from every position that a piece gives; all must agree. */
async function read(name: FormatName, content: string | Buffer, options: ReadOptions = {}) {
  const bytes = Buffer.from(content);
  const whole = await readFrom(name, sourceOf(bytes), options);
  const { records, lines, bad } = whole;
  for (const step of [1, 5]) {
    const stepped = await readFrom(name, sourceOf(bytes, step), options);
    expect(stepped).toMatchObject({ records, lines, bad });
    for (const { next, before, badBefore } of stepped.pieces) {
      const rest = await readFrom(name, sourceOf(bytes.subarray(next.offset)), options, next);
      expect(rest).toMatchObject({
        records: records.slice(before),
        lines: lines.slice(before),
        bad: bad.slice(badBefore),
      });
    }
  }
  return { ...whole, values: records.map((text) => JSON.parse(text)) };
}

const containing = (text: string) => expect.stringContaining(text);
const seeded = { seed: 7, numRuns: 150 };
const textOf = (...parts: string[]) => fc.string({ unit: fc.constantFrom(...parts), maxLength: 30, size: 'max' });

test('CSV with an escape character gives back the cells that were escaped', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(textOf(...'a",\\\né_'), fc.boolean()), { minLength: 1, maxLength: 4 }),
      async (cells) => {
        const spelled = ([text, isQuoted]) =>
          isQuoted ? `"${text.replace(/["\\]/g, '\\$&')}"` : text.replace(/["\\,\n]/g, '\\$&');
        const csv = `"a\\"",b\n${cells.map((cell) => `${spelled(cell)},C:\\temp\n`).join('')}`;
        const { values, lines } = await read('csv', csv, { escape: '\\', delimiter: ',', headerLine: 1 });
        expect(values).toEqual(cells.map(([text]) => ({ 'a"': text, b: 'C:\\temp' })));
        expect(lines.at(-1)).toBe(csv.split('\n').length - cells.at(-1)[0].split('\n').length);
      },
    ),
    { ...seeded, numRuns: 40 },
  ));

test.each([
  ['kind,n\ngreen,1.5\nblack,2\nTotal,3.5\n', 2],
  ['kind;n\ngreen;1.000,50\nblack;2,00\nSumme:;1.002,50\n;\n', 2],
  ['day,kind,n\nmon,green,1\ntue,black,2\nTOTAL,,9', 2],
  [`kind,n\n${'green,1\n'.repeat(5000)}Total,5000\n`, 5000],
  ['firm,n\nShell,4\nEsso,2\nTotal,3\n', 3],
  ['firm,n\nShell,4\nTotal,4\nEsso,2\n', 3],
  ['firm,land,n\nShell,NL,4\nTotal,FR,4\n', 2],
])('a last CSV row is skipped only if it is plainly the totals (%#)', async (csv, count) => {
  const { records, warnings } = await readFrom('csv', sourceOf(Buffer.from(csv)));
  const kept = await readFrom('csv', sourceOf(Buffer.from(csv)), { keepTotals: true });
  expect([records.length, warnings.length]).toEqual([count, kept.records.length - count]);
});

test.each([
  [',kg,[m/s]', 2],
  [',n/a,n/a', 3],
  [',-,-', 3],
  ['black,kg,kg', 3],
  [',kg,1', 3],
])('the CSV row %s under the header is skipped only if it plainly gives units', async (row, count) => {
  const { records, warnings } = await read('csv', `Stock\n\nkind,a,b\n${row}\ngreen,1,2\nwhite,3,4\n`);
  expect([records.length, warnings.length]).toEqual([count, 4 - count]);
});

describe('JSON Lines', () => {
  test('keeps every digit, and counts blank lines', async () => {
    const { records, lines } = await read('jsonl', '\ufeff{"n":18014398509481985}\r\n\r\n  \n{"n":2.50}');
    expect(records).toEqual(['{"n":18014398509481985}', '{"n":2.50}']);
    expect(lines).toEqual([1, 4]);
  });

  test('a malformed line fails alone', async () => {
    const { values, bad } = await read('jsonl', '{"n":1}\n{"n":\r\n[2]\n{"n":3}\n{"n":4');
    expect(values).toEqual([{ n: 1 }, { n: 3 }]);
    expect(bad).toMatchObject([
      { line: 2, text: '{"n":', code: 'invalid_json' },
      { line: 3, text: '[2]', reason: containing('object') },
      { line: 5, text: '{"n":4' },
    ]);
  });

  test('invalid bytes are kept, and the reason names the setting', async () => {
    const format = await loadFormat('jsonl');
    const bytes = Buffer.from('{"a":"é"}', 'latin1');
    const batch = unreadableBatch(format.decode({ bytes, line: 8, detail: 'lines' }, {}).unreadable, 'in.jsonl');
    expect(Buffer.from(batch.get(0, ['base64']), 'base64')).toEqual(bytes);
    expect(batch.attribute(0, 'error.message')).toMatch(/^Line 8 of in.jsonl .* encoding/);
  });

  test.each(['[{"n":1},{"n":2}]', '[\n{"n":1},\n{"n":2}\n]', '{\n "n": 1\n}\n{\n "n": 2\n}', '{"n":1}\r{"n":2}\r'])(
    '%j is read as the JSON that it is',
    async (text) => expect(await read('jsonl', text)).toMatchObject({ values: [{ n: 1 }, { n: 2 }], bad: [] }),
  );
});

describe('JSON', () => {
  test.each([
    ['[]', []],
    ['', []],
    ['\ufeff{\r\n\t"a b": [1.0, {"c": "x \\" ]} \\\\"}]\r\n}\r\n', ['{"a b":[1.0,{"c":"x \\" ]} \\\\"}]}']],
    ['[{"n":1} , {"n":2},]', ['{"n":1}', '{"n":2}']],
    ['{"n":1}{"n":2}\n[{"n":3}]', ['{"n":1}', '{"n":2}', '{"n":3}']],
  ])('reads %j', async (text, records) => expect(await read('json', text)).toMatchObject({ records, bad: [] }));

  test.each([
    '7',
    '"x,]"',
    'null',
    '[{"n":9}]',
    '{"n":1 2}',
    '{"n":1\n 2}',
    '{"n":tru}',
    '{"n":"open}',
    '{"n":[1',
    '{"n":',
    '{"n":1',
    '{"n":"a\n   b"}',
  ])('the item %j fails alone', async (item) => {
    const { values, bad } = await read('json', `[\n  {"n":1},\n  ${item},\n  {"n":3}\n]`);
    expect(values).toEqual([{ n: 1 }, { n: 3 }]);
    expect(bad).toMatchObject([{ line: 3, text: containing(item) }]);
  });

  test('names the line of a mistake inside an item', async () => {
    const { bad } = await read('json', '{\n "a": 1,\n "b": 2\n "c": 3\n}');
    expect(bad).toMatchObject([{ line: 1, reason: containing('line 4') }]);
  });

  test('an array that is cut short anywhere is reported', async () => {
    const text = '[\n {"a":"x"},\n {"a":[1]}\n]';
    for (let length = 1; length < text.length; length++) {
      const { records, bad } = await read('json', text.slice(0, length));
      expect(bad).toHaveLength(1);
      expect(records).toHaveLength(text.slice(0, length).split('}').length - 1);
    }
  });

  test('reads what JSON.stringify writes', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 }), { maxLength: 3 }),
        fc.nat(2),
        async (records, indent) => {
          const { records: texts, bad } = await read('json', JSON.stringify(records, null, indent));
          expect([texts, bad]).toEqual([records.map((record) => JSON.stringify(record)), []]);
        },
      ),
      { ...seeded, numRuns: 40 },
    ));

  test('accounts for every digit of any text, in any chunks', () =>
    fc.assert(
      fc.asyncProperty(textOf('{"a":', '{}', '{', '}', '[', ']', '"', ',', '\n', ' ', '1', '\\'), async (text) => {
        const { records, bad } = await read('json', text);
        expect([...records, ...bad.map((it) => it.text)].join('').split('1').length).toBe(text.split('1').length);
      }),
      { ...seeded, numRuns: 500 },
    ));
});

describe('CSV', () => {
  const teas = [
    { code: '007', name: 'Thé, vert', price: '4.50' },
    { code: '012', name: 'Rooibos', price: '' },
  ];
  const rows = 'code,name,price\n007,"Thé, vert",4.50\n012,Rooibos,\n';

  test.each(
    Object.entries({
      clean: rows,
      'a byte order mark': `\ufeff${rows}`,
      CRLF: rows.replaceAll('\n', '\r\n'),
      CR: rows.replaceAll('\n', '\r'),
      'mixed line ends': rows.replace('\n', '\r\n'),
      'no last line end': rows.trim(),
      'empty rows': `\n${rows.replace('\n012', '\n\n,,\n  \n012')},,\n\x1a`,
      semicolons: 'code;name;price\n007;Thé, vert;4.50\n012;Rooibos;\n',
      tabs: 'code\tname\tprice\n007\tThé, vert\t4.50\n012\tRooibos\t\n',
      bars: 'code|name|price\n007|Thé, vert|4.50\n012|Rooibos|\n',
      'quotes everywhere': '"code","name","price"\n"007","Thé, vert","4.50"\n"012","Rooibos",""',
      'spaces after commas': 'code, name, price\n007, "Thé, vert", 4.50\n012, Rooibos, \n',
      'spaces after names': rows.replace('code,name,price', 'code ,name ,price '),
      'a delimiter after each row': rows.replaceAll('\n', ',\n'),
      "Excel's hint": `sep=,\r\n${rows}`,
      'a title': `Stock list\n${rows}`,
      'a padded title': `Stock list,,\n,,\n${rows}`,
      'export details': `Exported,2025-04-23\nBy,shop\n\n${rows}`,
      comments: `# made by hand\n# twice, even\n${rows}`,
    }),
  )('reads a file with %s', async (_, text) =>
    expect(await read('csv', text)).toMatchObject({ values: teas, bad: [] }),
  );

  test('says when it skips a title, and obeys headerLine', async () => {
    expect((await read('csv', `Stock list\n${rows}`)).warnings).toEqual([containing('Stock list')]);
    expect(await read('csv', `x,y,z\n${rows}`, { headerLine: 2 })).toMatchObject({ values: teas, lines: [3, 4] });
    await expect(read('csv', rows, { headerLine: 9 })).rejects.toMatchObject({ code: 'no_header' });
    await expect(read('csv', 'Item,,Money,\ncode,name,net,gross\n1,a,2,3')).rejects.toThrow('headerLine');
  });

  test('decimal commas do not hide the semicolons', async () => {
    expect((await read('csv', 'item;cost\nSoap;2,75')).values).toEqual([{ item: 'Soap', cost: '2,75' }]);
    expect((await read('csv', '1,5;2,5', { header: false })).values).toEqual([{ column_1: '1,5', column_2: '2,5' }]);
  });

  test('a single column stays one', async () => {
    expect((await read('csv', 'tags\na;b\nc;d\n')).values).toEqual([{ tags: 'a;b' }, { tags: 'c;d' }]);
  });

  test('no column is lost to its name', async () => {
    const { records } = await read('csv', 'a,,a,a_2,__proto__,2024,\n1,2,3,4,5,6,7');
    expect(records).toEqual(['{"a":"1","column_2":"2","a_3":"3","a_2":"4","__proto__":"5","2024":"6","column_7":"7"}']);
  });

  test('a row of the wrong width fails alone, at its line', async () => {
    const { values, lines, bad } = await read('csv', 'x,y\n"1\n1",2\n3,4,5\n6\n7,8');
    expect([values, lines]).toEqual([
      [
        { x: '1\n1', y: '2' },
        { x: '7', y: '8' },
      ],
      [2, 6],
    ]);
    expect(bad).toMatchObject([
      { line: 4, text: '3,4,5', reason: containing('3 cells') },
      { line: 5, text: '6' },
    ]);
  });

  test('broken quotes swallow no other row', async () => {
    const { values, bad } = await read('csv', 'x,y\n1,"open\n2,b\n3,"c"\n4,"d"e\n5,7" nail\n6,"last\n7,g');
    expect(values.map(({ x, y }) => x + y)).toEqual(['2b', '3c', '57" nail', '7g']);
    expect(bad.map(({ line, text }) => [line, text])).toEqual([
      [2, '1,"open'],
      [5, '4,"d"e'],
      [7, '6,"last'],
    ]);
  });

  test('takes settings', async () => {
    expect((await read('csv', 'x||y\na|||"b\n"||"||"c"', { delimiter: '||' })).values).toEqual([
      { x: 'a', y: '|"b' },
      { x: '||', y: 'c' },
    ]);
    expect((await read('tsv', 'x\ty\n"a" b\t c', { quotes: false, trim: true })).values).toEqual([
      { x: '"a" b', y: 'c' },
    ]);
    expect((await read('csv', 'x§y\n"à§"§à', { delimiter: '§' })).values).toEqual([{ x: 'à§', y: 'à' }]);
  });

  test('bytes that are not UTF-8 fail their row, or in the header the file', async () => {
    const { values, bad } = await read('csv', Buffer.from('x,y\n1,é\n2,e', 'latin1'));
    expect([values, bad]).toMatchObject([[{ x: '2' }], [{ line: 2, code: 'invalid_encoding' }]]);
    await expect(read('csv', Buffer.from('é,y\n1,2', 'latin1'))).rejects.toThrow(/line 1.*encoding/);
  });

  test('reads back whatever it writes', () => {
    const cell = textOf('a', 'à', '"', ',', ';', '\n', '\r', ' ', '\t', '\\', '\0');
    return fc.assert(
      fc.asyncProperty(fc.array(fc.record({ x: cell, y: cell }), { minLength: 1, maxLength: 4 }), async (records) => {
        const csv = await loadFormat('csv');
        const options = { escapeFormulas: false };
        const { parts } = csv.add(csv.encode(Batch.of(records), options), undefined, options);
        expect(await read('csv', Buffer.concat(parts))).toMatchObject({ values: records, bad: [] });
      }),
      seeded,
    );
  });

  test('accounts for every letter of any text, in any chunks', () => {
    return fc.assert(
      fc.asyncProperty(textOf('q', 'q', '"', ',', '\n', '\r', ' '), async (text) => {
        const { records, bad } = await read('csv', `x,y\n${text}`, { delimiter: ',', headerLine: 1 });
        expect([...records, ...bad.map((it) => it.text)].join('').split('q').length).toBe(text.split('q').length);
      }),
      { ...seeded, numRuns: 400 },
    );
  });
});

describe('large and slow input', () => {
  const formats = [
    ['jsonl', '', (text) => `{"a":"${text}"}\n`, ''],
    ['json', '[', (text) => `{"a":"${text}"},`, ']'],
    ['csv', 'a\n', (text) => `"${text}"\n`, ''],
  ];

  test.each(formats)(
    '%s comes in bounded pieces, whatever the size of its records',
    async (name, start, record, end) => {
      const sizes = [...Array(9000).fill(1), ...Array(6000).fill(400), 3 * PIECE_BYTES, 1];
      const bytes = Buffer.from(start + sizes.map((size) => record('x'.repeat(size))).join('') + end);
      const { records, pieces } = await readFrom(name, sourceOf(bytes));
      expect(records.map((text) => text.length - 8)).toEqual(sizes);
      expect(Math.max(...pieces.map(({ before }, at) => before - (pieces[at - 1]?.before ?? 0)))).toBeLessThan(5000);
      expect(pieces.filter(({ size }) => size > PIECE_BYTES)).toHaveLength(1);
    },
  );

  test.each(formats)('in %s a record over the limit fails alone', async (name, start, record, end) => {
    const bytes = Buffer.from(start + record('x') + record('x'.repeat(MAX_RECORD_BYTES + 2 ** 21)) + record('y') + end);
    const { records, bad } = await readFrom(name, sourceOf(bytes));
    expect([records.map((text) => text.at(-3)), bad.map(({ code }) => code)]).toEqual([
      ['x', 'y'],
      ['record_too_large'],
    ]);
  });

  test.each([
    ['jsonl', '{"a":1}\n{"a"'],
    ['json', '[{"a":1},'],
    ['csv', 'a,b\n1,2\n3'],
  ])('%s sends what a stalled stream has given', async (name, text) => {
    async function* stalling() {
      yield Buffer.from(text);
      await new Promise(() => {});
    }
    const format = await loadFormat(name);
    const { value } = await format.read(new StreamSource(stalling()), START, {})[Symbol.asyncIterator]().next();
    expect(format.decode(value, {}).records.size).toBe(1);
  });

  test('other encodings are read across chunks, up to the first invalid byte', async () => {
    async function* singly(bytes) {
      for (const byte of bytes) yield Uint8Array.of(byte);
    }
    const from = (bytes, encoding) => readFrom('csv', new StreamSource(toUtf8(singly(bytes), encoding)));
    expect((await from(Buffer.from('\ufeffa,b\n🫖,é', 'utf16le'), 'utf-16le')).records).toEqual(['{"a":"🫖","b":"é"}']);
    expect((await from(Buffer.from('a\n\x80', 'latin1'), 'windows-1252')).records).toEqual(['{"a":"€"}']);
    await expect(from(Buffer.from('a\nb\n\x81\x20', 'latin1'), 'shift_jis')).rejects.toThrow(/line 3.*encoding/);
  });
});
