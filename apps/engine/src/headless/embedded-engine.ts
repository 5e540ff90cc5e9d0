import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseDuration, parseSize } from '@millrace/flow';
import { Fault } from '@millrace/sdk';
import { Engine, type EngineOptions } from '../engine.ts';
import { DEFAULT_HISTORY_AGE, DEFAULT_HISTORY_SIZE } from '../provenance/retention.ts';

/** Nobody reads a temporary folder's history. */
const TEMPORARY_HISTORY_SIZE = '64MB';

/** An engine for one run inside a program. With no `data` it keeps nothing once it is closed. */
export class EmbeddedEngine extends Engine {
  private readonly temporary: string | undefined;

  constructor({ data, ...options }: Omit<EngineOptions, 'data' | 'history'> & { data?: string }) {
    const folder = data ?? mkdtempSync(join(tmpdir(), 'millrace-'));
    const bytes = parseSize(data === undefined ? TEMPORARY_HISTORY_SIZE : DEFAULT_HISTORY_SIZE) as number;
    super({ ...options, data: folder, history: { bytes, ms: parseDuration(DEFAULT_HISTORY_AGE) as number } });
    this.temporary = data === undefined ? folder : undefined;
  }

  override async defaultMongoUri(folder: string): Promise<string> {
    if (this.temporary === undefined || this.environment.MILLRACE_MONGO_URI) return super.defaultMongoUri(folder);
    const advice = 'Give the flow a URI, set MILLRACE_MONGO_URI, or name a folder with the option "data".';
    throw new Fault('no_data_folder', `The local MongoDB would be deleted with this run's temporary folder. ${advice}`);
  }

  override async close(): Promise<void> {
    await super.close();
    if (this.temporary !== undefined) await rm(this.temporary, { recursive: true, force: true });
  }
}
