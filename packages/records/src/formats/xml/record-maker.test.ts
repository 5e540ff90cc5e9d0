import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { START, sourceOf } from '../index.ts';
import { xml } from './index.ts';

const text = fc.constantFrom('tea', ' ', '\n ', '\u00a0', '"\\', 'é水🌊', '，', 'a & b', ']', 'long '.repeat(30));
const attributes = fc.record({ k: text, 'xsi:nil': fc.constantFrom('true', 'no') }, { requiredKeys: [] });
const { content } = fc.letrec((tie) => ({
  content: fc.array(fc.oneof({ maxDepth: 3 }, text, { arbitrary: tie('element'), weight: 3 }), { maxLength: 5 }),
  // A name that is not ASCII leaves the rest to the complete parser.
  element: fc.record({
    name: fc.oneof({ arbitrary: fc.constantFrom('a', 'b', 'c', '__proto__'), weight: 60 }, fc.constant('é')),
    own: fc.oneof({ arbitrary: fc.constant({}), weight: 4 }, attributes),
    content: tie('content'),
  }),
}));

const isText = (node) => typeof node === 'string';
const escaped = (it: string) => it.replaceAll('&', '&amp;');
const attribute = ([name, value]) => ` ${name}='${escaped(value).replaceAll('\n', '&#10;')}'`;
const spelled = (node) =>
  isText(node)
    ? escaped(node)
    : `<${node.name}${Object.entries(node.own).map(attribute).join('')}>${node.content.map(spelled).join('')}</${node.name}>`;
const textOf = (node) => (isText(node) ? node : node.content.map(textOf).join(''));
const childrenOf = (element, name?) => element.content.filter((it) => !isText(it) && (!name || it.name === name));
const isObject = (alike) => alike.some((it) => 'k' in it.own || childrenOf(it).length > 0);

/** `alike` are all the elements at this one's path. */
function objectOf(element, alike) {
  const members = 'k' in element.own ? [['@k', element.own.k]] : [];
  for (const name of new Set(childrenOf(element).map((it) => it.name))) {
    const cousins = alike.flatMap((it) => childrenOf(it, name));
    const values = childrenOf(element, name).map((child) => {
      if (child.own['xsi:nil'] === 'true' && !('k' in child.own)) return null;
      return isObject(cousins) ? objectOf(child, cousins) : textOf(child);
    });
    members.push([name, name === 'c' || alike.some((it) => childrenOf(it, name).length > 1) ? values : values[0]]);
  }
  const hasText = isObject(alike) ? element.content.some((it) => isText(it) && it.trim()) : textOf(element) !== '';
  return Object.fromEntries(hasText ? [...members, ['#text', textOf(element)]] : members);
}

test('elements that are written as they are parsed give the records that their trees give', async () => {
  const options = { recordElement: 'row', lists: ['c'] };
  const property = fc.asyncProperty(fc.array(content, { minLength: 1, maxLength: 4 }), async (contents) => {
    const rows = contents.map((it) => ({ name: 'row', own: {}, content: it }));
    const source = sourceOf(Readable.from([Buffer.from(spelled({ name: 'rows', own: {}, content: rows }))]));
    const texts = [];
    for await (const piece of xml.read(source, START, options))
      texts.push(...xml.decode(piece, options).records.texts());
    expect(texts).toEqual(rows.map((row) => JSON.stringify(objectOf(row, rows))));
  });
  await fc.assert(property, { seed: 58, numRuns: 200 });
});
