import type { Story, StoryStep } from '@millrace/flow/api';
import { GROUP_ATTRIBUTE, recordId } from '@millrace/records/batch';
import type { Archive } from './archive.ts';
import { after, type BaseHistory, hasRow, type PastStep, relationshipsOf } from './base-history.ts';
import { hitOf } from './search.ts';
import { parseRecordId, type TraceStep } from './trace.ts';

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
  for (const step of history.offspring) {
    for (const [row, ids] of step.arrival?.parents?.entries() ?? []) if (ids.includes(id)) add(step, row);
  }
  for (const { event, attributes } of steps) {
    const joined = event === 'transformed' ? attributes[GROUP_ATTRIBUTE] : undefined;
    for (const step of (joined ? await archive.traces(joined) : []).flatMap((trace) => trace.steps)) {
      for (const [row, group] of step.arrival?.groups ?? []) if (group.id === joined) add(step, row);
    }
  }
  return [...children.values()];
}

export async function storyOf(flow: string, archive: Archive, id: string): Promise<Story | undefined> {
  const { base, row } = parseRecordId(id);
  const history = await archive.historyOf(base);
  const hit = history && hitOf(flow, history, row);
  if (!history || !hit) return undefined;

  const histories = new Map<string, BaseHistory | undefined>();
  const relatives = async (all: Relative[], total = all.length): Promise<Story['parents']> => {
    const records: Story['parents']['records'] = [];
    for (const relative of all.slice(0, SHOWN_RELATIVES)) {
      const place = parseRecordId(relative.id);
      if (!histories.has(place.base)) histories.set(place.base, await archive.historyOf(place.base));
      const theirs = histories.get(place.base);
      records.push({ ...relative, record: theirs && hitOf(flow, theirs, place.row)?.record });
    }
    return { total, records };
  };

  const birth = history.steps.find(({ step }) => step.arrival)?.step;
  const parents = (birth?.arrival?.parents?.[row] ?? []).map((parent) => ({
    id: parent,
    processor: birth?.processor ?? '',
  }));
  const group = birth?.arrival?.groups?.find(([ownRow]) => ownRow === row)?.[1];
  const steps = stepsOf(history, row);
  return {
    ...hit,
    steps,
    parents: await relatives(parents, group?.size),
    children: await relatives(await childrenOf(archive, history, id, steps)),
    expired: !birth,
  };
}
