import { expect, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { generateRecords } from './generate-records.ts';
import { log } from './log.ts';
import { merge } from './merge.ts';
import { omit } from './omit.ts';
import { pick } from './pick.ts';

const texts = async (processor, fields, ...input) =>
  (await runProcessor(processor, { config: { fields }, input })).text.success;
const DATE = '{"$date":"2025-04-23T00:00:00Z"}';

test('Merge goes into objects, and replaces anything else', async () => {
  const fields = JSON.parse(`{"a":{"list":[3],"at":${DATE}},"__proto__":{"x":1}}`);
  const added = `"list":[3],"at":${DATE}`;
  expect(
    await texts(merge, fields, '{"a":{"p":2.50,"list":[1,2],"at":{"y":1}}}', `{"a":${DATE}}`, '{"a":null}'),
  ).toEqual([
    `{"a":{"p":2.50,${added}},"__proto__":{"x":1}}`,
    `{"a":{${added}},"__proto__":{"x":1}}`,
    `{"a":{${added}},"__proto__":{"x":1}}`,
  ]);
});

test('Omit counts list items as they arrived, and leaves typed values whole', async () => {
  const fields = ['l.0', 'l.1', 'l.2.x', 'at.$date', 'gone.a', 'gone', 'absent.a'];
  expect(await texts(omit, fields, `{"l":[0,1,{"x":1,"y":2.50},null],"at":${DATE},"gone":{"a":1}}`, '{"l":0}')).toEqual(
    [`{"l":[{"y":2.50},null],"at":${DATE}}`, '{"l":0}'],
  );
});

test('Pick keeps order and null, and makes nothing up', async () => {
  const fields = ['l.2', 'l.0.x', 'none', 'at.$date', 'o.absent', 'whole.a', 'whole'];
  const record = `{"none":null,"l":[{"x":0,"y":1},1,false],"at":${DATE},"o":{"k":1},"whole":{"a":1,"b":2},"z":1}`;
  expect(await texts(pick, fields, record, '{"z":1}')).toEqual([
    '{"none":null,"l":[{"x":0},false],"whole":{"a":1,"b":2}}',
    '{}',
  ]);
});

test('a field that is spelled otherwise in the records is pointed out', async () => {
  const run = await runProcessor(omit, {
    config: { fields: ['buyer.email', 'id'] },
    input: [{ id: 1, buyer: { 'E-Mail': 'x' } }],
  });
  expect(run.context.warnings).toEqual([
    { code: 'field_not_found', message: expect.stringContaining('"buyer.E-Mail"') },
  ]);
});

test('GenerateRecords goes on from a position', async () => {
  const config = { records: [{ n: 0 }, { n: 1 }, { n: 2 }], count: 2500 };
  const whole = await runProcessor(generateRecords, { config });
  const rest = await runProcessor(generateRecords, { config, position: whole.positions[0] });
  expect(whole.output.success.map(({ n }) => n)).toEqual(Array.from({ length: 2500 }, (_, at) => at % 3));
  expect(rest.text.success).toEqual(whole.text.success.slice(1000));
});

test('Log prints a bounded amount, and passes everything on', async () => {
  const input = [{ a: '\u009b\u001b' }, { a: 'x'.repeat(9000) }, { a: 3 }, { a: 4 }];
  const run = await runProcessor(log, { config: { message: 'Seen', limit: 2 }, input, batchSize: 1 });
  expect(run.output).toEqual({ success: input });
  expect(run.context.lines).toEqual([
    'Seen {"a":"\\u009b\\u001b"}',
    expect.stringMatching(/^.{2000,2100}$/),
    expect.stringContaining('limit is 2'),
  ]);
});
