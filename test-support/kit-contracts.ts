// What each piece of the kit promises. A connector runs these against its real server.
//
// `table` stands for a table that is new and empty in each test, with the key `id` and the fields `name` and `qty`:
// `put(rows)` inserts or replaces as another program would, `remove(id)` deletes, and `rows()` reads, by `id`.
// `config()` gives the settings that name it.

import { builtIn } from '@millrace/processors';
import { runProcessor, TestContext } from '@millrace/processors/testing';
import { decodeChunk, inForm, MemoryState } from '@millrace/sdk';
import { describe, expect, test } from 'vitest';

const row = (id, qty = 1, name = 'tea') => ({ id, name, qty });
const upTo = (count, make = row) => Array.from({ length: count }, (_, at) => make(at + 1));

/** `table.refused()` makes the server refuse a `qty` of "many". */
export function storeContract(type, table) {
  const store = (input, config = {}, more = {}) =>
    runProcessor(builtIn.processors.get(type), {
      config: { ...table.config(), key: ['id'], ...config },
      input,
      ...more,
    });
  const ids = async () => (await table.rows()).map(({ id }) => id);

  describe(`${type} as a keyed store`, () => {
    test('inserts, updates and skips, with the records of a key in their order', async () => {
      expect((await store([row(1), row(2), row(2, 5)])).counters).toEqual({ inserted: 2, updated: 1, unchanged: 0 });
      const again = await store([row(1), row(2, 6), row(3), row(1, 7), row(1, 8)], {}, { batchSize: 4 });
      expect(again.counters).toEqual({ inserted: 1, updated: 3, unchanged: 1 });
      expect(await table.rows()).toEqual([row(1, 8), row(2, 6), row(3)]);
    });

    test('a merge keeps other fields, and a key that ends as it was is unchanged', async () => {
      await store([row(1), row(2)]);
      const { counters } = await store([{ id: 1, qty: 4 }, row(2, 9), row(2)]);
      expect(counters).toEqual({ inserted: 0, updated: 1, unchanged: 2 });
      expect(await table.rows()).toEqual([row(1, 4), row(2)]);
    });

    test('a number and the text that spells it are one key', async () => {
      await store([row(1)]);
      await store([row('1', 2)]);
      expect(await table.rows()).toMatchObject([{ qty: 2 }]);
    });

    test('names what is wrong with a key', async () => {
      await store([row(1)]);
      const input = [row(1), row(1, 2), { qty: 1 }, row(null), row(''), row([1]), row({ $ne: 1 }), row(2)];
      const { errors } = await store(input, { mode: 'insert' });
      const codes = ['duplicate_key', 'key_missing', 'key_missing', 'key_missing', 'key_not_scalar', 'key_not_scalar'];
      expect(errors.map(({ code }) => code)).toEqual(codes);
      expect(await table.rows()).toEqual([row(1), row(2)]);
    });

    test('a record that is refused fails alone, also among those of its key', async () => {
      await store([row(1)]);
      await table.refused();
      const { errors, output } = await store([row(1, 2), row(1, 'many'), row(2, 'many'), row(3)]);
      expect(output.failure).toEqual([row(1, 'many'), row(2, 'many')]);
      expect(errors).toMatchObject([{ code: 'write_refused' }, { code: 'write_refused' }]);
      expect(await table.rows()).toEqual([row(1, 2), row(3)]);
    });

    test('a removal deletes only if that is chosen', async () => {
      await store([row(1), row(2)]);
      const remove = (config) => store([{ id: 1 }, { id: 9 }], config, { attributes: { change: 'removed' } });
      expect((await remove()).errors).toMatchObject([{ code: 'record_removed' }, { code: 'record_removed' }]);
      expect((await remove({ onRemoved: 'delete' })).counters).toMatchObject({ deleted: 1, unchanged: 1 });
      expect(await ids()).toEqual([2]);
    });

    test('mirrors a run once no failure is held, with the keys from before a restart', async () => {
      await store(upTo(6));
      const state = new MemoryState();
      const mirror = (input, more) => store(input, { mirror: true }, { state, batchSize: 2, ...more });
      await mirror([row(1), row('2'), row(3)], { clean: false });
      expect(await ids()).toHaveLength(6);
      expect((await mirror([row(4), row(7)])).counters).toMatchObject({ deleted: 2 });
      expect((await ids()).map(Number)).toEqual([1, 2, 3, 4, 7]);
      await mirror([row(1), row(3), row(4)], { run: 2 });
      expect(await ids()).toEqual([1, 3, 4]);
      await mirror([row(1)], { run: 1 });
      expect(await ids()).toEqual([1, 3, 4]);
    });

    test('a mirror deletes over half only when it is told to', async () => {
      await store(upTo(5));
      const input = [row(1), row(2)];
      await expect(store(input, { mirror: true })).rejects.toMatchObject({
        code: 'mirror_deletes_too_many',
        message: expect.stringMatching(/3 of the 5 .* mirrorLimit to 60/),
      });
      expect(await ids()).toHaveLength(5);
      await store(input, { mirror: true, mirrorLimit: 60 });
      expect(await ids()).toEqual([1, 2]);
    });
  });
}

export function lookupContract(type, table) {
  async function withLookup(config, work) {
    const context = new TestContext({
      services: { it: { type, config: { ...table.config(), lookupValueField: 'name', ...config } } },
    });
    const service = await context.service('it');
    const find = async (fields, ...columns) =>
      (await service.by(fields)(columns)).map((it) => it && JSON.parse(it.json));
    await work(find, service, context).finally(() => context.close());
  }

  describe(`${type} as a lookup`, () => {
    test('matches keys in any spelling and of several fields, and nothing else', async () => {
      await table.put([row(1, 5, 'one'), row(2, 5, 'two')]);
      await withLookup({}, async (find, service) => {
        const keys = [2, '1', '01', 1.5, 'x', null, undefined, [1], new Map([['$gt', 0]]), 2];
        expect(await find(['id'], keys)).toEqual(['two', 'one', null, null, null, null, null, null, null, 'two']);
        expect(await find(['id', 'qty'], [1, 2], ['5', 6])).toEqual(['one', null]);
        expect(await service.by(['qty'])([[5]])).toEqual([{ json: '"one"', several: true }]);
      });
    });

    test.each([
      ['1h', ['old', null]],
      ['0s', ['new', 'new']],
    ])('an answer that is kept for %s', async (cacheFor, later) => {
      await table.put([row(1, 1, 'old')]);
      await withLookup({ cacheFor }, async (find) => {
        expect(await find(['id'], [1, 2])).toEqual(['old', null]);
        await table.put([row(1, 1, 'new'), row(2, 1, 'new')]);
        expect(await find(['id'], [1, 2])).toEqual(later);
      });
    });
  });
}

export function incrementalContract(type, table) {
  const read = async (config, more) => {
    const run = await runProcessor(builtIn.processors.get(type), { config: { ...table.config(), ...config }, ...more });
    return { ids: (run.output.success ?? []).map(({ id }) => id), positions: run.positions };
  };

  describe(`${type} as an incremental read`, () => {
    test.each([{}, { onlyNewBy: 'qty' }])('resumes behind any chunk, with %j', async (config) => {
      await table.put(upTo(2500));
      const { ids, positions } = await read(config);
      expect(ids).toEqual(upTo(2500, (id) => id));
      for (const position of positions)
        expect((await read(config, { position })).ids).toEqual(ids.slice(position.count));
    });

    test('each row comes in one run, also one that ties with the cursor or commits late', async () => {
      const state = new MemoryState();
      let previousPosition: unknown;
      const next = async (rows) => {
        await table.put(rows);
        const { ids, positions } = await read({ onlyNewBy: 'qty' }, { state, previousPosition });
        previousPosition = positions.at(-1);
        return ids;
      };
      expect(await next([row(5, 10), row(6, 20)])).toEqual([5, 6]);
      expect(await next([row(1, 20), row(2, 15), row(7, 20), row(3, 30)])).toEqual([2, 1, 7, 3]);
      expect(await next([])).toEqual([]);
      expect(await next([row(5, 40)])).toEqual([5]);
    });
  });
}

export function changesContract(type, table) {
  const source = inForm(builtIn.processors.get(type), false);
  /** Applies chunks to `copy` until it is done, and answers with the last position, as a crash would leave it. */
  async function follow(copy, position, isDone) {
    const config = source.config.parse(table.config());
    for await (const { onCommitted, ...chunk } of source.read(config, new TestContext({ position }))) {
      const { records } = await decodeChunk(source, chunk, config);
      for (const [index, text] of records.texts().entries()) {
        const { _id, id = _id, qty } = JSON.parse(text);
        if (records.attribute(index, 'change') === 'removed') copy.delete(id);
        else copy.set(id, qty);
      }
      onCommitted?.();
      if (isDone()) return JSON.parse(JSON.stringify(chunk.position));
    }
  }

  test(`${type} joins its snapshot to its stream with no gap, however it is interrupted`, async () => {
    await table.put(upTo(2500));
    const copy = new Map();
    let position = await follow(copy, undefined, () => true);
    await table.put([row(2, 2)]);
    position = await follow(copy, position, () => copy.size > 0);
    await table.put([row(1, 3), row(2400, 3), row(0, 3)]);
    await table.remove(3);
    await table.remove(2401);
    position = await follow(copy, position, () => copy.has(2500));
    await table.put([row(9000, 4)]);
    await follow(copy, position, () => copy.has(9000) && copy.has(0));
    expect([...copy].sort(([a], [b]) => a - b)).toEqual((await table.rows()).map(({ id, qty }) => [id, qty]));
  });
}
