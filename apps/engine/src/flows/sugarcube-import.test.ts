import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { formatFlow, isError } from '@millrace/flow';
import { importerFor, importSugarcube } from '@millrace/importers';
import { builtIn } from '@millrace/processors';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseLines, Terminal } from '../../../../test-support/cli.ts';
import { mockServer } from '../../../../test-support/mock-server.ts';
import { Rig } from '../../../../test-support/rig.ts';
import { useTestDatabase } from '../../../../test-support/test-database.ts';
import { prepareFlow } from './prepare.ts';

const mongo = useTestDatabase();
const catalogue = builtIn.catalogue();

function imported(flags, { files = {}, environment = {} } = {}) {
  const readFile = (name) => (typeof files[name] === 'string' ? files[name] : JSON.stringify(files[name]));
  return importSugarcube(flags.split(' '), { readFile, environment, rebase: (given) => given }, catalogue);
}

const settingsOf = ({ flow }, type) => Object.values(flow.processors).find((it) => it.type === type)?.config;
const subjectsOf = ({ report }, kind) => report.findings.filter((it) => it.kind === kind).map((it) => it.subject);
const errorsOf = ({ flow }) => prepareFlow({ file: 'flow.json', flow, registry: builtIn }).problems.filter(isError);

/** Runs a pipeline against the test's database, and answers with the units that it ends with. */
async function unitsOf(plugins, flags, files = {}) {
  const rig = new Rig();
  for (const [name, text] of Object.entries(files)) writeFileSync(path.join(rig.folder, name), text);
  const { flow } = imported(`-p ${plugins},tap_writef --tap.filename out.json --mongodb.uri ${mongo.uri} ${flags}`);
  await rig.flow.load(prepareFlow({ file: rig.file, flow, registry: rig.engine.registry }), 1);
  await rig.flow.start();
  await rig.finished();
  return JSON.parse(readFileSync(path.join(rig.folder, 'out.json'), 'utf8'));
}

describe('the import', () => {
  test('gives a valid, laid-out flow for all plugins together', () => {
    const plugins =
      'test_generate,workflow_multiplex,http_import,fs_from_json,csv_import,mongodb_fetch_units,mongodb_query_units,' +
      'mongodb_fetch_relations,mongodb_fetch_revisions,mongodb_complement,mongodb_supplement,workflow_merge,' +
      'workflow_merge_query,workflow_omit,workflow_pick,mongodb_store,tap_writef,workflow_multiplex_end,tap_printf';
    const lists = '--workflow.merge_query_fields a --workflow.omit_fields b --workflow.pick_fields c --csv.id_fields d';
    const result = imported(
      `-p ${plugins} ${lists} --tap.select data,queries,stats,plugins --tap.limit 2 --tap.exclude e`,
    );
    expect(errorsOf(result)).toEqual([]);
    expect(subjectsOf(result, 'manual')).toEqual([]);
    const places = Object.values(result.flow.layout.positions).map(({ x, y }) => `${x},${y}`);
    expect(new Set(places).size).toBe(Object.keys(result.flow.processors).length);
  });

  test('names any other plugin, which blocks the run, and keeps no password', () => {
    const result = imported(
      '-p video_search,mongodb_store --video.api_key canary --mongodb.uri mongodb://me:canary@db.test/a',
    );
    expect(subjectsOf(result, 'manual')).toContain('video_search');
    expect(errorsOf(result).map(({ code }) => code)).toContain('placeholder');
    expect(formatFlow(result.flow) + JSON.stringify(result.report)).not.toContain('canary');
  });

  test("keeps what extends gives, and warns of a parent's extra plugins", () => {
    const files = {
      child:
        '{"extends": ["first", "second"], /* own */ "plugins": ["fs_from_json"], "queries": [{"type": "a", "term": "#{1}"}]}',
      first: { plugins: ['http_import', 'workflow_multiplex'], workflow: { multiplex_size: 3 } },
      second: { workflow: { multiplex_size: 4, multiplex_continue_on_error: true } },
    };
    const result = imported('-c child -Q b:c:d', { files });
    expect(settingsOf(result, 'Multiplex')).toMatchObject({ size: 3, continueOnError: true });
    expect(settingsOf(result, 'Queries').queries).toEqual([
      { type: 'a', term: '##{1}' },
      { type: 'b', term: 'c:d' },
    ]);
    expect(subjectsOf(result, 'differs')).toContain('plugins');
  });

  test('reads options with an underscore from the environment, between the config and the flags', () => {
    const files = { c: { plugins: ['workflow_multiplex'], workflow: { multiplex_size: 2 } } };
    const environment = { SUGARCUBE_WORKFLOW__MULTIPLEX_SIZE: '5' };
    expect(settingsOf(imported('-c c', { files, environment }), 'Multiplex').size).toBe(5);
    expect(settingsOf(imported('-c c --workflow.multiplex_size=7', { files, environment }), 'Multiplex').size).toBe(7);
  });

  test.each([
    ['-Q a:b', 'no_plugins'],
    ['-p tap_printf -Q Url:b', 'bad_flag'],
    ['-p csv_import', 'missing_option'],
    ['-p workflow_multiplex --workflow.multiplex_size many', 'bad_option'],
    ['-c loop', 'extends_loop'],
    ['-c broken', 'invalid_json'],
  ])('refuses %s', (flags, code) => {
    const files = { loop: { extends: 'loop' }, broken: '{"plugins": [' };
    expect(() => imported(flags, { files })).toThrow(expect.objectContaining({ code }));
  });

  test.each([
    '{"plugins": ["workflow_merge"], "queries": [{"type": "workflow_merge", "term": "{\\"a\\": \\"b c\\"}"}]}',
    `$(npm bin)/sugarcube -p workflow_merge \\\n -Q workflow_merge:'{"a": "b c"}'`,
  ])('takes %s in the editor', (text) => {
    const result = importerFor(text).convert(text, catalogue, 'Pasted');
    expect(settingsOf(result, 'Queries').queries).toEqual([{ type: 'workflow_merge', term: '{"a": "b c"}' }]);
  });
});

describe('an imported pipeline', () => {
  test('keeps units apart after a pick', async () => {
    const flags = '-Q glob_pattern:*.csv --csv.id_fields id --workflow.pick_fields kind';
    const units = await unitsOf('csv_import,workflow_pick,mongodb_store', flags, {
      'a.csv': 'id;kind\n1;weir\n2;weir\n',
    });
    expect(new Set(units.map((unit) => unit._sc_id_hash)).size).toBe(2);
    expect(await mongo.db.collection('units').countDocuments({ kind: 'weir' })).toBe(2);
  });

  test('queries after it has stored, and gives each unit once, as its first copy has it', async () => {
    await mongo.db.collection('units').insertMany([
      { _sc_id_hash: 'old', title: 'Current', _sc_db_exists: true },
      { _sc_id_hash: 'old', title: 'Stale', mine: 1 },
    ]);
    const flags = '-Q mongodb_query_units:{} -Q mongodb_query_units:{"mine":1} --workflow.omit_fields title';
    const units = await unitsOf('test_generate,mongodb_store,workflow_omit,mongodb_query_units', flags);
    expect(units.map(({ title }) => title)).toEqual(['Made-up unit 1', 'Made-up unit 2', 'Made-up unit 3', 'Current']);
    expect(units[3].mine).toBe(1);
    expect(JSON.stringify(units)).not.toMatch(/"_id"|_sc_db_exists/);
  });

  test('embeds the units of relations and revisions', async () => {
    const unit = { _sc_id_hash: 'u', title: 'Weir' };
    await mongo.db.collection('units').insertOne({ ...unit });
    await mongo.db.collection('relations').insertOne({ _sc_id_hash: 'r', units: ['u'] });
    await mongo.db.collection('revisions').insertOne({ unit: 'u', revisions: [{ title: 'Dam' }] });
    const units = await unitsOf(
      'mongodb_fetch_relations,mongodb_fetch_revisions',
      '-Q mongodb_relation:r -Q mongodb_unit:u',
    );
    expect(units).toMatchObject([{ units: [unit] }, { unit, revisions: [{ title: 'Dam' }] }]);
  });

  test('takes further queries on the command line, and skips a URL that fails', async () => {
    const site = await mockServer(({ url }, response) => {
      response.writeHead(url === '/gone' ? 404 : 200, {
        'content-type': url.endsWith('.png') ? 'image/png' : 'text/html',
      });
      return '<title>Weir</title><img src="a.png"><img src="b.svg">';
    });
    onTestFinished(site.close);
    const terminal = new Terminal();
    terminal.write('more.csv', `type,term,case\nhttp_url,${site.origin}/a.png,C-1\nhttp_url,${site.origin}/gone,\n`);
    await terminal.run(
      'import sugarcube -p http_import,workflow_merge_query,tap_printf --workflow.merge_query_fields case -o to/flow.json',
    );
    const { status, stdout, stderr } = await terminal.run(`run to/flow.json -Q http_url:${site.origin}/ -q more.csv`);
    expect(stderr).toMatch(/Skipped .*gone.*404/);
    expect(status).toBe(0);
    expect(parseLines(stdout).sort((a, b) => a.location.length - b.location.length)).toMatchObject([
      { title: 'Weir', _sc_media: [{ type: 'url' }, { type: 'image', term: `${site.origin}/a.png` }] },
      { case: 'C-1', _sc_media: [{ type: 'image' }] },
    ]);
    expect(site.requests.filter(({ url }) => url === '/a.png').map(({ method }) => method)).toEqual(['HEAD']);

    // A file alone does not open the way to a private address.
    const asked = site.requests.length;
    expect((await terminal.run('run to/flow.json -q more.csv')).stderr).toMatch(/private address/);
    expect(site.requests).toHaveLength(asked);
  });

  test('reports a failed batch, and runs the rest once that is mended', async () => {
    const terminal = new Terminal();
    for (const name of ['a', 'c']) terminal.write(`${name}.json`, [{ _sc_id_hash: name }]);
    await terminal.run('import sugarcube -p workflow_multiplex,fs_from_json,tap_printf -o flow.json');
    const failed = await terminal.run(
      'run flow.json -Q glob_pattern:a.json -Q glob_pattern:b.json -Q glob_pattern:c.json',
    );
    expect(failed.status).toBe(1);
    expect(parseLines(failed.stdout)).toMatchObject([{ _sc_id_hash: 'a' }]);
    terminal.write('b.json', [{ _sc_id_hash: 'b' }]);
    const mended = await terminal.run('failures retry flow.json');
    expect(parseLines(mended.stdout)).toMatchObject([{ _sc_id_hash: 'b' }, { _sc_id_hash: 'c' }]);
  });
});
