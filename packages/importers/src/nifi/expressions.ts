import { isJsonObject } from '@millrace/flow';
import { type Json, type JsonObject, stringify } from '@millrace/records';
import { Unconvertible } from './conversion.ts';
import { parseLenientJson } from './json-text.ts';

/** Text as a string of either language. */
export function quoted(text: string): string {
  return `'${text.replace(/[\\']/g, '\\$&').replaceAll('\n', '\\n')}'`;
}

/** The RecordPath step to a field. */
export function fieldStep(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) ? `/${name}` : `/${quoted(name)}`;
}

/** NiFi's text, with or without expressions, as a value of UpdateRecord or UpdateAttribute, which might take it for a path. */
export function asValue(text: string): string {
  const looksLikePath = !text.includes('${') && /^\s*(\.{0,2}\/|\.\s*$|\w+\s*\()/.test(text);
  return looksLikePath ? `\${literal(${quoted(text)})}` : text;
}

const JSON_PATH_STEP = /\.?\[\s*(?:(\*|-?\d+)|'([^']*)'|"([^"]*)")\s*\]|(\.\.?)([^.[\]()\s]+)/y;

/** A JSONPath as a RecordPath, which is empty for the whole record. */
export function recordPathOf(jsonPath: string): string {
  const text = jsonPath
    .trim()
    .replace(/^(?![$[])/, '.')
    .replace(/^\$/, '');
  let path = '';
  for (JSON_PATH_STEP.lastIndex = 0; JSON_PATH_STEP.lastIndex < text.length; ) {
    const [all, index, single, double, dots, name = single ?? double ?? ''] = JSON_PATH_STEP.exec(text) ?? [];
    const item = index ?? (dots === '.' && name === '*' ? '*' : undefined);
    // A list at the top is read as its items, so none of them can be chosen by its place.
    if (!all || text.includes('${') || (path === '' && item !== undefined && item !== '*')) {
      throw new Unconvertible(`The JSONPath ${jsonPath} has no equivalent. Write it as a RecordPath.`);
    }
    if (item === undefined) path += (dots === '..' ? '/' : '') + fieldStep(name);
    else if (path !== '') path += `[${item}]`;
  }
  return path;
}

/** Splits text into what is fixed and, at each odd index, a `${...}`. */
export function piecesOf(text: string): string[] {
  const pieces: string[] = [];
  let [depth, start] = [0, 0];
  for (const { 0: token, index } of text.matchAll(/#\{[^{}]{1,100}\}|\$\{|\}/g)) {
    if (token.startsWith('#')) continue;
    const isEdge = token === '}' ? depth > 0 && --depth === 0 : depth++ === 0;
    if (!isEdge) continue;
    const end = token === '}' ? index + 1 : index;
    pieces.push(text.slice(start, end));
    start = end;
  }
  return [...pieces, text.slice(start)];
}

export const MASK = /\ue000(\d+)\ue001/g;

/** Private characters stand for the expressions while the text around them is parsed. `unmask` puts them back. */
export function maskExpressions(text: string): { masked: string; unmask: (part: string) => string } {
  const pieces = piecesOf(text);
  return {
    masked: pieces.map((piece, index) => (index % 2 ? `\ue000${index}\ue001` : piece)).join(''),
    unmask: (part) => part.replace(MASK, (_all, index: string) => pieces[Number(index)] ?? ''),
  };
}

export function isSoleExpression(text: string): boolean {
  const [before, , after, ...more] = piecesOf(text.trim());
  return before === '' && after === '' && more.length === 0;
}

const GIVES_NUMBER =
  /\b(plus|minus|multiply|divideWhole|mod|toNumber|toDecimal|length|random|nextInt)\((?:[^()]|\([^()]*\))*\)\s*\}$/;
/** Private characters stand for the expressions while the JSON around them is parsed. */
const MARK = /\ue000(\d+)(\ue001|\ue002)/g;

/** Parses JSON that has expressions in it. An unquoted one must give a number, since other text could spell anything. */
function parseTemplate(text: string): { json: Json | undefined; pieces: string[] } {
  const pieces = piecesOf(text);
  let isInString = false;
  const marked = pieces.map((piece, index) => {
    if (index % 2)
      return isInString
        ? `\ue000${index}\ue001`
        : GIVES_NUMBER.test(piece.slice(-500))
          ? `"\ue000${index}\ue002"`
          : '?';
    for (const [token] of piece.matchAll(/\\.|"/g)) if (token === '"') isInString = !isInString;
    return piece;
  });
  return { json: parseLenientJson(marked.join('')), pieces };
}

/** JSON with expressions in it, as text that stays the same JSON whatever they give. Undefined if it is no object. */
export function escapedTemplate(text: string): string | undefined {
  const { json, pieces } = parseTemplate(text);
  if (!isJsonObject(json)) return undefined;
  return stringify(json)
    .replace(/"\ue000(\d+)\ue002"/g, (_all, index: string) => pieces[Number(index)] ?? '')
    .replace(MARK, (_all, index: string) => `${pieces[Number(index)]?.slice(0, -1)}:escapeJson()}`);
}

/** What UpdateRecord sets to make the object that this JSON with expressions in it spells. Undefined if there is none. */
export function fieldsOfTemplate(text: string): JsonObject | undefined {
  const { json: whole, pieces } = parseTemplate(text);
  const fields: [string, Json][] = [];
  const visit = (json: Json, path: string): void => {
    const isComputed = JSON.stringify(json).includes('\ue000');
    if (isJsonObject(json) && (isComputed || path === '')) {
      for (const [key, value] of Object.entries(json)) visit(value, path + fieldStep(key));
    } else if (Array.isArray(json) && isComputed) {
      for (const [index, value] of json.entries()) visit(value, `${path}[${index}]`);
    } else if (typeof json === 'string') {
      const filled = json.replace(MARK, (_all, index: string) => pieces[Number(index)] ?? '');
      // An expression alone would keep its type, and quotes ask for text.
      const mustBeText = json.endsWith('\ue001') && isSoleExpression(filled);
      fields.push([path, mustBeText ? `${filled.slice(0, -1)}:append('')}` : asValue(filled)]);
    } else fields.push([path, json]);
  };
  if (isJsonObject(whole)) visit(whole, '');
  return fields.length > 0 && !fields.some(([path]) => path.includes('\ue000'))
    ? Object.fromEntries(fields)
    : undefined;
}
