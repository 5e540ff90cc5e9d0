import type { FlowParameter } from '@millrace/flow';
import type { ImportDraft } from '../draft.ts';
import { withOwnFunctions } from './functions.ts';
import type { Group, NifiFlow, Parameter } from './model.ts';

/** NiFi's attributes that Millrace has under another name. */
const ATTRIBUTES = new Map([
  ['filename', 'file.name'],
  ['fragment.index', 'split.index'],
  ['fragment.count', 'split.count'],
  ['http.request.uri', 'http.path'],
  ['invokehttp.status.code', 'http.status'],
  ['invokehttp.request.url', 'http.url'],
]);

export function attributeName(name: string): string {
  return ATTRIBUTES.get(name) ?? name.replace(/^http\.query\.param\./, 'http.query.');
}

/** An escape, a parameter, the start of an expression with its subject, or a sign that ends or quotes. */
const TOKEN = new RegExp(
  [
    /\\.|\$\$/,
    /(?<!#)(?<hashes>#+)\{(?<parameter>[^{}]{1,100})\}/,
    /\$\{(?:\s{0,20}(?<subject>[\w.-]{1,200}|'[^'${}]{1,200}'|"[^"${}]{1,200}")\s{0,20}(?=[:}]))?/,
    /['"}]/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gs',
);

const unquoted = (name: string): string => name.replace(/^(['"])(.*)\1$/s, '$2');

/** Turns NiFi's parameters and variables into the flow's parameters, and rewrites the text that mentions them. */
export class References {
  /** By the parameter, or by the group and name of a variable. */
  private readonly made = new Map<object | string, Map<string, string>>();
  private readonly defaults = new Map<string, string>();

  constructor(
    private readonly nifi: NifiFlow,
    private readonly draft: ImportDraft,
  ) {}

  private declare(owner: object | string, name: string, parameter: FlowParameter): string {
    const known = this.made.get(owner) ?? new Map<string, string>();
    const reference = known.get(name) ?? this.draft.addParameter(name, parameter);
    this.made.set(owner, known.set(name, reference));
    if (typeof parameter.default === 'string') this.defaults.set(reference, parameter.default);
    return reference;
  }

  private declareParameter(parameter: Parameter): string {
    const { name, value, isSensitive, description } = parameter;
    return this.declare(parameter, name, isSensitive ? { secret: true, description } : { default: value, description });
  }

  /** A parameter for something that the export mentions but does not hold. */
  missing(name: string, isSecret = false): string {
    return this.declare('missing', name, { secret: isSecret });
  }

  private parameter(name: string, { parameterContext }: Group, isSensitive: boolean): string {
    // The first of the inherited contexts wins, with all that it inherits itself.
    const [waiting, seen] = [parameterContext === undefined ? [] : [parameterContext], new Set<string>()];
    for (let next = waiting.pop(); next !== undefined; next = waiting.pop()) {
      const context = seen.has(next) ? undefined : this.nifi.contexts.get(next);
      const parameter = context?.parameters.get(name);
      if (parameter) return this.declareParameter(parameter);
      seen.add(next);
      for (const inherited of context?.inherits.toReversed() ?? []) waiting.push(inherited);
    }
    return this.missing(name, isSensitive);
  }

  private variable(name: string, group: Group | undefined): string | undefined {
    if (!group) return undefined;
    const value = group.variables.get(name);
    return value === undefined ? this.variable(name, group.parent) : this.declare(group, name, { default: value });
  }

  /** Also keeps the parameters and variables that nothing mentions. */
  declareRest(): void {
    for (const { parameters } of this.nifi.contexts.values()) {
      for (const parameter of parameters.values()) this.declareParameter(parameter);
    }
    const visit = (group: Group): void => {
      for (const name of group.variables.keys()) this.variable(name, group);
      group.groups.forEach(visit);
    };
    visit(this.nifi.root);
  }

  /** What a text is with the parameters' defaults. */
  filled(text: string): string {
    return text.replace(/#\{[^{}]{1,100}\}/g, (reference) => this.defaults.get(reference) ?? reference);
  }

  /** A property's value as Millrace spells it. Parameters are filled in as text here, so an expression quotes them. */
  translate(text: string, group: Group, isSensitive = false): string {
    /** `{` for each open expression, and the quote of each open string. */
    const open: string[] = [];
    let [result, position] = ['', 0];
    for (const { 0: token, index, groups: { hashes, parameter, subject } = {} } of text.matchAll(TOKEN)) {
      if (index < position) continue;
      const isInExpression = open.at(-1) === '{';
      const isSubject = text.slice(Math.max(0, index - 2), index) === '${';
      result += text.slice(position, index);
      position = index + token.length;
      if (hashes && parameter && hashes.length % 2) {
        const reference = hashes.slice(1) + this.parameter(unquoted(parameter.trim()), group, isSensitive);
        result += !isInExpression ? reference : isSubject ? `literal('${reference}')` : `'${reference}'`;
      } else if (token.startsWith('${')) {
        const variable = subject && this.variable(unquoted(subject), group);
        if (variable && text[position] === '}' && !isInExpression) {
          result += variable;
          position++;
          continue;
        }
        open.push('{');
        result += variable ? `\${literal('${variable}')` : this.withSubject(token, subject);
      } else {
        if (token === open.at(-1) || (token === '}' && isInExpression)) open.pop();
        else if (isInExpression && (token === "'" || token === '"')) open.push(token);
        result += token;
      }
    }
    return withOwnFunctions(result + text.slice(position));
  }

  private withSubject(token: string, subject: string | undefined): string {
    const name = unquoted(subject ?? '');
    // Every FlowFile has an id, which flows use as a random value.
    if (name === 'uuid') return '${UUID()';
    return attributeName(name) === name ? token : `\${${attributeName(name)}`;
  }
}
