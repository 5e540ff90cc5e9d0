import { isNumber, type Json, type JsonObject, parseJson, stringify } from '@millrace/records';
import { z } from 'zod';
import { isJsonObject } from '../objects.ts';
import { errorAt, type Problem } from '../problem.ts';
import { SettingSchema } from '../setting-schema.ts';
import { checkShape } from '../validate/issues.ts';
import { block } from './format.ts';
import { locateProblems, withoutBom } from './locate.ts';
import { checkSyntax } from './syntax.ts';

export const TEST_FILE_ENDING = '.test.json';
const TEST_FORMAT = 1;

const json = z.unknown() as z.ZodType<Json>;
// Not z.record, which would drop a field named __proto__.
const object = json
  .refine(isJsonObject, { error: 'Give an object in braces.', abort: true })
  .meta({ type: 'object' }) as z.ZodType<JsonObject>;
const texts = z.record(z.string(), z.string());
const byId = <Item extends z.ZodType>(item: Item, description: string) =>
  z.record(z.string(), item).optional().describe(description);

const records = z.array(
  object.refine(
    ({ $record, $attributes = {}, ...rest }) =>
      $record === undefined ||
      (isJsonObject($record) && texts.safeParse($attributes).success && Object.keys(rest).length === 0),
    'A record with attributes is written {"$record": {...}, "$attributes": {"name": "text"}}.',
  ),
);
const expected = z.union([records, z.int().min(0)]);

const standInSchema = z.strictObject({
  when: object.optional().describe('Field paths with the values that a record must have. Default: any record.'),
  set: object.optional().describe('Field paths with their new values.'),
  emit: records.optional().describe('Records that take its place.'),
  to: z.string().optional().describe('The relationship. Default: success.'),
});

const exchangeSchema = z.strictObject({
  method: z.string().optional().describe('Default: GET.'),
  url: z.string().refine((text) => URL.canParse(text), 'Give a whole URL, such as https://example.org/a.'),
  requestBody: json.optional().describe('What the request must send: text, or JSON.'),
  status: z.int().min(200).max(599).optional().describe('Default: 200.'),
  headers: texts.optional(),
  body: json.optional().describe('Text is sent as it is, and anything else as JSON.'),
});

export const flowTestSchema = z.strictObject({
  name: z.string().min(1),
  parameters: byId(json, 'Values by name, as with -p. A path starts at the folder of this file.'),
  input: byId(
    z.union([records, z.record(z.string(), records)]),
    'By processor: records that a source emits or a step receives, or by relationship those sent on in its place.',
  ),
  start: z.array(z.string()).optional().describe('Sources that really run. Default: all, unless there is "input".'),
  lookups: byId(
    z.union([z.array(z.strictObject({ key: object, value: json })), object]),
    'By service: each key with its result.',
  ),
  http: z.array(exchangeSchema).optional().describe('The requests that the flow makes, with their answers.'),
  files: byId(z.union([z.string(), z.array(object)]), 'By s3:// or sftp:// path: its text, or its JSON lines.'),
  standIns: byId(z.array(standInSchema), 'By processor: what it does with a record. The first rule that fits counts.'),
  ignore: z.array(z.string()).optional().describe('Field paths that are not compared.'),
  ordered: z.boolean().optional().describe('Whether the order of records counts. Default: false.'),
  expect: z
    .record(z.string(), z.union([expected, z.record(z.string(), expected)]))
    .refine((it) => Object.keys(it).length > 0, 'Name at least one processor.')
    .describe('By processor and relationship: the records, or their number. Other relationships must get none.'),
});

export const testFileSchema = z.strictObject({
  $schema: z.string().optional(),
  millraceTest: z.literal(TEST_FORMAT),
  flow: z.string().optional().describe('The flow file. Default: NAME.json for NAME.test.json.'),
  tests: z.array(flowTestSchema).min(1),
});

export type FlowTest = z.infer<typeof flowTestSchema>;
export type TestFile = z.infer<typeof testFileSchema>;

export function emptyTestFile(): TestFile {
  return { millraceTest: TEST_FORMAT, tests: [] };
}

/** For code editors. */
export function testFileJsonSchema(): JsonObject {
  const schema = z.toJSONSchema(testFileSchema, { io: 'input', unrepresentable: 'any' }) as JsonObject;
  return { title: 'Millrace flow tests', ...schema };
}

/** Reads a test file without rounding a number. */
export function readTestFile(fileText: string): { file?: TestFile; problems: Problem[] } {
  const text = withoutBom(fileText);
  const { fatal, repeats } = checkSyntax(text);
  if (fatal) return { problems: [fatal] };
  const given = parseJson(text);
  if (!isJsonObject(given) || given.millraceTest === undefined) {
    const message = `This is not a file of flow tests, which is a JSON object with the key "millraceTest": ${TEST_FORMAT}.`;
    return { problems: [errorAt([], 'not_a_test_file', message)] };
  }
  if (isNumber(given.millraceTest)) given.millraceTest = Number(given.millraceTest);
  const schema = (): SettingSchema => SettingSchema.of(testFileJsonSchema());
  const { data, problems } = checkShape(testFileSchema, given, { label: 'The file', noun: 'key', place: [], schema });
  const all = locateProblems(text, [...repeats, ...problems]);
  return { file: all.length === 0 ? data : undefined, problems: all };
}

/** With a line for each key, and for each record, rule or request. */
export function formatTestFile(file: TestFile): string {
  const write = (data: unknown, margin: string): string => {
    const inner = `${margin}  `;
    const isList = Array.isArray(data);
    if (!isList && !isJsonObject(data)) return stringify(data);
    const lines = isList
      ? data.map((item) => (data === file.tests ? write(item, inner) : stringify(item)))
      : Object.entries(data).flatMap(([key, item]) =>
          item === undefined ? [] : `${stringify(key)}: ${write(item, inner)}`,
        );
    return block(isList ? '[]' : '{}', lines, margin);
  };
  return `${write(file, '')}\n`;
}
