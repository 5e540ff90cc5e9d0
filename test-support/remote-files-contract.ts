import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonLines, parseLines, Terminal } from './cli.ts';
import { eventually } from './eventually.ts';

const MB = 2 ** 20;
const orders = (count, tag = 'a') =>
  jsonLines(Array.from({ length: count }, (_, n) => ({ n, tag, note: randomBytes(500).toString('hex') })));
const LARGE = orders(24_000);

export function remoteTerminal(place) {
  const terminal = new Terminal();
  const step = (type, config) => ({
    type,
    config: config.path.includes('://') ? { ...place.settings, ...config } : config,
  });
  return Object.assign(terminal, {
    copy: (from, to, between = {}) =>
      terminal.chain({ read: step('ReadFile', from), ...between, write: step('WriteFile', to) }),
    async finish(command = 'run flow.json') {
      const { status, stdout, stderr } = await terminal.run(command);
      expect(status, stderr).toBe(0);
      return stdout;
    },
    drafts: () =>
      readdirSync(terminal.path('.millrace'), { recursive: true }).filter((name) => /\.(partial|upload)$/.test(name)),
  });
}

/**
 * What the command line must do with any kind of server. `newPlace` gives an empty one behind a faulty link, with ways
 * to put, get and name its files that do not pass through the product, and to count what unfinished uploads have left.
 */
export function remoteFilesContract(newPlace) {
  async function setUp() {
    const place = await newPlace();
    return { ...place, terminal: remoteTerminal(place) };
  }

  test('odd names are read and written as they are', async () => {
    const { url, put, names, terminal } = await setUp();
    const odd = ['a b', 'a+b', 'é ü 茶', 'a%20b', 'a&b=c', 'a#b?c', "a'(b)", ' a ', '<a>'];
    for (const name of odd) await put(`in/${name}.csv`, `n\n${name}\n`);
    terminal.copy({ path: `${url}/in/` }, { path: '-' });
    expect(
      parseLines(await terminal.finish())
        .map(({ n }) => n)
        .sort(),
    ).toEqual(odd.toSorted());
    terminal.copy({ path: `${url}/in/a%20b.csv` }, { path: `${url}/out + é/\${n} #1.csv` });
    await terminal.finish();
    expect(await names('out + é')).toEqual(['a%2520b #1.csv']);
  });

  test('a folder of more than 1,000 files is read whole and in order', async () => {
    const { url, put, terminal } = await setUp();
    const all = Array.from({ length: 1100 }, (_, n) => n + 1000);
    for (let at = 0; at < all.length; at += 50)
      await Promise.all(all.slice(at, at + 50).map((n) => put(`in/${n}.jsonl`, `{"n":${n}}`)));
    terminal.copy({ path: `${url}/in/*.jsonl` }, { path: '-' });
    expect(parseLines(await terminal.finish()).map(({ n }) => n)).toEqual(all);
  });

  test.each(['down', 'up'])('an outage while data goes %s changes nothing', async (way) => {
    const { url, put, get, link, leftovers, terminal } = await setUp();
    await put('in.jsonl', LARGE);
    terminal.copy({ path: `${url}/in.jsonl` }, { path: `${url}/out.jsonl` });
    const stalled = link.stallAfter(way, 12 * MB);
    const { output, ended } = terminal.start('run flow.json');
    await stalled;
    link.cut();
    await eventually(() => output.stderr.includes('remote_unreachable'));
    link.mend();
    expect(await ended).toMatchObject({ status: 0 });
    expect([`${await get('out.jsonl')}` === LARGE, await leftovers('out.jsonl'), terminal.drafts()]).toEqual([
      true,
      0,
      [],
    ]);
  });

  test.each(['SIGKILL', 'SIGINT'])(
    'after %s in an upload the old file stays, and nothing is left behind',
    async (signal) => {
      const { url, put, get, link, leftovers, terminal } = await setUp();
      await put('out.jsonl', 'old');
      terminal.write('in.jsonl', LARGE);
      terminal.copy({ path: 'in.jsonl' }, { path: `${url}/out.jsonl` });
      const stalled = link.stallAfter('up', 12 * MB);
      const { child, ended } = terminal.start('run flow.json');
      await stalled;
      child.kill(signal);
      await ended;
      link.cut();
      link.mend();
      expect([`${await get('out.jsonl')}`, await leftovers('out.jsonl')]).toEqual(['old', 1]);
      await terminal.finish();
      expect([`${await get('out.jsonl')}` === LARGE, await leftovers('out.jsonl'), terminal.drafts()]).toEqual([
        true,
        0,
        [],
      ]);
    },
  );

  test('a stop in an upload removes what was sent', async () => {
    const { url, link, leftovers, terminal } = await setUp();
    terminal.write('in.jsonl', LARGE);
    terminal.copy({ path: 'in.jsonl' }, { path: `${url}/out.jsonl` });
    link.bytesPerMs = 4000;
    const { child, ended } = terminal.start('run flow.json');
    await eventually(() => link.bytes.up > MB / 2);
    child.kill('SIGINT');
    await ended;
    expect([link.bytes.up < LARGE.length, await leftovers('out.jsonl')]).toEqual([true, 0]);
  });

  test('starting over after a kill removes the upload and the rolled files', async () => {
    const { url, names, link, leftovers, terminal } = await setUp();
    terminal.write('in.jsonl', LARGE);
    terminal.copy({ path: 'in.jsonl' }, { path: `${url}/out/a.jsonl`, mode: 'roll', rollRecords: 9000 });
    const stalled = link.stallAfter('up', 13 * MB);
    const { child, ended } = terminal.start('run flow.json');
    await stalled;
    child.kill('SIGKILL');
    await ended;
    link.cut();
    link.mend();
    terminal.write('in.jsonl', '{"n":1}\n');
    await terminal.finish('run flow.json --fresh');
    expect([await names('out'), await leftovers('out/a-000002.jsonl'), terminal.drafts()]).toEqual([
      ['a-000001.jsonl'],
      0,
      [],
    ]);
  });

  test('a file that is replaced while it is read gives the old records or the new ones, and never a mix', async () => {
    const { url, put, link, terminal } = await setUp();
    const other = orders(24_000, 'b');
    await put('in.jsonl', LARGE);
    terminal.copy({ path: `${url}/in.jsonl` }, { path: 'out.jsonl' });
    const stalled = link.stallAfter('down', 2 * MB);
    const { ended } = terminal.start('run flow.json');
    await stalled;
    await put('in.jsonl', other);
    link.mend();
    expect(await ended).toMatchObject({ status: 0 });
    expect([LARGE, other].includes(terminal.read('out.jsonl'))).toBe(true);
  });

  test.each(['parquet', 'xlsx'])('%s is read by ranges, also through an outage', async (format) => {
    const { url, get, link, terminal } = await setUp();
    const text = orders(5000);
    terminal.write('in.jsonl', text);
    terminal.copy({ path: 'in.jsonl' }, { path: `${url}/a.${format}` });
    await terminal.finish();
    const { length } = await get(`a.${format}`);
    terminal.copy({ path: `${url}/a.${format}` }, { path: 'out.jsonl' });
    const stalled = link.stallAfter('down', length / 2);
    const { output, ended } = terminal.start('run flow.json');
    await stalled;
    link.cut();
    await eventually(() => /\[\w+\]/.test(output.stderr));
    link.mend();
    expect(await ended).toMatchObject({ status: 0 });
    expect(terminal.read('out.jsonl') === text).toBe(true);
    expect(link.bytes.down).toBeLessThan(4 * length);
  });

  test('an output waits for held failures, and a run over the corrected input takes their place', async () => {
    const { url, put, get, terminal } = await setUp();
    await put('out.csv', 'old');
    await put('in.csv', 'n\n1\nx\n');
    terminal.copy({ path: `${url}/in.csv`, types: { n: 'integer' } }, { path: `${url}/out.csv` });
    expect(await terminal.run('run flow.json')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('output_waits'),
    });
    expect(`${await get('out.csv')}`).toBe('old');
    await put('in.csv', 'n\n1\n22\n');
    await terminal.finish();
    expect([`${await get('out.csv')}`, await terminal.finish('failures export flow.json')]).toEqual(['n\n1\n22\n', '']);
    await put('in.csv', 'n\n5\nxyz\n');
    await terminal.run('run flow.json');
    await terminal.finish('failures drop flow.json');
    expect([`${await get('out.csv')}`, terminal.drafts()]).toEqual(['n\n5\n', []]);
  });

  test('files that were read are moved or deleted, and a new delivery under an old name is read too', async () => {
    const { url, put, get, names, terminal } = await setUp();
    const read = { path: `${url}/in/**/*.csv`, settleTime: '50ms' };
    terminal.copy({ ...read, afterReading: 'move', moveTo: `${url}/in/done` }, { path: `${url}/out/a.csv` });
    for (const night of [1, 1, 2]) {
      await put('in/x/a + é.csv', `n\n${night}\n`);
      await terminal.finish();
    }
    await terminal.finish();
    expect([await names('in/done/x'), `${await get('in/done/x/a + é-3.csv')}`]).toEqual([
      ['a + é-2.csv', 'a + é-3.csv', 'a + é.csv'],
      'n\n2\n',
    ]);
    expect(await names('out')).toEqual(['a-000001.csv', 'a-000002.csv', 'a-000003.csv']);
    terminal.copy({ ...read, afterReading: 'delete' }, { path: '-' });
    expect([parseLines(await terminal.finish()).length, await names('in/done/x')]).toEqual([3, []]);
  });

  test.each([true, false])(
    'a rolled file that was refused follows the corrected path (on the server: %s)',
    async (isThere) => {
      const { url, put, get, names, link, terminal } = await setUp();
      const from = { path: 'in', afterReading: 'delete', settleTime: '50ms' };
      terminal.write('in/a.jsonl', `${LARGE}{"late":1}\n`);
      terminal.copy(from, { path: `${url}/wrong/a.csv`, mode: 'roll' });
      const stalled = link.stallAfter('up', 2 * MB);
      const { ended } = terminal.start('run flow.json');
      await stalled;
      await put('wrong/a-000001.csv', 'theirs');
      link.mend();
      expect((await ended).stderr).toContain('[file_exists]');
      await put('right/a-000001.csv', 'older');
      terminal.write('right/a-000001.csv', 'older');
      terminal.copy(from, { path: `${isThere ? url : '.'}/right/a.csv`, mode: 'roll' });
      await terminal.finish('run flow.json --fresh');
      const rows = (isThere ? `${await get('right/a-000002.csv')}` : terminal.read('right/a-000002.csv')).split('\n');
      expect([rows[0], rows.length, rows.at(-2)]).toEqual(['n,tag,note,late', 24_003, ',,,1']);
      expect([await names('wrong'), terminal.drafts()]).toEqual([['a-000001.csv'], []]);
    },
  );

  test('a rolled file does not take the place of one that another has made meanwhile', async () => {
    const { url, put, get, link, leftovers, terminal } = await setUp();
    terminal.write('in.jsonl', LARGE);
    terminal.copy({ path: 'in.jsonl' }, { path: `${url}/a.jsonl`, mode: 'roll' });
    const stalled = link.stallAfter('up', 2 * MB);
    const { ended } = terminal.start('run flow.json');
    await stalled;
    await put('a-000001.jsonl', 'theirs');
    link.mend();
    expect((await ended).stderr).toContain('[file_exists]');
    expect([`${await get('a-000001.jsonl')}`, await leftovers('a-000001.jsonl')]).toEqual(['theirs', 0]);
  });
}
