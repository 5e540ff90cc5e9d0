import { setTimeout as sleep } from 'node:timers/promises';
import { unpackRows } from '@millrace/records/layout';
import { expect, test } from 'vitest';
import { FaultyMachine, workerCrash } from '../../../../test-support/faulty-machine.ts';
import { RandomFlow, seeded } from '../../../../test-support/random-flow.ts';
import { Rig, upTo } from '../../../../test-support/rig.ts';

const SEEDS = Number(process.env.MILLRACE_FAULT_SEEDS ?? 8);
const FAULTS = ['crash', 'powerCut', 'powerCut', 'diskFull', 'workerCrash', 'apply', 'stop'];
const STEPS = [
  ...['task', 'write', 'sync', 'transaction', 'rename'].flatMap((name) => [`before ${name}`, `after ${name}`]),
  'amid write',
];
const POISON = 13;

/** Runs a flow to its end, as an operator would who restarts what has died and retries what is held. */
async function endure(flow, random, faultAt, { hasPoison = false } = {}) {
  const rig = new Rig();
  const machine = new FaultyMachine(rig, random);
  const ids = Object.keys(flow.processors);
  const chores = [];
  let isPoisonous = hasPoison;
  rig.gate = (batch, name) => {
    if (isPoisonous && name.startsWith('pass') && batch.column(['n']).includes(POISON)) throw workerCrash();
    RandomFlow.gate(batch, name);
  };
  await rig.load(...flow.withLimit(20));
  machine.faultAt = (step) => {
    const fault = faultAt(step);
    if (fault === 'apply') chores.push(() => rig.load(...flow.withLimit(1 + random(40))));
    if (fault === 'stop') chores.push(() => rig.flow.stop(random(3) ? [ids[random(ids.length)]] : undefined));
    return fault;
  };

  const attend = async () => {
    await chores.shift()?.();
    await sleep(3);
    const { state, held, processors } = await rig.flow.status();
    const { run, queues } = await rig.flow.ledger();
    const states = Object.values(processors).map((it) => it.state);
    if (run?.state === 'ended' && held === 0) return true;
    if (run?.state === 'ended') {
      isPoisonous = false;
      await rig.flow.retry([...queues.keys()]);
    } else if (state === 'stopped' || states.includes('stopped')) await rig.flow.start();
    // This ends the pause before a retry.
    else if (states.includes('retrying')) await rig.load(...flow.withLimit(20));
    return false;
  };
  const unexpected = [];
  const isInjected = ({ code }) => machine.death || ['disk_full', 'worker_stopped'].includes(code);
  const note = (trouble) => void (isInjected(trouble) || unexpected.push(trouble.message));
  rig.flow.on('trouble', note);
  const deadline = Date.now() + 40_000;
  while (!(await attend().catch(note)) || machine.death) {
    expect(unexpected).toEqual([]);
    if (Date.now() > deadline) expect.fail(JSON.stringify(await rig.flow.status()));
    if (machine.death) await machine.reboot().then(() => rig.flow.on('trouble', note));
  }
  machine.faultAt = () => undefined;
  return rig;
}

/** By processor and relationship, how many records the stored history says have left. */
async function countsInHistory(rig) {
  const archive = rig.engine.archive(rig.engine.flowKey(rig.file));
  const traces = new Map();
  for await (const base of archive.baseIds(false)) {
    expect(await archive.dossier(base)).toBeDefined();
    for (const trace of await archive.traces(base)) traces.set(trace.id, trace);
  }
  expect(archive.damaged).toEqual(new Set());
  const counts = {};
  for (const { processor, kind, edit, destinations } of [...traces.values()].flatMap(({ steps }) => steps)) {
    if (kind === 'retried' || (kind === 'source' && destinations[0][1][0] === processor)) continue;
    counts[processor] ??= {};
    for (const [name, rows] of edit.routes)
      counts[processor][name] = (counts[processor][name] ?? 0) + unpackRows(rows).length;
  }
  return counts;
}

async function expectExact(rig, flow) {
  expect(flow.outputsIn(rig.folder)).toEqual({ written: flow.written, sums: flow.sums });
  const [{ processors }, history] = [await rig.flow.status(), await countsInHistory(rig)];
  for (const [id, counts] of Object.entries(flow.counts)) {
    for (const [name, count] of Object.entries(counts)) {
      const told = { status: processors[id].out[name] ?? 0, history: history[id]?.[name] ?? 0 };
      expect(told, `${id}, ${name}`).toEqual({ status: count, history: count });
    }
  }
  for (const outcome of ['queued', 'failed']) expect(await rig.search({ outcome })).toEqual([]);
}

test.each(upTo(SEEDS))('random flow %i handles each record exactly once under random faults', async (seed) => {
  const random = seeded(seed + 1);
  const flow = new RandomFlow(random);
  let left = 14;
  const faultAt = () => (random(30) === 0 && left-- > 0 ? FAULTS[random(FAULTS.length)] : undefined);
  await expectExact(await endure(flow, random, faultAt, { hasPoison: seed % 3 === 0 }), flow);
});

test.each(STEPS)('power cuts %s lose and double nothing', async (wanted) => {
  const random = seeded(STEPS.indexOf(wanted) + 500);
  const flow = new RandomFlow(random, 2);
  flow.processors.file = { type: 'WriteFile', config: { path: 'file/out.jsonl' } };
  flow.connections.push('read0>file');
  flow.written.file = upTo(flow.counts.read0.success);
  let [seen, cuts] = [0, 0];
  // The gaps grow, so that the run gets on and is cut in each of its phases.
  const faultAt = (step) => {
    if (step !== wanted || seen++ < cuts * 3) return undefined;
    seen = 0;
    cuts++;
    return 'powerCut';
  };
  await expectExact(await endure(flow, random, faultAt), flow);
  expect(cuts).toBeGreaterThan(0);
});
