import { expect, test } from 'vitest';
import { scratchFolder } from '../../../test-support/scratch-folder.ts';
import { builtIn } from './index.ts';
import { runProcessor } from './testing/index.ts';

const RECORD = '{"NAME":{"NAME":"a"},"n":"1"}';
const FLAT = ['{"NAME":"1"}', '{"NAME":"2"}', '{"NAME":"1"}', '{"n":3}'];

/** The type, its settings, and its input or the file that it reads. */
const USES = [
  ['ReadFile', '{"path":"in.csv","types":{"NAME":"integer"}}', 'NAME,n\n1,2\n'],
  ['ReadFile', '{"path":"in.xml"}', '<all><it><NAME>1</NAME></it><it><NAME>2</NAME></it></all>'],
  ['GenerateRecords', `{"records":[${RECORD}]}`, []],
  ['UpdateRecord', '{"set":{"NAME":"b","/x/NAME":"${n}"}}', [RECORD]],
  ['UpdateRecord', '{"move":{"NAME":"other"}}', [RECORD]],
  ['UpdateRecord', '{"types":{"NAME":"integer"}}', FLAT],
  ['UpdateAttribute', '{"set":{"NAME":"${n}"}}', [RECORD]],
  ['Merge', '{"fields":{"NAME":{"b":2}}}', [RECORD, '{}']],
  ['Omit', '{"fields":["NAME.NAME"]}', [RECORD]],
  ['Pick', '{"fields":["NAME"]}', [RECORD, '{"n":1}']],
  ['Split', '{"path":"NAME"}', ['{"NAME":[{"NAME":1},{"NAME":2}]}']],
  ['Route', '{"routes":{"one":"${NAME:equals(1)}"}}', FLAT],
  ['Collect', '{"key":["NAME"],"sum":["NAME"]}', FLAT],
  ['Deduplicate', '{"key":["NAME"]}', FLAT],
  ['Unite', '{"key":["n"]}', [RECORD, '{"NAME":{"b":2},"n":"1"}']],
  ['Script', "{\"code\":\"record['NAME']['NAME'] += 'b'; return record;\"}", [RECORD]],
  ['ValidateRecord', '{"schema":{"required":["NAME"]}}', FLAT],
  ['ValidateRecord', '{"schema":{"properties":{"NAME":{"const":"1"}}}}', FLAT],
  ['ValidateRecord', '{"schema":{"properties":{"NAME":{}},"additionalProperties":false}}', FLAT],
  ['ExtractHtml', '{"field":"html","select":{"NAME":"b"}}', ['{"html":"<b>bold</b>"}']],
  ['ExtractText', '{"field":"t","select":{"NAME":"b"}}', ['{"t":"b"}']],
  ['ExtractText', '{"field":"t","pattern":"(?<NAME>b)"}', ['{"t":"b"}']],
  ['ExtractXml', '{"field":"t","select":{"NAME":"/b"}}', ['{"t":"<b>bold</b>"}']],
];

async function outcomeWith(name, type, settings, given) {
  const named = (text) => text.replaceAll('NAME', name);
  const config = JSON.parse(named(settings));
  const from = typeof given === 'string' ? { files: { [config.path]: named(given) } } : { input: given.map(named) };
  const folder = from.files && (await scratchFolder(from.files));
  const { text, attributes } = await runProcessor(builtIn.processors.get(type), { config, input: from.input, folder });
  const set = Object.values(attributes).flatMap((all) => all.map((it) => Object.hasOwn(it, name) && it[name]));
  return JSON.stringify([text, set]).replaceAll(name, 'NAME');
}

test.each(USES)('%s %s treats __proto__ and constructor as any other field', async (...use) => {
  const ordinary = await outcomeWith('ordinary', ...use);
  for (const name of ['__proto__', 'constructor']) expect(await outcomeWith(name, ...use), name).toBe(ordinary);
  expect(Object.keys(Object.prototype)).toEqual([]);
});
