// What the converters of NiFi's text processors share.
import { type Content, contentsOf, isJson, isText, wantedOf } from '../../content.ts';
import { type AddedStep, type Conversion, Unconvertible } from '../../conversion.ts';
import { piecesOf, quoted } from '../../expressions.ts';
import type { Part } from '../../part.ts';

const TEXT = '/text';

/** The one way in which its content is held. Throws Unconvertible if that is neither text nor JSON. */
export function contentFor(part: Part): Content {
  const all = contentsOf(part);
  if (all.includes('records'))
    throw new Unconvertible(
      'It works on the text of records, and here they have fields. Use those, as in Route or UpdateRecord.',
    );
  const known = all.filter((it) => it !== 'unknown');
  if (known.some(isText) && known.some(isJson))
    throw new Unconvertible('It gets both text and records with fields. Give each a step of its own.');
  const content = (['text', 'lines', 'list', 'json'] as const).find((it) => known.includes(it)) ?? known[0] ?? 'text';
  if (isJson(content))
    part.differs("It works on each record's JSON, on one line and with no spaces between its parts.");
  else if (known.length < all.length) part.differs('It expects its text in the field "text".');
  part.skip('Character Set', 'Maximum Buffer Size', 'Content Buffer Size');
  if (isText(content) && /^(?!utf-8$|us-ascii$)./.test(part.choice('Character Set') ?? ''))
    part.differs('Its Character Set is not carried over. Set the encoding where the text is read.');
  return content;
}

/** For a processor that searches all of a FlowFile. */
export function noteLines(part: Part, content: Content): void {
  if (content === 'lines') part.differs('It gets each line by itself, where NiFi had several in one FlowFile.');
}

/** A RecordPath for the content. */
export const subjectOf = (content: Content): string => (isJson(content) ? 'escapeJson(/)' : TEXT);

/** Text with expressions in it, as one argument of a function. Its fixed parts and its expressions may be rewritten. */
export function argumentOf(text: string, fixed = (piece: string): string => piece, functions = ''): string {
  const parts = piecesOf(text).flatMap((piece, at) => {
    if (at % 2) return `${piece.slice(0, -1)}:replaceNull('')${functions}}`;
    return piece === '' && text !== '' ? [] : quoted(fixed(piece));
  });
  const [first = '', ...others] = parts;
  return others.length === 0 ? first : `\${literal(${first})${others.map((it) => `:append(${it})`).join('')}}`;
}

/** Makes an expression's result match itself in a pattern, or stand for itself in a replacement. */
export const AS_ITSELF = `:replaceAll(${quoted('\\p{Punct}')}, ${quoted('\\\\$0')})`;

/** One processor that is these steps in a row. Records leave the last by `relationship`. */
export function inRow(
  [first, ...through]: AddedStep[],
  relationship = 'success',
  more: Partial<Conversion> = {},
): Conversion {
  const { type, config } = first as AddedStep;
  return { type, config, ...more, outlets: { [relationship]: { through }, ...more.outlets } };
}

export function setText(name: string, text: string): AddedStep {
  return { name, type: 'UpdateRecord', config: { set: { text } } };
}

export const keepText = (): AddedStep => ({ name: 'Keep only the text', type: 'Pick', config: { fields: ['text'] } });

/** Puts a record's JSON in the field, if it is not text already. */
export function toText(content: Content): AddedStep[] {
  return isJson(content) ? [setText('Spell the record', subjectOf(content)), keepText()] : [];
}

export function splitText(name: string, path = TEXT): AddedStep {
  return { name, type: 'Split', config: { path, keepParent: false } };
}

/** The steps that give the processors downstream the new text as they need it. */
export function fromText(part: Part): AddedStep[] {
  const wanted = wantedOf(part);
  if (wanted === 'records')
    throw new Unconvertible('Its text is then read as records, and only sources read other formats than JSON.');
  return wanted === 'json' ? [setText('Read the JSON', `unescapeJson(${TEXT})`), splitText('Make it the record')] : [];
}

/** A record for each match of the pattern's first group that is not empty. */
export function piecesBy(pattern: string): AddedStep[] {
  return [
    { name: 'Cut the text', type: 'ExtractText', config: { select: { text: pattern }, all: true } },
    splitText('A record for each piece', `${TEXT}[*][not(isEmpty(.))]`),
  ];
}

/** For attributes that NiFi's processor sets, and the steps in its place do not. */
export function checkUnread(part: Part, prefix: string): void {
  const readers = part.around.graph.downstream(part.processor);
  if (readers.some(({ properties }) => properties.some(({ value }) => value?.includes(prefix))))
    throw new Unconvertible(`A later processor reads its attribute ${prefix}..., which records do not get.`);
}
