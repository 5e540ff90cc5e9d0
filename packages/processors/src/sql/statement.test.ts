import fc from 'fast-check';
import { expect, test } from 'vitest';
import { namesIn, parseStatements, sqlProblem } from './statement.ts';

test.each([
  ['postgres', `select :a::int, ':b', ":c", $x$ :d; $x$, $$:e$$, e'\\':f', l[1:n] -- :g\n/* :h; */, :é;`],
  ['mysql', "select :a, '\\':b', \":c\", `:d`, @v:=1 # :e\n, 1--:é"],
  ['sqlite', "select :a, '\\', [:b;], :é, :a"],
])('finds the parameters of %s', (dialect, sql) => {
  const statements = parseStatements(sql, dialect);
  expect([statements.length, ...namesIn(statements)]).toEqual([1, 'a', 'é']);
});

test('keeps the body of a trigger together', () => {
  const sql = 'create trigger t after insert on a begin update b set n = case when 1 then 2 end; end; delete from a';
  expect(parseStatements(sql, 'sqlite').map(({ verb }) => verb)).toEqual(['create', 'delete']);
});

test('loses no text of a statement', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a:\'"`$-/*\\ \n[]😀') }).map((it) => `select ${it}`);
  const property = fc.property(text, fc.constantFrom('postgres', 'mysql', 'sqlite'), (sql, dialect) => {
    const [{ parts }] = parseStatements(sql, dialect);
    expect(parts.map((part) => (typeof part === 'string' ? part : `:${part.name}`)).join('')).toBe(sql);
  });
  fc.assert(property, { seed: 3 });
});

test.each([
  [`select * from a where id = '\${id}'`, true, 'Write :id here'],
  ['select :id', true, ':id has no value'],
  ['select ?', true, 'as :name'],
  ['select 1; select 2', true, 'Give one query'],
  ['delete from a', true, 'Give one query'],
  ['-- nothing', false, 'Give a statement'],
  ['begin; delete from a; commit', false, 'one transaction'],
  ["select 1; /**/ ATTACH 'b.db' as b", false, '"attach" cannot'],
  ["vacuum into 'b.db'", false, '"vacuum" cannot'],
  ["pragma temp_store_directory = 'b'", false, '"pragma" cannot'],
  [`select "ReadFile"('b')`, true, '"ReadFile" cannot'],
  ["select * from 'fsdir'('.')", true, '"fsdir" cannot'],
])('refuses %s', (sql, isQuery, message) => {
  expect(sqlProblem(sql, 'sqlite', [], isQuery)).toContain(message);
});
