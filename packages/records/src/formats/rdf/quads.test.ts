import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonical } from './canonical.ts';
import { Graph } from './graph.ts';
import { fromRdfJs, parseRdf, parseTurtle } from './parse.ts';
import { literal, plainQuads, tagged, textOf, toNQuads, XSD } from './quads.ts';
import { PREFIX_LINES, rdfChange, readableRdf, toTrig } from './text.ts';

const anyText = fc.string({ unit: fc.constantFrom(...'a1.-+ "\\\n\r\t\b\x00\x1f\x7fué😀>u001a') });
const named = fc.constantFrom('<urn:a>', '<rel/é&>', '<https://w3id.org/tree#node>', '<https://w3id.org/tree#a.>');
const node = fc.oneof(named, fc.constantFrom('_:b0', '_:x-1'));
const object = fc.oneof(
  node,
  fc.tuple(anyText, fc.constantFrom(...Object.values(XSD))).map(([text, type]) => literal(text, type)),
  anyText.map((text) => tagged(text, 'pt-BR')),
);
const quads = fc.array(fc.tuple(node, named, object, fc.oneof(fc.constant(''), node)), { maxLength: 6 });
const byLibrary = (text) => parseTurtle(text).map(fromRdfJs);

test('what is written is read back, by the short cut and by the library', () => {
  fc.assert(
    fc.property(quads, (given) => {
      expect(parseRdf(toNQuads(given))).toEqual(given);
      expect(byLibrary(toNQuads(given))).toEqual(given);
      expect(byLibrary(PREFIX_LINES + toTrig(given)).sort()).toEqual(given.toSorted());
    }),
    { seed: 5, numRuns: 300 },
  );
});

test('the short cut takes no damaged text in another way than the library', () => {
  fc.assert(
    fc.property(quads, fc.nat(), fc.constantFrom('', ...' ."\\<>@^_:-A\n'), (given, at, put) => {
      const whole = [...toNQuads(given)];
      const text = whole.toSpliced(at % (whole.length + 1), 1, put).join('');
      const plain = plainQuads(text);
      if (plain) expect(plain).toEqual(byLibrary(text));
    }),
    { seed: 6, numRuns: 2000 },
  );
});

test('a literal keeps its text', () => {
  fc.assert(
    fc.property(anyText, (text) => textOf(literal(text, XSD.double)) === text),
    { seed: 7 },
  );
});

test('canonical text does not depend on order or labels', async () => {
  const expected = '<> <urn:p> _:c14n0 .\n_:c14n0 <urn:q> "x" .\n';
  expect(await canonical(parseRdf('<> <urn:p> [ <urn:q> "x" ] .'))).toBe(expected);
  expect(await canonical(parseRdf('_:z <urn:q> "x" . <> <urn:p> _:z .'))).toBe(expected);
});

test('N-Quads are laid out for people, and other text is not', () => {
  const text = toNQuads(parseRdf('<urn:a> a <https://w3id.org/tree#Node> ; <urn:n> 2 .'));
  expect(readableRdf(text)).toBe('<urn:a>\n  a tree:Node ;\n  <urn:n> 2 .');
  expect(rdfChange(text, `${text}<urn:b> <urn:n> "3" .\n`)).toEqual({ after: '<urn:b> <urn:n> "3" .\n' });
  expect(readableRdf('<b> is bold .\n')).toBeUndefined();
});

test('a graph answers alike whether it searches its quads or an index', () => {
  const padding = Array.from({ length: 30 }, () => ['<urn:other>', '<urn:p>', '"x"', ''] as const);
  fc.assert(
    fc.property(quads, node, named, (given, subject, predicate) => {
      const indexed = new Graph([...given, ...padding]);
      expect(new Graph(given).objects(subject, predicate)).toEqual(indexed.objects(subject, predicate));
    }),
    { seed: 8, numRuns: 300 },
  );
});
