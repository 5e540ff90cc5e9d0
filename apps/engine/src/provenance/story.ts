import type { Story, StoryStep } from '@millrace/flow/api';
import { GROUP_ATTRIBUTE, parentIds, parseRecordId, recordId } from '@millrace/records/layout';
import type { Archive } from './archive.ts';
import { after, type BaseHistory, hasRow, type PastStep, relationshipsOf } from './base-history.ts';
import { hitOf } from './search.ts';
import type { TraceStep } from './trace.ts';

const SHOWN_RELATIVES = 12;

function eventOf({ step }: PastStep, relationship: string | undefined, isChanged: boolean): StoryStep['event'] {
  const { kind, arrival } = step;
  if (kind === 'retried' || kind === 'replayed' || kind === 'dropped') return kind;
  if (relationship === 'failure') return 'failed';
  if (arrival) return kind === 'source' ? 'received' : 'created';
  if (relationship === undefined) return 'transformed';
  if (kind === 'sink') return 'sent';
  if (isChanged) return 'modified';
  return relationship === 'success' ? 'passed' : 'routed';
}

/** What happened to one record, step by step. */
export function stepsOf(history: BaseHistory, row: number): StoryStep[] {
  const own = history.steps.filter(({ input }) => hasRow(input.rows, row));
  const indexes = new Map(own.map((past, index) => [past, index]));
  return own.map((past) => {
    const { step, trace, input, previous } = past;
    const relationships = relationshipsOf(past, row);
    const relationship = relationships.join(', ') || undefined;
    const ways = step.destinations.filter(([name]) => relationships.includes(name));
    const output = after(past, [row]);
    const before = step.arrival ? undefined : input.select([row]).text(0);
    const text = output.text(0);
    return {
      previous: previous && indexes.get(previous),
      processor: step.processor,
      event: eventOf(past, relationship, before !== text),
      relationship,
      discarded: (ways.length > 0 && ways.every(([, to]) => to === 'discarded')) || undefined,
      time: new Date(trace.time).toISOString(),
      durationMs: step.ms / input.size,
      version: trace.version,
      before,
      after: text,
      attributes: output.attributesOf(0),
    };
  });
}

interface Relative {
  id: string;
  processor: string;
}

async function childrenOf(archive: Archive, history: BaseHistory, id: string, steps: StoryStep[]): Promise<Relative[]> {
  const children = new Map<string, Relative>();
  const add = ({ base, processor }: TraceStep, row: number): void => {
    children.set(recordId(base, row), { id: recordId(base, row), processor });
  };
  const addListing = (step: TraceStep): void => {
    for (const [row, ids] of parentIds(step.arrival?.parents, history.id).entries())
      if (ids.includes(id)) add(step, row);
  };
  (await archive.offspringOf(history)).forEach(addListing);
  for (const { event, attributes } of steps) {
    const joined = event === 'transformed' ? attributes[GROUP_ATTRIBUTE] : undefined;
    for (const step of (joined ? await archive.traces(joined) : []).flatMap((trace) => trace.steps)) {
      if (step.arrival?.pool === joined) addListing(step);
      for (const [row, group] of step.arrival?.groups ?? []) if (group.id === joined) add(step, row);
    }
  }
  return [...children.values()];
}

/** Finds records as they last were. It reads each base's history once. */
export class Relatives {
  private readonly histories = new Map<string, Promise<BaseHistory | undefined>>();

  constructor(private readonly archive: Archive) {}

  async shown(all: Relative[], total = all.length): Promise<Story['parents']> {
    const records: Story['parents']['records'] = [];
    for (const relative of all.slice(0, SHOWN_RELATIVES)) {
      const { base, row } = parseRecordId(relative.id);
      if (this.histories.size > 2 * SHOWN_RELATIVES) this.histories.clear();
      if (!this.histories.has(base)) this.histories.set(base, this.archive.historyOf(base));
      const history = await this.histories.get(base);
      records.push({ ...relative, record: history && hitOf('', history, row)?.record });
    }
    return { total, records };
  }

  parentsOf(history: BaseHistory, row: number): Promise<Story['parents']> {
    const { arrival, processor = '' } = birthIn(history) ?? {};
    const group = arrival?.groups?.find(([ownRow]) => ownRow === row)?.[1];
    return this.shown(
      (parentIds(arrival?.parents)[row] ?? []).map((id) => ({ id, processor })),
      group?.size,
    );
  }
}

const birthIn = ({ steps }: BaseHistory): TraceStep | undefined => steps.find(({ step }) => step.arrival)?.step;

export async function storyOf(flow: string, archive: Archive, id: string): Promise<Story | undefined> {
  const { base, row } = parseRecordId(id);
  const history = await archive.historyOf(base);
  const hit = history && hitOf(flow, history, row);
  if (!history || !hit) return undefined;
  const relatives = new Relatives(archive);
  const steps = stepsOf(history, row);
  return {
    ...hit,
    steps,
    parents: await relatives.parentsOf(history, row),
    children: await relatives.shown(await childrenOf(archive, history, id, steps)),
    expired: !birthIn(history),
  };
}
