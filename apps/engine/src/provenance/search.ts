import type { Hit, Search } from '@millrace/flow/api';
import { parseRecordId, recordId } from '@millrace/records/layout';
import type { Archive, Dossier } from './archive.ts';
import { after, type BaseHistory, type Ending, usedUp } from './base-history.ts';
import { type Condition, Where } from './where.ts';

/** Reading the next bases while one is searched keeps the disk and the processor both busy. */
const READ_AHEAD = 4;

/** The records of one base that a search found, in ascending rows. */
export interface Found {
  flow: string;
  history: BaseHistory;
  rows: number[];
}

export interface Criteria extends Omit<Search, 'flow' | 'where'> {
  /** Of several, all must hold. */
  where?: string | readonly string[] | undefined;
}

function mayMatch({ base, traces }: Dossier, where: Where): boolean {
  const columns = traces
    .flatMap(({ steps }) => steps)
    .flatMap(({ edit, arrival }) => [edit.fields, edit.attributes, edit.errors, arrival?.attributes ?? []]);
  return where.mayBeAmong(base.bytes, columns);
}

/** A value can first appear only where records come into view, or where a step changes something. */
function rowsThatEverMet({ steps }: BaseHistory, condition: Condition): number[] {
  return steps.flatMap((past) => {
    const { fields, attributes, errors, routes } = past.edit;
    const isChanging = condition.mayBeIn(undefined, [fields, attributes, errors]);
    const states = [
      ...(past.previous ? [] : [past.input]),
      ...(isChanging ? [...routes.values(), usedUp(past)].map((rows) => after(past, rows)) : []),
    ];
    return states.flatMap((batch) => condition.rowsOf(batch));
  });
}

function matchingRows(
  history: BaseHistory,
  { processor, outcome, since, run }: Criteria,
  where: Where | undefined,
): number[] {
  const earliest = since === undefined ? 0 : Date.parse(since);
  const isWanted = (ending: Ending | undefined): boolean =>
    ending !== undefined &&
    ending.past.trace.time >= earliest &&
    (outcome === undefined || ending.outcome === outcome) &&
    (run === undefined || ending.past.trace.run === run);
  const wanted = history.endings().filter(isWanted);
  if (wanted.length === 0) return [];
  const rows = new Set(where?.rowsBy((it) => rowsThatEverMet(history, it)) ?? wanted.flatMap((ending) => ending.rows));
  const visits = history.steps.filter(({ step }) => step.processor === processor);
  const visited = processor === undefined ? rows : new Set(visits.flatMap(({ input }) => input.rows));
  return [...rows].filter((row) => visited.has(row) && isWanted(history.endingOf(row))).sort((a, b) => a - b);
}

/** The bases of several flows, in the order of their ids, which is that of time. */
async function* basesOf(archives: ReadonlyMap<string, Archive>, newestFirst: boolean): AsyncIterable<[string, string]> {
  const cursors = await Promise.all(
    Array.from(archives, async ([flow, archive]) => {
      const ids = archive.baseIds(newestFirst)[Symbol.asyncIterator]();
      return { flow, ids, next: await ids.next() };
    }),
  );
  for (;;) {
    const open = cursors.filter(({ next }) => !next.done);
    if (open.length === 0) return;
    const first = open.reduce((best, cursor) => (cursor.next.value > best.next.value === newestFirst ? cursor : best));
    yield [first.flow, first.next.value];
    first.next = await first.ids.next();
  }
}

/** Scans the stored bytes and confirms the hits, so that writing history needs no index. */
export async function* search(
  archives: ReadonlyMap<string, Archive>,
  criteria: Criteria,
  newestFirst: boolean,
  olderThan?: string,
): AsyncIterable<Found> {
  const bound = olderThan === undefined ? undefined : parseRecordId(olderThan);
  const where = Where.of(criteria.where);
  const examine = async (flow: string, id: string): Promise<Found[]> => {
    const archive = archives.get(flow) as Archive;
    const dossier = await archive.dossier(id);
    if (!dossier || (where && !mayMatch(dossier, where))) return [];
    const history = await archive.history(dossier);
    const rows = matchingRows(history, criteria, where).filter((row) => id !== bound?.base || row < bound.row);
    return rows.length > 0 ? [{ flow, history, rows }] : [];
  };
  const ahead: Promise<Found[]>[] = [];
  for await (const [flow, id] of basesOf(archives, newestFirst)) {
    if (bound && id > bound.base) continue;
    const found = examine(flow, id);
    // The caller may stop before this one's turn.
    found.catch(() => {});
    if (ahead.push(found) > READ_AHEAD) yield* await (ahead.shift() as Promise<Found[]>);
  }
  for (const found of ahead) yield* await found;
}

export function hitOf(flow: string, history: BaseHistory, row: number): Hit | undefined {
  const ending = history.endingOf(row);
  if (!ending) return undefined;
  const { past, outcome } = ending;
  const time = new Date(past.trace.time).toISOString();
  return {
    flow,
    id: recordId(history.id, row),
    processor: past.step.processor,
    time,
    run: past.trace.run,
    outcome,
    record: after(past, [row]).text(0),
  };
}
