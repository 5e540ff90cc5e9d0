import { CompletionContext } from '@codemirror/autocomplete';
import { EditorState } from '@codemirror/state';
import { expect, test } from 'vitest';
import { fieldsOf } from './sample-fields.ts';
import { completeNames, completeStored, DIALECT } from './sql-completion.ts';

const tables = new Map([
  ['orders', fieldsOf([{ record: '{"total":5,"order":1,"unit price":2,"a.b":3}' }])],
  ['my people', fieldsOf([{ record: '{"Name":"Ada","address":{"city":"Cork"}}' }])],
]);

test.each([
  ['SELECT * FROM |', ['orders', '"my people"']],
  ['SELECT o.| FROM orders o', ['total', '"order"', '"unit price"', '"a.b"']],
  ['SELECT "my people".| FROM "my people"', ['Name', 'address']],
  ['SELECT address.| FROM "my people"', ['city']],
  ['SELECT | FROM orders', ['total', '"order"', '"unit price"', '"a.b"', 'Name', 'address', 'orders', '"my people"']],
])('%s is completed', async (text, offered) => {
  const state = EditorState.create({ doc: text.replace('|', ''), extensions: DIALECT });
  const result = await completeNames(new CompletionContext(state, text.indexOf('|'), true), tables);
  expect(result?.options.map(({ label, apply }) => apply ?? label)).toEqual(offered);
});

const database = { sales: ['id', 'order', 'Total'], People: ['city'], 'old.sales': ['year'] };
const listed = async (columnsOf) =>
  Object.entries(database).map(([name, columns]) => ({
    name,
    quoted: `\`${name}\``,
    columns: columnsOf.includes(name)
      ? columns.map((it) => ({ name: it, quoted: `\`${it}\``, type: 'text' }))
      : undefined,
  }));

test.each([
  ['SELECT * FROM |', ['sales', '`People`', 'old']],
  ['UPDATE |', ['sales', '`People`', 'old']],
  ['SELECT s.| FROM sales s', ['id', '`order`', '`Total`']],
  ['SELECT p.| FROM `People` p', ['city']],
  ['SELECT s.| FROM old.sales s', ['year']],
  ['SELECT | FROM `People`', ['city', 'sales', '`People`', 'old']],
])('%s is completed from a database, in its own quotes', async (text, offered) => {
  const state = EditorState.create({ doc: text.replace('|', ''), extensions: DIALECT });
  const result = await completeStored(new CompletionContext(state, text.indexOf('|'), true), listed);
  expect(result?.options.map(({ label, apply }) => apply ?? label)).toEqual(offered);
});
