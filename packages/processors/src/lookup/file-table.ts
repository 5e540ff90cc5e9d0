import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { didYouMean, type FieldPath, stringify } from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import { type Context, Fault } from '@millrace/sdk';
import { fileFault } from '@millrace/sdk/kit/files/file-fault';
import { readWhole } from '@millrace/sdk/kit/files/read/read-whole';
import { isKeyValue, type KeyId, keyId } from '@millrace/sdk/kit/keys/keys';
import { bestMatch } from '@millrace/sdk/kit/keys/spellings';
import type { KeyColumn, Lookup, LookupService, Match } from '@millrace/sdk/kit/lookup/lookup-service';
import { pathOrName } from '@millrace/sdk/kit/values/field-types';
import { lookalike } from '@millrace/sdk/kit/values/spelling';
import type { FileLookupConfig } from './file-lookup-service.ts';

/** A file that changed more recently than this may still be being written. */
const QUIET_MS = 500;

interface Version {
  stamp: string;
  age: number;
}

type Index = Map<KeyId, Match | null>;

async function versionOf(file: string): Promise<Version> {
  const stats = await stat(file).catch((error) => {
    throw fileFault(error, 'read', file);
  });
  if (!stats.isFile()) throw new Fault('not_a_file', `${file} is not a file. A lookup table is one file.`);
  return { stamp: `${stats.ino} ${stats.size} ${stats.ctimeMs}`, age: Math.abs(Date.now() - stats.mtimeMs) };
}

/** A file's records, with an index for each set of fields that they are looked up by. */
export class FileTable implements LookupService {
  private batches: Batch[] = [];
  private indexes = new Map<string, Index>();
  private stamp = '';
  private refreshing: Promise<void> | undefined;

  private constructor(
    private readonly config: FileLookupConfig,
    private readonly context: Context,
    private readonly file: string,
  ) {}

  static async open(config: FileLookupConfig, context: Context): Promise<FileTable> {
    const table = new FileTable(config, context, context.resolvePath(config.path));
    while (!(await table.load())) await sleep(QUIET_MS / 10, undefined, { signal: context.signal });
    return table;
  }

  get size(): number {
    return this.batches.reduce((sum, { size }) => sum + size, 0);
  }

  by(storedFields: readonly string[]): Lookup {
    const { keyField } = this.config;
    if (keyField !== undefined && storedFields.length > 1) {
      const message = `The lookup has ${storedFields.length} keys, but its service has one key field. Clear Key field.`;
      throw new Fault('one_key_only', message);
    }
    const name = JSON.stringify(keyField === undefined ? storedFields : [keyField]);
    if (!this.indexes.has(name)) this.indexes.set(name, this.indexOf(this.batches, name));
    return async (columns) => {
      this.refreshing ??= this.refresh().finally(() => {
        this.refreshing = undefined;
      });
      await this.refreshing;
      const index = this.indexes.get(name) as Index;
      return (columns[0] as KeyColumn).map((_, at) => {
        const key = columns.map((column) => column[at]);
        return key.every(isKeyValue) ? (bestMatch(index, key) ?? null) : null;
      });
    };
  }

  private async refresh(): Promise<void> {
    try {
      await this.load();
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.context.warn('table_not_reloaded', `${error.message} The table that was read before still answers.`);
    }
  }

  /** Answers whether the table is now that of the file. A version that cannot be read is tried once. */
  private async load(): Promise<boolean> {
    const { stamp, age } = await versionOf(this.file);
    if (stamp === this.stamp) return true;
    if (age < QUIET_MS) return false;
    const batches = await readWhole(this.config, this.context).catch((error: Error) => error);
    if ((await versionOf(this.file)).stamp !== stamp) return false;
    if (!(batches instanceof Fault && batches.passing)) this.stamp = stamp;
    if (batches instanceof Error) throw batches;
    if (this.size > 0 && batches.every(({ size }) => size === 0))
      throw new Fault('bad_table', `${this.file} is empty.`);
    const { keyField, valueField } = this.config;
    for (const field of [keyField, valueField]) if (field !== undefined) this.pathOf(field, batches);
    this.indexes = new Map(Array.from(this.indexes.keys(), (name) => [name, this.indexOf(batches, name)]));
    this.batches = batches;
    return true;
  }

  /** A header may spell a column in another letter case. */
  private pathOf(field: string, batches: Batch[]): FieldPath {
    const names = [...new Set(batches.flatMap((batch) => batch.fieldNames()))];
    const path = names.includes(field) ? ([field] as const) : pathOrName(field);
    if (names.length === 0 || names.includes(path[0])) return path;
    const respelt = lookalike(field, names);
    if (respelt !== undefined) return [respelt];
    throw new Fault(
      'field_not_found',
      `No record of ${this.file} has the field "${field}". ${didYouMean(field, names)}`,
    );
  }

  private indexOf(batches: Batch[], name: string): Index {
    const { valueField } = this.config;
    const paths = (JSON.parse(name) as string[]).map((field) => this.pathOf(field, batches));
    const valuePath = valueField === undefined ? undefined : this.pathOf(valueField, batches);
    const index: Index = new Map();
    for (const batch of batches) {
      const columns = paths.map((path) => batch.column(path));
      const results = valuePath
        ? batch.column(valuePath).map((it) => (it == null ? undefined : stringify(it)))
        : batch.texts();
      for (const [at, json] of results.entries()) {
        const key = columns.map((column) => column[at]);
        if (!key.every(isKeyValue)) continue;
        const id = keyId(key);
        const first = index.get(id);
        if (first) first.several = true;
        else if (first === undefined) index.set(id, json === undefined ? null : { json, several: false });
      }
    }
    return index;
  }
}
