import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { START } from '../format.ts';
import { StreamSource } from '../stream-source.ts';
import { parseRdf } from './parse.ts';
import { rdfReader } from './read.ts';
import { turtleReader } from './statements.ts';

const subjects = Array.from(
  { length: 30 },
  (_, n) => `<urn:s${n}> <urn:p> [\n<urn:q> [ <urn:v> ${n} ]\n] ;\n<urn:n> ${n} .\n`,
);
const document = Buffer.from(`[] <urn:note> "no IRI" .\n${subjects.join('')}`);

async function read(window, from = START) {
  const source = new StreamSource(Readable.from([document]));
  const [records, warnings] = [[], []];
  for await (const { bytes, warning } of rdfReader(turtleReader, window)(source, from, {})) {
    records.push(
      ...`${Buffer.from(bytes)}`
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    );
    if (warning) warnings.push(warning.code);
  }
  return { records, warnings };
}

test.each([
  { quads: 1, characters: 1e6 },
  { quads: 7, characters: 1e6 },
  { quads: 1e6, characters: 50 },
])('a document that is read in parts of %o gives the same records, and resumes', async (window) => {
  const whole = await read();
  expect(whole.records.map(({ rdf }) => parseRdf(rdf).length)).toEqual([...subjects.map(() => 4), 1]);
  expect(await read(window)).toEqual({ records: whole.records, warnings: ['large_rdf_document'] });
  expect((await read(window, { ...START, state: 12 })).records).toEqual(whole.records.slice(12));
});

test.each([
  [
    '</a> a <../b>, <./c>, <>, <#d>, <//e/f>, <2025-01-01T10:00> .',
    ['../b', './c', '', '#d', '//e/f', '2025-01-01T10:00'],
  ],
  ['@prefix x: </x/> . </a> a x:y .', ['/x/y']],
  ['</a> a <b> . BASE <http://h/p/q> </a> a <b>, </c> .', ['b', 'http://h/p/b', 'http://h/c']],
  ['@base </p/> . </a> a <b>, </c> .', ['/p/b', '/c']],
])('with no base, relative IRIs stay as they are written: %s', (text, objects) => {
  expect(parseRdf(text).map((quad) => quad[2])).toEqual(objects.map((it) => `<${it}>`));
  expect(parseRdf('</a> a "1"^^</t> .')[0][2]).toBe('"1"^^</t>');
});
