import { isNumber, type Json, type JsonObject } from '@millrace/records';
import type { Catalogue } from './catalogue.ts';
import { own } from './objects.ts';
import { fillText, parametersIn, parameterText, parameterUses, referenceTo, soleParameter } from './parameters.ts';
import { type Leaf, leavesOf, mapLeaves, mapParts, type Part, partsOf, settingsOf } from './parts.ts';
import type { Place } from './problem.ts';
import type { Flow, FlowParameter } from './schema.ts';
import { isCredentialParameter, isSecretName } from './secret-names.ts';
import { SUB_FLOW } from './sub-flow.ts';
import { replaceUriPasswords, uriPasswords } from './uri.ts';

export { isCredentialParameter, isSecretName };

/** Such as `Bearer ${token}`: the secret is the record's, and the setting only says where it goes. */
const FROM_RECORD = /^(\w+ )?\$\{[^'"]+\}$/;
/** What stands around a parameter and is no secret itself, such as `Bearer ` or `; session=`. */
const FRAMING = /^[^\p{L}\d]*([\p{L}_-]+[ =:]+["']?)*$/u;
/** A name and its value in a body that is given as text: a form, JSON or XML. */
const BODY_FIELDS = [
  /((?:^|&)([\w.[\]-]{1,60})=)([^&]+)/g,
  /("([\w.-]{1,60})"\s*:\s*")((?:[^"\\]|\\.)+)/g,
  /(<([\w:.-]{1,60})(?:\s[^<>]{0,500})?>)([^<\s][^<]*)/g,
];

export interface SecretRules {
  /** Whether a new parameter must not get this name. */
  isTaken?(name: string): boolean;
  /** The parameters that are secret in the flow which a step runs. */
  secretsOfStep?(step: Part['item']): string[];
}

/** Where no schema speaks for a setting (an unknown type, a misspelt key) and in what a request sends, its name decides. */
function isSecretSetting({ path, schema, value }: Leaf, part: Part, rules: SecretRules): boolean {
  if (schema.hint('widget') === 'secret') return true;
  if (FROM_RECORD.test(String(value))) return false;
  const name = String(path.at(-1));
  if (path.at(-2) === 'headers' || (path.length === 2 && path[0] === 'query')) return isCredentialParameter(name);
  if (path[0] === 'body') return isCredentialParameter(name, false);
  if (path.length === 2 && part.item.type === SUB_FLOW)
    return isSecretName(name) || (rules.secretsOfStep?.(part.item).includes(name) ?? false);
  return isSecretName(name) && !part.schema?.keys.includes(String(path[0]));
}

function isAddress({ path, schema }: Leaf): boolean {
  return schema.hint('widget') === 'uri' || (path.length <= 2 && /(ur[il]|endpoint)$/i.test(String(path.at(-1))));
}

/** A text setting with each secret in it replaced. One that is only part of the text comes with a name. */
function replaceSecrets(
  leaf: Leaf,
  part: Part,
  rules: SecretRules,
  replace: (secret: string, name?: string) => string,
): string {
  const text = String(leaf.value);
  if (isSecretSetting(leaf, part, rules)) return replace(text);
  const inField = (all: string, before: string, name: string, value: string): string =>
    isCredentialParameter(name.replace(/\]$/, ''), false) && !FROM_RECORD.test(value)
      ? before + replace(value, name)
      : all;
  return (leaf.path[0] === 'body' ? BODY_FIELDS : []).reduce(
    (rest, field) => rest.replace(field, inField),
    replaceUriPasswords(text, (password, option = 'password') => replace(password, option), isAddress(leaf)),
  );
}

function textLeaves(flow: Flow, catalogue: Catalogue): [Leaf, Part][] {
  return partsOf(flow, catalogue).flatMap((part) =>
    leavesOf(part).flatMap((leaf): [Leaf, Part][] => (typeof leaf.value === 'string' ? [[leaf, part]] : [])),
  );
}

/** The parameters that hold a secret: those declared so, and those that stand where a password goes. */
export function secretParameters(flow: Flow, catalogue: Catalogue): Set<string> {
  const names = new Set(Object.keys(flow.parameters).filter((name) => flow.parameters[name]?.secret));
  for (const [leaf, part] of textLeaves(flow, catalogue)) {
    replaceSecrets(leaf, part, {}, (secret) => {
      for (const name of parametersIn(secret)) names.add(name);
      return secret;
    });
  }
  return names;
}

/** The parameters that stand where a URI goes. */
export function addressParameters(flow: Flow, catalogue: Catalogue): Set<string> {
  return new Set(textLeaves(flow, catalogue).flatMap(([leaf]) => (isAddress(leaf) && soleParameter(leaf.value)) || []));
}

/** How the name of the parameter begins that is made for a secret in this setting. */
export function secretStem(id: string, path: Place): string {
  return [id, ...path]
    .join('_')
    .replace(/[^\p{L}\p{N}]+/gu, '_')
    .slice(0, 70);
}

/** `stem`, or else the first of `stem_2`, `stem_3`... that is not taken. */
export function freeParameterName(stem: string, isTaken: (name: string) => boolean): string {
  let name = stem;
  for (let count = 2; isTaken(name); count++) name = `${stem.slice(0, 74)}_${count}`;
  return name;
}

/** Has `move` replace all that is written out in a secret. `#{x}` in a password is part of it unless `x` is declared. */
function withoutLiterals(secret: string, { parameters }: Flow, move: (literal: string) => string): string {
  // Literal text and parameters' names take turns.
  const split = (isParameter: (name: string) => boolean): string[] =>
    fillText(secret, (name) => (isParameter(name) ? `\0${name}\0` : referenceTo(name))).split('\0');
  if (parametersIn(secret).length === 0) return secret && move(fillText(secret, referenceTo));
  if (split(() => true).every((piece, index) => index % 2 || FRAMING.test(piece))) return secret;
  return split((name) => own(parameters, name) !== undefined)
    .map((piece, index) => (index % 2 ? referenceTo(piece) : FRAMING.test(piece) ? piece : move(piece)))
    .join('');
}

export interface ExtractedSecrets {
  /** It means the same as before, once the values are supplied. */
  flow: Flow;
  /** By parameter. */
  values: Record<string, string>;
}

/** Moves passwords and keys out of the settings and the defaults, into secret parameters. The rest of a URI stays. */
export function extractSecrets(flow: Flow, catalogue: Catalogue, rules: SecretRules = {}): ExtractedSecrets {
  const values = new Map<string, string>();
  const parameters = new Map(Object.entries(flow.parameters));
  const keep = (name: string, value: string): void => {
    const { default: _, stored: _earlier, ...rest }: FlowParameter = parameters.get(name) ?? {};
    values.set(name, value);
    parameters.set(name, { ...rest, secret: true });
  };

  const [secretNames, addresses] = [secretParameters(flow, catalogue), addressParameters(flow, catalogue)];
  for (const [name, { default: initial }] of parameters) {
    const text = initial === undefined || initial === null ? '' : parameterText(initial);
    // A default moves whole, so that whoever gives this parameter still gives the whole URI.
    if (text !== '' && (secretNames.has(name) || uriPasswords(text, addresses.has(name)).length > 0)) keep(name, text);
  }

  // A secret parameter that nothing refers to any more is what an overwritten setting left behind, so it is reused.
  const taken = new Set([
    ...parameterUses(flow).map(({ name }) => name),
    ...[...parameters].filter(([name, { secret }]) => !secret || values.has(name)).map(([name]) => name),
  ]);
  function extract(leaf: Leaf, part: Part): Json {
    const move = (value: string, suffix?: string): string => {
      const stem = secretStem(part.id, suffix === undefined ? leaf.path : [...leaf.path, suffix]);
      const name = freeParameterName(stem, (it) => taken.has(it) || (rules.isTaken?.(it) ?? false));
      taken.add(name);
      keep(name, value);
      return referenceTo(name);
    };
    const { value, path } = leaf;
    if (isNumber(value) && isSecretSetting(leaf, part, rules)) {
      // A secret is text, and a body must still send a number.
      return path[0] === 'body' ? `\${literal(${move(String(value))})}` : move(String(value));
    }
    if (typeof value !== 'string' || soleParameter(value)) return value;
    return replaceSecrets(leaf, part, rules, (secret, name) =>
      withoutLiterals(secret, flow, (literal) => move(literal, name)),
    );
  }
  const extracted = mapParts(flow, catalogue, (part) => ({
    ...part.item,
    config: mapLeaves(settingsOf(part), (leaf) => extract(leaf, part)) as JsonObject,
  }));
  if (values.size === 0) return { flow, values: {} };
  return { flow: { ...extracted, parameters: Object.fromEntries(parameters) }, values: Object.fromEntries(values) };
}

/** Whether the credentials of a basic sign-in have one of the secrets in them. */
function holdsSecret(base64: string, secrets: readonly string[]): boolean {
  // Text that was cut short may end with a digit that is no whole byte.
  const bytes = atob(base64.length % 4 === 1 ? base64.slice(0, -1) : base64);
  const credentials = new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
  return secrets.some((secret) => secret && credentials.includes(secret));
}

/** Replaces each of the secrets in a text, also as JSON spells it, and as a server may echo a basic sign-in. */
export function conceal(text: string, secrets: readonly string[]): string {
  return secrets
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)])
    .sort((a, b) => b.length - a.length)
    .reduce(
      (rest, secret) => (secret ? rest.replaceAll(secret, '***') : rest),
      text.replace(/Basic ([A-Za-z\d+/]+)=*/g, (all, base64) => (holdsSecret(base64, secrets) ? 'Basic ***' : all)),
    );
}
