import { checkSyntax, isJsonObject } from '@millrace/flow';
import { isNumber, type Json, parseJson } from '@millrace/records';

/** A string, or what MongoDB's shell allows beyond JSON: single quotes, constructors and bare keys. */
const SHELL_TOKEN =
  /"(?:[^"\\]|\\.)*"?|'([^'"\\]*)'|\b(ObjectId|ISODate)\(["']([^"'\\]*)["']\)|(?<![\w$.])([A-Za-z_$][\w$.]*)(?=\s{0,20}:)/g;
const LATEST_DATE = 8.64e15;

function strictJson(text: string): Json | undefined {
  return checkSyntax(text).fatal ? undefined : parseJson(text);
}

/** MongoDB's Java driver also takes a date as a number of milliseconds. */
function withIsoDates(json: Json): Json {
  if (Array.isArray(json)) return json.map(withIsoDates);
  if (!isJsonObject(json)) return json;
  const { $date } = json;
  if (isNumber($date) && Math.abs(Number($date)) < LATEST_DATE)
    return { ...json, $date: new Date(Number($date)).toISOString() };
  return Object.fromEntries(Object.entries(json).map(([key, value]) => [key, withIsoDates(value)]));
}

/** Undefined if it is not JSON even by the rules of MongoDB's shell. */
export function parseLenientJson(text: string): Json | undefined {
  const strict = text.replace(SHELL_TOKEN, (all, quoted?: string, maker?: string, made?: string, key?: string) => {
    if (maker) return `{"${maker === 'ObjectId' ? '$oid' : '$date'}":"${made}"}`;
    return (quoted ?? key) === undefined ? all : `"${quoted ?? key}"`;
  });
  const json = strictJson(strict);
  return json === undefined ? undefined : withIsoDates(json);
}
