import { setTimeout as sleep } from 'node:timers/promises';
import { isHeldQueue } from '@millrace/flow';
import { expect, test } from 'vitest';
import { RandomFlow, seeded } from '../../../../../test-support/random-flow.ts';
import { Rig, upTo } from '../../../../../test-support/rig.ts';

const SEEDS = Number(process.env.MILLRACE_FAULT_SEEDS ?? 12);
const REFUSALS = ['settings_changed'];

/** Does to a flow what people do: stops, edits, retries, replays, drops and reruns, at any moment. */
class Operator {
  /** The numbers that fail until they are fixed. */
  broken = new Set();
  /** Set once a record has been given up, until a new run brings it again. */
  owesRerun = false;
  done = [];

  constructor(flow, random) {
    Object.assign(this, { flow, random, rig: new Rig() });
    for (const _ of upTo(1 + random(5))) this.broken.add(random(40));
    this.rig.gate = (batch, name) => {
      RandomFlow.gate(batch, name);
      if (name.startsWith('pass'))
        batch.each((at) => this.broken.has(batch.get(at, ['n'])) && batch.fail(at, 'bad', 'Bad.'));
      return sleep(1);
    };
  }

  pick(list) {
    return list[this.random(list.length)];
  }

  async heldQueues() {
    return [...(await this.rig.flow.ledger()).queues.keys()].filter(isHeldQueue);
  }

  async someFailures() {
    const queue = this.pick(await this.heldQueues());
    const page = queue && (await this.rig.flow.page(queue, { offset: 0, limit: 100 }));
    return [queue ? [queue] : [], { keys: (page?.records ?? []).filter(() => this.random(2)).map(({ key }) => key) }];
  }

  load() {
    return this.rig.load(...this.flow.withLimit(5 + this.random(40)));
  }

  actions = {
    fix: () => this.broken.delete(this.pick([...this.broken])),
    stop: () => this.rig.flow.stop(),
    start: () => this.rig.flow.start(),
    restart: () => this.rig.restart(),
    fresh: () => this.rig.flow.start({ fresh: true }),
    retry: async () => this.rig.flow.retry(...(await this.someFailures())),
    replay: () =>
      this.rig.flow.replay(
        this.pick(Object.keys(this.flow.processors)),
        this.pick([{ outcome: 'failed' }, { outcome: 'queued' }, { where: `n = ${this.random(40)}` }]),
      ),
    drop: async () => {
      const { dropped } = await this.rig.flow.drop(...(await this.someFailures()));
      this.owesRerun ||= dropped > 0;
    },
    edit: () => {
      const totals = this.pick(Object.values(this.flow.processors).filter(({ type }) => type === 'Collect'));
      if (totals) totals.config = { ...totals.config, max: totals.config.max ? undefined : ['n'] };
      return this.load();
    },
  };

  async act(name) {
    this.done.push(name);
    try {
      await this.actions[name]();
    } catch (error) {
      if (!REFUSALS.includes(error.code)) throw error;
      this.owesRerun = true;
    }
  }

  /** Waits for the run's end. One that refuses to end is run again, as its message says. */
  async toEnd() {
    for (;;) {
      const isOver = ({ state, processors }) =>
        state !== 'running' || Object.values(processors).some((it) => it.state === 'retrying');
      const { state, processors } = await this.rig.until(isOver);
      if (state === 'finished') return;
      if (state === 'stopped') await this.act('start');
      else if ((await this.rig.flow.ledger()).run.state === 'reopened') await this.act('fresh');
      expect(
        Object.values(processors)
          .flatMap(({ notices }) => notices)
          .filter(({ severity, code }) => severity === 'error' && !REFUSALS.includes(code)),
      ).toEqual([]);
      await sleep(5);
    }
  }

  /** Fixes all, and follows the product's advice until nothing is held. */
  async finish() {
    this.broken.clear();
    await this.toEnd();
    await this.rig.flow.retry(await this.heldQueues()).catch(({ code }) => expect(REFUSALS).toContain(code));
    await this.toEnd();
    const left = await this.rig.held();
    // What is held for coming too late to a keyed store must make no difference there.
    const isHarmless = (await this.heldQueues()).every((queue) => queue.startsWith('store'));
    if (left.length > 0 && isHarmless) await this.rig.flow.drop(await this.heldQueues());
    else if (left.length > 0) this.owesRerun = true;
    await this.toEnd();
    if (this.owesRerun) await this.act('start');
    await this.toEnd();
  }
}

test.each(upTo(SEEDS))(
  'random flow %i gives the outputs of an undisturbed run, whatever is done to it',
  async (seed) => {
    const random = seeded(seed + 900);
    const flow = new RandomFlow(random, 3 + random(4), { isRepeatable: true });
    const operator = new Operator(flow, random);
    const { rig } = operator;
    await operator.load();
    await rig.flow.start();
    const names = ['fix', 'fix', 'retry', 'retry', 'replay', 'replay', 'replay', ...Object.keys(operator.actions)];
    for (const _ of upTo(10)) {
      await (random(3) ? sleep(random(40)) : operator.toEnd());
      await operator.act(operator.pick(names));
    }
    await operator.finish();
    const story = operator.done.join();
    expect(await rig.held(), story).toEqual([]);
    expect(flow.outputsIn(rig.folder), story).toEqual({ written: flow.written, sums: flow.sums });
    expect(flow.storedIn(rig), story).toEqual(flow.stored);
  },
);
