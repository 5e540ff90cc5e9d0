import { decodeValue, type FieldPath, formatPath, quote, stringify } from '@millrace/records';
import { Batch } from '@millrace/records/batch';
import type { Chunk, SourceContext } from '@millrace/sdk';
import type { Received } from '@millrace/sdk/kit/http/received';
import { LookBack, type Window } from '@millrace/sdk/kit/incremental/look-back';
import { digest, valueKey } from '@millrace/sdk/kit/values/value-key';
import type { FetchConfig } from '../fetch-settings.ts';
import { before, type Cursor, cursorOf, DAY_MS } from './cursor.ts';

/** A list that gains records while it is paged gives some again. They are known up to at least this far back. */
const RECENT_RECORDS = 100_000;

/** Part of a source's position. Values are JSON text, which keeps every digit. */
export type Progress = {
  /** Stands for the request and the fields. A cursor counts only for those that it came from. */
  source: string;
  /** What is asked from. It moves only when all pages have been read, since they may come in any order. */
  since: string | null;
  /** The greatest value that was read. */
  high: string | null;
  /** Some value was a time that had passed, so a far later one is a wrong time and not a counter. */
  isTime?: boolean;
  /** What was emitted from `since` on. */
  window?: Window;
  /** The list may have shifted between two pages, and hidden a record: it is to be read again, or is being. */
  check?: 'due' | 'begun' | 'broken' | undefined;
};

const parsed = (text: string | null): Cursor | undefined => (text === null ? undefined : cursorOf(decodeValue(text)));

/** Leaves out of a source's chunks what has been emitted before, and moves the cursor. */
export class OnlyNew {
  private recent = [new Set<string>(), new Set<string>()] as const;
  private high: Cursor | undefined;
  private readonly since: Cursor | undefined;

  private constructor(
    private readonly config: FetchConfig,
    private readonly context: SourceContext,
    private readonly lookBack: LookBack,
    private progress: Progress,
  ) {
    this.high = parsed(progress.high);
    this.since = parsed(progress.since);
  }

  /** Goes on from `progress`. `finished` is what the last run left. */
  static async load(
    config: FetchConfig,
    context: SourceContext,
    progress: Progress,
    finished?: Progress,
  ): Promise<OnlyNew> {
    const from = { place: null, window: progress.window };
    const lookBack = await LookBack.load(context.state, config.lookBack, from, finished?.window);
    return new OnlyNew(config, context, lookBack, progress);
  }

  get position(): Progress {
    return { ...this.progress, window: this.lookBack.window };
  }

  /** The settings with the cursor in them. Before there is one, the flow's own value for the parameter stands. */
  get request(): FetchConfig {
    return { ...this.config, since: this.since?.value };
  }

  /** The records of a chunk that are new. With `mayHaveShifted`, it is a later page of a list that is not paged by key. */
  filter(chunk: Chunk, mayHaveShifted: boolean): Chunk {
    const { config, context } = this;
    const field = config.onlyNewBy as FieldPath;
    const { messages, unreadable: bad = [] } = chunk.detail as Received;
    const attributes = messages[0]?.[1] ?? {};
    const records = Batch.ofLines(chunk.bytes);
    const values = records.column(field);
    const emitted: string[] = [];
    const twins = new Map<string, number>();
    const isNew = (key: string): boolean => {
      const twin = twins.get(key) ?? 0;
      twins.set(key, twin + 1);
      return this.take(digest(`${twin} ${key}`), emitted);
    };
    const unreadable = bad.filter(([text]) => isNew(text));
    const lines = records.texts().filter((text, index) => {
      const cursor = cursorOf(values[index]);
      if (cursor && cursor.isIso === (this.high ?? cursor).isIso)
        return this.admit(cursor, mayHaveShifted) && isNew(this.keyOf(records, index, cursor));
      const message = `Its ${formatPath(field)} is ${quote(values[index])}, so it cannot be told whether it is new. onlyNewBy needs a number or an ISO 8601 time, and the same of the two in every record.`;
      if (isNew(text))
        unreadable.push([
          text,
          { ...attributes, 'error.code': 'no_cursor', 'error.message': context.conceal(message) },
        ]);
      return false;
    });
    if (this.high) this.progress.high = stringify(this.high.value);
    if (emitted.length > 0) this.lookBack.add(emitted, this.progress.high ?? 'null');
    const detail: Received = { messages: [[lines.length, attributes]], unreadable };
    return { ...chunk, bytes: Buffer.from(lines.map((line) => `${line}\n`).join('')), detail };
  }

  /** Call it when the last page has been read. Answers whether all are to be read once more. */
  finishPages(): boolean {
    const { progress, high, config } = this;
    if (progress.check === 'due') {
      progress.check = 'begun';
      return true;
    }
    if (!high || progress.check === 'broken') return false;
    const next = cursorOf(
      before(high, config.lookBack, progress.isTime ? this.context.runStamp.startedAt : undefined),
    ) as Cursor;
    const least = this.since ?? cursorOf(config.query?.find(([name]) => name === config.sinceParameter)?.[1].constant);
    if (least?.isIso === next.isIso && least.rank >= next.rank) return false;
    progress.since = stringify(next.value);
    this.lookBack.forgetWhile((pageHigh) => (parsed(pageHigh)?.rank ?? next.rank) < next.rank || pageHigh === 'null');
    return false;
  }

  /** Whether a value is in the range that was asked for. */
  private admit(cursor: Cursor, mayHaveShifted: boolean): boolean {
    const { since, progress, context } = this;
    const { startedAt } = context.runStamp;
    const { time = Number.POSITIVE_INFINITY } = cursor;
    if (since && cursor.rank < since.rank) {
      // Some APIs round the parameter to a day.
      if (!progress.isTime || time < (since.time ?? 0) - DAY_MS) {
        const message = `The API sends records from before the cursor. They are left out, but check that ${this.config.sinceParameter} is its parameter for this field.`;
        context.warn('since_ignored', message);
      }
      return false;
    }
    if (cursor.isIso || time < startedAt + DAY_MS) progress.isTime = true;
    if (mayHaveShifted && progress.isTime && time > startedAt - 1000) progress.check ??= 'due';
    if (!this.high || cursor.rank > this.high.rank) this.high = cursor;
    return true;
  }

  private keyOf(records: Batch, index: number, { value }: Cursor): string {
    const key = this.config.key && records.get(index, this.config.key);
    return valueKey(key === undefined || key === null ? records.record(index) : [value, key]);
  }

  private take(identity: string, emitted: string[]): boolean {
    if (this.lookBack.known.has(identity) || this.recent.some((set) => set.has(identity))) return false;
    if (this.recent[0].size >= RECENT_RECORDS) this.recent = [new Set(), this.recent[0]];
    this.recent[0].add(identity);
    emitted.push(identity);
    return true;
  }
}
