import { sameData } from './edits/entries.ts';
import { own } from './objects.ts';
import type { Flow } from './schema.ts';
import { SUB_FLOW } from './sub-flow.ts';

/** The ids that a processor has if one of the steps around it is dissolved. */
function oneLevelUp(id: string): string[] {
  const path = id.split('/');
  return path.slice(1).map((_, index) => path.toSpliced(index, 1).join('/'));
}

/**
 * Where the records go that wait for a processor whose id is gone: it was moved into or out of a sub-flow, or is a port
 * that was renamed. Both flows have their sub-flows' processors in the place of their steps, so a SubFlow is a port.
 */
export function movedProcessors(before: Flow, after: Flow): Map<string, string> {
  const gone = Object.keys(before.processors).filter((id) => !own(after.processors, id));
  const added = Object.keys(after.processors).filter((id) => !own(before.processors, id));
  const moves = new Map<string, string>();
  const moveTo = (id: string, candidates: string[]): void => {
    const [only, ...others] = candidates.filter((it) => after.processors[it]?.type === before.processors[id]?.type);
    if (only !== undefined && others.length === 0) moves.set(id, only);
  };
  const outside = new Map(added.map((id) => [id, oneLevelUp(id)]));
  for (const id of gone) {
    const up = oneLevelUp(id);
    moveTo(
      id,
      added.filter((it) => up.includes(it) || outside.get(it)?.includes(id)),
    );
  }

  const stepOf = (id: string): string => id.slice(0, id.lastIndexOf('/') + 1);
  const dissolved = new Set([...moves.keys()].map(stepOf));
  const targets = ({ connections }: Flow, id: string): string[] =>
    [...new Set(connections.filter(({ from }) => from === id).map(({ to }) => moves.get(to) ?? to))].sort();
  for (const id of gone.filter((it) => before.processors[it]?.type === SUB_FLOW && !moves.has(it))) {
    const next = targets(before, id);
    moveTo(
      id,
      added.filter((it) => stepOf(it) === stepOf(id) && sameData(targets(after, it), next)),
    );
    // Records only pass through a port, so those of one that is dissolved go straight on.
    const [only = ''] = next;
    if (dissolved.has(stepOf(id)) && next.length === 1 && own(after.processors, only)) moves.set(id, only);
  }
  return moves;
}
