// What the Elastic processors do with any server: the mock in `npm test`, and OpenSearch in `npm run test:interop`.

import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { importSugarcube, nifiImporter } from '@millrace/importers';
import { builtIn } from '@millrace/processors';
import { runProcessor, TestContext } from '@millrace/processors/testing';
import { inForm } from '@millrace/sdk';
import { beforeEach, expect, test } from 'vitest';
import { prepareFlow } from '../apps/engine/src/flows/prepare.ts';
import { storeContract } from './kit-contracts.ts';
import { nifiDefinition } from './nifi-export.ts';
import { keep, Rig } from './rig.ts';

/** `server.url` is set before the first test. Answers with the means to write further tests. */
export function elasticContract(server) {
  let [index, tests] = ['', 0];
  beforeEach(() => {
    index = `case${++tests}`;
  });
  const run = (type, config, input = [], more = {}) =>
    runProcessor(builtIn.processors.get(type), { config: { url: server.url, index, ...config }, input, ...more });
  const store = (...given) => run('ElasticStore', ...given);
  const stored = async (config) => (await run('ElasticQuery', config)).text.success?.sort() ?? [];

  storeContract('ElasticStore', {
    config: () => ({ url: server.url, index }),
    rows: async () => (await stored()).map(JSON.parse).map(({ _id, ...row }) => row),
    // The first number that was stored has set the field's type.
    refused: () => {},
  });

  async function runFlow(flow, rig = new Rig()) {
    await rig.flow.load(prepareFlow({ file: rig.file, flow, registry: rig.engine.registry }), 1);
    await rig.flow.start();
    expect(await rig.finished()).toMatchObject({ held: 0 });
    return rig.kept.keep;
  }

  test('stores by key in order, skips what is unchanged, and rounds no number', async () => {
    const first = ['{"id":1.0,"big":9007199254740993,"price":1.50,"in":{"a":1}}', { id: 2, qty: 1 }, { id: 2, qty: 5 }];
    expect((await store({ key: ['id'] }, first)).counters).toEqual({ inserted: 2, updated: 1, unchanged: 0 });
    const second = [
      { id: 1, in: { b: 2 } },
      { qty: 5, id: 2 },
    ];
    expect((await store({ key: ['id'] }, second)).counters).toEqual({ inserted: 0, updated: 1, unchanged: 1 });
    expect(await stored()).toEqual([
      '{"_id":"1","id":1,"big":9007199254740993,"price":1.50,"in":{"b":2}}',
      '{"_id":"2","id":2,"qty":5}',
    ]);
  });

  test.each([
    ['deep', { old: true, in: { a: 1, b: 2 } }, []],
    ['replace', { in: { b: 2 } }, []],
    ['insert', { old: true, in: { a: 1 } }, ['duplicate_key']],
  ])('the mode %s', async (mode, document, codes) => {
    await store({}, [{ _id: 'x', old: true, in: { a: 1 } }]);
    expect((await store({ mode }, [{ _id: 'x', in: { b: 2 } }])).errors.map(({ code }) => code)).toEqual(codes);
    expect((await stored()).map(JSON.parse)).toEqual([{ _id: 'x', ...document }]);
  });

  test('spells typed values plainly, and takes keys of any length and of several fields', async () => {
    const typed = {
      at: { $date: '2026-03-01T08:00:00Z' },
      n: { $numberLong: '9007199254740993' },
      sum: { $numberDecimal: '19.90' },
    };
    await store({ omit: ['in.secret'] }, [{ _id: { $oid: '65a000000000000000000001' }, ...typed, in: { secret: 1 } }]);
    expect(await stored()).toEqual([
      '{"_id":"65a000000000000000000001","at":"2026-03-01T08:00:00.000Z","n":9007199254740993,"sum":19.90,"in":{}}',
    ]);
    const keys = [
      { a: 'x,y', b: 'z' },
      { a: 'x', b: 'y,z' },
      { a: 'é'.repeat(300), b: '"\n' },
    ];
    expect((await store({ key: ['a', 'b'] }, [...keys, ...keys])).counters).toEqual({
      inserted: 3,
      updated: 0,
      unchanged: 3,
    });
  });

  test('a refused record fails alone, even among those of its key', async () => {
    await store({ key: ['id'] }, [{ id: 'a', qty: 1 }]);
    const input = [{ id: 'a', note: 'kept' }, { id: 'a', qty: 'many' }, { id: { $ne: null } }, { id: 'b', qty: 2 }];
    const { errors, output } = await store({ key: ['id'] }, input);
    expect(output.success).toEqual([input[0], input[3]]);
    expect(errors).toMatchObject([
      { code: 'write_refused', message: expect.stringContaining('[qty]') },
      { code: 'key_not_scalar' },
    ]);
    expect((await stored())[0]).toBe('{"_id":"a","id":"a","qty":1,"note":"kept"}');
  });

  test('a repeated batch with no key adds nothing, and a removal deletes only if that is chosen', async () => {
    for (const _ of [1, 2]) await store({}, [{ n: 1 }, { n: 1 }, { _id: 'gone' }], { delivery: 'same' });
    expect(await stored()).toHaveLength(3);
    const removed = [[{ _id: 'gone' }, { _id: 'never' }], { attributes: { change: 'removed' } }];
    expect((await store({}, ...removed)).errors[0].code).toBe('record_removed');
    expect((await store({ onRemoved: 'delete' }, ...removed)).counters).toMatchObject({ deleted: 1, unchanged: 1 });
    expect(await stored()).toHaveLength(2);
  });

  test("writers of the same documents undo none of each other's changes", async () => {
    const records = (field) => Array.from({ length: 20 }, (_, id) => ({ id, [field]: true }));
    await Promise.all(['a', 'b', 'c'].map((field) => store({ key: ['id'] }, records(field))));
    expect((await stored()).map(JSON.parse)).toEqual(
      Array(20).fill(expect.objectContaining({ a: true, b: true, c: true })),
    );
  });

  test('a search pages, stops at its limit, and names a missing index or a bad query', async () => {
    await expect(stored()).rejects.toMatchObject({ code: 'elastic_no_index', passing: false });
    await store(
      { key: ['n'] },
      Array.from({ length: 25 }, (_, n) => ({ n, odd: n % 2 === 1 })),
    );
    expect(new Set(await stored({ pageSize: 10 })).size).toBe(25);
    expect(await stored({ pageSize: 10, limit: 13 })).toHaveLength(13);
    expect(await stored({ search: { query: { term: { n: 7 } } }, fields: ['odd'] })).toEqual([
      '{"_id":"7","odd":true}',
    ]);
    const query = { type: 'search', term: { query: { nonsense: {} } } };
    const asked = await run('ElasticQuery', {}, [query], { attributes: { 'query.json': JSON.stringify(query) } });
    expect(asked.errors).toMatchObject([
      { code: 'elastic_refused', message: expect.stringContaining('unknown query') },
    ]);
  });

  const unit = (title, marker, day) => ({
    _sc_id_hash: 'h1',
    title,
    _sc_markers: [marker],
    _sc_pubdates: { fetch: { $date: `2026-01-0${day}T00:00:00.000Z` } },
    _sc_media: [{ type: 'url', term: marker, _sc_id_hash: marker }],
  });

  test("units are stored under Sugarcube's names, and merge by its rules", async () => {
    const preset = { preset: 'sugarcube' };
    const [old, fresh] = [unit('Old', 'm1', 1), unit('Fresh', 'm2', 2)];
    expect((await run('ElasticComplement', preset, [fresh])).output.success).toEqual([fresh]);
    await store(preset, [{ ...old, _sc_elastic_score: 1, _docs: { _a: 1 } }]);
    const [document] = (await stored({ index: `${index}-1` })).map(JSON.parse);
    expect(Object.keys(document)).toEqual([
      '_id',
      '$sc_id_hash',
      'title',
      '$sc_markers',
      '$sc_pubdates',
      '$sc_media',
      '_docs',
    ]);
    expect(document).toMatchObject({ _id: 'h1', _docs: { $a: 1 }, $sc_media: [{ $sc_id_hash: 'm1' }] });

    const united = {
      ...old,
      title: 'Fresh',
      _docs: { _a: 1 },
      _sc_markers: ['m1', 'm2'],
      _sc_media: [...old._sc_media, ...fresh._sc_media],
    };
    expect((await run('ElasticSupplement', preset, [fresh])).output.success).toEqual([united]);
    expect((await run('ElasticComplement', preset, [fresh])).output.success).toMatchObject([
      { title: 'Old', _sc_markers: ['m2', 'm1'] },
    ]);
    await store(preset, [fresh]);
    expect((await stored(preset)).map(JSON.parse)).toEqual([united]);
  });

  test('imported Sugarcube pipelines export units, and import them by searches in flags and files', async () => {
    const pipeline = (plugins, ...flags) => {
      const words = [
        '-p',
        plugins,
        '--elastic.host',
        '127.0.0.1',
        '--elastic.port',
        new URL(server.url).port,
        '--elastic.index',
        index,
      ];
      return importSugarcube([...words, ...flags], { rebase: (file) => file, environment: {} }, builtIn.catalogue())
        .flow;
    };
    await runFlow(pipeline('test_generate,elastic_complement,elastic_export', '--elastic.omit_fields', 'title'));
    const units = (await stored({ preset: 'sugarcube' })).map(JSON.parse);
    expect(units.map(({ id, title }) => title ?? id)).toEqual(['made-up-1', 'made-up-2', 'made-up-3']);

    const search = (at) => JSON.stringify({ query: { term: { $sc_id_hash: units[at]._sc_id_hash } } });
    const rig = new Rig();
    writeFileSync(path.join(rig.folder, 'saved.search'), search(2));
    const flow = pipeline(
      'elastic_import,keep',
      '-Q',
      `elastic_query:${search(0)}`,
      '-Q',
      'glob_pattern:*.search',
      '--elastic.include_fields',
      'id',
    );
    flow.processors.keep = keep();
    const found = await runFlow(flow, rig);
    expect(found.map(({ id, _sc_id_hash }) => [id, _sc_id_hash]).sort()).toEqual(
      [0, 2].map((at) => [units[at].id, units[at]._sc_id_hash]),
    );
  });

  test("NiFi's processors put records and search them", async () => {
    const client = { 'el-rest-client-service': 'client', 'el-rest-fetch-index': index };
    const imported = (processors, link) => {
      const services = { client: ['ElasticSearchClientServiceImpl', { 'el-cs-http-hosts': server.url }] };
      return nifiImporter.convert(nifiDefinition({ services, processors, links: [link] }), builtIn.catalogue(), '')
        .flow;
    };
    const make = ['GenerateFlowFile', { 'Custom Text': '[{"sku": "A", "qty": 1}, {"sku": "B", "qty": 2}]' }];
    await runFlow(
      imported({ make, put: ['PutElasticsearchRecord', { ...client, 'put-es-record-id-path': '/sku' }] }, 'make>put'),
    );
    const find = ['SearchElasticsearch', { ...client, 'el-rest-query': '{"query": {"term": {"qty": 2}}, "size": 1}' }];
    const flow = imported({ find, keep: ['Sink'] }, 'find:hits>keep');
    flow.processors.keep = keep();
    expect(await runFlow(flow)).toEqual([{ _id: 'B', _source: { qty: 2 } }]);
  });

  /** The ids of the first page from this position, after which the search is stopped. It has read one page ahead. */
  async function onePage(config, position) {
    const source = inForm(builtIn.processors.get('ElasticQuery'), false);
    const chunks = source.read(
      source.config.parse({ url: server.url, index, ...config }),
      new TestContext({ position }),
    );
    const { value } = await chunks.next();
    if (!value?.position.isWhole) await chunks.next();
    await chunks.return();
    return { ids: value?.bytes.toString().match(/(?<="_id":")\w+/g) ?? [], position: value?.position };
  }

  test('an interrupted search goes on with the hits that it began with, each once', async () => {
    const ids = Array.from({ length: 40 }, (_, n) => `d${n}`);
    await store(
      {},
      ids.map((_id) => ({ _id })),
    );
    const config = { pageSize: 3 };
    const first = await onePage(config);
    await store({}, [{ _id: 'late' }, ...ids.map((_id) => ({ _id, changed: true }))]);
    const second = await onePage({ pageSize: 5 }, first.position);
    const resume = (settings, { position }) => run('ElasticQuery', settings, [], { position });
    await expect(resume({ fields: ['other'] }, second)).rejects.toThrow('it has been edited');
    const { output, positions } = await resume(config, second);
    const rest = output.success.map((hit) => Object.values(hit).join());
    expect([...first.ids, ...second.ids, ...rest].sort()).toEqual(ids.sort());
    expect((await resume(config, { position: positions.at(-1) })).output).toEqual({});
    await expect(resume(config, second)).rejects.toThrow('the server has forgotten it');
  });

  return { run, store, stored, index: () => index };
}
