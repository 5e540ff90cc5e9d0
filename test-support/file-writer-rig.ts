import fs from 'node:fs';
import path from 'node:path';
import { Batch, StepBatch } from '@millrace/records/layout';
import { MemoryState, type StreamSinkDefinition, type StreamWriter } from '@millrace/sdk';
import { onTestFinished } from 'vitest';
import { writeFile } from '../packages/processors/src/files/write-file.ts';
import { TestContext } from '../packages/processors/src/testing/index.ts';
import { scratchFolder } from './scratch-folder.ts';

export const sink = writeFile as StreamSinkDefinition<unknown>;

/** Drives a writer as the engine does. `crash` forgets whatever was not committed. */
export async function engine(config, files = {}, open = sink.open) {
  const folder = await scratchFolder(files);
  let committed = new Map();
  let writer: StreamWriter | undefined;
  const it = {
    config,
    folder,
    run: 1,
    isReopened: false,
    isEndless: false,
    startedOver: undefined,
    context: undefined,
    onCommitState() {},
    at: (name) => path.join(folder, name),
    text: (name = config.path) => fs.readFileSync(it.at(name), 'utf8'),
    names: () => fs.readdirSync(folder).sort(),
    async open() {
      if (writer) return writer;
      it.context = new TestContext({
        folder,
        run: it.run,
        isReopened: it.isReopened,
        isEndless: it.isEndless,
        state: new MemoryState(new Map(committed)),
      });
      it.context.startedOver = it.startedOver;
      it.context.commitState = async () => {
        await it.commit();
        it.onCommitState();
      };
      writer = await open(sink.config.parse(it.config), it.context);
      return writer;
    },
    async write(...records) {
      const batch = new StepBatch(Batch.of(records), { base: 'b', delivery: 'd' });
      await (await it.open()).write(await sink.encode(batch, sink.config.parse(it.config)));
    },
    end: async (clean = true) => (await it.open()).onRunEnd({ clean }),
    tick: async () => (await it.open()).onTimer?.(),
    keys: () => [...it.context.state.values.keys()],
    async commit() {
      await writer?.sync();
      committed = new Map(JSON.parse(JSON.stringify([...it.context.state.values])));
    },
    /** Takes a backup of the state, and gives a function that restores it. */
    backup(saved = committed) {
      return async () => {
        await it.crash();
        committed = saved;
      };
    },
    async startOver() {
      await it.crash();
      it.startedOver = [...(it.startedOver ?? []), { number: it.run++ }];
    },
    async crash() {
      await writer?.close();
      writer = undefined;
    },
  };
  onTestFinished(() => it.crash());
  return it;
}
