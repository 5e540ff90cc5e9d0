import { compareDecimals, isMultiple, parseDecimal } from '@millrace/records';
import type { Ajv, AnySchemaObject, FuncKeywordDefinition } from 'ajv';
import { digitsAt, identityAt } from './plain-data.ts';

type Check = (data: never, holder: object, name: string | number) => boolean;

function keyword(
  name: string,
  type: FuncKeywordDefinition['type'],
  complaint: (schema: AnySchemaObject) => string,
  checkFor: (schema: AnySchemaObject) => Check,
): FuncKeywordDefinition {
  return {
    keyword: name,
    ...(type && { type }),
    errors: false,
    error: { message: ({ parentSchema = {} }) => complaint(parentSchema) },
    compile(_, schema) {
      const check = checkFor(schema);
      // The record itself, and a name under `propertyNames`, are not what their parent holds.
      return (data, { parentData, parentDataProperty } = {} as never) =>
        parentData?.[parentDataProperty] === data
          ? check(data as never, parentData, parentDataProperty)
          : check(data as never, [data], 0);
    },
  };
}

function limit(name: string, words: string, allows: (order: number) => boolean): FuncKeywordDefinition {
  return keyword(
    name,
    'number',
    (schema) => `must be ${words} ${digitsAt(schema, name)}`,
    (schema) => (data: number, holder, at) => {
      if (data !== schema[name]) return allows(data - schema[name]);
      const [value, bound] = [parseDecimal(digitsAt(holder, at)), parseDecimal(digitsAt(schema, name))];
      return allows(value && bound ? compareDecimals(value, bound) : 0);
    },
  );
}

const identities = (list: unknown[]): Set<string> => new Set(list.map((_, at) => identityAt(list, at)));

const KEYWORDS = [
  limit('minimum', 'at least', (order) => order >= 0),
  limit('maximum', 'at most', (order) => order <= 0),
  limit('exclusiveMinimum', 'more than', (order) => order > 0),
  limit('exclusiveMaximum', 'less than', (order) => order < 0),
  keyword(
    'multipleOf',
    'number',
    (schema) => `must be a multiple of ${digitsAt(schema, 'multipleOf')}`,
    (schema) => {
      const unit = parseDecimal(digitsAt(schema, 'multipleOf'));
      return (_, holder, at) => {
        const value = parseDecimal(digitsAt(holder, at));
        return value !== undefined && unit !== undefined && isMultiple(value, unit);
      };
    },
  ),
  keyword(
    'const',
    undefined,
    (schema) =>
      `must be ${typeof schema.const === 'number' ? digitsAt(schema, 'const') : JSON.stringify(schema.const)}`,
    (schema) => {
      const wanted = identityAt(schema, 'const');
      return (_, holder, at) => identityAt(holder, at) === wanted;
    },
  ),
  keyword(
    'enum',
    undefined,
    (schema) => `must be one of ${JSON.stringify(schema.enum).slice(1, -1).slice(0, 200)}`,
    (schema) => {
      const allowed = identities(schema.enum);
      return (_, holder, at) => allowed.has(identityAt(holder, at));
    },
  ),
  keyword(
    'uniqueItems',
    'array',
    () => 'must not have an item twice',
    (schema) => (list: unknown[]) => !schema.uniqueItems || identities(list).size === list.length,
  ),
];

/** Ajv compares doubles, by which 19.99 is no multiple of 0.01, and 9007199254740993 is 9007199254740992. */
export function useExactKeywords(ajv: Ajv): void {
  for (const definition of KEYWORDS) ajv.removeKeyword(definition.keyword as string).addKeyword(definition);
}
