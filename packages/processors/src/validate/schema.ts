import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { type JsonObject, parseValue, toValue } from '@millrace/records';
import { type Context, Fault } from '@millrace/sdk';
import { fileFault } from '@millrace/sdk/kit/files/file-fault';
import type { Ajv, AnySchemaObject, ErrorObject, Options, ValidateFunction } from 'ajv';
import { useExactKeywords } from './exact-keywords.ts';
import { plainData } from './plain-data.ts';

/** Validating a flow cannot wait for an `import()`, and flows without a schema must not pay for these libraries. */
const load = (name: string) => createRequire(import.meta.url)(name);

const DRAFTS = { '2020-12': 'ajv/dist/2020', '2019-09': 'ajv/dist/2019', 'draft-07': 'ajv', 'draft-06': 'ajv' };
/** Their expressions in ajv-formats can backtrack, or compile what the record holds. */
const UNCHECKED_FORMATS = ['url', 'regex'];

export interface Schema {
  validate: ValidateFunction;
  /** What it ignores, which may be slips. */
  doubts: string[];
  /** The only top-level fields that it looks at, if that is plain to see. */
  fields: Set<string> | undefined;
}

/** Keywords that say nothing of the fields that they do not name. */
const BLIND_TO_OTHERS = /^(properties|required|type|title|description|examples|definitions|\$defs|\$id|\$comment)$/;

function fieldsOf(schema: AnySchemaObject): Set<string> | undefined {
  if (!Object.keys(schema).every((keyword) => BLIND_TO_OTHERS.test(keyword))) return undefined;
  return new Set([...Object.keys(schema.properties ?? {}), ...(schema.required ?? [])]);
}

const broken = (message: string): Fault => new Fault('bad_schema', message);

function readSchema(file: string): unknown {
  try {
    return plainData(parseValue(new TextDecoder().decode(readFileSync(file))));
  } catch (error) {
    throw error instanceof SyntaxError
      ? broken(`${file} is not JSON: ${error.message}.`)
      : fileFault(error, 'read', file);
  }
}

function linearPattern(pattern: string): { test(text: string): boolean; toString(): string } {
  const { RE2JS } = load('re2js') as typeof import('re2js');
  try {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(pattern));
    // Ajv tells patterns apart by their text.
    return { test: (text) => compiled.test(text), toString: () => pattern };
  } catch (error) {
    const rule = 'Patterns run in linear time, so they have no lookaround and no backreference.';
    throw broken(`The pattern ${pattern} cannot be used (${(error as Error).message}). ${rule}`);
  }
}

function ajvFor({ $schema }: AnySchemaObject, doubts: Set<string>): Ajv {
  const draft = Object.entries(DRAFTS).find(([name]) => $schema === undefined || String($schema).includes(name));
  if (!draft) throw broken(`$schema is ${$schema}. Use one of the drafts ${Object.keys(DRAFTS).join(', ')}.`);
  const warn = (message: unknown): void => {
    const ignored = /unknown keyword: "(?!x-)(.*)"/.exec(String(message));
    if (ignored) doubts.add(`The schema's keyword "${ignored[1]}" is unknown, and checks nothing.`);
  };
  const options: Options = {
    strict: false,
    strictSchema: 'log',
    strictNumbers: false,
    allErrors: true,
    ownProperties: true,
    validateSchema: false,
    logger: { log: warn, warn, error: warn },
    code: { regExp: Object.assign(linearPattern, { code: 'linearPattern' }) },
  };
  const ajv: Ajv = new (load(draft[1]))(options);
  load('ajv-formats')(ajv, { keywords: false });
  return ajv;
}

/** Ajv passes over a property named `__proto__`, but not over a pattern that matches it. */
function checkProtoByPattern(schema: unknown): void {
  if (typeof schema !== 'object' || schema === null) return;
  const { const: _const, enum: _enum, ...keywords } = schema as AnySchemaObject;
  for (const inner of Object.values(keywords)) checkProtoByPattern(inner);
  const rule = Object.getOwnPropertyDescriptor(keywords.properties ?? {}, '__proto__');
  if (rule) Object.assign(schema, { patternProperties: { ...keywords.patternProperties, '^__proto__$': rule.value } });
}

/** Throws a Fault that says what is wrong with the schema. Nothing is ever fetched for a `$ref`. */
export function compileSchema(
  { schema: inline, schemaFile = '' }: { schema?: JsonObject; schemaFile?: string },
  context: Pick<Context, 'resolvePath'>,
): Schema {
  const schema = (inline ? plainData(toValue(inline)) : readSchema(context.resolvePath(schemaFile))) as AnySchemaObject;
  if (typeof schema !== 'object' || schema === null || Array.isArray(schema)) {
    throw broken('A schema is an object, such as {"required": ["id"]}.');
  }
  const doubts = new Set<string>();
  const ajv = ajvFor(schema, doubts);
  // The draft is chosen, and people spell its address in several ways.
  delete schema.$schema;
  if (!ajv.validateSchema(schema)) {
    const [{ instancePath, message, params }] = ajv.errors as [ErrorObject];
    const allowed = params.allowedValues ? `: ${params.allowedValues.join(', ')}` : '';
    throw broken(`The schema is not valid: ${instancePath} ${message}${allowed}.`);
  }
  if (schema.$async) throw broken('The schema must not have $async.');
  useExactKeywords(ajv);
  checkProtoByPattern(schema);
  for (const [, format = ''] of JSON.stringify(schema).matchAll(/"format":"([^"\\]*)"/g)) {
    if (Object.hasOwn(ajv.formats, format) && !UNCHECKED_FORMATS.includes(format)) continue;
    ajv.addFormat(format, true);
    doubts.add(`The schema's format "${format}" checks nothing.`);
  }
  try {
    return { validate: ajv.compile(schema), doubts: [...doubts], fields: fieldsOf(schema) };
  } catch (error) {
    if (error instanceof Fault) throw error;
    const { missingRef, message } = error as Error & { missingRef?: string };
    if (missingRef === undefined) throw broken(`The schema is not valid: ${message}.`);
    throw broken(`$ref "${missingRef}" is not in the schema. Nothing is fetched: copy it under $defs.`);
  }
}
