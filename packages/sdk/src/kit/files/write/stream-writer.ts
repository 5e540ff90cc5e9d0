import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { Writable } from 'node:stream';
import type { Json } from '@millrace/records';
import type { Payload, StreamContext, StreamWriter } from '../../../index.ts';
import { errorCode } from '../file-fault.ts';
import { checkSameSettings, PROGRESS, type Progress } from './file-writer.ts';
import type { Output } from './output.ts';
import { ReplacingWriter } from './replacing-writer.ts';

const ignore = (): void => {};

/** Standard output, a named pipe or a device. What is sent cannot be taken back. */
class OutputStream {
  private readonly stream: Writable;
  private readonly isOwn: boolean;
  private isUnread = false;

  constructor(file: string) {
    const shared =
      file === '/dev/stderr' ? process.stderr : /^(-|\/dev\/stdout)$/.test(file) ? process.stdout : undefined;
    this.isOwn = !shared;
    this.stream = shared ?? createWriteStream(file, { flags: 'a' });
    // Errors are handled where the write is awaited.
    this.stream.off('error', ignore).on('error', ignore);
  }

  /** Returns once the reader has room. A reader that has had enough, as `head` does, is no error. */
  async send(bytes: Uint8Array): Promise<void> {
    if (this.isUnread || bytes.length === 0) return;
    const failure = await new Promise((resolve) => this.stream.write(bytes, resolve));
    if (!failure) return;
    const error = this.stream.errored ?? failure;
    if (errorCode(error) !== 'EPIPE') throw error;
    this.isUnread = true;
  }

  close(): void {
    if (this.isOwn) this.stream.end();
  }
}

/** Sends records as they come. */
class DirectWriter implements StreamWriter {
  private layout: Json | undefined;

  constructor(
    private readonly output: Output,
    private readonly stream: OutputStream,
  ) {}

  async write(payload: Payload): Promise<void> {
    if (payload.bytes.length === 0) return;
    const { parts, layout } = this.output.format.add(payload, this.layout, this.output.options);
    this.layout = layout;
    for (const part of parts) await this.stream.send(part);
  }

  async sync(): Promise<void> {}

  close(): void {
    this.stream.close();
  }
}

const SPOOL = 'spool';
/** The last run whose output has been sent. */
const SENT = 'sent';

/**
 * Keeps the records in a temporary file until the run ends. A header that has been sent cannot gain a column, and an
 * array that a restart has interrupted cannot be taken up again.
 */
class SpoolingWriter implements StreamWriter {
  private spool: { folder: string; writer: ReplacingWriter } | undefined;

  constructor(
    private readonly output: Output,
    private readonly stream: OutputStream,
    private readonly context: StreamContext,
  ) {}

  async write(payload: Payload): Promise<void> {
    await (await this.openSpool()).writer.write(payload);
  }

  async sync(): Promise<void> {
    await this.spool?.writer.sync();
  }

  async onRunEnd(): Promise<void> {
    const { state, run, isReopened } = this.context;
    const isSent = isReopened || (await state.get(SENT)) === run;
    if (isSent && (await state.get(SPOOL)) === undefined) return;
    const { folder, writer } = await this.openSpool();
    if (!writer.progress.isFinished) {
      writer.save({ isComplete: true });
      await this.context.commitState();
      await writer.complete();
    }
    for await (const bytes of createReadStream(path.join(folder, SPOOL))) await this.stream.send(bytes);
    this.spool = undefined;
    state.delete(SPOOL);
    writer.forget();
    state.set(SENT, run);
    await this.context.commitState();
    await rm(folder, { recursive: true });
  }

  async close(): Promise<void> {
    this.stream.close();
    await this.spool?.writer.close();
  }

  private async openSpool(): Promise<{ folder: string; writer: ReplacingWriter }> {
    if (this.spool) return this.spool;
    const { state, run } = this.context;
    const saved = (await state.get(SPOOL)) as { run: number; folder: string } | undefined;
    if (saved && saved.run !== run) {
      await rm(saved.folder, { recursive: true, force: true });
      state.delete(PROGRESS + path.join(saved.folder, SPOOL));
    }
    const folder = saved?.run === run ? saved.folder : await mkdtemp(path.join(tmpdir(), 'millrace-'));
    state.set(SPOOL, { run, folder });
    const output = { ...this.output, path: path.join(folder, SPOOL) };
    const progress = (await state.get(PROGRESS + output.path)) as Progress | undefined;
    if (progress) checkSameSettings(progress, output);
    const writer = new ReplacingWriter(output, this.context, progress);
    this.spool = { folder, writer };
    await (progress ? writer.recover() : writer.begin(false));
    return this.spool;
  }
}

export function openStreamWriter(output: Output, context: StreamContext): StreamWriter {
  const stream = new OutputStream(output.path);
  const { rewriting, end } = output.format;
  return rewriting || end ? new SpoolingWriter(output, stream, context) : new DirectWriter(output, stream);
}
