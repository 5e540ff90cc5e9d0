import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import path from 'node:path';
import { Fault } from '@millrace/sdk';
import { onTestFinished } from 'vitest';
import { writeFault } from '../apps/engine/src/storage/disk-space.ts';

const noSpace = () => Object.assign(new Error('ENOSPC: no space left'), { code: 'ENOSPC', syscall: 'write' });
export const workerCrash = () => new Fault('worker_stopped', 'A worker thread stopped.', { passing: true });

/**
 * Wraps a rig's store, its dispatcher and the file system under its folder. Each write, sync, rename, transaction and
 * task is a step, before and after which `faultAt` may answer with `crash`, `powerCut`, `diskFull` or `workerCrash`.
 */
export class FaultyMachine {
  faultAt = (_step) => undefined;
  /** How it died. Nothing is written from then until `reboot`. */
  death = undefined;
  /** How many more writes find the disk full. */
  fullFor = 0;
  /** By inode, how much of a file that was written to would outlast a power cut. */
  durable = new Map();
  /** New files whose folder has not been synced. */
  unlisted = new Set();
  underWay = new Set();
  handles = [];

  constructor(rig, random) {
    this.rig = rig;
    this.random = random;
    this.wrapFiles();
    this.wrapEngine();
  }

  async reboot() {
    const { rig } = this;
    await rig.engine.close().catch(() => {});
    await Promise.allSettled(this.underWay);
    await Promise.all(this.handles.splice(0).map((handle) => handle.close()));
    if (this.death === 'powerCut') this.loseWhatIsUnsynced();
    this.death = undefined;
    rig.open();
    const { store, keys } = rig.flow.storage;
    if (await store.get(keys.lease)) await store.commit([[keys.lease, { pid: 0 }]]);
    this.wrapEngine();
    await rig.flow.load(rig.prepared, rig.version);
  }

  reach(step) {
    const fault = this.death ? undefined : this.faultAt(step);
    if (fault === 'diskFull') this.fullFor = 1 + this.random(3);
    else if (fault === 'crash' || fault === 'powerCut') this.death = fault;
    if (this.death) throw new Error('The process is dead.');
    if (fault === 'workerCrash' && step.endsWith('task')) throw workerCrash();
  }

  async step(name, work) {
    this.reach(`before ${name}`);
    const done = Promise.resolve(work());
    this.underWay.add(done);
    const result = await done.finally(() => this.underWay.delete(done));
    this.reach(`after ${name}`);
    return result;
  }

  isFull() {
    return this.fullFor > 0 && this.fullFor-- > 0;
  }

  wrapEngine() {
    const { store, dispatcher } = this.rig.engine;
    const [commit, open] = [store.commit.bind(store), dispatcher.open.bind(dispatcher)];
    store.commit = (...what) =>
      this.step('transaction', () =>
        this.isFull() ? Promise.reject(writeFault(noSpace(), 'store')) : commit(...what),
      );
    dispatcher.open = (...what) => {
      const stage = open(...what);
      return { ...stage, run: (task) => this.step('task', () => stage.run(task)) };
    };
  }

  wrapFiles() {
    const { open, rename, rm, copyFile } = fs.promises;
    const real = { open, rename, rm, copyFile };
    const isOurs = (file) => String(file).startsWith(this.rig.folder);
    for (const name of ['rename', 'rm', 'copyFile']) {
      fs.promises[name] = (file, ...rest) =>
        isOurs(file) ? this.step(name, () => real[name](file, ...rest)) : real[name](file, ...rest);
    }
    fs.promises.open = async (file, flags = 'r', mode) => {
      if (!isOurs(file)) return real.open(file, flags, mode);
      if (this.death) this.reach('open');
      const isNew = !fs.existsSync(file);
      const handle = await real.open(file, flags, mode);
      this.handles.push(handle);
      if (isNew) {
        this.unlisted.add(file);
        this.durable.set(fs.fstatSync(handle.fd).ino, 0);
      }
      return this.wrapHandle(handle, file);
    };
    syncBuiltinESMExports();
    onTestFinished(() => {
      this.faultAt = () => undefined;
      this.fullFor = 0;
      Object.assign(fs.promises, real);
      syncBuiltinESMExports();
    });
  }

  wrapHandle(handle, file) {
    const { ino } = fs.fstatSync(handle.fd);
    const size = () => fs.fstatSync(handle.fd).size;
    const write = async (bytes, position) => {
      if (!this.durable.has(ino)) this.durable.set(ino, size());
      const half = fs.writeSync(handle.fd, bytes, 0, this.random(bytes.length), position);
      this.reach('amid write');
      if (this.isFull()) throw noSpace();
      fs.writeSync(handle.fd, bytes, half, bytes.length - half, position === null ? null : position + half);
      return { bytesWritten: bytes.length };
    };
    // A real sync would only take time: what it vouches for is noted instead.
    const sync = () =>
      this.step('sync', () => {
        this.durable.set(ino, size());
        for (const made of this.unlisted) if (path.dirname(made) === file) this.unlisted.delete(made);
      });
    const truncate = (length) =>
      this.step('truncate', () => {
        fs.ftruncateSync(handle.fd, length);
        this.durable.set(ino, Math.min(length, this.durable.get(ino) ?? length));
      });
    return Object.assign(handle, {
      write: (bytes, from) => this.step('write', () => write(bytes.subarray(from), null)),
      writev: (parts, position) => this.step('write', () => write(Buffer.concat(parts), position)),
      sync,
      datasync: sync,
      truncate,
    });
  }

  /** A file keeps some of its unsynced end, which may have become zeros. */
  loseWhatIsUnsynced() {
    for (const file of this.unlisted) fs.rmSync(file, { force: true });
    for (const name of fs.readdirSync(this.rig.folder, { recursive: true })) {
      const file = path.join(this.rig.folder, name);
      const stats = fs.statSync(file);
      const kept = this.durable.get(stats.ino) ?? stats.size;
      if (!stats.isFile() || kept >= stats.size) continue;
      fs.truncateSync(file, kept + this.random(stats.size - kept));
      if (this.random(2)) fs.truncateSync(file, stats.size);
    }
    this.unlisted.clear();
    this.durable.clear();
  }
}
