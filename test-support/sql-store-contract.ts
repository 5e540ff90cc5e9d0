import { builtIn } from '@millrace/processors';
import { runProcessor, TestContext } from '@millrace/processors/testing';
import { Batch, StepBatch } from '@millrace/records/batch';
import { beforeEach, describe, expect, test } from 'vitest';
import { rowSpeller } from '../packages/processors/src/sql/values/from-cell.ts';
import { lookupContract, storeContract } from './kit-contracts.ts';
import { connectTo } from './sql-rig.ts';

/** What SqlStore and SqlLookupService must do on every database. `newUri` gives an empty one. */
export function sqlStoreContract(product, newUri) {
  describe('storing and looking up', () => {
    let db: Awaited<ReturnType<typeof connectTo>>;
    beforeEach(async () => {
      db = await connectTo(await newUri());
    });
    const sqlStore = builtIn.processors.get('SqlStore');
    const config = () => ({ uri: db.uri, table: 'teas' });
    const store = (input, settings = {}, more = {}) =>
      runProcessor(sqlStore, { config: { ...config(), key: ['id'], ...settings }, input, ...more });
    const codes = ({ errors }) => errors.map(({ code }) => code);
    const texts = async (list = '*') => {
      const { columns, rows } = await db.query(`select ${list} from teas order by 1`);
      return rows.map(rowSpeller(columns, db.dialect));
    };
    const rows = async (list) => (await texts(list)).map((text) => JSON.parse(text));
    const table = {
      config,
      rows: () => rows(),
      put: (given) => store(given),
      // The servers refuse text in a column for integers by themselves.
      refused: () =>
        product === 'sqlite' &&
        db.run(
          ...['insert', 'update'].map(
            (verb) =>
              `create trigger on_${verb} before ${verb} on teas when new.qty = 'many' begin select raise(abort, 'no number'); end`,
          ),
        ),
    };
    storeContract('SqlStore', table);
    lookupContract('SqlLookupService', table);

    test('creates a table that keeps each value, and finds it unchanged by either way of writing', async () => {
      const record =
        '{"id":9007199254740993,"note":"a\\t\\\\\\"b\\n","sum":{"$numberDecimal":"19.90"},"rate":0.1,"tags":["x",{"n":1}],"bytes":{"$binary":{"base64":"AP8=","subType":"00"}},"none":null}';
      const timed = record.replace(/}$/, ',"at":{"$date":"2026-03-29T01:30:00.120Z"},"on":true}');
      await store([timed]);
      expect(await texts('id, note, sum, rate, tags, bytes, none')).toEqual([record]);
      expect((await db.table('teas')).primaryKey).toEqual(['id']);
      for (const mode of ['merge', 'insert'])
        expect((await store([timed], { mode })).counters).toEqual({ inserted: 0, updated: 0, unchanged: 1 });
      expect((await store([timed.replace('a\\t', 'A\\t')])).counters).toMatchObject({ updated: 1 });
    });

    test('keeps defaults and generated columns working, and matches columns in any letter case', async () => {
      await db.run(
        `create table teas (id int primary key, qty int not null, shelf int default 7, note text, twice int generated always as (qty * 2) stored)`,
      );
      await store([{ ID: 1, Qty: 2, note: 'old', twice: 0 }], { key: ['ID'] });
      await store([{ id: 1, note: 'new' }]);
      expect(await rows()).toEqual([{ id: 1, qty: 2, shelf: 7, note: 'new', twice: 4 }]);
      await store([{ id: 1, qty: 3 }], { mode: 'replace' });
      expect(await rows()).toEqual([{ id: 1, qty: 3, shelf: 7, note: null, twice: 6 }]);
    });

    test('a field with no column or a broken constraint fails its record alone', async () => {
      await db.run('create table teas (id int primary key, code int unique, check (id > 0))');
      const input = [{ id: 1, code: 1 }, { id: 2, code: 1 }, { id: -3 }, { id: 4, 'x"; --': 'odd' }, { id: 5 }];
      expect(codes(await store(input))).toEqual(['duplicate_key', 'write_refused', 'sql_no_column']);
      await store([input[3]], { addColumns: true });
      db = await connectTo(db.uri);
      expect(await rows()).toMatchObject([{ id: 1 }, input[3], { id: 5 }]);
    });

    test.runIf(product === 'postgres')(
      'writes through a view, and keeps an identity that is always generated',
      async () => {
        await db.run(
          'create table teas (id int generated always as identity primary key, name text)',
          'create view shown as select * from teas',
        );
        await store([{ name: 'Assam' }], { table: 'shown', key: [] });
        await store([
          { id: 1, name: 'Mint' },
          { id: 7, name: 'Rose' },
        ]);
        expect(await rows()).toEqual([
          { id: 1, name: 'Mint' },
          { id: 7, name: 'Rose' },
        ]);
      },
    );

    test('a deep merge goes into JSON', async () => {
      await store([{ id: 1, facts: { a: 1 } }]);
      await store([{ id: 1, facts: { b: 2 } }], { mode: 'deep' });
      expect(await rows()).toEqual([{ id: 1, facts: { a: 1, b: 2 } }]);
    });

    test('with no key, a batch that is repeated after a crash adds nothing twice', async () => {
      await db.run('create table teas (n int, check (n > 0))');
      const [settings, context] = [sqlStore.config.parse(config()), new TestContext()];
      for (const delivery of ['first', 'first', 'second']) {
        const step = await sqlStore.start(settings, context);
        const batch = new StepBatch(Batch.of([{ n: 1 }, { n: 0 }, { n: 1 }]), { base: 'b', delivery });
        await step.onBatch(batch, () => {});
        expect(batch.map((index) => batch.hasFailed(index))).toEqual([false, true, false]);
        if (delivery === 'second') await step.onRunEnd(batch, () => {}, { clean: true });
        await step.close();
      }
      expect(await rows()).toHaveLength(4);
      expect((await db.query('select * from millrace_receipts')).rows).toEqual([]);
    });

    test.each(['primary key', ''])('writers of the same keys lose nothing, with the key as "%s"', async (index) => {
      await db.run(`create table teas (id int ${index}, a int, b int, c int)`);
      const write = (field) =>
        store(
          Array.from({ length: 30 }, (_, id) => ({ id, [field]: 1 })),
          {},
          { batchSize: 10 },
        ).then(
          (run) => expect(run.errors).toEqual([]),
          // The engine retries a deadlock.
          (error) => (error.passing ? write(field) : Promise.reject(error)),
        );
      await Promise.all(['a', 'b', 'c'].map(write));
      expect(await rows()).toEqual(Array.from({ length: 30 }, (_, id) => ({ id, a: 1, b: 1, c: 1 })));
    });

    test('a mirror keeps a key that the table spells in its own way', async () => {
      const day = { $date: '2026-01-31T00:00:00Z' };
      const name = { sqlite: 'text collate nocase', postgres: 'char(9)' }[product] ?? 'varchar(9)';
      await db.run(
        `create table teas (qty int, name ${name}, day date, price decimal(6,2), primary key (name, day, price))`,
      );
      const settings = { key: ['name', 'day', 'price'], mirror: true };
      const row = (qty, name) => ({ qty, name, day, price: 1.5 });
      await store([row(1, 'Rose'), row(2, 'Mint'), row(3, 'Gone')], settings);
      const [rose, again] = product === 'postgres' ? ['Rose', 'Rose '] : ['rose', 'ROSE'];
      await store([row(4, rose), row(2, 'Mint')], settings);
      expect(await rows('qty')).toEqual([{ qty: 2 }, { qty: 4 }]);
      await store([row(5, rose), row(2, 'Mint'), row(6, again)], settings);
      expect(await rows('qty')).toEqual([{ qty: 2 }, { qty: 6 }]);
    });

    test('a mirror deletes rows that refer to one another', async () => {
      await db.run('create table teas (id int primary key, blend int, foreign key (blend) references teas (id))');
      await store([{ id: 1 }, { id: 2, blend: 1 }, { id: 3, blend: 2 }, { id: 4 }]);
      await store([{ id: 4 }], { mirror: true, mirrorLimit: 100 });
      expect(await rows('id')).toEqual([{ id: 4 }]);
    });

    test('a time with microseconds gets a column for times', async () => {
      await store([{ id: 1, at: '2026-03-29T01:30:00.120001Z' }]);
      expect((await db.table('teas')).columns[1]?.type).toMatch(/time/);
    });

    test('the preview shows the statements, and writes nothing', async () => {
      const batch = new StepBatch(Batch.of([{ id: 1, name: 'Assam' }, { name: 'none' }]), { base: 'b', delivery: 'd' });
      const { text } = await sqlStore.preview(batch, sqlStore.config.parse({ ...config(), key: ['id'] }));
      expect(text).toMatch(
        /^create table if not exists .teas.*update .*insert into .teas.*-- {"id":1,"name":"Assam"}\n$/s,
      );
      expect([batch.hasFailed(1), await db.describe('teas')]).toEqual([true, undefined]);
    });
  });
}
