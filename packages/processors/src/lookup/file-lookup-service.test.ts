import { rmSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { TestContext } from '../testing/index.ts';
import { fileLookupService } from './file-lookup-service.ts';

async function open(name, text, config, fields = ['key']) {
  const folder = await scratchFolder({});
  const file = path.join(folder, name);
  const save = (content) => {
    writeFileSync(file, content);
    utimesSync(file, 1, 1);
  };
  save(text);
  const context = new TestContext({ folder });
  const lookUp = (await fileLookupService.start(fileLookupService.config.parse({ path: name, ...config }), context)).by(
    fields,
  );
  const find = async (...columns) => (await lookUp(columns)).map((match) => match?.json);
  return { file, save, context, lookUp, find };
}

test('keys match as in MongoDB, and the first of several wins', async () => {
  const { lookUp, find } = await open('t.csv', '\ufeffCode;town\r\n7;Graz\r\n07;Cork\r\n7;Porto\r\n', {
    keyField: 'code',
    valueField: 'town',
  });
  expect(await find([7, '7', '07', 8, null, undefined, [7]])).toEqual(['"Graz"', '"Graz"', '"Cork"', ...Array(4)]);
  expect((await lookUp([[7, '07']])).map(({ several }) => several)).toEqual([true, false]);
});

test('with no key field, the lookup names the columns, and the whole record comes back exact', async () => {
  const record = '{"a":1,"b":"x","n":1.50}';
  const { find } = await open('t.jsonl', `${record}\n`, {}, ['a', 'b']);
  expect(await find(['1', 1], ['x', 'y'])).toEqual([record, undefined]);
});

test('a changed file is taken only when it is whole', async () => {
  const { file, save, find, context } = await open('t.jsonl', '{"k":1,"v":1}\n', { keyField: 'k', valueField: 'v' });
  writeFileSync(file, '{"k":1,"v":2}\n');
  expect(await find([1])).toEqual(['1']);
  for (const spoil of [() => save('{"k":1,"v":2}\n{"k":'), () => save(''), () => rmSync(file)]) {
    spoil();
    expect(await find([1])).toEqual(['1']);
  }
  expect(context.warnings.filter(({ code }) => code === 'table_not_reloaded')).toHaveLength(3);
  save('{"k":1,"v":3}\n');
  expect(await find([1])).toEqual(['3']);
});

test('a column that is not there is an error', async () => {
  await expect(open('t.csv', 'code,town\n1,a\n', { keyField: 'cdoe' })).rejects.toThrow('Did you mean "code"?');
});
