import { characterEntitiesHtml4 } from 'character-entities-html4';
import { charsetOf, fromBase64, hasherOf, namedUuid } from '../../language/bytes.ts';
import { memo } from '../../language/memo.ts';
import { Refusal } from '../../language/refusal.ts';
import { textOf } from '../../language/text.ts';
import { quote } from '../../typed.ts';
import { type ExpressionFunction, ofText } from './define.ts';

const hex = (character: string, digits: number): string =>
  character.charCodeAt(0).toString(16).toUpperCase().padStart(digits, '0');

const CONTROLS: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

function escapeJson(text: string): string {
  return text.replace(/["\\/]|[^ -\x7f]/g, (character) => {
    if ('"\\/'.includes(character)) return `\\${character}`;
    return `\\${Object.keys(CONTROLS).find((letter) => CONTROLS[letter] === character) ?? `u${hex(character, 4)}`}`;
  });
}

function unescapeJson(text: string): string {
  return text.replace(/\\(?:u([\da-fA-F]{4})|(.))/gs, (_, code, letter) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (CONTROLS[letter] ?? letter),
  );
}

type Markup = 'Xml' | 'Html3' | 'Html4';

const entitiesOf = memo((markup: Markup) => {
  const last = { Xml: '\x7f', Html3: '\xff', Html4: '\uffff' }[markup];
  const pairs = Object.entries(characterEntitiesHtml4).filter(([, character]) => character <= last);
  if (markup === 'Xml') pairs.push(['apos', "'"]);
  return { characters: new Map(pairs), names: new Map(pairs.map(([name, character]) => [character, name])) };
});

function markupFunctions(markup: Markup, title: string): ExpressionFunction[] {
  return [
    ofText(`escape${markup}()`, `With ${title} entities for special characters.`, (text) =>
      text.replace(/[^\w ]/g, (character) => {
        const name = entitiesOf(markup).names.get(character);
        return name ? `&${name};` : character;
      }),
    ),
    ofText(`unescape${markup}()`, `With characters for ${title} entities.`, (text) =>
      text.replace(/&(?:#(\d{1,7}|x[\da-f]{1,6})|(\w{1,10}));/gi, (entity, digits, name) => {
        if (name) return entitiesOf(markup).characters.get(name) ?? entity;
        return Number(`0${digits}`) <= 0x10ffff ? String.fromCodePoint(Number(`0${digits}`)) : entity;
      }),
    ),
  ];
}

/** Percent-encodes the UTF-8 bytes of whatever the pattern matches. */
export function percentEncoded(text: string, unsafe: RegExp): string {
  return text.replace(unsafe, (run) => Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'));
}

function urlDecode(text: string): string {
  try {
    return decodeURIComponent(text.replaceAll('+', ' '));
  } catch {
    throw new Refusal(`${quote(text)} is not URL-encoded text.`);
  }
}

const NEEDS_QUOTES = /[",\r\n]/;

export const encoding: ExpressionFunction[] = [
  ofText('escapeJson()', 'As it must be written inside a JSON string.', escapeJson),
  ofText('unescapeJson()', 'With characters for JSON escapes.', unescapeJson),
  ...markupFunctions('Xml', 'XML'),
  ofText('escapeCsv()', 'As a CSV cell, quoted if need be.', (it) =>
    NEEDS_QUOTES.test(it) ? `"${it.replaceAll('"', '""')}"` : it,
  ),
  ofText('unescapeCsv()', 'The text of a CSV cell that had to be quoted.', (it) =>
    /^".*"$/s.test(it) && NEEDS_QUOTES.test(it.slice(1, -1)) ? it.slice(1, -1).replaceAll('""', '"') : it,
  ),
  ...markupFunctions('Html3', 'HTML 3'),
  ...markupFunctions('Html4', 'HTML 4'),
  ofText('urlEncode()', 'As in a submitted form: a space is +.', (it) =>
    percentEncoded(it, /[^\w.* -]+/g).replaceAll(' ', '+'),
  ),
  ofText('urlDecode()', 'With characters for % escapes and +.', urlDecode),
  ofText('base64Encode()', 'In Base64.', (it) => Buffer.from(it).toString('base64')),
  ofText('base64Decode()', 'The text that Base64 stands for.', (it) => charsetOf('UTF-8').decode(fromBase64(it))),
  ofText('hash(algorithm)', 'The hex digest by MD2, MD5, SHA, SHA-256 or their kin.', (it, algorithm) =>
    hasherOf(textOf(algorithm))(it),
  ),
  ofText('UUID3(namespace)', 'A UUID that is always the same for it, by MD5.', (it, space) => namedUuid(3, it, space)),
  ofText('UUID5(namespace)', 'A UUID that is always the same for it, by SHA-1.', (it, space) =>
    namedUuid(5, it, space),
  ),
];
