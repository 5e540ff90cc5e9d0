import { MemoryState } from '@millrace/sdk';
import { describe, expect, test } from 'vitest';
import { layoutOf, walk } from '../../../../test-support/ldes-layout.ts';
import { EX, message, minute, sack, sacks, TIME, timedMetadata } from '../../../../test-support/sds-messages.ts';
import { useTestDatabase } from '../../../../test-support/test-database.ts';
import { runProcessor } from '../testing/index.ts';
import { bucketize } from './bucketize.ts';
import { ldesIngest } from './ldes-ingest.ts';
import { sdsify } from './sdsify.ts';

const mongo = useTestDatabase();
const stream = `${EX}flour`;
const XSD = 'http://www.w3.org/2001/XMLSchema#';
const codes = (run) => run.errors.map(({ code }) => code);

async function stored(config, input, state = new MemoryState()) {
  const { output } = await runProcessor(bucketize, { config, input, state });
  const run = await runProcessor(ldesIngest, { config: { uri: mongo.uri }, input: output.success });
  expect([output.failure, run.errors]).toEqual([undefined, []]);
  return walk(await layoutOf(mongo.db), TIME);
}

describe('Bucketize', () => {
  test('pages across restarts, keeps late members, and repeats itself for a member that comes again', async () => {
    const state = new MemoryState();
    await stored({ pageSize: 1 }, [timedMetadata, sack(1), sack(2)], state);
    const expected = {
      'root/time-1/': sacks(1),
      'root/time-2/': sacks(2),
      'root/late-1/': sacks(3),
      'root/time-3/': sacks(4),
    };
    const all = [timedMetadata, sack(1), sack(2), sack(3, 0), sack(4)];
    expect(await stored({ pageSize: 1 }, all.slice(2), state)).toEqual(expected);
    await mongo.db.dropDatabase();
    expect(await stored({ pageSize: 1 }, all, state)).toEqual(expected);
    expect(await mongo.db.collection('index').countDocuments({ immutable: true })).toBe(2);
  });

  test('gives each value a bucket of its own, whatever its text', async () => {
    const values = ['"rye & spelt"', '"a/b", "épeautre"', '".."', '"%41"', '"A"', '"7"', '7', '[]'];
    const input = values.map((value, id) =>
      message(`:sack${id} :grain ${value} . [] sds:stream :flour ; sds:payload :sack${id} .`),
    );
    const found = await stored({ by: 'subject', path: `${EX}grain` }, input);
    expect(Object.entries(found).map(([id, members]) => [id.slice(5, -8), members])).toEqual([
      ['rye%20%26%20spelt', sacks(0)],
      ['a%2Fb', sacks(1)],
      ['%C3%A9peautre', sacks(1)],
      ['~~..', sacks(2)],
      ['%2541', sacks(3)],
      ['A', sacks(4)],
      ['7', sacks(5)],
      [expect.stringMatching(/^~.{8}-7$/), sacks(6)],
      ['~none', sacks(7)],
    ]);
  });

  test('files by calendar period in UTC, in any order', async () => {
    const input = [
      timedMetadata,
      sack(1, '"2025-01-01T00:30:00+01:00"'),
      sack(2, '"2025-03-02"'),
      sack(3, '"2024-12-01T00:00:00Z"'),
    ];
    expect(await stored({ by: 'time' }, input)).toEqual({
      'root/2024/12/time-1/': sacks(1),
      'root/2024/12/late-1/': sacks(3),
      'root/2025/03/time-1/': sacks(2),
    });
  });

  test('fails a member that it cannot place', async () => {
    const input = [sack(1), timedMetadata, sack(2, '"noon"'), sack(3, 3, '; sds:bucket <bin>'), sack(4)];
    const run = await runProcessor(bucketize, { config: { by: 'time' }, input });
    expect(codes(run)).toEqual(['no_timestamp_path', 'timestamp_not_a_date', 'already_bucketed']);
  });
});

describe('Sdsify', () => {
  const config = { stream, id: `${EX}sacks/\${lot}`, context: { '@vocab': EX }, timestampPath: TIME };

  test('makes members of plain records, with every digit, and describes the stream once', async () => {
    const input = [
      `{"lot":"a b/1","at":{"$date":"${minute(1)}"},"serial":9007199254740993,"price":{"$numberDecimal":"4.50"}}`,
      { lot: 'b' },
      { at: minute(2) },
      { lot: 'c', at: minute(3), 'net weight': 2 },
    ];
    const run = await runProcessor(sdsify, { config, input, batchSize: 1 });
    const [metadata, member, ...others] = run.output.success;
    expect(others).toEqual([]);
    expect(metadata.rdf).toContain(`<https://w3id.org/ldes#timestampPath> <${TIME}>`);
    expect(member.id).toBe(`${EX}sacks/a%20b%2F1`);
    expect(member.rdf).toContain(`"9007199254740993"^^<${XSD}integer>`);
    expect(member.rdf).toContain(`"4.50"^^<${XSD}decimal>`);
    expect(member.rdf).toContain(`"${minute(1)}"^^<${XSD}dateTime>`);
    expect(codes(run)).toEqual(['timestamp_missing', 'member_without_iri', 'field_not_in_context']);
  });

  test('finds the members of a document by type, oldest first, each with its own statements', async () => {
    const input = [
      message(
        `:late a :Sack ; :at "2025-06-02" ; :from :mill . :early a :Sack ; :at "2025-06-01" ; :next :late . :mill :name "Top" .`,
      ),
      message(':mill :name "Top" .'),
    ];
    const run = await runProcessor(sdsify, {
      config: { stream, timestampPath: TIME, memberTypes: [`${EX}Sack`], others: 'route' },
      input,
    });
    const members = run.output.success.slice(1).map(({ id, rdf }) => [id, rdf.includes('"Top"')]);
    expect(members).toEqual([
      [`${EX}early`, false],
      [`${EX}late`, true],
    ]);
    expect(run.output.unmatched).toEqual([input[1]]);
  });
});
