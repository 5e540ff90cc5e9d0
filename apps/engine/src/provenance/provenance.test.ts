import { readdirSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { gate, keep, merge, numbers, Rig, upTo } from '../../../../test-support/rig.ts';

describe('a story', () => {
  test('has the record before and after each step, also across queues', async () => {
    const rig = new Rig();
    const omit = { type: 'Omit', config: { fields: ['note'] } };
    await rig.load({ read: numbers(20, 10, { fields: { note: 'x' } }), tag: merge({ tag: 'a' }), omit, keep: keep() }, [
      'read>tag',
      'tag>omit',
      'omit>keep',
    ]);
    await rig.flow.start({ processors: ['read', 'tag'] });
    await rig.until(({ queued }) => queued === 20);
    expect(await rig.story('n=12')).toMatchObject({ outcome: 'queued', processor: 'tag' });
    await rig.flow.start();
    await rig.finished();
    const story = await rig.story('n=12');
    expect(story).toMatchObject({ outcome: 'delivered', record: '{"n":12,"tag":"a"}', expired: false });
    expect(
      story.steps.map(({ previous, processor, event, before, after }) => [previous, processor, event, before, after]),
    ).toEqual([
      [undefined, 'read', 'received', undefined, '{"n":12,"note":"x"}'],
      [0, 'tag', 'modified', '{"n":12,"note":"x"}', '{"n":12,"note":"x","tag":"a"}'],
      [1, 'omit', 'modified', '{"n":12,"note":"x","tag":"a"}', '{"n":12,"tag":"a"}'],
      [2, 'keep', 'sent', '{"n":12,"tag":"a"}', '{"n":12,"tag":"a"}'],
    ]);
  });

  test('is found by a value that an edit inside an object set, or removed', async () => {
    const rig = new Rig();
    const read = numbers(1, 1, { fields: { who: { mail: 'gone' } } });
    const omit = { type: 'Omit', config: { fields: ['who.mail'] } };
    await rig.run({ read, tag: merge({ who: { rank: 'fresh' } }), omit, keep: keep() }, [
      'read>tag',
      'tag>omit',
      'omit>keep',
    ]);
    for (const where of ['who.rank=fresh', 'fresh', 'who.mail=gone']) {
      expect((await rig.story(where)).steps.map(({ after }) => JSON.parse(after).who)).toEqual([
        { mail: 'gone' },
        { mail: 'gone', rank: 'fresh' },
        { rank: 'fresh' },
        { rank: 'fresh' },
      ]);
    }
  });

  test('says that a record was discarded', async () => {
    const rig = new Rig();
    await rig.run({ read: numbers(4), parity: { type: 'Parity', discard: ['odd'] }, keep: keep() }, [
      'read>parity',
      'parity:even>keep',
    ]);
    const story = await rig.story('n=3');
    expect(story.outcome).toBe('discarded');
    expect(story.steps.at(-1)).toMatchObject({ event: 'routed', relationship: 'odd', discarded: true });
    expect((await rig.search({ outcome: 'delivered' })).map(({ record }) => record)).toEqual(['{"n":2}', '{"n":0}']);
  });

  test('leads across a split and a merge, both ways', async () => {
    const rig = new Rig();
    const processors = { read: numbers(30), halves: { type: 'Halves' }, sum: { type: 'Sum' }, keep: keep() };
    await rig.run(processors, ['read>halves', 'halves>sum', 'sum>keep']);
    const total = await rig.story('sum=870');
    expect(total.parents.total).toBe(60);
    expect(total.parents.records[3]).toMatchObject({ processor: 'sum', record: '{"n":1,"half":"b"}' });
    const half = await rig.engine.story('flow', rig.file, total.parents.records[3].id);
    expect(half.children).toEqual({ total: 1, records: [{ id: total.id, processor: 'sum', record: '{"sum":870}' }] });
    const whole = await rig.engine.story('flow', rig.file, half.parents.records[0].id);
    expect(whole).toMatchObject({ record: '{"n":1}', outcome: 'transformed', children: { total: 2 } });
  });
});

describe('a search', () => {
  test('goes on after a hit, even when newer records have come since', async () => {
    const rig = new Rig();
    await rig.run({ read: numbers(25, 10), keep: keep() }, ['read>keep']);
    const page = (after) => rig.engine.search(new Map([['flow', rig.file]]), {}, 13, after);
    const first = await page(undefined);
    await rig.flow.start();
    await rig.finished();
    const second = await page(first.hits.at(-1).id);
    expect([first.more, second.more]).toEqual([true, false]);
    expect([...first.hits, ...second.hits].map(({ record }) => JSON.parse(record).n)).toEqual(upTo(25).reverse());
  });

  test("tells each hit's run, and keeps to one", async () => {
    const rig = new Rig();
    await rig.run({ read: numbers(2), keep: keep() }, ['read>keep']);
    await rig.flow.start();
    await rig.finished();
    const runs = async (criteria) => (await rig.search(criteria)).map(({ run }) => run);
    expect(await runs({ where: 'n=1' })).toEqual([2, 1]);
    expect(await runs({ where: 'n=1', run: 1 })).toEqual([1]);
    expect(await runs({ run: 2 })).toEqual([2, 2]);
    expect(await runs({ run: 3 })).toEqual([]);
  });

  test('for a range does not take a value that jumped over it', async () => {
    const rig = new Rig();
    await rig.run({ read: numbers(3), jump: merge({ n: 50 }), keep: keep() }, ['read>jump', 'jump>keep']);
    expect(await rig.search({ where: 'n > 40' })).toHaveLength(3);
    expect(await rig.search({ where: 'n > 1 and n < 40' })).toHaveLength(1);
  });

  const lines = [
    '{"id":9007199254740993,"price":1.50,"who":{"name":"Zo\\u00eb"},"items":[{"sku":"A"},{"sku":"B"}],"gone":"soon"}',
    '{"id":9007199254740992,"price":15,"code":"15","url":"http:\\/\\/a.example\\/?q=1","at":{"$date":"2026-05-01T10:00:00Z"}}',
    '{"id": 3, "price": 150.00, "tags": ["x", 7], "Order No": null, "ok": true}',
  ];
  test.each([
    ['id=9007199254740993', [0]],
    ['price = 1.5', [0]],
    ['price=15', [1]],
    ['15', [1]],
    ['price=150', [2]],
    ['tags=7', [2]],
    ['tags.1=7', [2]],
    ['qty=150', []],
    ['price="15"', []],
    ['code="15"', [1]],
    ['Zoë', [0]],
    ['/who/name=Zoë', [0]],
    ['items.sku=B', [0]],
    ['items.0.sku=B', []],
    ['gone=soon', [0]],
    ['added=later', [2, 1, 0]],
    ['later', [2, 1, 0]],
    ['http://a.example/?q=1', [1]],
    ['at=2026-05-01T10:00:00Z', [1]],
    ['Order No=null', [2]],
    ['ok=true', [2]],
    ['file.line=2', [1]],
    ['price', []],
    ['at = 2026-05-01T10:00:00.000Z', [1]],
    ['2026-05-01T12:00:00+02:00', [1]],
    ['at > 2026-05-01', [1]],
    ['at >= 2026-05-01 10:00 and at < 2026-05-01T10:00:01Z', [1]],
    ['at < 2026-05-01', []],
    ['price > 15', [2]],
    ['price>=15', [2, 1]],
    ['price < 2', [0]],
    ['price != 15', [2, 0]],
    ['id > 9007199254740992', [0]],
    ['code > 9', [1]],
    ['code > "9"', []],
    ['who.name > Y', [0]],
    ['who.name > 1', []],
    ['tags > 6', [2]],
    ['file.line > 1', [2, 1]],
    ['price > 1.5 and price < 150', [1]],
    ['price > 1 AND ok = true', [2]],
    ['gone = soon and added = later', [0]],
    ['Zoë and later', [0]],
    ['Zoë and 15', []],
    ['price = 15 or price > 100 and ok = true', [2, 1]],
    ['gone = soon and later', []],
    ['gone = soon and "later"', [0]],
    [['price > 1', 'price = 15 or id = 3', 'ok = true'], [2]],
  ])('for %s finds what had that value at any step', async (where, expected) => {
    const rig = new Rig();
    writeFileSync(path.join(rig.folder, 'in.jsonl'), `${lines.join('\n')}\n`);
    const read = { type: 'ReadFile', config: { path: 'in.jsonl' } };
    const omit = { type: 'Omit', config: { fields: ['gone', 'added'] } };
    await rig.run({ read, add: merge({ added: 'later' }), omit, keep: keep() }, ['read>add', 'add>omit', 'omit>keep']);
    expect((await rig.search({ where })).map(({ id }) => Number(id.split('.')[1]))).toEqual(expected);
  });
});

describe('history', () => {
  const sizeOf = (folder) =>
    readdirSync(folder, { recursive: true }).reduce((sum, name) => sum + statSync(path.join(folder, name)).size, 0);

  test('stays near its cap, and keeps what is held or queued', async () => {
    const cap = 256 * 1024;
    const rig = new Rig({ bytes: cap, ms: 86_400_000 });
    rig.gate = (batch) =>
      batch.each((at) => {
        const n = batch.get(at, ['n']);
        batch.set(at, ['noise'], Math.random().toString(36));
        if (n === 5) batch.fail(at, 'picky', 'Not this one.');
      });
    const flow = [
      { read: numbers(100_000, 500), tag: merge({ tag: 1 }), gate: gate(), keep: keep() },
      ['read>tag', 'tag>gate', 'gate>keep'],
    ];
    await rig.run(...flow);
    await rig.engine.trimHistory();
    expect(sizeOf(path.join(rig.folder, 'data', 'log'))).toBeLessThan(cap * 1.25);
    expect(await rig.search({ where: 'n=600' })).toEqual([]);
    expect((await rig.engine.search(new Map([['flow', rig.file]]), {}, 1)).expiredBefore).toBeDefined();

    expect(await rig.story('n=5')).toMatchObject({
      outcome: 'failed',
      expired: true,
      steps: [{ processor: 'gate', event: 'failed', after: '{"n":5,"tag":1}', attributes: { 'error.code': 'picky' } }],
    });

    rig.gate = () => {};
    await rig.flow.retry(['gate!']);
    await rig.finished();
    expect(rig.kept.keep.at(-1)).toEqual({ n: 5, tag: 1 });
    expect(await rig.story('n=5')).toMatchObject({ outcome: 'delivered', expired: true });
  });

  test('that is too old is deleted, but never from under a queue', async () => {
    const rig = new Rig({ bytes: 2 ** 30, ms: -1000 });
    await rig.load({ read: numbers(300), keep: keep() }, ['read>keep']);
    await rig.flow.start({ processors: ['read'] });
    await rig.until(({ queued }) => queued === 300);
    await rig.engine.trimHistory();
    await rig.flow.start();
    await rig.finished();
    expect(rig.numbers()).toEqual(upTo(300));
    await rig.engine.trimHistory();
    expect(await rig.search({})).toEqual([]);
    expect(await rig.flow.storage.log.segments()).toEqual([]);
  });
});
